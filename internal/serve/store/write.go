package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// change is one commit while it is planned.
type change struct {
	put       []*record
	remove    map[inbox.Cursor]bool
	flags     map[inbox.Cursor][]string
	forgotten *forgotten
	// end, count and bytes are the store's once the change is made.
	end   inbox.Cursor
	count [kinds]int
	bytes int64
	// dropped counts the messages that a limit removed, by reason.
	dropped map[string]int
}

func (ch *change) add(r *record) {
	ch.end++
	r.cursor = ch.end
	if r.kind == kindMessage {
		r.message.Cursor = r.cursor
	}
	ch.put = append(ch.put, r)
	ch.count[r.kind]++
	ch.bytes += weight(r.kind, r.size)
}

func (ch *change) discard(e *entry) {
	if ch.remove[e.cursor] {
		return
	}
	if ch.remove == nil {
		ch.remove = map[inbox.Cursor]bool{}
	}
	ch.remove[e.cursor] = true
	ch.count[e.kind]--
	ch.bytes -= weight(e.kind, int(e.size))
}

// write plans a change and commits it, together with what the limits then ask for.
func (s *Store) write(plan func(*change) error) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if s.closed {
		return ErrClosed
	}
	ch := &change{end: s.catalog.end, count: s.catalog.count, bytes: s.catalog.bytes}
	if err := plan(ch); err != nil {
		return err
	}
	if err := s.retain(ch); err != nil {
		return err
	}
	if len(ch.put)+len(ch.remove)+len(ch.flags) == 0 {
		return nil
	}
	if err := s.shelf.commit(ch); err != nil {
		return err
	}
	s.mu.Lock()
	s.catalog.apply(ch)
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()
	s.drops.add(s.options.Log, ch.dropped)
	return nil
}

// Add implements [inbox.Store]. With a data folder it returns once the write is synced.
// After an error, nothing of it is stored.
func (s *Store) Add(attempt inbox.Attempt, delivered ...inbox.Message) error {
	now := time.Now()
	records := make([]*record, 0, len(delivered)+1)
	for _, m := range delivered {
		records = append(records, messageRecord(m, s.options.TraceHeaders, now))
	}
	return s.append(append(records, attemptRecord(attempt, records, s.options.TraceHeaders, now)))
}

// Evidence is a line that an application logged.
type Evidence struct {
	// TraceID is what a query finds the line by.
	TraceID string
	// Joins are further values that [Store.Joined] finds it by, such as an idempotency key.
	Joins []string
	Line  json.RawMessage
}

// AddEvidence stores all of the lines or none. Read returns them as they were given.
func (s *Store) AddEvidence(lines ...Evidence) error {
	now := time.Now()
	records := make([]*record, len(lines))
	for i, e := range lines {
		if !json.Valid(e.Line) {
			return fmt.Errorf("evidence line %d is not JSON", i+1)
		}
		keys := appendKeys(appendKeys(nil, byTrace, e.TraceID), byJoin, e.Joins...)
		records[i] = &record{kind: kindEvidence, time: now, size: len(e.Line), keys: keys, evidence: bytes.Clone(e.Line)}
	}
	return s.append(records)
}

// addition is one caller's records, waiting for a commit.
type addition struct {
	records []*record
	// done gets the commit's result, or errLead.
	done chan error
}

// errLead tells a waiting caller to commit the next group.
var errLead = errors.New("lead the next commit")

// append commits records. The caller at the head of the queue commits for all
// who are behind it, so one sync serves everyone who came during the last.
func (s *Store) append(records []*record) error {
	var size int64
	for _, r := range records {
		size += weight(r.kind, r.size)
	}
	if limit := s.options.MaxBytes; limit > 0 && size > limit {
		return fmt.Errorf("%d bytes do not fit in a store that is limited to %d", size, limit)
	}
	mine := &addition{records, make(chan error, 1)}
	s.queueMu.Lock()
	s.queue = append(s.queue, mine)
	leads := len(s.queue) == 1
	s.queueMu.Unlock()
	if !leads {
		if err := <-mine.done; !errors.Is(err, errLead) {
			return err
		}
	}

	s.queueMu.Lock()
	group := s.queue[:s.groupSize()]
	s.queueMu.Unlock()
	err := s.write(func(ch *change) error { return s.planAdditions(ch, group) })

	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	for _, a := range group[1:] {
		a.done <- err
	}
	clear(group)
	if s.queue = s.queue[len(group):]; len(s.queue) > 0 {
		s.queue[0].done <- errLead
	}
	return err
}

// maxGroupBytes keeps one large message from failing many small ones on a nearly full disk.
const maxGroupBytes = 4 << 20

// groupSize says how many of the queue can share a commit. A group stays within
// the store's limits, and holds no two versions of one attempt.
func (s *Store) groupSize() int {
	if len(s.queue) == 1 {
		return 1
	}
	var size int64
	var messages int
	attempts := map[string]bool{}
	for i, a := range s.queue {
		repeats := false
		for _, r := range a.records {
			size += weight(r.kind, r.size)
			switch r.kind {
			case kindMessage:
				messages++
			case kindAttempt:
				repeats, attempts[r.attempt.ID] = attempts[r.attempt.ID], true
			}
		}
		if i > 0 && (repeats || size > maxGroupBytes || exceeds(size, s.options.MaxBytes) || exceeds(messages, s.options.MaxMessages)) {
			return i
		}
	}
	return len(s.queue)
}

func (s *Store) planAdditions(ch *change, group []*addition) error {
	for _, a := range group {
		for _, r := range a.records {
			if r.kind == kindAttempt {
				if err := s.supersede(ch, r); err != nil {
					return err
				}
			}
			ch.add(r)
		}
	}
	return nil
}

// supersede removes the earlier version of an attempt. The new one comes without the messages, so it inherits their traces.
func (s *Store) supersede(ch *change, r *record) error {
	earlier := s.catalog.lookUp(kindAttempt, byAttempt, r.attempt.ID)
	if earlier == nil {
		return nil
	}
	keys, err := s.shelf.keys(earlier.cursor)
	if err != nil {
		return err
	}
	r.keys = appendKeys(r.keys, byTrace, values(keys, byTrace)...)
	ch.discard(earlier)
	return nil
}
