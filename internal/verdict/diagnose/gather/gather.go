// Package gather streams mail sources and log files into a diagnosis.
package gather

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

const (
	// maxMalformed is how many malformed lines are named one by one.
	maxMalformed = 20
	// maxDecoding is how many bytes of mail are decoded at once, unless one message is larger.
	maxDecoding = 16 << 20
)

// Job is what to diagnose.
type Job struct {
	// Sources are as [mailsource.Read] takes them, and Logs are files or "-".
	Sources, Logs []string
	Stdin         io.Reader
	// Seen, if set, is a run whose mail and evidence count too.
	Seen         *record.Record
	Trace        string
	Window       time.Duration
	TraceHeaders []string
	// Tools are the agent's tools that send mail, as its spans name them.
	Tools []string
	// Progress, if set, is told the counts so far, one call at a time.
	Progress func(messages, lines int)
	// Analyzing, if set, is told when all has been read.
	Analyzing func()
}

type gathering struct {
	Job
	// served holds the lines that came with a server's mail.
	served bytes.Buffer

	mu sync.Mutex
	Result
	collector diagnose.Collector
	warnings  []string
	spans     []record.Span
	// logged holds the lines that what is inferred from spans must yield to.
	logged                           []record.Evidence
	messages, lines, malformed, lost int
}

// Run reads everything once, and keeps only a digest of each message.
func (job Job) Run(ctx context.Context) Result {
	g := &gathering{Job: job, collector: diagnose.Collector{Window: job.Window}}
	g.Result = Result{Problems: []string{}, Read: []Source{}, NotMail: []string{}}
	if job.Seen != nil && len(job.Logs) == 0 { // a log would hold the same lines again
		for _, line := range job.Seen.Evidence {
			g.addLine(line)
		}
	}

	// The files and a server's lines are read as one log, since they may overlap.
	logs := evidence.Logs{Found: g.addLine, Malformed: g.addMalformed, Export: g.addExport}
	var unread []error
	var reading sync.WaitGroup
	reading.Go(func() { unread = g.readLogs(ctx, &logs) })
	g.readMail(ctx)
	reading.Wait()
	_, err := logs.Read("the server's evidence", &g.served)
	for _, err := range append(unread, err) {
		g.problem(err)
	}

	if job.Analyzing != nil {
		job.Analyzing()
	}
	g.inferFromSpans()
	if ctx.Err() != nil {
		g.Problems = append(g.Problems, "reading was interrupted")
	}
	g.Report = g.collector.Report(job.Trace)
	g.conclude()
	return g.Result
}

func (g *gathering) conclude() {
	g.Warnings = append(g.Warnings, g.warnings...)
	if g.lost > 0 {
		g.Problems = append(g.Problems, fmt.Sprintf("the server has dropped %s, so copies may be missing", wording.Plural(g.lost, "item")))
	}
	if g.Trace != "" && g.Messages == 0 && g.Evidence == 0 {
		g.Problems = append(g.Problems, fmt.Sprintf("no message and no evidence line has the trace %q", g.Trace))
	} else if g.messages == 0 && g.Err == nil {
		g.Problems = append(g.Problems, "there is no mail to diagnose")
	}
	if g.malformed > maxMalformed {
		g.Warnings = append(g.Warnings, fmt.Sprintf("%d more evidence lines are malformed", g.malformed-maxMalformed))
	}
}

func (g *gathering) problem(err error) {
	if err != nil {
		g.Problems, g.Err = append(g.Problems, err.Error()), errors.Join(g.Err, err)
	}
}

// readMail decodes on every core. The diagnosis does not depend on the order of its input.
func (g *gathering) readMail(ctx context.Context) {
	messages, room := make(chan inbox.Message, 64), semaphore.NewWeighted(maxDecoding)
	weight := func(m inbox.Message) int64 { return min(int64(len(m.Raw)), maxDecoding) }
	var decoding sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		decoding.Go(func() {
			for m := range messages {
				g.addDigest(diagnose.NewDigest(m, g.TraceHeaders...))
				room.Release(weight(m))
			}
		})
	}
	take := func(batch mailsource.Batch) {
		g.addBatch(batch)
		for _, m := range batch.Messages {
			if room.Acquire(ctx, weight(m)) == nil {
				messages <- m
			}
		}
	}
	if g.Seen != nil {
		take(mailsource.Batch{Batch: inbox.Batch{Messages: g.Seen.Messages, Attempts: g.Seen.Attempts}})
	}
	for batch, err := range mailsource.Read(ctx, g.Sources, g.Stdin) {
		g.problem(err)
		take(batch)
	}
	close(messages)
	decoding.Wait()
}

// addBatch takes all of a batch but its messages.
func (g *gathering) addBatch(batch mailsource.Batch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if batch.NotMail {
		g.NotMail = append(g.NotMail, batch.Source)
	}
	if batch.Source != "" && len(batch.Messages) > 0 {
		if len(g.Read) == 0 || g.Read[len(g.Read)-1].Name != batch.Source {
			g.Read = append(g.Read, Source{Name: batch.Source})
		}
		g.Read[len(g.Read)-1].Messages += len(batch.Messages)
	}
	for _, line := range batch.Evidence {
		if span := spans.FromStored(line); span != nil {
			g.addSpan(*span)
			continue
		}
		_ = json.Compact(&g.served, line) // it was decoded as JSON
		g.served.WriteByte('\n')
	}
	for _, attempt := range batch.Attempts {
		g.collector.AddAttempt(attempt)
	}
	for _, loss := range batch.Lost {
		// What an outage turned away was never delivered, so it is no copy.
		if !loss.Outage && (g.Trace == "" || len(loss.TraceIDs) == 0 || slices.Contains(loss.TraceIDs, g.Trace)) {
			g.lost++
		}
	}
}

func (g *gathering) addDigest(d *diagnose.Digest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.collector.AddMessage(d)
	g.messages++
	g.progress()
}

func (g *gathering) readLogs(ctx context.Context, logs *evidence.Logs) (unread []error) {
	for _, name := range g.Logs {
		found, err := g.readLog(ctx, logs, name)
		if err != nil {
			unread = append(unread, err)
		} else if !found {
			g.warnings = append(g.warnings, name+` holds no line with an "evidence" key, and no spans`)
		}
	}
	return unread
}

func (g *gathering) readLog(ctx context.Context, logs *evidence.Logs, name string) (found bool, err error) {
	read := func(name string, content io.Reader) error {
		has, err := logs.Read(name, content)
		found = found || has
		return err
	}
	if name == "-" && g.Stdin != nil {
		if slices.Contains(g.Sources, "-") {
			return false, errors.New("standard input can be the mail or a log, but not both")
		}
		err = mailsource.Unpack(ctx, "stdin", g.Stdin, read)
		return found, err
	}
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	err = mailsource.Unpack(ctx, name, file, read)
	return found, err
}

func (g *gathering) addLine(line record.Evidence) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.collector.AddEvidence(line)
	if len(g.Tools) > 0 {
		line.Data, line.Input = nil, nil
		g.logged = append(g.logged, line)
	}
	g.lines++
	g.progress()
}

func (g *gathering) addMalformed(file string, line int, err error) {
	if g.malformed++; g.malformed <= maxMalformed {
		g.warnings = append(g.warnings, fmt.Sprintf("%s:%d: malformed evidence line: %v", file, line, err))
	}
}

func (g *gathering) progress() {
	if g.Progress != nil && (g.messages+g.lines)%1000 == 0 {
		g.Progress(g.messages, g.lines)
	}
}
