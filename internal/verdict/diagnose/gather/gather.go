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
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// maxMalformed is how many malformed lines are named one by one.
const maxMalformed = 20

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
	// Progress, if set, is told the counts so far.
	Progress func(messages, lines int)
}

// Result is a diagnosis, with all that could not be read.
type Result struct {
	diagnose.Report
	Problems []string `json:"problems"`
	// Err joins the problems that are errors of a source or a file.
	Err error `json:"-"`
}

// State is unverified where copies may have gone unseen.
func (r Result) State() record.State {
	switch {
	case len(r.Duplicates) > 0:
		return record.SideEffect
	case len(r.Problems) > 0:
		return record.Unverified
	default:
		return record.Complete
	}
}

type gathering struct {
	Job
	Result
	collector                        diagnose.Collector
	warnings                         []string
	messages, lines, malformed, lost int
}

// Run reads everything once, and keeps only a digest of each message.
func (job Job) Run(ctx context.Context) Result {
	g := gathering{Job: job, collector: diagnose.Collector{Window: job.Window}}
	g.Problems = []string{}

	var served bytes.Buffer
	if job.Seen != nil {
		g.addMail(mailsource.Batch{Batch: inbox.Batch{Messages: job.Seen.Messages, Attempts: job.Seen.Attempts}})
		if len(job.Logs) == 0 { // a log would hold the same lines again
			for _, line := range job.Seen.Evidence {
				g.addLine(line)
			}
		}
	}
	for batch, err := range mailsource.Read(ctx, job.Sources, job.Stdin) {
		g.problem(err)
		g.addMail(batch)
		for _, line := range batch.Evidence {
			_ = json.Compact(&served, line) // it was decoded as JSON
			served.WriteByte('\n')
		}
	}
	g.readLogs(ctx, &served)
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

// readLogs reads the files and a server's lines as one, since they may overlap.
func (g *gathering) readLogs(ctx context.Context, served io.Reader) {
	logs := evidence.Logs{Found: g.addLine, Malformed: g.addMalformed}
	for _, name := range g.Logs {
		found, err := g.readLog(ctx, &logs, name)
		g.problem(err)
		if !found && err == nil {
			g.warnings = append(g.warnings, name+` holds no line with an "evidence" key`)
		}
	}
	_, err := logs.Read("the server's evidence", served)
	g.problem(err)
}

func (g *gathering) readLog(ctx context.Context, logs *evidence.Logs, name string) (found bool, err error) {
	if name == "-" && g.Stdin != nil {
		if slices.Contains(g.Sources, "-") {
			return false, errors.New("standard input can be the mail or a log, but not both")
		}
		return logs.Read("stdin", g.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	return logs.Read(name, file)
}

func (g *gathering) addLine(line record.Evidence) {
	g.collector.AddEvidence(line)
	g.lines++
	g.progress()
}

func (g *gathering) addMalformed(file string, line int, err error) {
	if g.malformed++; g.malformed <= maxMalformed {
		g.warnings = append(g.warnings, fmt.Sprintf("%s:%d: malformed evidence line: %v", file, line, err))
	}
}

func (g *gathering) addMail(batch mailsource.Batch) {
	for _, m := range batch.Messages {
		g.collector.AddMessage(diagnose.NewDigest(m, g.TraceHeaders...))
		g.messages++
		g.progress()
	}
	for _, attempt := range batch.Attempts {
		g.collector.AddAttempt(attempt)
	}
	for _, loss := range batch.Lost {
		if g.Trace == "" || len(loss.TraceIDs) == 0 || slices.Contains(loss.TraceIDs, g.Trace) {
			g.lost++
		}
	}
}

func (g *gathering) progress() {
	if g.Progress != nil && (g.messages+g.lines)%1000 == 0 {
		g.Progress(g.messages, g.lines)
	}
}
