package harness

import (
	"fmt"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// finishedRun is a run that has ended on a shared sink, and may yet get mail.
type finishedRun struct {
	name  string
	state record.State
	view  *engine.View
	bytes int
	// run is nil once its mail has been released. problem then tells of what came late before that.
	run     *Run
	problem string
}

func newFinishedRun(r *Run) *finishedRun {
	f := &finishedRun{name: r.record.Name, state: r.verdict.State, view: r.view, run: r}
	for _, m := range r.record.Messages {
		f.bytes += len(m.Raw)
	}
	return f
}

func (f *finishedRun) release() {
	f.problem = f.rejudge()
	f.run = nil
	f.view.Release()
}

// rejudge tells of what has come since the run ended, if it is mail or makes the verdict worse.
func (f *finishedRun) rejudge() string {
	if f.run == nil {
		late := f.view.Look().Messages
		if f.problem != "" || len(late) == 0 {
			return f.problem
		}
		return fmt.Sprintf("%s got late mail, after it had ended as %s: %s which nothing expected",
			f.name, f.state, term.Line(engine.Describe(late[0])))
	}
	f.run.takeStrayCopies()
	seen, before := f.view.Look(), f.run.record
	if len(seen.Messages) == len(before.Messages) && len(seen.Evidence) == len(before.Evidence) &&
		len(seen.Attempts) == len(before.Attempts) && len(seen.Gaps) == len(before.Gaps) {
		return ""
	}
	rec := f.run.compile(seen)
	verdict := judge.JudgeWith(rec, f.run.decoded)
	what := "evidence"
	if len(rec.Messages) > len(before.Messages) {
		what = "mail"
	} else if record.Worst(verdict.State, f.state) == f.state {
		return ""
	}
	return fmt.Sprintf("%s got late %s, after it had ended as %s. It is now %s", f.name, what, f.state,
		strings.TrimSpace(judge.Explain(rec, verdict)))
}
