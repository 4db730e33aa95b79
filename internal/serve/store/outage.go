package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// A store that cannot be written keeps no record of the senders that it turns away, and
// to a test that looks like an application that sent nothing. So each outage leaves a loss that is anyone's.
const outageRetry = time.Second

// outage is one that is not yet in the store.
type outage struct {
	recording turns
	begun     signal

	mu sync.Mutex
	// first and last are the times of its failures, or zero.
	first, last time.Time
}

func (o *outage) note() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last = time.Now(); o.first.IsZero() {
		o.first = o.last
		o.begun.raise()
	}
}

// noting returns an error as it is, and notes one that is the store's own failure.
func (o *outage) noting(err error) error {
	if errors.Is(err, ErrUnavailable) || errors.Is(err, ErrFull) {
		o.note()
	}
	return err
}

func (o *outage) span() (first, last time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.first, o.last
}

// RecordOutage returns nil once the store shows every outage that this process has seen. It fails while one lasts.
func (s *Store) RecordOutage(ctx context.Context) error {
	o := &s.outage
	if first, _ := o.span(); first.IsZero() {
		return nil
	}
	leave, err := o.recording.Turn(ctx)
	if err != nil {
		return err
	}
	defer leave()
	first, last := o.span()
	if first.IsZero() {
		return nil
	}
	// A full folder would take the loss, out of the room that it keeps for deleting.
	if err := s.backend.ready(ctx); err != nil {
		return err
	}
	reason := "it could not store mail, and may have turned senders away, from " +
		first.UTC().Format(time.TimeOnly) + " to " + time.Now().UTC().Format(time.TimeOnly) + " UTC"
	err = s.write(ctx, func(p *plan) error {
		p.add(lossRecord(inbox.Loss{TraceIDs: []string{}, Recipients: []string{}, Time: first, Reason: reason, Outage: true}))
		return nil
	})
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil && o.last.Equal(last) {
		o.first, o.last = time.Time{}, time.Time{}
	}
	return err
}

// keepRecordingOutages tells the tests at other replicas, and spares those that begin later.
func (s *Store) keepRecordingOutages() {
	for s.open.Err() == nil {
		wake, changed := s.outage.begun.next(), s.Changed()
		var retry <-chan time.Time
		_ = s.RecordOutage(s.open)
		if first, _ := s.outage.span(); !first.IsZero() {
			wake, retry = changed, time.After(outageRetry)
		}
		select {
		case <-wake:
		case <-retry:
		case <-s.open.Done():
		}
	}
}
