package main

import (
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// BenchmarkDrainedTest is for profiling the row "test".
func BenchmarkDrainedTest(b *testing.B) {
	for b.Loop() {
		testkit.Must(b, drainedTest(b.Context()))
	}
}
