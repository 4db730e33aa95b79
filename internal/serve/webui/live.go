package webui

import (
	"fmt"
	"net/http"
	"time"

	"github.com/sentproof/sentproof/internal/serve/store"
)

// pollTime is how long a wait for a change is held: less than proxies allow an idle request.
const pollTime = 25 * time.Second

func (p *inboxPage) version(stats store.Stats) string {
	return fmt.Sprintf("%s.%d.%d.%d", p.Store.Identity().ID, stats.End, stats.Messages, stats.Revision)
}

// changed answers 200 once the store is no longer at a version, and 204 if that takes too long.
func (p *inboxPage) changed(w http.ResponseWriter, r *http.Request) error {
	giveUp := time.After(pollTime)
	for {
		change := p.Store.Changed()
		stats, err := p.Store.Stats(r.Context())
		if err != nil || p.version(stats) != r.FormValue("since") {
			return err
		}
		select {
		case <-change:
		case <-r.Context().Done():
		case <-giveUp:
			w.WriteHeader(http.StatusNoContent)
			return nil
		}
	}
}

// listOnly redraws the list beside a message, which costs too much to draw at every change.
func (p *inboxPage) listOnly(w http.ResponseWriter, r *http.Request) error {
	l, err := p.list(r, r.FormValue("selected"))
	if err != nil {
		return err
	}
	return p.render(w, http.StatusOK, "list", l)
}
