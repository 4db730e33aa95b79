package harness

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// Step is one of this package's step structs, such as [Mail] or [Click]. The
// zero value of each field is its default.
type Step interface {
	kind() record.StepKind
	do(context.Context, *stepRun)
}

// NoMail expects that no unclaimed mail comes.
type NoMail struct {
	// To is a recipient. Empty means anyone.
	To string
	// For is how long to watch. Without it the step needs no time if the
	// sender has just been drained, and otherwise waits for [Options.Idle], or watches for a short quiet.
	For time.Duration
}

// Probe reads the system of record. An error means unknown.
type Probe func(context.Context) (json.RawMessage, error)

// ProbeOf makes a probe of a function whose result can be marshalled as JSON.
func ProbeOf[T any](read func(context.Context) (T, error)) Probe {
	return func(ctx context.Context) (json.RawMessage, error) {
		value, err := read(ctx)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
}

// Effect expects a state of the system of record. Values are compared as JSON.
// With none of Want, IDs, Forbid and Unchanged, it only reads the value.
//
// IDs, Forbid and Unchanged also say what must not happen. Unless the sender is
// drained they must go on holding for a short quiet or, with neither Want
// nor IDs to wait for, for all of a Within that is set here.
type Effect struct {
	// Probe is read until the expectation holds or the deadline passes.
	Probe Probe
	// Name, without a probe, reads the latest logged effect of that name.
	Name string
	// Path picks a part of the value, as in "order.items.0.state". A "*" stands for every item of a list.
	Path string
	// Want is the value, in which objects match as subsets. For null, use json.RawMessage("null").
	Want any
	// IDs is a list of what the value must list, each once, in any order. Objects
	// count by their "id". Extra and repeated IDs are side effects.
	IDs any
	// Forbid is what the value must not match or, if that is a list, hold. It is a side effect.
	Forbid any
	// Unchanged is an earlier value that this one must equal. A change is a side effect.
	Unchanged any
	Within    time.Duration
}

// Drained says that the sender has nothing queued: at once, or when Until
// holds. It covers what went before it, so a later action or mail undoes it.
type Drained struct {
	// Until is awaited if it has a probe. Without Want or IDs, its value must
	// be true, zero or an empty list.
	Until Effect
}

// Review is a question that a person must answer.
type Review struct {
	Question string
}

func (Review) kind() record.StepKind { return record.StepReview }

func (r Review) do(_ context.Context, a *stepRun) {
	a.Step.Name = r.Question
	a.subs.Add(record.Review, r.Question, "no answer yet").Next = "look at the evidence, and answer with sentproof report"
}
