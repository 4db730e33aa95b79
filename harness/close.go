package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/capture"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Close waits for the run's end, frees what it holds, and judges it. Later calls return the same.
func (r *Run) Close(ctx context.Context) (*record.Record, record.Verdict) {
	r.closing.Do(func() {
		r.Settle(ctx)
		// What an interrupted run saw is still wanted.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(r.options.Within, leastReadTime))
		defer cancel()
		r.view.Flush()
		r.endFaults(ctx)
		r.closeBrowsers()
		unreadable := r.sync(ctx)
		r.takeStrayCopies()

		seen := r.view.Look()
		rec := r.compile(seen)
		if rec.End == record.EndDrained && !r.isDrained(seen) {
			rec.End = record.EndOpen
		}
		rec.Unowned = len(r.strays().Messages)
		if unreadable != nil {
			rec.Gaps = append(rec.Gaps, record.Gap{
				Name: "the mail is readable", Detail: unreadable.Error(), Time: rec.Closed, Blind: true,
				Remedy: "an unreadable source is not an empty one: look at it before anything is sent again",
			})
		}
		r.record, r.verdict = rec, judge.Judge(rec)

		if r.options.Sink == nil {
			_ = r.sink.release() // the verdict stands, whatever closing a socket says
			return
		}
		r.sink.mu.Lock()
		defer r.sink.mu.Unlock()
		r.sink.finished = append(r.sink.finished, r)
	})
	return r.record, r.verdict
}

// Snapshot returns all that the run has seen so far, without ending it.
func (r *Run) Snapshot(ctx context.Context) (*record.Record, error) {
	if err := r.sync(ctx); err != nil {
		return nil, err
	}
	r.takeStrayCopies()
	return r.compile(r.view.Look()), nil
}

func (r *Run) compile(seen capture.Seen) *record.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &record.Record{
		Format: record.Format, Name: r.options.Name, TraceID: r.TraceID(), Adopted: slices.Clone(r.adopted),
		Started: r.started, Closed: time.Now(), End: r.ending.end, Settled: r.ending.quiet,
		Policy: record.Policy{
			Actions: r.options.Actions, MaxRecipients: r.options.MaxRecipients, RequireEvidence: r.options.RequireEvidence,
			Waive: r.options.Waive, TraceHeaders: r.options.TraceHeaders, Relayed: r.sink.outlet.IsMailbox(),
		},
		Steps:    append([]record.Step{}, r.steps...),
		Evidence: append([]record.Evidence{}, seen.Evidence...),
		Messages: append([]inbox.Message{}, seen.Messages...),
		Attempts: append([]inbox.Attempt{}, seen.Attempts...),
		Gaps:     seen.Gaps,
		Hazards:  slices.Clone(r.hazards),
	}
}

// takeStrayCopies makes the run's own any mail that names no run and repeats
// one of this run's: a fresh trace ID excuses nothing.
func (r *Run) takeStrayCopies() {
	if strays := r.view.Nearby().Messages; len(strays) > 0 {
		r.view.Take(judge.CopiesAmong(r.view.Look().Messages, strays)...)
	}
}

// rejudge tells of what has come since the run was closed, if it is mail or makes the verdict worse.
func (r *Run) rejudge() string {
	r.takeStrayCopies()
	seen := r.view.Look()
	if len(seen.Messages) == len(r.record.Messages) && len(seen.Evidence) == len(r.record.Evidence) &&
		len(seen.Attempts) == len(r.record.Attempts) && len(seen.Gaps) == len(r.record.Gaps) {
		return ""
	}
	rec := r.compile(seen)
	verdict := judge.Judge(rec)
	late := len(rec.Messages) > len(r.record.Messages)
	if !late && record.Worst(verdict.State, r.verdict.State) == r.verdict.State {
		return ""
	}
	what := "evidence"
	if late {
		what = "mail"
	}
	return fmt.Sprintf("%s got late %s, after it had ended as %s. It is now %s", rec.Name, what, r.verdict.State,
		strings.TrimSpace(judge.Explain(rec, verdict)))
}
