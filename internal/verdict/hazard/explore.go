package hazard

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// The defaults of an exploration.
const (
	DefaultDepth  = 2
	DefaultBudget = 2 * time.Minute
)

// Explorer runs the trials of one test.
type Explorer struct {
	// Play runs a trial, and calls its Finish or sets its NotTried. A trial with neither counts as cut off.
	// It is called from as many goroutines as [Test.Parallel] allows.
	Play func(context.Context, *Trial)
	// Test is asked once, after the clean run has passed.
	Test func() Test
	// Depth is 1 for single hazards, and 2 for pairs too.
	Depth int
	// Budget is the time after which no trial begins.
	Budget time.Duration
	// Progress, if set, hears of each trial that begins.
	Progress func(begun, planned int, trial *Trial)
}

// Exploration is what the trials of one test found.
type Exploration struct {
	// Trials are the clean run, the single hazards and the pairs, those that were not run too.
	Trials   []*Trial
	Failures []Failure
	// Notes say what the result rests on.
	Notes []string
	Took  time.Duration
}

// Cut says that the budget or an interruption kept the trial from running.
func (t *Trial) Cut() bool { return t.Record == nil && t.NotTried == "" }

// State is that of the worst trial. A single hazard that was cut off makes it unverified at best.
func (e *Exploration) State() record.State {
	var states []record.State
	for _, t := range e.Trials {
		if t.Ran() {
			states = append(states, t.Verdict.State)
		} else if t.Cut() && len(t.Hazards) < 2 {
			states = append(states, record.Unverified)
		}
	}
	return record.Worst(states...)
}

// search is one exploration under way.
type search struct {
	Explorer
	*Exploration
	plan     *plan
	deadline time.Time
	begun    atomic.Int64
	planned  int
	// confirmed holds the keys of failures that came again with no other trial running.
	confirmed map[string]bool
}

// Explore runs the test clean, and then under each hazard.
func (e Explorer) Explore(ctx context.Context) *Exploration {
	began := time.Now()
	s := &search{Explorer: e, Exploration: &Exploration{}, deadline: began.Add(e.Budget), confirmed: map[string]bool{}}
	if s.prepare(ctx) {
		singles := s.plan.singles()
		var sets [][]Hazard
		for _, h := range singles {
			sets = append(sets, []Hazard{h})
		}
		s.round(ctx, sets)
		if e.Depth > 1 {
			s.tryPairs(ctx, s.plan.pairs(singles))
		}
	}
	s.noteTolerated()
	s.Failures, s.Took = group(s.Trials), time.Since(began)
	return s.Exploration
}

// prepare does the runs without hazards, and says whether trials can be believed.
func (s *search) prepare(ctx context.Context) bool {
	clean := &Trial{}
	s.Trials = []*Trial{clean}
	if s.play(ctx, clean); !clean.Ran() || clean.Failed() {
		return false
	}
	s.plan = newPlan(s.Test(), clean.Outcome)
	if !s.plan.Isolated {
		again := &Trial{Variant: Again, plan: s.plan}
		if s.play(ctx, again); again.Failed() {
			s.Trials = append(s.Trials, again)
			return false
		}
	}
	if clean.Verdict.End == record.EndSettled && !slices.ContainsFunc(s.plan.Steps, func(step Step) bool { return step.Drains == EmptyQueue }) {
		s.Notes = append(s.Notes, "trials end by quiet, so a later copy goes unseen and a loss stays unknown: idle makes them certain and fast")
	}
	if !slices.ContainsFunc(s.plan.Steps, func(step Step) bool { return steps.Of(step.Kind).Triggers }) {
		s.Notes = append(s.Notes, "no step triggers the application, so no trigger is replayed or raced: make the request a step")
	}
	if s.plan.Clock {
		s.chooseAdvance(ctx)
	}
	return true
}

// chooseAdvance finds how far the clock can move at the end before mail comes that is rightly scheduled.
func (s *search) chooseAdvance(ctx context.Context) {
	for _, s.plan.later = range []time.Duration{time.Hour, 10 * time.Minute, 2 * time.Minute} {
		t := &Trial{Variant: Later, Script: s.plan.script(nil, false), plan: s.plan}
		if s.play(ctx, t); t.Ran() && !t.Failed() {
			s.Notes = append(s.Notes, fmt.Sprintf("each trial ends by moving the clock on by %s", wording.Duration(s.plan.later)))
			return
		}
		if t.Failed() && !t.Provisional {
			s.Trials = append(s.Trials, t)
			break
		}
	}
	s.plan.later = 0
	s.Notes = append(s.Notes, "the test does not pass with its clock moved on at the end, so a retry of minutes goes unseen")
}

