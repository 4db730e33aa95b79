// Command bench measures the real sentproof binary beside Mailpit and Inbucket,
// on loopback, and prints medians, ratios and whether each target was met.
//
//	go run ./internal/dev/bench -sentproof bin/sentproof -rows ingest,seen -rounds 5
//
// It exits with 1 if a target was missed, and with 2 if it could not measure.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// bench is what to measure, and how often.
type bench struct {
	sentproof, mailpit, inbucket string

	rounds  int
	ingest  int
	samples int
	stored  int
	many    int
	idlers  int
}

type row struct {
	name    string
	measure func(*bench, context.Context) ([]comparison, error)
}

func rows() []row {
	return []row{
		{"ingest", (*bench).ingestRow},
		{"seen", (*bench).seenRow},
		{"search", (*bench).searchRow},
		{"text", (*bench).textRow},
		{"open", (*bench).openRow},
		{"wait", (*bench).waitRow},
		{"index", (*bench).indexRow},
		{"idle", (*bench).idleRow},
		{"replicas", (*bench).replicasRow},
		{"test", (*bench).testRow},
		{"memory", (*bench).memoryRow},
	}
}

func main() {
	serveFloorIfAsked()
	var names []string
	for _, r := range rows() {
		names = append(names, r.name)
	}
	var b bench
	flag.StringVar(&b.sentproof, "sentproof", "bin/sentproof", "path of the sentproof binary")
	flag.StringVar(&b.mailpit, "mailpit", ".tools/bin/mailpit", "path of Mailpit")
	flag.StringVar(&b.inbucket, "inbucket", ".tools/bin/inbucket", "path of Inbucket")
	flag.IntVar(&b.rounds, "rounds", 5, "interleaved rounds of each measure")
	flag.IntVar(&b.ingest, "ingest", 5_000, "messages in a round of ingest")
	flag.IntVar(&b.samples, "samples", 50, "messages, searches or tests timed in a round")
	flag.IntVar(&b.stored, "stored", 10_000, "messages in the store that is searched")
	flag.IntVar(&b.many, "many", 100_000, "messages in the large store")
	flag.IntVar(&b.idlers, "idlers", 1000, "IMAP clients in IDLE")
	picked := flag.String("rows", strings.Join(names, ","), "what to measure")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	met, err := b.run(ctx, os.Stdout, strings.Split(*picked, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if !met {
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, out io.Writer, picked []string) (met bool, err error) {
	if min(b.rounds, b.ingest, b.samples, b.stored, b.many, b.idlers) < 1 {
		return false, fmt.Errorf("every count must be at least 1")
	}
	var chosen []row
	for _, name := range picked {
		i := slices.IndexFunc(rows(), func(r row) bool { return r.name == name })
		if i < 0 {
			return false, fmt.Errorf("there is no row %q; see -help", name)
		}
		chosen = append(chosen, rows()[i])
	}
	fmt.Fprintf(out, "%s/%s, %d cores, %s. Medians of %d interleaved rounds, 10 KB messages.\n\n%s",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.rounds, tableHead)
	met = true
	for _, r := range chosen {
		comparisons, err := r.measure(b, ctx)
		if err != nil {
			return false, fmt.Errorf("%s: %w", r.name, err)
		}
		for _, c := range comparisons {
			fmt.Fprintln(out, c)
			met = met && c.met()
		}
	}
	return met, nil
}
