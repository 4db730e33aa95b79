package harness

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

// trial plays a script over the steps that the body of [Explore] asks for.
type trial struct {
	*hazard.Trial
	h *Harness
	// clean is the trial whose addresses the script has.
	clean *trial
	skip  []hazard.Kind
	// done are the steps that the body has asked for, and faults and moves what is left of the script.
	done          []doneStep
	faults, moves []hazard.Move
	// inBody says that the body is running, and so can be stopped.
	inBody bool

	mu sync.Mutex
	// names are those that the body has made addresses of.
	names map[string]bool
}

// doneStep is a step with what it acts on.
type doneStep struct {
	step Step
	on   target
}

// stopBody is the panic that ends a body early.
type stopBody struct{}

func (d doneStep) describe() hazard.Step {
	described := hazard.Step{Kind: d.step.kind(), InBrowser: d.on.page != nil && d.on.page.tab != nil}
	for _, name := range []string{"Together", "Again", "Scanner"} {
		field := reflect.ValueOf(d.step).FieldByName(name)
		described.Repeats = described.Repeats || field.IsValid() && field.Bool()
	}
	switch step := d.step.(type) {
	case Request:
		method := strings.ToUpper(step.Method)
		described.Reads = method == "" && step.JSON == nil && step.Form == nil && step.Body == "" || method == http.MethodGet || method == http.MethodHead
	case Drained:
		if until := step.Until; until.Probe == nil && until.Name == "" {
			described.Drains = hazard.ByWord
		} else if until.IDs == nil && (until.Want == nil || until.Want == true || reflect.ValueOf(until.Want).IsZero()) {
			described.Drains = hazard.EmptyQueue
		}
	}
	return described
}

// with returns a step with other values in those of the named fields that it has.
func with(step Step, fields map[string]any) Step {
	changed := reflect.New(reflect.TypeOf(step)).Elem()
	changed.Set(reflect.ValueOf(step))
	for name, value := range fields {
		if field := changed.FieldByName(name); field.IsValid() {
			field.Set(reflect.ValueOf(value))
		}
	}
	return changed.Interface().(Step)
}

func (x *trial) noteName(name string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.names == nil {
		x.names = map[string]bool{}
	}
	x.names[name] = true
}

func (x *trial) finish(rec *record.Record, verdict record.Verdict) {
	x.mu.Lock()
	defer x.mu.Unlock()
	values := map[string]string{}
	for name := range x.names {
		values["address."+name] = x.h.run.Address(name)
	}
	x.Finish(hazard.Outcome{Record: rec, Verdict: verdict, Values: values})
}

// own returns this run's address for one of the clean run.
func (x *trial) own(address string) string {
	for _, name := range slices.Sorted(maps.Keys(x.clean.Values)) {
		if strings.EqualFold(x.clean.Values[name], address) {
			return x.h.Address(strings.TrimPrefix(name, "address."))
		}
	}
	return strings.ReplaceAll(address, x.clean.Record.TraceID, x.h.TraceID())
}

// play runs the body, and then what is left of the script.
func (x *trial) play(body func()) {
	defer func() {
		x.inBody = false
		if stopped := recover(); stopped != nil && stopped != (stopBody{}) {
			panic(stopped)
		}
	}()
	if x.Script != nil {
		x.faults, x.moves = x.Script.Faults, x.Script.Moves
	}
	x.inBody = true
	x.arm()
	body()
	x.playRest()
}

// arm sets the faults that can be set by now. The body may act on its application at any time, so that is early.
func (x *trial) arm() {
	var later []hazard.Move
	for _, move := range x.faults {
		if move.Fault.NeedsApp() && !x.h.run.hasApp() {
			later = append(later, move)
		} else if !x.add(move) {
			x.moves = nil
			x.stop()
		}
	}
	x.faults = later
}