func (s *search) play(ctx context.Context, t *Trial) {
	if ctx.Err() != nil || len(t.Hazards) > 0 && time.Now().After(s.deadline) {
		return
	}
	if begun := int(s.begun.Load()); s.Progress != nil {
		s.Progress(begun, s.planned, t)
	}
	if s.Play(ctx, t); ctx.Err() != nil && t.Failed() {
		t.Outcome = Outcome{} // it may have failed only because it was interrupted
	}
}

func (s *search) newTrial(hazards []Hazard, variant Variant, patient bool) *Trial {
	return &Trial{Hazards: hazards, Variant: variant, Script: s.plan.script(hazards, patient), plan: s.plan}
}

// round tries sets of hazards side by side, and returns their trials.
func (s *search) round(ctx context.Context, sets [][]Hazard) []*Trial {
	trials := make([]*Trial, len(sets))
	s.planned += len(sets)
	var running errgroup.Group
	running.SetLimit(max(s.plan.Parallel, 1))
	for i, hazards := range sets {
		trials[i] = &Trial{Hazards: hazards, NotTried: hazards[0].unfit}
		running.Go(func() error {
			if s.begun.Add(1); trials[i].NotTried == "" && time.Now().Before(s.deadline) {
				trials[i] = s.try(ctx, hazards)
			}
			return nil
		})
	}
	_ = running.Wait() // no trial returns an error
	for i, t := range trials {
		if t.Provisional {
			trials[i] = s.tryAlone(ctx, t)
		}
	}
	s.Trials = append(s.Trials, trials...)
	return trials
}

func (s *search) try(ctx context.Context, hazards []Hazard) *Trial {
	first := s.newTrial(hazards, "", false)
	first.crowded = s.plan.Parallel > 1
	if s.play(ctx, first); !first.Failed() || !first.needsTime() {
		return first
	}
	// If this one is cut off, the first still proves nothing.
	patient := s.newTrial(hazards, Later, true)
	patient.crowded = first.crowded
	s.play(ctx, patient)
	return patient
}

// tryAlone repeats a trial that came out unknown, since the trials beside it may have slowed it past a deadline.
func (s *search) tryAlone(ctx context.Context, t *Trial) *Trial {
	if !t.Failed() || s.confirmed[t.Explain().key] {
		return t
	}
	alone := &Trial{Hazards: t.Hazards, Variant: Alone, Script: t.Script, plan: s.plan}
	if s.play(ctx, alone); alone.Cut() {
		return t
	}
	if alone.Failed() {
		s.confirmed[alone.Explain().key] = true
	}
	return alone
}

// tryPairs leaves out the pairs with a hazard that fails alone, since they could only fail for the same reason.
func (s *search) tryPairs(ctx context.Context, pairs [][]Hazard) {
	out := map[string]bool{}
	for _, t := range s.Trials {
		out[t.Name()] = t.Failed() || t.NotTried != ""
	}
	pairs = slices.DeleteFunc(pairs, func(pair []Hazard) bool { return out[pair[0].String()] || out[pair[1].String()] })
	known := map[string]bool{}
	for _, f := range group(s.Trials) {
		known[f.key] = true
	}
	for _, t := range s.round(ctx, pairs) {
		if t.Failed() && !known[t.Explain().key] {
			known[t.Explain().key] = true
			s.shrink(ctx, t)
		}
	}
}

// raceTries is how often a race is run to see whether it fails alone.
const raceTries = 3

// shrink looks whether one hazard of a pair is enough. It passed before, but a race may have been lucky.
// If so, its trial takes the place of the one that passed, and stands for the pair's failure.
func (s *search) shrink(ctx context.Context, pair *Trial) {
	key := pair.Explain().key
	for _, h := range pair.Hazards {
		for range map[bool]int{true: raceTries, false: 1}[h.Kind == record.HazardRace] {
			single := s.newTrial([]Hazard{h}, Again, pair.Variant == Later)
			if s.play(ctx, single); !single.Failed() {
				continue
			}
			at := slices.IndexFunc(s.Trials, func(t *Trial) bool { return t.Name() == single.Name() })
			if at < 0 {
				at = slices.Index(s.Trials, pair)
				s.Trials = slices.Insert(s.Trials, at, single)
			}
			if s.Trials[at] = single; single.Explain().key == key {
				return
			}
			break
		}
	}
}
