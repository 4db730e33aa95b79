//go:build interop && soak

package interop

import (
	"runtime"
	"sync"
	"testing"
)

// TestSoakExplore explores the sound shop again and again, pairs included, while every core is kept busy.
func TestSoakExplore(t *testing.T) {
	var load sync.WaitGroup
	t.Cleanup(load.Wait)
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(2 * cores)
	defer runtime.GOMAXPROCS(cores)
	for range cores {
		load.Go(func() {
			for t.Context().Err() == nil {
			}
		})
	}
	for round := range 20 {
		result := exploreSoundShop(t, 2)
		t.Logf("exploration %d: %s in %s", round+1, result.Summary().Tally(), result.Took)
	}
}
