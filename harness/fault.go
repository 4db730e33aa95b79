package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/outlet"
	"github.com/sentproof/sentproof/smtpsink"
)

// armedFault is a fault with the place of the step that answers for it.
type armedFault struct {
	outlet.Injection
	step int
}

func (Fault) kind() record.StepKind { return record.StepFault }

func (f Fault) do(ctx context.Context, a *act) {
	f.To = bare(f.To)
	a.Step.Name = fmt.Sprintf("fault %s at %s", f.Do, f.At)
	if a.options.Sink != nil || a.sink.local() == nil {
		if _, others := a.view.Whose(f.To); f.To == "" || others {
			a.misused("on a sink that others use too, a fault needs a recipient of this run, and so a stage from rcpt on")
			return
		}
	}
	injection, err := a.sink.outlet.Inject(ctx, smtpsink.Fault(f))
	if err != nil {
		a.misused("%v", err)
		return
	}
	a.pass("the fault fires", "it is armed")
	a.then = func(step int) { a.faults = append(a.faults, armedFault{injection, step}) }
}

// endFaults disarms the faults, and completes their steps with whether they fired.
func (r *Run) endFaults(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, fault := range r.faults {
		step := &r.steps[fault.step]
		step.Checks = slices.Clone(step.Checks)
		check := &step.Checks[0]
		fired, err := fault.Fired(ctx)
		_ = fault.Remove(ctx) // a server that is gone has no faults
		check.Looked, check.Got = r.now(), "it fired "+wording.Times(fired)
		if err != nil {
			check.Status, check.Got = record.Unknown, err.Error()
		} else if fired == 0 {
			check.Status, check.Got = record.Unknown, "it never fired"
			check.Next = "set the fault before the mail is triggered, at a stage that the sender reaches"
		}
	}
}

func (Review) kind() record.StepKind { return record.StepReview }

func (r Review) do(_ context.Context, a *act) {
	a.Step.Name = r.Question
	a.point(record.Review, r.Question, "no answer yet").Next = "look at the evidence, and answer with sentproof report"
}
