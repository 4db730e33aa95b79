package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

const (
	// maxLosses is how many losses are kept in full. Past it the oldest are forgotten, down to keptLosses.
	maxLosses  = 50_000
	keptLosses = 40_000
	// The filter's size and probes are part of the stored formats.
	filterBytes  = 4 << 20
	filterProbes = 4
)

// rememberedFields are those by which a forgotten loss is still found.
var rememberedFields = [...]engine.Field{engine.ByTrace, engine.ByRecipient, engine.ByMessageID}

// forgotten is the cursor and the time of the newest loss that is no longer kept.
type forgotten struct {
	through inbox.Cursor
	time    time.Time
}

// bloom is a Bloom filter of the keys of forgotten losses. It may blame a
// trace that lost nothing, but never clears one that did.
type bloom []byte

func probes(k key) (bits [filterProbes]uint32) {
	sum := sha256.Sum256(append([]byte{byte(k.Field)}, k.Value...))
	for i := range bits {
		bits[i] = binary.BigEndian.Uint32(sum[4*i:]) % (8 * filterBytes)
	}
	return bits
}

func (b bloom) lacks(k key) bool {
	bits := probes(k)
	return slices.ContainsFunc(bits[:], func(bit uint32) bool { return b[bit/8]&(1<<(bit%8)) == 0 })
}

func (ch *change) forget(loss row, keys []key) {
	ch.forgotten = forgotten{loss.Cursor, loss.Received}
	for _, k := range having(keys, rememberedFields[:]...) {
		for _, bit := range probes(k) {
			ch.filter[bit/8] |= 1 << (bit % 8)
		}
	}
}

// forgottenLosses returns one loss that stands for all the forgotten ones after a cursor that may have had the keys.
func forgottenLosses(ctx context.Context, r reader, h head, keys []key, after inbox.Cursor) ([]inbox.Loss, error) {
	if after >= h.forgotten.through {
		return nil, nil
	}
	b, err := r.forgottenFilter(ctx, h)
	if err != nil || slices.ContainsFunc(keys, b.lacks) {
		return nil, err
	}
	loss := engine.LossOf(keys, "dropped or deleted so long ago that the details are gone", h.forgotten.time)
	for _, k := range having(keys, engine.ByMessageID) {
		loss.MessageIDs = append(loss.MessageIDs, k.Value)
	}
	return []inbox.Loss{loss}, nil
}

func (p *plan) forgetLosses(ctx context.Context) error {
	if p.count[kindLoss] <= maxLosses {
		return nil
	}
	before, err := p.store.forgottenFilter(ctx, p.head)
	if err != nil {
		return err
	}
	p.filter = make(bloom, filterBytes)
	copy(p.filter, before)
	oldest, err := p.store.find(ctx, filter{kinds: only(kindLoss), limit: p.count[kindLoss] - keptLosses})
	if err != nil {
		return err
	}
	keys, err := p.store.keys(ctx, oldest.rows)
	if err != nil {
		return err
	}
	for i, loss := range oldest.rows {
		p.forget(loss, keys[i])
		p.discard(loss)
	}
	// The change may bring more losses than are kept.
	p.put = slices.DeleteFunc(p.put, func(r *record) bool {
		if r.kind != kindLoss || p.count[kindLoss] <= keptLosses {
			return false
		}
		p.forget(r.row, r.keys)
		p.count[kindLoss]--
		return true
	})
	return nil
}
