package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

const reasonDeleted = "deleted"

// spansKind is that of the documents which are evidence, so that their removal leaves a loss.
const spansKind = "spans"

// How many records one commit removes: as a rule, and on a full disk, where little can be written.
const (
	removalStep     = 4096
	fullRemovalStep = 8
)

// inSteps commits what step plans, again and again, until it removes nothing. It returns how many messages went.
func (s *Store) inSteps(ctx context.Context, step func(p *plan, most int) error) (messages int, err error) {
	for most := removalStep; ; {
		var gone, removed int
		err := s.write(ctx, func(p *plan) error {
			before := p.count[kindMessage]
			err := step(p, most)
			gone, removed = before-p.count[kindMessage], len(p.remove)
			if err != nil || most == fullRemovalStep {
				return err
			}
			return p.forgetLosses(ctx)
		})
		switch {
		case errors.Is(err, ErrFull) && most > fullRemovalStep:
			most = fullRemovalStep
		case err != nil || removed == 0:
			return messages, err
		default:
			messages += gone
			most = min(2*most, removalStep)
		}
	}
}

// Delete implements [Editor].
func (s *Store) Delete(ctx context.Context, messages ...inbox.Cursor) (int, error) {
	left := messages
	return s.inSteps(ctx, func(p *plan, most int) error {
		// The list moves on only past what is seen to be gone, since a step may fail and be tried again.
		for len(left) > 0 {
			next := left[:min(len(left), most)]
			picked, err := p.store.find(ctx, filter{kinds: only(kindMessage), at: next})
			if err != nil {
				return err
			}
			if len(picked.rows) > 0 {
				return p.lose(ctx, picked.rows, reasonDeleted)
			}
			left = left[len(next):]
		}
		return nil
	})
}

// lose removes records, and leaves a loss for each that a verdict could depend on.
func (p *plan) lose(ctx context.Context, rows []row, reason string) error {
	keys, err := p.store.keys(ctx, rows)
	if err != nil {
		return err
	}
	for i, r := range rows {
		p.discard(r)
		if loss, ok := lossOf(r, keys[i], reason); ok {
			p.add(lossRecord(loss))
		}
	}
	return p.discardOrphans(ctx, having(slices.Concat(keys...), byDeliverer))
}

func lossOf(r row, keys []key, reason string) (loss inbox.Loss, matters bool) {
	switch {
	case r.kind == kindMessage:
		return engine.LossOf(keys, reason, time.Now()), true
	case r.kind == kindEvidence:
		reason = "an evidence line was " + reason
	case slices.Contains(keys, key{Field: byDocumentKind, Value: spansKind}):
		reason = "a span was " + reason
	default:
		return loss, false
	}
	traces := having(keys, engine.ByTrace)
	if len(traces) > 0 {
		keys = traces // other runs may write to the same people
	}
	// What nothing could find was no run's, and a loss without keys would be every run's.
	return engine.LossOf(keys, reason, time.Now()), len(having(keys, engine.ByTrace, engine.ByRecipient)) > 0
}

// discardOrphans removes each of these attempts that has lost the last of its messages.
func (p *plan) discardOrphans(ctx context.Context, deliverers []key) error {
	orphans := map[key]bool{}
	for _, k := range deliverers {
		orphans[k] = true
	}
	_, survivors, err := p.withAnyKey(ctx, kindMessage, slices.Collect(maps.Keys(orphans)))
	if err != nil {
		return err
	}
	for _, k := range having(slices.Concat(survivors...), byDeliverer) {
		delete(orphans, k)
	}
	var ids []key
	for k := range orphans {
		ids = append(ids, key{Field: engine.ByAttempt, Value: k.Value})
	}
	if len(ids) == 0 {
		return nil
	}
	attempts, err := p.store.find(ctx, filter{kinds: only(kindAttempt), anyKey: ids})
	for _, r := range attempts.rows {
		p.discard(r)
	}
	return err
}

// Clear implements [Editor].
func (s *Store) Clear(ctx context.Context) (int, error) {
	start, err := s.backend.head(ctx)
	if err != nil {
		return 0, err
	}
	c := clearing{through: start.end, named: map[string]bool{}}
	return s.inSteps(ctx, func(p *plan, most int) error { return c.step(ctx, p, most) })
}

// clearing removes all that came up to a cursor.
type clearing struct {
	through inbox.Cursor
	// named holds the Message-IDs that the removed send lines of a trace named.
	named map[string]bool
}

func (c clearing) step(ctx context.Context, p *plan, most int) error {
	if p.cleared < c.through {
		p.cleared, p.clears = c.through, true
	}
	// Evidence goes first, so that no trace is ever seen with its lines and without a sign of its mail.
	for _, among := range []kindSet{only(kindEvidence, kindDocument), only(kindMessage, kindAttempt)} {
		oldest, err := p.store.find(ctx, filter{kinds: among, limit: most})
		if err != nil {
			return err
		}
		rows := slices.DeleteFunc(oldest.rows, func(r row) bool { return r.Cursor > c.through })
		if err := c.remove(ctx, p, rows); err != nil || len(rows) == most {
			return err
		}
	}
	return nil
}

func (c clearing) remove(ctx context.Context, p *plan, rows []row) error {
	keys, err := p.store.keys(ctx, rows)
	if err != nil {
		return err
	}
	told := map[string]bool{}
	for i, r := range rows {
		p.discard(r)
		loss, matters := lossOf(r, keys[i], reasonDeleted)
		if !matters {
			continue
		}
		traced := len(loss.TraceIDs) > 0
		for _, k := range having(keys[i], engine.BySentID) {
			c.named[k.Value] = c.named[k.Value] || traced
		}
		lost := lossRecord(loss)
		// A trace already misses this. A rerun that uses the same Message-ID again must not.
		if traced || slices.ContainsFunc(loss.MessageIDs, func(id string) bool { return c.named[id] }) {
			lost.keys = slices.DeleteFunc(lost.keys, tiesRuns)
		}
		// The lines of one trace leave one loss.
		if same := string(encodeKeys(lost.keys)); !told[same] {
			told[same] = true
			p.add(lost)
		}
	}
	return nil
}
