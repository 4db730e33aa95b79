package store

import "testing"

func TestPostingsKeepTheirPlacesAcrossBlocks(t *testing.T) {
	list := postings{{{}}}
	const count = 2*postingsBlock + 1
	for i := uint32(1); i <= count; i++ {
		if at := list.add(posting{slot: i}); at != i {
			t.Fatalf("posting %d is at %d", i, at)
		}
	}
	for i := range uint32(count + 1) {
		if got := list.at(i).slot; got != i {
			t.Fatalf("posting %d has the slot %d", i, got)
		}
	}
}
