package store

import (
	"cmp"
	"hash/crc32"
	"iter"
	"slices"
)

// FTS5 walks the list of every trigram of a phrase, so "order 4711" costs as much as
// there are orders. To ask for the rare trigrams alone, the index counts those of a sample.
const (
	sampleEvery = 16
	// The counts are used from minSamples on, and saved every minSamples.
	minSamples = 32
	// A trigram is rare if it comes less than once in rareIn messages. The mostRare rarest are asked for.
	rareIn   = 10
	mostRare = 5
	// fewCandidates is how many messages are sooner read than matched exactly.
	fewCandidates = 12
)

// rarity counts trigrams by their hashes. It is stored as it is laid out, in little-endian order.
type rarity struct {
	Samples uint32
	Counts  [1 << 16]uint16
}

func trigrams(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		starts := [3]int{-1, -1, -1}
		for i := range text + " " {
			if starts[0] >= 0 && !yield(text[starts[0]:i]) {
				return
			}
			starts = [3]int{starts[1], starts[2], i}
		}
	}
}

func (r *rarity) count(trigram string) *uint16 {
	return &r.Counts[uint16(crc32.ChecksumIEEE([]byte(trigram)))]
}

func (r *rarity) sample(t Text) {
	// Halving keeps the counts in range, and lets old mail fade.
	if r.Samples++; r.Samples == 1<<13 {
		r.Samples /= 2
		for i := range r.Counts {
			r.Counts[i] /= 2
		}
	}
	for _, text := range t.Fields {
		for trigram := range trigrams(text) {
			if n := r.count(trigram); *n < 1<<16-1 {
				*n++
			}
		}
	}
}

// rarest returns a few rare trigrams of some phrases, or none.
func (r *rarity) rarest(phrases []string) (rare []string) {
	if r.Samples < minSamples {
		return nil
	}
	for _, phrase := range phrases {
		for trigram := range trigrams(phrase) {
			// Most trigrams of a message are in more than one of its fields.
			if uint32(*r.count(trigram))*rareIn < r.Samples*uint32(textFields) {
				rare = append(rare, trigram)
			}
		}
	}
	slices.SortFunc(rare, func(a, b string) int { return cmp.Or(cmp.Compare(*r.count(a), *r.count(b)), cmp.Compare(a, b)) })
	rare = slices.Compact(rare)
	return rare[:min(len(rare), mostRare)]
}
