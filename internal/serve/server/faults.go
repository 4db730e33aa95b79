package server

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/transport/remote"
	"github.com/sentproof/sentproof/smtpsink"
)

func faultDocument(i *smtpsink.Injection) remote.Fault {
	return remote.Fault{ID: i.ID(), Fault: i.Fault(), Fired: i.Fired()}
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
	if err := fault.Validate(); err != nil {
		return badRequest("%v", err)
	}
	armed, err := s.sink.Injections()
	if err != nil {
		return err
	}
	if len(armed) >= maxFaults {
		return problemf(http.StatusConflict, "the server has %d faults, which is the limit; DELETE /api/v1/faults clears them", maxFaults)
	}
	injection, err := s.sink.Inject(fault)
	if err != nil {
		return err
	}
	return answer(x, faultDocument(injection))
}

// listFaults gives the oldest first. A spent fault stays until it is removed, so that its count can be read.
func (s *Server) listFaults(x *exchange) error {
	armed, err := s.sink.Injections()
	if err != nil {
		return err
	}
	list := make([]remote.Fault, len(armed))
	for i, injection := range armed {
		list[i] = faultDocument(injection)
	}
	return answer(x, map[string][]remote.Fault{"faults": list})
}

func (s *Server) showFault(x *exchange) error {
	armed, err := s.sink.Injections()
	if err != nil {
		return err
	}
	id := x.r.PathValue("id")
	if i := slices.IndexFunc(armed, func(i *smtpsink.Injection) bool { return i.ID() == id }); i >= 0 {
		return answer(x, faultDocument(armed[i]))
	}
	return problemf(http.StatusNotFound, "there is no fault %q: it was removed, or the server was restarted", id)
}

// removeFaults removes the fault that the path names, or all.
func (s *Server) removeFaults(x *exchange) error {
	if err := s.sink.Disarm(x.r.PathValue("id")); err != nil {
		return err
	}
	return x.ok()
}
