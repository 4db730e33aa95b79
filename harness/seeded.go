package harness

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// An untouched application that writes to a seeded account leaves no trace in its mail.
// On a server, a step that names such an address therefore takes the mail to it for the run's own.

// isSeeded says whether an address on a server is no run's own.
func (r *Run) isSeeded(to string) bool {
	mine, others := r.view.Whose(to)
	return r.feed != nil && to != "" && !mine && !others
}

// takeUntraced takes one mail that fits an expectation and has no trace at all.
func (r *Run) takeUntraced(want record.MailExpectation) bool {
	for _, m := range r.view.Strays().Messages {
		if slices.Contains(m.Recipients(), want.To) && len(m.TraceIDs(r.options.TraceHeaders...)) == 0 {
			if difference, _ := judge.CompareMail(want, r.decoded.Mail(m)); difference == judge.Same {
				r.view.Take(m.ID)
				return true
			}
		}
	}
	return false
}

func (a *stepRun) takeBySeededAddress(want record.MailExpectation) bool {
	taken := a.takeUntraced(want)
	if taken {
		a.caveat(record.CaveatNotChecked, "whether the mail to "+want.To+" is this run's: it has no trace, and others may use that address")
	}
	return taken
}

// takeAfterSilence takes the mail that came after a no_mail step, since that holds to the end of the run.
func (r *Run) takeAfterSilence() {
	r.mu.Lock()
	steps := slices.Clip(r.steps)
	r.mu.Unlock()
	for _, step := range steps {
		if step.Kind == record.StepNoMail && len(step.Recipients) == 1 && r.isSeeded(step.Recipients[0]) {
			for taken := true; taken; {
				taken = r.takeUntraced(record.MailExpectation{To: step.Recipients[0]})
			}
		}
	}
}
