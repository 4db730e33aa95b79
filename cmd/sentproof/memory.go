package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// limitGarbage is for serve, whose heap is large and cheap to scan, and cheapest with its mail on disk.
func limitGarbage(onDisk bool) {
	// A small heap is not to be collected all the time.
	const leastGarbage = 8 << 20
	percent := int64(25)
	if onDisk {
		percent = 10
	}
	tuneCollector(func(live int64) { debug.SetGCPercent(int(max(percent, 100*leastGarbage/max(live, leastGarbage/2)))) })
}

// memoryBudget is what diagnose may take before it spends time to save memory.
const memoryBudget = 250 << 20

// budgetMemory collects garbage seldom while memory is within the budget. The limit follows what
// is live, since one that is fixed would have the collector run without pause on a larger job.
func budgetMemory() {
	tuneCollector(func(live int64) {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(max(memoryBudget, live*5/4))
	})
}

// tuneCollector calls tune with the live heap's size, now and after each collection. The user's own settings win.
func tuneCollector(tune func(live int64)) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	tune(int64(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), tuneCollector, tune)
}
