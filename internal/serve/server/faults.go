package server

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/internal/transport/remote"
	"github.com/sentproof/sentproof/smtpsink"
)

// faults are those that the API has armed, oldest first. A spent one stays until it is removed, so that its count can be read.
type faults struct {
	mu    sync.Mutex
	armed []armedFault
}

type armedFault struct {
	id        string
	fault     smtpsink.Fault
	injection *smtpsink.Injection
}

func (a armedFault) document() remote.Fault {
	return remote.Fault{ID: a.id, Fault: a.fault, Fired: a.injection.Fired()}
}

// faultRequest also takes what people write by hand: "do": 451 and "for": "2s".
type faultRequest struct {
	smtpsink.Fault
	Do  json.RawMessage `json:"do"`
	For json.RawMessage `json:"for"`
}

func (r faultRequest) fault() (smtpsink.Fault, error) {
	f := r.Fault
	f.Do = strings.Trim(string(r.Do), `"`)
	if r.For == nil || json.Unmarshal(r.For, &f.For) == nil {
		return f, nil
	}
	var err error
	if f.For, err = time.ParseDuration(strings.Trim(string(r.For), `"`)); err != nil {
		return f, badRequest(`"for" must be a time such as "2s", or nanoseconds`)
	}
	return f, nil
}

func (s *Server) addFault(x *exchange) error {
	request, err := decode[faultRequest](x)
	if err != nil {
		return err
	}
	fault, err := request.fault()
	if err != nil {
		return err
	}
	armed, err := s.faults.arm(s.sink, fault)
	if err != nil {
		return err
	}
	return answer(x, armed.document())
}

func (f *faults) arm(sink *smtpsink.Sink, fault smtpsink.Fault) (armedFault, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.armed) >= maxFaults {
		return armedFault{}, problemf(http.StatusConflict, "the server has %d faults, which is the limit; DELETE /api/v1/faults clears them", maxFaults)
	}
	injection, err := sink.Inject(fault)
	if err != nil {
		return armedFault{}, badRequest("%v", err)
	}
	f.armed = append(f.armed, armedFault{rand.Text(), fault, injection})
	return f.armed[len(f.armed)-1], nil
}

func (f *faults) documents() []remote.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := make([]remote.Fault, len(f.armed))
	for i, a := range f.armed {
		list[i] = a.document()
	}
	return list
}

func (s *Server) listFaults(x *exchange) error {
	return answer(x, map[string][]remote.Fault{"faults": s.faults.documents()})
}

func (s *Server) showFault(x *exchange) error {
	id := x.r.PathValue("id")
	for _, fault := range s.faults.documents() {
		if fault.ID == id {
			return answer(x, fault)
		}
	}
	return problemf(http.StatusNotFound, "there is no fault %q: it was removed, or the server was restarted", id)
}

// removeFaults removes the fault that the path names, or all.
func (s *Server) removeFaults(x *exchange) error {
	id := x.r.PathValue("id")
	s.faults.mu.Lock()
	s.faults.armed = slices.DeleteFunc(s.faults.armed, func(a armedFault) bool {
		if id != "" && a.id != id {
			return false
		}
		a.injection.Remove()
		return true
	})
	s.faults.mu.Unlock()
	return x.ok()
}
