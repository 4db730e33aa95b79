package store

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

const (
	// maxLosses is how many losses are kept in full. Past it the oldest are forgotten, down to keptLosses.
	maxLosses  = 50_000
	keptLosses = 40_000
	// The filter's size and probes are part of the data folder's format.
	filterBytes  = 4 << 20
	filterProbes = 4
)

// forgotten is a Bloom filter of the traces and recipients of losses that are
// no longer kept. It may blame a trace that lost nothing, but never clears one that did.
type forgotten struct {
	// through and time are those of the newest forgotten loss.
	through inbox.Cursor
	time    time.Time
	filter  []byte
}

func probes(k key) (bits [filterProbes]uint32) {
	sum := sha256.Sum256(append([]byte{byte(k.field)}, k.value...))
	for i := range bits {
		bits[i] = binary.BigEndian.Uint32(sum[4*i:]) % (8 * filterBytes)
	}
	return bits
}

func (f *forgotten) add(cursor inbox.Cursor, at time.Time, keys []key) {
	f.through, f.time = cursor, at
	for _, k := range keys {
		for _, bit := range probes(k) {
			f.filter[bit/8] |= 1 << (bit % 8)
		}
	}
}

// losses returns one loss that stands for all the forgotten ones that a query might have selected.
func (f *forgotten) losses(keys []key, after inbox.Cursor) []inbox.Loss {
	if after >= f.through {
		return nil
	}
	for _, k := range keys {
		for _, bit := range probes(k) {
			if f.filter[bit/8]&(1<<(bit%8)) == 0 {
				return nil
			}
		}
	}
	return []inbox.Loss{*lossRecord(keys, "dropped or deleted so long ago that the details are gone", f.time).loss}
}

func (s *Store) forgetLosses(ch *change) error {
	if ch.count[kindLoss] <= maxLosses {
		return nil
	}
	ch.forgotten = &forgotten{filter: make([]byte, filterBytes)}
	copy(ch.forgotten.filter, s.catalog.forgotten.filter)
	for e := range s.catalog.from(s.catalog.first[kindLoss]) {
		if ch.count[kindLoss] <= keptLosses {
			return nil
		}
		if e.kind != kindLoss {
			continue
		}
		keys, err := s.shelf.keys(e.cursor)
		if err != nil {
			return err
		}
		ch.forgotten.add(e.cursor, time.Unix(0, e.time), keys)
		ch.discard(e)
	}
	// The change brings more losses than are kept.
	ch.put = slices.DeleteFunc(ch.put, func(r *record) bool {
		if r.kind != kindLoss || ch.count[kindLoss] <= keptLosses {
			return false
		}
		ch.forgotten.add(r.cursor, r.time, r.keys)
		ch.count[kindLoss]--
		return true
	})
	return nil
}
