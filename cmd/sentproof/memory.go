package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// limitGarbage is for serve, whose heap is large and cheap to scan, and cheapest with its mail on disk. The user's GOGC wins.
// The ballast keeps a small heap from being collected all the time. It is never touched, so it takes no memory.
func limitGarbage(onDisk bool) (ballast []byte) {
	const leastGarbage = 6 << 20
	if os.Getenv("GOGC") != "" {
		return nil
	}
	percent := 25
	if onDisk {
		percent = 10
	}
	debug.SetGCPercent(percent)
	return make([]byte, leastGarbage*100/percent)
}

// memoryBudget is what diagnose may take before it spends time to save memory.
const memoryBudget = 250 << 20

// budgetMemory collects garbage seldom while memory is within the budget. The limit follows what
// is live, since one that is fixed would have the collector run without pause on a larger job.
func budgetMemory() (stop func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	debug.SetGCPercent(400)
	done := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick := time.Tick(50 * time.Millisecond); ; {
			metrics.Read(live)
			debug.SetMemoryLimit(max(memoryBudget, int64(live[0].Value.Uint64())*5/4))
			select {
			case <-tick:
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		following.Wait()
	}
}
