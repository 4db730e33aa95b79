package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario"
)

// runProgram does a run step.
func (s *Session) runProgram(ctx context.Context, outline scenario.Outline, r *scenario.Run) harness.Result {
	step, began := newStep(outline), time.Now()
	step.Name = cmp.Or(outline.Name, "run "+filepath.Base(r.Args[0]))
	step.Started, step.Input = s.run.Control().Now(), inputOf(r)
	if r.Again {
		s.run.Control().NoteHazard(record.HazardReplay)
		r.Exit = cmp.Or(r.Exit, "any")
	}
	var decisive *exit
	var notes []string
	s.run.Control().Trigger(ctx, func() (failed bool) {
		if decisive != nil {
			notes = append(notes, fmt.Sprintf("it was run once more, since the first time %v", decisive.err))
		}
		var others []string
		decisive, others = chooseExit(s.repeat(ctx, r))
		notes = append(notes, others...)
		return decisive.err != nil
	})
	stdout, err := decisive.stdout.bytes()
	if decisive.err != nil || len(r.Save) == 0 {
		err = decisive.err
	}
	check := record.Check{Name: step.Name, Status: record.Pass, Want: "exit status " + cmp.Or(r.Exit, "0"), Waited: time.Since(began), Notes: notes}
	switch {
	case decisive.wrongExit:
		check.Status, check.Got, check.Next = record.Fail, err.Error(), "see from the later checks how much of its job it did"
	case err != nil:
		check.Status, check.Got, check.Next = record.Unknown, err.Error(), "it may have done a part of its job: look before you run it again"
	default:
		check.Got = decisive.group.Status().String()
	}
	step.Checks, step.Output = []record.Check{check}, decisive.tail.String()
	s.run.Note(step)
	return harness.Result{Step: step, Failed: err != nil, Body: stdout}
}

// inputOf returns what a step gives its program: the arguments, and the variables that the step itself sets.
func inputOf(r *scenario.Run) string {
	lines := []string{strings.Join(r.Args, " ")}
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		lines = append(lines, name+"="+r.Env[name])
	}
	return strings.Join(lines, "\n")
}

// repeat runs the program as often as the step asks.
func (s *Session) repeat(ctx context.Context, r *scenario.Run) []*exit {
	if r.Together {
		exits := make([]*exit, max(r.Times, 2))
		for range len(exits) - 1 {
			s.run.Control().NoteHazard(record.HazardRace)
		}
		var running sync.WaitGroup
		for i := range exits {
			running.Go(func() { exits[i] = s.trigger(ctx, r) })
		}
		running.Wait()
		return exits
	}
	exits := []*exit{s.trigger(ctx, r)}
	for len(exits) < r.Times && !exits[len(exits)-1].unfinished() {
		s.run.Control().NoteHazard(record.HazardReplay)
		exits = append(exits, s.trigger(ctx, r))
	}
	return exits
}

func (e *exit) unfinished() bool { return e.err != nil && !e.wrongExit }

// chooseExit returns the exit that decides the step. One must be as the step says. The others need only
// have ended, since a program that finds its job done or locked may well say so with its status.
func chooseExit(exits []*exit) (decisive *exit, notes []string) {
	chosen := slices.IndexFunc(exits, (*exit).unfinished)
	if chosen < 0 {
		chosen = max(0, slices.IndexFunc(exits, func(e *exit) bool { return e.err == nil }))
	}
	for i, e := range exits {
		if i != chosen && e.err != nil {
			notes = append(notes, fmt.Sprintf("run %d of %d: %v", i+1, len(exits), e.err))
		}
	}
	return exits[chosen], notes
}
