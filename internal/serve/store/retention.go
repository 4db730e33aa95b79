package store

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

const reasonDeleted = "deleted"

// With MaxMessages, attempts and evidence lines together are limited to
// notesPerMessage for each message and spareNotes more.
const (
	notesPerMessage = 10
	spareNotes      = 10_000
)

// Delete removes messages, each of which leaves a loss, and returns how many there were.
func (s *Store) Delete(messages ...inbox.Cursor) (deleted int, err error) {
	err = s.write(func(ch *change) error {
		for _, cursor := range messages {
			if e := s.catalog.find(cursor); e != nil && e.kind == kindMessage && !ch.remove[cursor] {
				if err := s.lose(ch, e, reasonDeleted); err != nil {
					return err
				}
				deleted++
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

// DeleteAll deletes every message. Evidence and the attempts that delivered nothing stay.
func (s *Store) DeleteAll() (deleted int, err error) {
	return s.Delete(Cursors(s.Items(Selection{}))...)
}

// lose removes a record. A message or an evidence line leaves a loss, since a verdict could depend on it.
func (s *Store) lose(ch *change, e *entry, reason string) error {
	ch.discard(e)
	if e.kind == kindAttempt {
		return nil
	}
	keys, err := s.shelf.keys(e.cursor)
	if err != nil {
		return err
	}
	if e.kind == kindEvidence {
		reason = "an evidence line was " + reason
	}
	ch.add(lossRecord(keys, reason, time.Now()))
	for _, attempt := range values(keys, byAttempt) {
		s.discardIfOrphaned(ch, attempt)
	}
	return nil
}

// discardIfOrphaned removes an attempt together with the last of its messages.
func (s *Store) discardIfOrphaned(ch *change, id string) {
	var attempt *entry
	for e := range s.catalog.newestFirst([]key{{byAttempt, id}}, 0) {
		if e.kind == kindAttempt {
			attempt = e
		} else if !ch.remove[e.cursor] {
			return
		}
	}
	if attempt != nil {
		ch.discard(attempt)
	}
}

func exceeds[N int | int64](n, limit N) bool { return limit > 0 && n > limit }

// retain adds to a change the removals that the limits ask for. It never drops what the change itself brings.
func (s *Store) retain(ch *change) error {
	o := s.options
	all := []kind{kindMessage, kindAttempt, kindEvidence}
	for _, limit := range []struct {
		set    bool
		kinds  []kind
		passed func(*entry) bool
		reason func() string
	}{
		{
			o.MaxAge > 0, all, func(e *entry) bool { return time.Since(time.Unix(0, e.time)) > o.MaxAge },
			func() string { return fmt.Sprintf("dropped at the age limit of %s", o.MaxAge) },
		},
		{
			o.MaxMessages > 0, all[:1], func(*entry) bool { return ch.count[kindMessage] > o.MaxMessages },
			func() string { return fmt.Sprintf("dropped at the limit of %d messages", o.MaxMessages) },
		},
		{
			o.MaxMessages > 0, all[1:],
			func(*entry) bool {
				return (ch.count[kindAttempt]+ch.count[kindEvidence]-spareNotes-1)/notesPerMessage >= o.MaxMessages
			},
			func() string { return "dropped at the limit on attempts and evidence lines" },
		},
		{
			exceeds(ch.bytes, o.MaxBytes), all, func(*entry) bool { return ch.bytes > o.MaxBytes },
			func() string { return fmt.Sprintf("dropped at the size limit of %d bytes", o.MaxBytes) },
		},
	} {
		if !limit.set {
			continue
		}
		if err := s.dropOldest(ch, limit.kinds, limit.passed, limit.reason); err != nil {
			return err
		}
	}
	return s.forgetLosses(ch)
}

func (s *Store) dropOldest(ch *change, among []kind, passed func(*entry) bool, reason func() string) error {
	start := len(s.catalog.entries)
	for _, k := range among {
		start = min(start, s.catalog.first[k])
	}
	for e := range s.catalog.from(start) {
		if !slices.Contains(among, e.kind) || ch.remove[e.cursor] {
			continue
		}
		if !passed(e) {
			break
		}
		why := reason()
		if err := s.lose(ch, e, why); err != nil {
			return err
		}
		if e.kind == kindMessage {
			if ch.dropped == nil {
				ch.dropped = map[string]int{}
			}
			ch.dropped[why]++
		}
	}
	return nil
}

// expire applies the limits without a write to prompt it. A failure is only
// logged: a store on a full disk must still open and be read.
func (s *Store) expire() {
	if err := s.write(func(*change) error { return nil }); err != nil && s.Err() == nil {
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
		case <-s.stopExpiry:
			return
		}
	}
}

// dropLogInterval keeps a full store under load from logging a line for every message.
const dropLogInterval = 10 * time.Second

// dropLog logs the first drop at once, and sums up those that follow closely.
type dropLog struct {
	unlogged map[string]int
	logged   time.Time
}

func (d *dropLog) add(log *slog.Logger, dropped map[string]int) {
	for reason, n := range dropped {
		if d.unlogged == nil {
			d.unlogged = map[string]int{}
		}
		d.unlogged[reason] += n
	}
	if d.unlogged != nil && time.Since(d.logged) >= dropLogInterval {
		d.flush(log)
	}
}

func (d *dropLog) flush(log *slog.Logger) {
	for reason, n := range d.unlogged {
		log.Warn("the oldest mail was "+reason, "messages", n)
	}
	d.unlogged, d.logged = nil, time.Now()
}
