package smtpsink

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

var errDisarmed = errors.New("the fault was removed, or the sink closed, before it fired")

// Injection is a fault that a sink has been given.
type Injection struct {
	id     string
	fault  Fault
	script *script
	// armed ends when the fault is removed or the sink closes, and stalls end with it.
	armed  context.Context
	disarm context.CancelFunc

	// The rest is guarded by the script's lock.
	tally *tally
	// unrecorded counts the firings whose attempts are not stored yet.
	unrecorded int
	// changed is closed and replaced when unrecorded falls.
	changed chan struct{}
	stalls  map[*stall]bool
}

func newInjection(s *script, t *tally) *Injection {
	i := &Injection{id: t.ID, fault: t.Fault, script: s, tally: t, changed: make(chan struct{}), stalls: map[*stall]bool{}}
	i.armed, i.disarm = context.WithCancel(s.running)
	return i
}

// Inject arms a fault. Of several that fit an occasion, the oldest that is not spent fires.
func (s *Sink) Inject(f Fault) (*Injection, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	f.At = f.stage()
	id := rand.Text()
	s.faults.exchanging.Lock()
	defer s.faults.exchanging.Unlock()
	err := s.faults.editLocked(func(tallies []*tally) []*tally { return append(tallies, &tally{ID: id, Fault: f}) })
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return s.faults.find(id), err
}

// Injections returns the faults that have not been removed, oldest first. Only shared ones can fail to be read.
func (s *Sink) Injections() ([]*Injection, error) {
	if err := s.faults.refresh(); err != nil {
		return nil, err
	}
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return slices.Clone(s.faults.injections), nil
}

// Disarm removes the fault with an ID, or every fault if the ID is empty. Only shared ones can fail to be removed.
func (s *Sink) Disarm(id string) error { return s.faults.remove(id) }

func (s *script) remove(id string) error {
	return s.edit(func(tallies []*tally) []*tally {
		return slices.DeleteFunc(tallies, func(t *tally) bool { return id == "" || t.ID == id })
	})
}

// ID returns the name that the fault has in every sink that shares it.
func (i *Injection) ID() string { return i.id }

// Fault returns the fault, with its default stage filled in.
func (i *Injection) Fault() Fault { return i.fault }

// Fired returns how often the fault has fired. For a shared fault,
// that is as of the last mail or call of [Sink.Injections] at this sink.
func (i *Injection) Fired() int {
	i.script.mu.Lock()
	defer i.script.mu.Unlock()
	return i.tally.Fired
}

// Remove disarms the fault. A sender that it has stalled goes on.
func (i *Injection) Remove() { _ = i.script.remove(i.id) }

// Await returns nil once the fault has fired n times and those attempts are stored.
// A stall then holds its sender: at data nothing of the mail is delivered, and at ack all of it is.
func (i *Injection) Await(ctx context.Context, n int) error {
	for ended := false; ; {
		i.script.mu.Lock()
		recorded, changed := i.tally.Fired-i.unrecorded, i.changed
		armed := i.armed.Done()
		if i.unrecorded > 0 { // that firing will be recorded, armed or not
			armed, ended = nil, false
		}
		i.script.mu.Unlock()
		if recorded >= n {
			return nil
		}
		if ended {
			return errDisarmed
		}
		select {
		case <-changed:
		case <-armed:
			ended = true
		case <-i.script.nextPoll():
			_ = i.script.refresh() // the next poll may do better
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// nextPoll returns a channel that tells when to read shared faults again, or nil if they are not shared.
func (s *script) nextPoll() <-chan time.Time {
	if s.shared == nil {
		return nil
	}
	return time.After(faultsPoll)
}

// recorded notes that the attempt of one firing is stored.
func (i *Injection) recorded() {
	i.script.mu.Lock()
	defer i.script.mu.Unlock()
	i.unrecorded--
	close(i.changed)
	i.changed = make(chan struct{})
}

// Release lets the senders that the fault holds at this sink go on. It stays armed.
func (i *Injection) Release() { i.endStalls(false) }

// Drop hangs up on the senders that the fault holds at this sink, and waits until their attempts
// are stored. Use it after killing a sender: the sink may not have noticed yet, and would go on with its mail.
func (i *Injection) Drop(ctx context.Context) error {
	for _, s := range i.endStalls(true) {
		select {
		case <-s.stored:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (i *Injection) endStalls(drop bool) []*stall {
	i.script.mu.Lock()
	defer i.script.mu.Unlock()
	for s := range i.stalls {
		s.dropped = s.dropped || drop
		s.cancel()
	}
	return slices.Collect(maps.Keys(i.stalls))
}

// stall is one sender being held. It stays listed until its outcome is stored.
type stall struct {
	injection *Injection
	// ctx ends when the sender is to be held no longer.
	ctx     context.Context
	cancel  context.CancelFunc
	polling sync.WaitGroup
	stored  chan struct{}
	// dropped is guarded by the script's lock.
	dropped bool
}

// hold begins a stall. The caller owes it a call of end, and then of recorded.
func (i *Injection) hold() *stall {
	s := &stall{injection: i, stored: make(chan struct{})}
	if i.fault.For == 0 {
		s.ctx, s.cancel = context.WithCancel(i.armed)
	} else {
		s.ctx, s.cancel = context.WithTimeout(i.armed, i.fault.For)
	}
	if i.script.shared != nil {
		s.polling.Go(s.watchForRemoval)
	}
	i.script.mu.Lock()
	defer i.script.mu.Unlock()
	i.stalls[s] = true
	return s
}

func (s *stall) watchForRemoval() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.injection.script.nextPoll():
			_ = s.injection.script.refresh() // the next poll may do better
		}
	}
}

// end reports whether the sender is to be dropped.
func (s *stall) end() (dropped bool) {
	s.cancel()
	s.polling.Wait()
	s.injection.script.mu.Lock()
	defer s.injection.script.mu.Unlock()
	return s.dropped
}

func (s *stall) recorded() {
	s.injection.script.mu.Lock()
	defer s.injection.script.mu.Unlock()
	delete(s.injection.stalls, s)
	close(s.stored)
}
