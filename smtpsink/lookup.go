package smtpsink

import (
	"context"
	"errors"
	"slices"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

const sentMailBytes = 64 << 20

// sentMail is the newest delivered mail that a provider's route can name. A sink without a
// ledger keeps it, since its store may be one that hands each message to a single reader.
type sentMail struct {
	byID map[string]*heldMail
	// order has the oldest first.
	order []*heldMail
	size  int
}

// add does nothing to a nil sentMail.
func (s *sentMail) add(attempt *heldAttempt, messages []inbox.Message) {
	if s == nil {
		return
	}
	if s.byID == nil {
		s.byID = map[string]*heldMail{}
	}
	for _, m := range messages {
		s.byID[m.ID] = &heldMail{message: m, attempt: attempt}
		s.order = append(s.order, s.byID[m.ID])
		s.size += sentSize(m)
	}
	for s.size > sentMailBytes && len(s.order) > 1 {
		oldest := s.order[0].message
		delete(s.byID, oldest.ID)
		s.size -= sentSize(oldest)
		s.order[0] = nil
		s.order = s.order[1:]
	}
}

// sentSize allows for the message's attempt, whose transcript holds the content again.
func sentSize(m inbox.Message) int { return 2*len(m.Raw) + 2<<10 }

func (s *schedule) forgetSent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	*s.sent = sentMail{}
}

// inMemory returns a mail that is held or was sent lately, or nil. It needs the lock.
func (s *schedule) inMemory(id string) *heldMail {
	if held := s.mails[id]; held != nil || s.sent == nil {
		return held
	}
	return s.sent.byID[id]
}

// attemptOf returns the attempt that brought some mail, or nil if the store has dropped it.
func (s *schedule) attemptOf(mails []provider.Queued) (attempt *heldAttempt, err error) {
	for _, q := range mails {
		if held := s.inMemory(q.Message); held != nil {
			return held.attempt, nil
		}
	}
	if s.sent != nil {
		return nil, errors.New("the mail is too old, and is no longer in memory")
	}
	err = s.readAll(mails[0].Recipient, func(batch inbox.Batch) {
		for _, a := range batch.Attempts {
			if a.ID == mails[0].Attempt {
				attempt = &heldAttempt{a}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return attempt, nil
}

// Message implements [provider.Outbox].
func (s *schedule) Message(q provider.Queued) (found *inbox.Message, err error) {
	s.mu.Lock()
	if held := s.inMemory(q.Message); held != nil {
		found = new(held.message)
	}
	s.mu.Unlock()
	if found != nil || s.sent != nil {
		return found, nil
	}
	err = s.readAll(q.Recipient, func(batch inbox.Batch) {
		if at := slices.IndexFunc(batch.Messages, func(m inbox.Message) bool { return m.ID == q.Message }); at >= 0 {
			found = &batch.Messages[at]
		}
	})
	return found, err
}

// readAll visits what the store has for a recipient, which is the nearest that it can be asked for an ID.
func (s *schedule) readAll(recipient string, visit func(inbox.Batch)) error {
	for q := (inbox.Query{Recipient: recipient, Limit: 100}); ; {
		batch, err := s.store.Read(context.Background(), q)
		if err != nil || batch.Next <= q.After {
			return err
		}
		visit(batch)
		q.After = batch.Next
	}
}