// do does a step of the body as the script has it.
func (x *trial) do(a *stepRun, label Label, step Step) {
	index := len(x.done)
	x.done = append(x.done, doneStep{step, target{a.mail, a.page}})
	if x.Script != nil {
		x.addWhile(func(move hazard.Move) bool { return !move.InPlace() })
		if index >= len(x.clean.done) || x.clean.done[index].step.kind() != step.kind() {
			x.diverge(label)
		}
		if len(x.moves) == 0 || x.moves[0].Op != hazard.Keep || x.moves[0].Step != index {
			// The body can go on only without a step that gives it nothing.
			if kind := step.kind(); kind != record.StepAttempts && kind != record.StepDrained && kind != record.StepCheck {
				x.stop()
			}
			return
		}
		if move := x.moves[0]; move.Together {
			step = with(step, map[string]any{"Together": true})
		} else if move.Scanner {
			step = with(step, map[string]any{"Scanner": true})
		} else if move.Split {
			step = with(step, map[string]any{"To": x.own(move.To[0]), "Also": []string(nil), "Bcc": []string(nil)})
		}
		x.moves = x.moves[1:]
	}
	if a.perform(context.Background(), label, step).Failed {
		x.stopAfterFailure()
	}
	x.addWhile(func(move hazard.Move) bool { return move.Follows })
}

func (x *trial) addWhile(due func(hazard.Move) bool) {
	for len(x.moves) > 0 && due(x.moves[0]) {
		move := x.moves[0]
		if x.moves = x.moves[1:]; !x.add(move) {
			x.stopAfterFailure()
		}
	}
}

// add does a move that the body does not do, if it can be done without the body. It says whether that went well.
func (x *trial) add(move hazard.Move) bool {
	a := &stepRun{Run: x.h.run}
	var step Step
	switch f := move.Fault; {
	case move.Op == hazard.Arm:
		step = Fault{At: f.At, Do: f.Do, To: x.own(f.To), After: f.After, Always: f.Always}
	case move.Op == hazard.Restart:
		step = Restart{}
	case move.Op == hazard.Advance:
		step = Advance{By: move.For}
	case move.Op == hazard.Silence:
		step = NoMail{To: x.own(move.To[0]), For: move.For}
	case move.Op == hazard.Keep, move.Op == hazard.Expect:
		return !slices.ContainsFunc(move.To, func(to string) bool {
			return (&stepRun{Run: x.h.run}).perform(context.Background(), Label{}, Mail{To: x.own(to)}).Failed
		})
	case move.Step >= len(x.done):
		return true // the body has not made its probe yet
	case move.Op == hazard.Drain:
		step = x.done[move.Step].step
	default:
		earlier := x.done[move.Step]
		a.mail, a.page = earlier.on.mail, earlier.on.page
		step = with(earlier.step, map[string]any{"Again": true, "Times": 0, "Status": 0, "LandsOn": "", "Sees": "", "NotSees": ""})
	}
	return !a.perform(context.Background(), Label{}, step).Failed
}

// playRest does the moves that the body has not come to. Of the body's own steps, only the mail can be expected for it.
func (x *trial) playRest() {
	moves := x.moves
	if x.moves = nil; len(moves) == 0 {
		return
	}
	for _, move := range x.Unattended(moves) {
		if !x.add(move) {
			return
		}
	}
}

// stopAfterFailure still expects the others' mail under a refusal, which the step that failed may only have reported.
func (x *trial) stopAfterFailure() {
	if !slices.ContainsFunc(x.moves, func(move hazard.Move) bool { return move.Op == hazard.Silence }) {
		x.moves = nil
	}
	x.moves = slices.DeleteFunc(slices.Clone(x.moves), func(move hazard.Move) bool { return !move.InPlace() })
	x.stop()
}

// stop ends the run while the application still runs, and then the body.
func (x *trial) stop() {
	x.playRest()
	x.h.settle()
	panic(stopBody{})
}

func (x *trial) diverge(label Label) {
	x.h.run.Note(record.Step{Kind: record.StepApp, Name: "the test takes the same steps each time", Place: label.Place, Checks: []record.Check{{
		Status: record.Unknown, Want: "the steps of the clean run", Got: "another step",
		Next: "wait with an effect or a drained step, and not with a loop of steps",
	}}})
	x.moves = nil
	x.stop()
}
