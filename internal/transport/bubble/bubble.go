// Package bubble tells when the clock of a testing/synctest bubble cannot move.
//
// That clock moves only while every goroutine of the bubble waits for another.
// One that waits on a real socket stops it for good. Package synctest has no way
// to ask about this, so the headers of the goroutines' stack traces are read.
package bubble

import (
	"bytes"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// patience is how long, in real time, a goroutine may wait on a socket before it counts as stuck there.
	patience = time.Second
	// A bubble whose own goroutines can no longer tell is given up after so many looks from outside.
	looks = 5
)

// lookEvery is a variable for the sake of a test.
var lookEvery = 2 * time.Second

// header is the first line of a trace, such as "goroutine 7 [IO wait, synctest bubble 1]:".
var header = regexp.MustCompile(`^goroutine (\d+) \[([^,\]]+).*synctest bubble (\d+)`)

// Bubble is a running bubble.
type Bubble struct {
	id      string
	stopped atomic.Bool
}

// Enter returns the caller's bubble, or nil outside one. Until Leave, a bubble whose
// clock has been stopped for ten seconds ends the process with an explanation.
func Enter() *Bubble {
	buffer := make([]byte, 256)
	own := header.FindSubmatch(buffer[:runtime.Stack(buffer, false)])
	if own == nil {
		return nil
	}
	b := &Bubble{id: string(own[3])}
	// A cleanup is the one way to run code outside the bubble, where timers keep real time.
	runtime.AddCleanup(new([64]byte), func(b *Bubble) { b.watch("", 0) }, b)
	runtime.GC()
	return b
}

// Leave ends the watch.
func (b *Bubble) Leave() { b.stopped.Store(true) }

func (b *Bubble) watch(stuckBefore string, times int) {
	time.AfterFunc(lookEvery, func() {
		if b.stopped.Load() {
			return
		}
		stuck, busy := b.look()
		if stuck == nil || busy || stuck.id != stuckBefore {
			times = 0
		}
		if stuck == nil {
			b.watch("", 0)
			return
		}
		if times+1 == looks {
			panic("sentproof: " + stuck.Error())
		}
		b.watch(stuck.id, times+1)
	})
}

// StuckError tells of a goroutine that waits on a real socket.
type StuckError struct{ id, where string }

func (e *StuckError) Error() string {
	return fmt.Sprintf("a goroutine waits on a real socket, which stops the bubble's clock (%s); "+
		"let the application dial with Dial and serve on Listen", e.where)
}

// Check returns an error if a goroutine of the bubble stays on a real socket.
func (b *Bubble) Check() error {
	const settling = 20 // looks that a goroutine that has just been started gets to reach its socket
	began := realTime()
	for look := 0; ; look++ {
		stuck, busy := b.look()
		switch {
		case stuck == nil && (!busy || look >= settling):
			return nil
		case stuck != nil && realTime()-began > patience:
			return stuck
		}
		runtime.Gosched()
	}
}

func realTime() time.Duration {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // it cannot fail with a sound pointer
	return time.Duration(now.Nano())
}

// look returns a goroutine of the bubble that waits on a socket, and says whether another than the caller is at work.
func (b *Bubble) look() (stuck *StuckError, busy bool) {
	traces := bytes.Split(allStacks(), []byte("\n\n"))
	for _, trace := range traces[1:] {
		match := header.FindSubmatch(trace)
		if match == nil || string(match[3]) != b.id {
			continue
		}
		switch string(match[2]) {
		case "IO wait":
			if stuck == nil {
				stuck = &StuckError{string(match[1]), describe(string(trace))}
			}
		case "running", "runnable", "syscall":
			busy = true
		}
	}
	return stuck, busy
}

func allStacks() []byte {
	for size := 64 << 10; ; size *= 4 {
		buffer := make([]byte, size)
		if n := runtime.Stack(buffer, true); n < size {
			return buffer[:n]
		}
	}
}

// describe names the outermost function of a trace, and where its goroutine was started.
func describe(trace string) string {
	frames, creator, _ := strings.Cut(trace, "\ncreated by ")
	lines := strings.Split(frames, "\n")
	function := lines[max(0, len(lines)-2)]
	function = function[:max(0, strings.LastIndexByte(function, '('))]
	_, place, _ := strings.Cut(creator, "\n\t")
	place, _, _ = strings.Cut(place, " +")
	return fmt.Sprintf("%s, started at %s", function, strings.TrimSpace(place))
}
