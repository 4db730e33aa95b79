package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// plan is a change together with the store that it is made to, which no one else writes meanwhile.
type plan struct {
	*change
	store reader
}

// write plans a change and commits it.
func (s *Store) write(ctx context.Context, fill func(*plan) error) error {
	var planned *change
	err := s.backend.write(ctx, func(r reader, ch *change) error {
		planned = ch
		return fill(&plan{ch, r})
	})
	switch {
	case err != nil && s.open.Err() != nil:
		return ErrClosed
	case err == nil && !planned.isEmpty():
		s.changes.raise()
		s.drops.add(s.options.Log, planned.dropped)
	}
	return err
}

// Add implements [inbox.Store]. Unless the store is in memory, it returns once the
// write is committed and synced. After an error, nothing of it is stored.
func (s *Store) Add(attempt inbox.Attempt, delivered ...inbox.Message) error {
	return s.append(context.Background(), s.mailRecords(attempt, delivered))
}

func (s *Store) mailRecords(attempt inbox.Attempt, delivered []inbox.Message) []*record {
	now := time.Now()
	records := make([]*record, 0, len(delivered)+1)
	for _, m := range delivered {
		records = append(records, messageRecord(m, s.options.TraceHeaders, now))
	}
	return append(records, attemptRecord(attempt, records, s.options.TraceHeaders, now))
}

// AddEvidence implements [Recorder].
func (s *Store) AddEvidence(ctx context.Context, lines ...json.RawMessage) error {
	now := time.Now()
	records := make([]*record, len(lines))
	for i, line := range lines {
		if !json.Valid(line) {
			return fmt.Errorf("evidence line %d is not JSON", i+1)
		}
		records[i] = evidenceRecord(line, now)
	}
	return s.append(ctx, records)
}

// AddDocuments implements [Recorder].
func (s *Store) AddDocuments(ctx context.Context, documents ...*engine.Item) error {
	now := time.Now()
	records := make([]*record, len(documents))
	for i, item := range documents {
		records[i] = documentRecord(item, now)
	}
	return s.append(ctx, records)
}

// addition is one caller's records, waiting for a commit.
type addition struct {
	records []*record
	ledger  []ledgerEntry
	// done gets the commit's result, or errLead.
	done chan error
}

// errLead tells a waiting caller to commit the next group.
var errLead = errors.New("lead the next commit")

// append commits records. The caller at the head of the queue commits for all
// who are behind it, so one sync serves everyone who came during the last.
func (s *Store) append(ctx context.Context, records []*record, ledger ...ledgerEntry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var size int64
	for _, r := range records {
		size += r.weight()
	}
	if limit := s.options.MaxBytes; limit > 0 && size > limit {
		return fmt.Errorf("%d bytes do not fit in a store that is limited to %d", size, limit)
	}
	mine := &addition{records, ledger, make(chan error, 1)}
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
	err := s.outage.noting(s.write(s.open, func(p *plan) error { return p.addAll(s.open, group, s.options) }))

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
			size += r.weight()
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

// addAll adds a group's records, and drops what the limits then ask for.
func (p *plan) addAll(ctx context.Context, group []*addition, limits Options) error {
	attempts := map[key]*record{}
	for _, a := range group {
		for _, r := range a.records {
			if r.kind == kindAttempt {
				attempts[key{Field: engine.ByAttempt, Value: r.attempt.ID}] = r
			}
			p.add(r)
		}
		p.ledger = append(p.ledger, a.ledger...)
	}
	if err := p.supersede(ctx, attempts); err != nil {
		return err
	}
	limits.MaxAge = 0 // age is the ticker's to look at
	if err := p.retain(ctx, limits, math.MaxInt); err != nil {
		return err
	}
	return p.forgetLosses(ctx)
}

// supersede removes the earlier versions of attempts. A new one comes without the messages, so it inherits their traces.
func (p *plan) supersede(ctx context.Context, attempts map[key]*record) error {
	earlier, keys, err := p.withAnyKey(ctx, kindAttempt, slices.Collect(maps.Keys(attempts)))
	for i, old := range earlier {
		for _, id := range having(keys[i], engine.ByAttempt) {
			attempts[id].keys = append(attempts[id].keys, having(keys[i], engine.ByTrace)...)
		}
		p.discard(old)
	}
	return err
}

// withAnyKey returns the records of a kind that have one of some keys and are not yet removed, and all the keys of each.
func (p *plan) withAnyKey(ctx context.Context, k kind, some []key) ([]row, [][]key, error) {
	if len(some) == 0 {
		return nil, nil, nil
	}
	picked, err := p.store.find(ctx, filter{kinds: only(k), anyKey: some})
	rows := slices.DeleteFunc(picked.rows, func(r row) bool { return p.remove[r.Cursor] })
	if err != nil || len(rows) == 0 {
		return nil, nil, err
	}
	keys, err := p.store.keys(ctx, rows)
	if err != nil {
		return nil, nil, err
	}
	return rows, keys, nil
}
