package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func benchTrace(n int) string { return fmt.Sprintf("%032x", uint64(n)*0x9e3779b97f4a7c15) }

// fill adds 10 KB messages, each with a transcript, from 8 writers.
func fill(b *testing.B, s *Store, messages int) {
	body := bytes.Repeat([]byte("0123456789"), 1000)
	var next atomic.Int64
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for n := int(next.Add(1)); n <= messages; n = int(next.Add(1)) {
				trace := benchTrace(n)
				attempt, message := mailFor(trace, trace, trace+"@example.test")
				message.Raw = slices.Concat(message.Raw, body)
				attempt.Transcript = slices.Repeat([]inbox.Line{{Time: time.Now(), Speaker: inbox.Server, Text: "250 2.0.0 Roger, accepting mail"}}, 8)
				if err := s.Add(attempt, message); err != nil {
					b.Error(err)
				}
			}
		})
	}
	writers.Wait()
}

func eachShelf(b *testing.B, bench func(*testing.B, Options)) {
	b.Run("memory", func(b *testing.B) { bench(b, Options{MaxBytes: 2 << 30}) })
	b.Run("folder", func(b *testing.B) { bench(b, Options{Dir: b.TempDir()}) })
}

func BenchmarkAdd(b *testing.B) {
	eachShelf(b, func(b *testing.B, options Options) {
		s := open(b, options)
		b.ResetTimer()
		fill(b, s, b.N)
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
	})
}

func BenchmarkLookUp(b *testing.B) {
	for _, stored := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(stored), func(b *testing.B) {
			eachShelf(b, func(b *testing.B, options Options) {
				s := open(b, options)
				fill(b, s, stored)
				runtime.GC()
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				for b.Loop() {
					page := list(b, s, Selection{Address: benchTrace(1+rand.IntN(stored)) + "@example.test"}, 0, 50)
					_, err := s.Load(b.Context(), page.Items[0])
					testkit.Must(b, err)
				}
				b.ReportMetric(float64(memory.HeapAlloc)/float64(stored), "heap-B/message")
				if options.Dir != "" {
					testkit.Must(b, s.Close())
					began := time.Now()
					open(b, options)
					b.ReportMetric(float64(time.Since(began).Milliseconds()), "ms/open")
				}
			})
		})
	}
}
