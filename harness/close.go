package harness

import (
	"context"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Close waits for the run's end, frees what it holds, and judges it. Later calls return the same.
func (r *Run) Close(ctx context.Context) (*record.Record, record.Verdict) {
	r.closing.Do(func() {
		r.Settle(ctx)
		// What an interrupted run saw is still wanted.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(r.options.Within, leastReadTime))
		defer cancel()
		r.stopApp()
		r.endFaults(ctx)
		r.closeBrowsers()
		_ = r.back.Close() // the verdict stands, whatever closing a socket says
		r.view.Flush()
		unreadable := r.sync(ctx)
		r.takeStrayCopies()

		seen := r.view.Look()
		rec := r.compile(seen)
		if rec.End == record.EndDrained && !r.isDrained(seen) {
			rec.End = record.EndOpen
		}
		rec.Unowned = len(r.strays().Messages)
		if unreadable != nil {
			rec.Gaps = append(rec.Gaps, engine.UnreadableGap(unreadable, rec.Closed))
		}
		r.record, r.verdict = rec, judge.JudgeWith(rec, r.decoded)
		r.post(ctx, rec)
		r.leaveSink()
		r.releaseClock()
	})
	return r.record, r.verdict
}

// abandon undoes join, for a run that could not start.
func (r *Run) abandon() {
	if r.options.Sink != nil {
		r.view.Release()
	} else {
		r.leaveSink()
	}
}

func (r *Run) leaveSink() {
	switch {
	case r.options.Sink != nil:
		r.sink.finish(newFinishedRun(r))
	case r.feed != nil:
		r.view.Release()
		r.feed.leave()
	default:
		_ = r.sink.release() // the verdict stands, whatever closing a socket says
	}
}

// Snapshot returns all that the run has seen so far, without ending it.
func (r *Run) Snapshot(ctx context.Context) (*record.Record, error) {
	if err := r.sync(ctx); err != nil {
		return nil, err
	}
	r.takeStrayCopies()
	return r.compile(r.view.Look()), nil
}

func (r *Run) compile(seen engine.Seen) *record.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := &record.Record{
		Format: record.Format, Name: r.options.Name, TraceID: r.TraceID(), Adopted: slices.Clone(r.adopted),
		Started: r.started, Closed: r.now(), End: r.ending.end, Settled: r.ending.quiet,
		Policy:   r.policy,
		Steps:    append(append([]record.Step{}, r.steps...), r.asides...),
		Evidence: append([]record.Evidence{}, seen.Evidence...),
		Messages: append([]inbox.Message{}, seen.Messages...),
		Attempts: append([]inbox.Attempt{}, seen.Attempts...),
		Spans:    seen.Spans,
		Gaps:     seen.Gaps,
		Hazards:  slices.Clone(r.hazards),
		Sent:     r.back.sent(),
		Gone:     r.ending.gone,
	}
	r.addJumps(rec)
	return rec
}

// takeStrayCopies makes the run's own any mail that names no run and repeats one of this run's.
func (r *Run) takeStrayCopies() {
	if strays := r.view.Strays(); len(strays.Messages) > 0 {
		r.view.Take(engine.Copies(r.view.Look(), strays, diagnose.Input{TraceHeaders: r.options.TraceHeaders})...)
	}
}

// strays is what came meanwhile and names no test. A mailbox's other mail is private.
func (r *Run) strays() engine.Seen {
	if r.sink.relayed() {
		return engine.Seen{}
	}
	return r.view.Strays()
}
