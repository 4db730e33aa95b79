package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/process"
)

const (
	// echoTime is how long copies of one signal may go on coming, from launchers such as npx that relay it.
	echoTime = 300 * time.Millisecond
	// reportTime is how long a command gets, after a second signal, to write what it has.
	reportTime = time.Second
)

// untilSignal returns a context that ends when the process is asked to. A second signal kills the programs that it started.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		awaitSecond(signals)
		process.KillAll()
		time.Sleep(reportTime)
		os.Exit(record.Unverified.ExitCode())
	}()
	return ctx
}

// awaitSecond returns at a signal that is no copy of the first. A terminal that closes may hang up several times.
func awaitSecond(signals <-chan os.Signal) {
	first := time.Now()
	for next := range signals {
		if next != syscall.SIGHUP && time.Since(first) > echoTime {
			return
		}
	}
}

// untilClosed is for a command that has work to finish when its reader leaves, as in "| head".
// That then ends the context, and not the process. The command must print through the writer that is returned.
func untilClosed(ctx context.Context, out io.Writer) (context.Context, io.Writer) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // to ignore it would be inherited
	if file, ok := out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return ctx, out // a terminal must stay recognisable, and sends SIGHUP when it closes
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	return ctx, cancelOnError{out, cancel}
}

type cancelOnError struct {
	io.Writer
	cancel context.CancelFunc
}

func (w cancelOnError) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.cancel()
	}
	return n, err
}
