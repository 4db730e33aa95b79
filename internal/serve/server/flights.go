package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// Mail that is on its way to one replica must keep a trace open at the others. So
// each replica posts in the ledger the attempts that have lasted a whole flightTick.
const (
	flightsKey = "flights"
	flightTick = 50 * time.Millisecond
	// A posting is renewed after flightRenewal. One of flightLife is a dead replica's.
	flightRenewal = time.Second
	flightLife    = 5 * time.Second
)

type posting struct {
	Attempts []inbox.Attempt `json:"attempts"`
	Time     time.Time       `json:"time"`
}

// livePostings reads the postings by replica. What cannot be read is about to be replaced.
func livePostings(value []byte) map[string]posting {
	all := map[string]posting{}
	_ = json.Unmarshal(value, &all)
	maps.DeleteFunc(all, func(_ string, p posting) bool { return time.Since(p.Time) > flightLife || len(p.Attempts) == 0 })
	return all
}

func sameAttempt(a, b inbox.Attempt) bool {
	return a.ID == b.ID && slices.Equal(a.Envelope.To, b.Envelope.To)
}

func (s *Server) postFlights(ctx context.Context) {
	replica, ticker := rand.Text(), time.NewTicker(flightTick)
	defer ticker.Stop()
	var posted posting
	for before := map[string]bool{}; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		next, open := posting{Time: time.Now()}, map[string]bool{}
		for _, a := range s.sink.InFlight() {
			if open[a.ID] = true; before[a.ID] {
				a.Transcript, a.Body = nil, nil
				next.Attempts = append(next.Attempts, a)
			}
		}
		before = open
		if slices.EqualFunc(next.Attempts, posted.Attempts, sameAttempt) && (len(next.Attempts) == 0 || time.Since(posted.Time) < flightRenewal) {
			continue
		}
		err := s.store.Update(ctx, flightsKey, flightLife, func(old []byte) []byte {
			all := livePostings(old)
			all[replica] = next
			value, _ := json.Marshal(all) // it is plain data
			return value
		})
		if err == nil {
			posted = next
		}
	}
}

// flights returns the attempts that have begun, here or at another replica, and are not yet stored.
func (s *Server) flights(ctx context.Context) ([]inbox.Attempt, error) {
	open := s.sink.InFlight()
	if !s.config.isReplica() {
		return open, nil
	}
	value, err := s.store.Get(ctx, flightsKey)
	if err != nil {
		return nil, err
	}
	for _, p := range livePostings(value) {
		for _, a := range p.Attempts {
			if slices.ContainsFunc(open, func(known inbox.Attempt) bool { return known.ID == a.ID }) {
				continue
			}
			// A posting is a moment old, and its attempt may have ended since.
			if _, err := s.store.Attempt(ctx, a.ID); errors.Is(err, store.ErrNotFound) {
				open = append(open, a)
			} else if err != nil {
				return nil, err
			}
		}
	}
	return open, nil
}
