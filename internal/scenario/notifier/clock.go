package notifier

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"time"
)

// now is the notifier's only clock, so that a test can move it.
func (n *Notifier) now() time.Time { return time.Now().Add(time.Duration(n.store.offset.Load())) }

func (n *Notifier) stampLog(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Time(a.Key, n.now())
	}
	return a
}

func (n *Notifier) serveClock(w http.ResponseWriter, r *http.Request) {
	var clock struct {
		Offset json.Number `json:"offset"`
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&clock)
	offset, notSeconds := time.ParseDuration(clock.Offset.String() + "s")
	if err != nil || notSeconds != nil {
		http.Error(w, `the body must be {"offset": SECONDS}`, http.StatusBadRequest)
		return
	}
	if !failed(w, n.store.update(func(s *state) { s.ClockOffset = offset })) {
		n.wake()
		writeJSON(w, http.StatusOK, map[string]time.Time{"now": n.now()})
	}
}
