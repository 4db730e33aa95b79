package smtpsink

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
)

const (
	faultsKey = "faults"
	// faultsKept is how long shared faults outlast their last use.
	faultsKept = 365 * 24 * time.Hour
	// faultsPoll is how often a sink that waits on a shared fault looks for what other sinks did.
	faultsPoll = 200 * time.Millisecond
)

// script holds a sink's faults, oldest first.
type script struct {
	running context.Context
	now     func() time.Time
	// shared, if set, has the real list, and injections mirror it.
	shared Ledger
	// exchanging keeps an older reading of the shared list from replacing a newer one.
	exchanging sync.Mutex

	mu         sync.Mutex
	injections []*Injection
}

// tally is a fault with all that decides whether it fires next time.
type tally struct {
	ID         string                 `json:"id"`
	Fault      Fault                  `json:"fault"`
	Passed     int                    `json:"passed"`
	Fired      int                    `json:"fired"`
	Limited    refusalRun             `json:"limited,omitzero"`
	Greylisted map[string]*refusalRun `json:"greylisted,omitempty"`
}

// edit changes the list of faults.
func (s *script) edit(change func([]*tally) []*tally) error {
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	return s.editLocked(change)
}

func (s *script) editLocked(change func([]*tally) []*tally) error {
	var tallies []*tally
	if s.shared == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, i := range s.injections {
			tallies = append(tallies, i.tally)
		}
		s.mirror(change(tallies))
		return nil
	}
	err := ledger.Update(s.running, s.shared, faultsKey, faultsKept, func(old *[]*tally) *[]*tally {
		if tallies = nil; old != nil {
			tallies = *old
		}
		tallies = change(tallies)
		return &tallies
	})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mirror(tallies)
	}
	return err
}

// refresh reads the shared list, if there is one.
func (s *script) refresh() error {
	if s.shared == nil {
		return nil
	}
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	tallies, err := ledger.Get[[]*tally](s.running, s.shared, faultsKey)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mirror(*cmp.Or(tallies, new([]*tally)))
	}
	return err
}

// mirror makes the injections match a list. It needs the lock.
func (s *script) mirror(tallies []*tally) {
	gone := make(map[string]*Injection, len(s.injections))
	for _, i := range s.injections {
		gone[i.id] = i
	}
	s.injections = s.injections[:0]
	for _, t := range tallies {
		i := gone[t.ID]
		if i == nil {
			i = newInjection(s, t)
		}
		i.tally = t
		delete(gone, t.ID)
		s.injections = append(s.injections, i)
	}
	for _, i := range gone {
		i.disarm()
	}
}

// find returns an injection, or nil. It needs the lock.
func (s *script) find(id string) *Injection {
	if at := slices.IndexFunc(s.injections, func(i *Injection) bool { return i.id == id }); at >= 0 {
		return s.injections[at]
	}
	return nil
}

// fire returns the fault that is due for a sender at a stage, or nil. The caller owes it a call of recorded.
func (s *script) fire(at inbox.Stage, from string, to []string) (*Injection, error) {
	if s.shared != nil {
		return s.fireShared(at, from, to)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.injections {
		if i.fault.applies(at, to) && i.tally.fires(from, to, s.now()) {
			i.unrecorded++
			return i, nil
		}
	}
	return nil, nil
}

func (s *script) fireShared(at inbox.Stage, from string, to []string) (*Injection, error) {
	if at == inbox.StageConnect || at == inbox.StageMail { // what was armed before a mail began holds for it
		if err := s.refresh(); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	applies := slices.ContainsFunc(s.injections, func(i *Injection) bool { return i.fault.applies(at, to) })
	s.mu.Unlock()
	if !applies {
		return nil, nil
	}
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	var id string
	err := s.editLocked(func(tallies []*tally) []*tally {
		id = ""
		for _, t := range tallies {
			if t.Fault.applies(at, to) && t.fires(from, to, s.now()) {
				id = t.ID
				break
			}
		}
		return tallies
	})
	if err != nil || id == "" {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.find(id)
	i.unrecorded++
	return i, nil
}

func (f Fault) applies(at inbox.Stage, to []string) bool {
	return f.At == at && (f.To == "" || slices.ContainsFunc(to, func(address string) bool { return strings.EqualFold(address, f.To) }))
}

// fires counts an occasion that the fault applies to, and reports whether it fires.
func (t *tally) fires(from string, to []string, now time.Time) (fires bool) {
	f := t.Fault
	switch {
	case t.Passed < f.After:
		t.Passed++
	case f.Always:
		fires = true
	case f.Do == doGreylist:
		fires = t.greylists(from, to, now)
	case f.Do == doRateLimit:
		if fires = t.Limited.refuses(f, now); !fires && f.After > 0 {
			t.Passed, t.Limited = 1, refusalRun{} // this occasion is the first of a new allowance
		}
	default:
		fires = t.Fired < f.times()
	}
	if fires {
		t.Fired++
	}
	return fires
}

func (f Fault) times() int { return max(f.Times, 1) }

func (t *tally) greylists(from string, to []string, now time.Time) (refused bool) {
	if t.Fault.To != "" {
		to = []string{t.Fault.To}
	}
	if t.Greylisted == nil {
		t.Greylisted = map[string]*refusalRun{}
	}
	for _, address := range to {
		pair := strings.ToLower(from + "\n" + address)
		if t.Greylisted[pair] == nil {
			t.Greylisted[pair] = new(refusalRun)
		}
		refused = t.Greylisted[pair].refuses(t.Fault, now) || refused
	}
	return refused
}

// refusalRun is a run of refusals, which ends once it is both long enough and old enough.
type refusalRun struct {
	Since    time.Time `json:"since"`
	Refusals int       `json:"refusals"`
}

func (r *refusalRun) refuses(f Fault, now time.Time) bool {
	if r.Refusals == 0 {
		r.Since = now
	}
	if r.Refusals >= f.times() && (f.For == 0 || now.Sub(r.Since) >= f.For) {
		return false
	}
	r.Refusals++
	return true
}
