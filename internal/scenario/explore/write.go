package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/exploration"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

// draft returns the scenario as a script has it, or else as it is.
func (s *subject) draft(script *hazard.Script) *scenario.Draft {
	d := s.Draft()
	d.Set("guarantee", string(s.guarantee()))
	if script == nil {
		return d
	}
	if script.Shortened() {
		d.Set("require_evidence", nil)
	}
	own := d.Steps
	d.Steps = nil
	for _, line := range s.layOut(script) {
		step := own[line.origin]
		if line.move != nil {
			step = s.stepFor(*line.move, step.Clone(), s.Steps[line.origin].Kind)
			step.Comment = term.Line(line.move.Why)
		}
		d.Steps = append(d.Steps, step)
	}
	return d
}

// line is a step of a draft: a move, or an adopt step, which scripts know nothing of.
type line struct {
	move *hazard.Move
	// origin is the scenario's step that it is made from, if it is made from one.
	origin int
}

func (s *subject) layOut(script *hazard.Script) []line {
	var lines []line
	for _, move := range slices.Concat(script.Faults, script.Moves) {
		origin := s.recorded[move.Step]
		if move.Op == hazard.Keep && move.Step == 0 {
			for i := range origin {
				lines = append(lines, line{origin: i})
			}
		}
		lines = append(lines, line{&move, origin})
		for i := origin + 1; move.Op == hazard.Keep && i < len(s.Steps) && s.Steps[i].Kind == scenario.StepAdopt; i++ {
			lines = append(lines, line{origin: i})
		}
	}
	return lines
}

// placeOf returns the file and line that a step of a script's draft comes from.
func (s *subject) placeOf(script *hazard.Script, i int) string {
	if script == nil {
		return s.Steps[i].Place
	}
	if l := s.layOut(script)[i]; l.move == nil || l.move.InPlace() {
		return s.Steps[l.origin].Place
	}
	return ""
}

// stepFor writes a move. It may change the step that the move names.
func (s *subject) stepFor(move hazard.Move, step *scenario.DraftStep, kind record.StepKind) *scenario.DraftStep {
	fresh := func(action scenario.Action) *scenario.DraftStep {
		return scenario.NewStep(scenario.Step{Action: action})
	}
	set := func(key string, value any) { step.Set(string(kind)+"."+key, value) }
	unset := func(keys ...string) {
		for _, key := range keys {
			set(key, nil)
		}
	}
	switch f := move.Fault; move.Op {
	case hazard.Arm:
		return fresh(scenario.Action{Fault: &scenario.Fault{At: string(f.At), Do: f.Do, To: s.refer(f.To), After: f.After, Always: f.Always}})
	case hazard.Restart:
		return fresh(scenario.Action{Restart: &scenario.Restart{Signal: "term"}})
	case hazard.Advance:
		return fresh(scenario.Action{Advance: &scenario.Advance{By: move.For}})
	case hazard.Silence:
		return fresh(scenario.Action{NoMail: &scenario.NoMail{To: s.refer(move.To[0]), For: move.For}})
	case hazard.Expect:
		unset("also", "bcc", "count", "save")
		set("to", s.refer(move.To[0]))
	case hazard.Replay:
		step.Set("name", nil).Set("explore", nil)
		unset("save", "times", "status", "lands_on", "sees", "not_sees", "exit")
		set("again", true)
	case hazard.Drain:
		step.Set("name", nil)
	case hazard.Keep:
		if move.Together {
			set("together", true)
		}
		if move.Split {
			unset("also", "bcc")
			set("to", s.refer(move.To[0]))
		}
		if move.Scanner {
			set("scanner", true)
		}
		if move.MayFail && kind == record.StepRun {
			set("exit", "any")
		}
		if move.Refused {
			expectNothingOf(step, kind)
		}
	}
	return step
}

// expectNothingOf lets a step answer with an error.
func expectNothingOf(step *scenario.DraftStep, kind record.StepKind) {
	prefix := string(kind) + "."
	switch kind {
	case record.StepHTTP, record.StepClick, record.StepSubmit:
		step.Set(prefix+"status", "any").Set(prefix+"lands_on", nil).Set(prefix+"sees", nil).Set(prefix+"not_sees", nil).Set(prefix+"save", nil)
	case record.StepRun:
		step.Set(prefix+"save", nil)
	}
}

// refer writes an address of the clean run so that it holds for any run.
func (s *subject) refer(address string) string {
	values := s.clean.Values
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if strings.HasPrefix(name, "address.") && strings.EqualFold(values[name], address) {
			return "${" + name + "}"
		}
	}
	return strings.ReplaceAll(scenario.Literal(address), s.clean.Record.TraceID, "${trace}")
}

// write returns the scenario that shows a failure again.
func (s *subject) write(f hazard.Failure) exploration.Written {
	d := s.draft(f.Trial.Repeatable())
	withheld := d.Pin()
	if len(f.Trial.Hazards) > 0 {
		d.Set("name", scenario.Literal(fmt.Sprintf("%s, under %s", s.Name, f.Trial.Name())))
	}
	shown := exploration.Describe(f)
	d.Comment = strings.Join([]string{
		exploration.Mark + " from " + term.Line(s.File) + ".",
		term.Line(shown.Happened), term.Line(fmt.Sprintf("Cause: %s. %s", shown.Cause, shown.Because)),
	}, "\n")
	return exploration.Written{YAML: d.YAML(), Withheld: withheld}
}
