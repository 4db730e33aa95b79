package smtpsink

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

// schedule holds scheduled mail until it is due, and stores a later version of its attempt at every change.
type schedule struct {
	store inbox.Store
	// changed wakes the goroutine that waits for the next mail.
	changed chan struct{}

	mu sync.Mutex
	// mails has what is held or was withdrawn, by ID. Queue has what is held, the next to leave first.
	mails map[string]*heldMail
	queue []*heldMail
	// sent has delivered mail that a provider's route may ask for. It is nil if the store is asked instead.
	sent *sentMail
}

// heldAttempt is the newest version of an attempt that has scheduled mail.
type heldAttempt struct{ inbox.Attempt }

type heldMail struct {
	message inbox.Message
	attempt *heldAttempt
	// leaves is when the mail is delivered or, if it is paused, expires.
	leaves time.Time
	paused bool
}

func compareHeld(a, b *heldMail) int {
	return cmp.Or(a.leaves.Compare(b.leaves), cmp.Compare(a.message.ID, b.message.ID))
}

// Held returns the scheduled mail that is not due yet, or is paused, the next to leave first. Provider.Due says when it is due.
func (s *Sink) Held() []inbox.Message {
	s.schedule.mu.Lock()
	defer s.schedule.mu.Unlock()
	var messages []inbox.Message
	for _, held := range s.schedule.queue {
		messages = append(messages, held.message)
	}
	return messages
}

// ReleaseDue delivers the held mail that is due, in order, each as received at its own time.
// The sink does so by itself while its clock runs. Call it after the clock has jumped.
func (s *Sink) ReleaseDue() error {
	defer s.schedule.wake() // the wait for the next mail has become shorter
	_, err := s.schedule.release(s.config.now())
	return err
}

func (s *Sink) releaseInTime() {
	for {
		now := s.config.now()
		var timer <-chan time.Time
		if next, err := s.schedule.release(now); err != nil {
			timer = time.After(time.Second)
		} else if !next.IsZero() {
			timer = time.After(next.Sub(now))
		}
		select {
		case <-timer:
		case <-s.schedule.changed:
		case <-s.running.Done():
			return
		}
	}
}

func (s *schedule) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// hold stores an attempt with the mail that it delivers now, and keeps the rest.
func (s *schedule) hold(add addFunc, a inbox.Attempt, delivered, held []inbox.Message) (*heldAttempt, error) {
	for _, m := range held {
		a.Held = append(a.Held, inbox.HeldMail{ID: m.ID, To: m.Envelope.To, Due: m.Provider.Due})
	}
	if len(delivered) == 0 && len(held) > 0 {
		a.Body = held[0].Raw // it says whose the attempt is
	}
	if err := add(a, delivered...); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	attempt := &heldAttempt{a}
	s.sent.add(attempt, delivered)
	for _, m := range held {
		m.Received = time.Time{}
		s.mails[m.ID] = &heldMail{message: m, attempt: attempt, leaves: m.Provider.Due}
		s.enqueue(s.mails[m.ID])
	}
	return attempt, nil
}

func (s *schedule) enqueue(held *heldMail) {
	at, _ := slices.BinarySearchFunc(s.queue, held, compareHeld)
	s.queue = slices.Insert(s.queue, at, held)
	s.wake()
}

// replace stores a later version of an attempt from its sender's side, such as a failed QUIT.
func (s *schedule) replace(old *heldAttempt, a inbox.Attempt) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.Delivered, a.Held, a.Withdrawn, a.Body = old.Delivered, old.Held, old.Withdrawn, old.Body
	old.Attempt = a
	return s.store.Add(a)
}

// release lets go of all that is due, and returns when the next mail is, or zero.
func (s *schedule) release(now time.Time) (next time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		first := s.queue[0]
		if first.leaves.After(now) {
			return first.leaves, nil
		}
		n := 1 // a request's mail that is due together makes one version of its attempt
		for n < len(s.queue) && s.queue[n].attempt == first.attempt && s.queue[n].leaves.Equal(first.leaves) {
			n++
		}
		if err := s.deliver(first.attempt, s.queue[:n]); err != nil {
			return time.Time{}, err
		}
		clear(s.queue[:n])
		s.queue = s.queue[n:]
	}
	return time.Time{}, nil
}

func (s *schedule) deliver(attempt *heldAttempt, mails []*heldMail) error {
	a := editable(attempt.Attempt)
	var delivered []inbox.Message
	for _, held := range mails {
		m := held.message
		a.Held = slices.DeleteFunc(a.Held, func(h inbox.HeldMail) bool { return h.ID == m.ID })
		if held.paused {
			a.Withdrawn = append(a.Withdrawn, m.ID)
			continue
		}
		m.Received = held.leaves
		delivered = append(delivered, m)
		a.Delivered, a.Body = append(a.Delivered, m.ID), nil
	}
	if err := s.store.Add(a, delivered...); err != nil {
		return err
	}
	attempt.Attempt = a
	s.sent.add(attempt, delivered)
	for _, m := range delivered {
		delete(s.mails, m.ID)
	}
	return nil
}

// editable returns an attempt whose lists of mail the store's readers do not share.
func editable(a inbox.Attempt) inbox.Attempt {
	a.Delivered, a.Held, a.Withdrawn = slices.Clone(a.Delivered), slices.Clone(a.Held), slices.Clone(a.Withdrawn)
	a.Transcript = slices.Clip(a.Transcript)
	return a
}

// Revise implements [provider.Outbox].
func (s *schedule) Revise(mails []provider.Queued, why string) error {
	if len(mails) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	attempt, err := s.attemptOf(mails)
	if attempt == nil {
		return err
	}
	a := editable(attempt.Attempt)
	for _, q := range mails {
		held := s.mails[q.Message]
		a.Held = slices.DeleteFunc(a.Held, func(h inbox.HeldMail) bool { return h.ID == q.Message })
		a.Withdrawn = slices.DeleteFunc(a.Withdrawn, func(id string) bool { return id == q.Message })
		switch {
		case held != nil && q.State != provider.Cancelled:
			a.Held = append(a.Held, inbox.HeldMail{ID: q.Message, To: held.message.Envelope.To, Due: q.Due})
		case held != nil, q.State != provider.Active && slices.Contains(a.Delivered, q.Message):
			a.Withdrawn = append(a.Withdrawn, q.Message)
		}
	}
	if len(a.Transcript) < maxTranscriptLines {
		a.Transcript = append(a.Transcript, inbox.Line{Time: mails[0].Changed, Speaker: inbox.Remark, Text: clipLine(mails[0].String() + ": " + why)})
	}
	if err := s.store.Add(a); err != nil {
		return err
	}
	attempt.Attempt = a
	for _, q := range mails {
		if held := s.mails[q.Message]; held != nil {
			s.requeue(held, q)
		}
	}
	return nil
}

func (s *schedule) requeue(held *heldMail, q provider.Queued) {
	if at, found := slices.BinarySearchFunc(s.queue, held, compareHeld); found {
		s.queue = slices.Delete(s.queue, at, at+1)
	}
	if about := *held.message.Provider; !about.Due.Equal(q.Due) {
		about.Due, about.Scheduled = q.Due, q.Due.UTC().Format(time.RFC3339)
		held.message.Provider = &about
	}
	held.leaves, held.paused = q.Leaves(), q.State == provider.Paused
	if q.State != provider.Cancelled {
		s.enqueue(held)
	}
}
