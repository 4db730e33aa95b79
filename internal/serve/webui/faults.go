package webui

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/internal/transport/remote"
)

// faults are the sink's scripted failures, the oldest first.
type faults struct {
	Armed []remote.Fault `json:"faults"`
}

// armed returns nil if there is no API to ask.
func (p *inboxPage) armed(ctx context.Context) (*faults, error) {
	if p.API == nil {
		return nil, nil
	}
	var f faults
	return &f, p.call(ctx, "GET /api/v1/faults", nil, &f)
}

func (p *inboxPage) faults(r *http.Request, s *screen) (err error) {
	s.Title = "Faults"
	if s.Faults, err = p.armed(r.Context()); s.Faults == nil {
		return errNoAPI
	}
	return err
}

// addFault leaves it to the API to say what is wrong with a fault.
func (p *inboxPage) addFault(w http.ResponseWriter, r *http.Request) error {
	fault := map[string]json.RawMessage{}
	for _, name := range []string{"at", "do", "to", "for", "times", "after"} {
		value := strings.TrimSpace(r.FormValue(name))
		switch n, err := strconv.Atoi(value); {
		case value == "":
		case name != "times" && name != "after":
			fault[name], _ = json.Marshal(value) // any string can be written
		case err != nil:
			return refusal{http.StatusBadRequest, fmt.Sprintf("%q must be a whole number, not %q", name, value)}
		default:
			fault[name] = json.RawMessage(strconv.Itoa(n))
		}
	}
	if r.FormValue("always") != "" {
		fault["always"] = json.RawMessage("true")
	}
	if err := p.call(r.Context(), "POST /api/v1/faults", fault, nil); err != nil {
		return err
	}
	return seeOther(w, r, placeOf(r).Link("/ui/faults"))
}

// removeFaults removes the fault that the form names, or all.
func (p *inboxPage) removeFaults(w http.ResponseWriter, r *http.Request) error {
	route := strings.TrimSuffix("DELETE /api/v1/faults/"+url.PathEscape(r.FormValue("id")), "/")
	if err := p.call(r.Context(), route, nil, nil); err != nil {
		return err
	}
	return seeOther(w, r, placeOf(r).Link("/ui/faults"))
}
