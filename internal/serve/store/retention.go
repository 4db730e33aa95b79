package store

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// With MaxMessages, attempts, evidence lines and documents together are limited
// to notesPerMessage for each message and spareNotes more.
const (
	notesPerMessage = 10
	spareNotes      = 10_000
)

// limit is one rule of retention.
type limit struct {
	set   bool
	among kindSet
	// passed says whether the oldest record must go, in a store with this head.
	passed func(h head, oldest row) bool
	reason func() string
}

func exceeds[N int | int64](n, limit N) bool { return limit > 0 && n > limit }

// retain removes up to most records for each limit that is passed. It never drops what the change itself brings.
func (p *plan) retain(ctx context.Context, o Options, most int) error {
	mail, notes := only(kindMessage), only(kindAttempt, kindEvidence, kindDocument)
	tooOld := func(_ head, r row) bool { return time.Since(r.Received) > o.MaxAge }
	tooMany := func(h head, _ row) bool { return exceeds(h.count[kindMessage], o.MaxMessages) }
	tooLarge := func(h head, _ row) bool { return exceeds(h.bytes, o.MaxBytes) }
	tooManyNotes := func(h head, _ row) bool {
		count := h.count[kindAttempt] + h.count[kindEvidence] + h.count[kindDocument]
		return o.MaxMessages > 0 && (count-spareNotes-1)/notesPerMessage >= o.MaxMessages
	}
	for _, l := range []limit{
		{o.MaxAge > 0, mail | notes, tooOld, func() string { return fmt.Sprintf("dropped at the age limit of %s", o.MaxAge) }},
		{tooMany(p.head, row{}), mail, tooMany, func() string { return fmt.Sprintf("dropped at the limit of %d messages", o.MaxMessages) }},
		{tooManyNotes(p.head, row{}), notes, tooManyNotes, func() string { return "dropped at the limit on attempts and evidence lines" }},
		{tooLarge(p.head, row{}), mail | notes, tooLarge, func() string { return fmt.Sprintf("dropped at the size limit of %d bytes", o.MaxBytes) }},
	} {
		if !l.set {
			continue
		}
		if err := p.dropOldest(ctx, l, most); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) dropOldest(ctx context.Context, l limit, most int) error {
	var doomed []row
	after, f := p.head, filter{kinds: l.among, limit: 4}
pages:
	for ; ; f.limit = min(4*f.limit, removalStep) {
		page, err := p.store.find(ctx, f)
		if err != nil {
			return err
		}
		for _, r := range page.rows {
			if f.after = r.Cursor; p.remove[r.Cursor] {
				continue
			}
			if len(doomed) == most || !l.passed(after, r) {
				break pages
			}
			doomed = append(doomed, r)
			after.tally(r, -1)
		}
		if len(page.rows) < f.limit {
			break
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	reason := l.reason()
	if messages := p.count[kindMessage] - after.count[kindMessage]; messages > 0 {
		if p.dropped == nil {
			p.dropped = map[string]int{}
		}
		p.dropped[reason] += messages
	}
	return p.lose(ctx, doomed, reason)
}

// expire applies the limits without a write to prompt it. A failure is only
// logged: a store that cannot be written must still open and be read.
func (s *Store) expire() {
	_, err := s.inSteps(s.open, func(p *plan, most int) error { return p.retain(s.open, s.options, most) })
	if err != nil && s.open.Err() == nil {
		s.options.Log.Error("cannot drop old mail", "error", err)
	}
}

func (s *Store) keepExpiring() {
	ticker := time.NewTicker(min(max(s.options.MaxAge/10, 10*time.Millisecond), time.Minute))
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.expire()
		case <-s.open.Done():
			return
		}
	}
}

// dropLogInterval keeps a full store under load from logging a line for every message.
const dropLogInterval = 10 * time.Second

// dropLog logs the first drop at once, and sums up those that follow closely.
type dropLog struct {
	mu       sync.Mutex
	unlogged map[string]int
	logged   time.Time
}

func (d *dropLog) add(log *slog.Logger, dropped map[string]int) {
	d.mu.Lock()
	for reason, n := range dropped {
		if d.unlogged == nil {
			d.unlogged = map[string]int{}
		}
		d.unlogged[reason] += n
	}
	due := d.unlogged != nil && time.Since(d.logged) >= dropLogInterval
	d.mu.Unlock()
	if due {
		d.flush(log)
	}
}

func (d *dropLog) flush(log *slog.Logger) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for reason, n := range d.unlogged {
		log.Warn("the oldest mail was "+reason, "messages", n)
	}
	d.unlogged, d.logged = nil, time.Now()
}
