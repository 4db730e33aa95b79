package hazard

import (
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// leastSilence is the shortest watch for mail that was refused.
const leastSilence = 200 * time.Millisecond

// Script is a test with hazards in it. A step that no move names is left out.
type Script struct {
	// Faults are set before the first move.
	Faults []Move
	Moves  []Move

	// dropped counts the deliveries whose steps are left out, and that may come all the same.
	dropped int
	// shortened says that steps are left out which might have cancelled scheduled mail.
	shortened bool
}

// Shortened says that steps are left out, so that not all of the test's evidence can be there.
func (s *Script) Shortened() bool { return s.shortened }

// Op is what a move does.
type Op int

// The first three stand in the place of one of the test's steps. The others are added between them.
const (
	Keep    Op = iota // do Step
	Silence           // expect no mail to the recipient in To, for the time For
	Expect            // expect the mail of Step, once and only for the recipient in To
	Arm               // set Fault
	Replay            // send the trigger of Step again
	Drain             // do the drained step Step once more
	Restart           // restart the application
	Advance           // move the clock by For
)

// Move is one step of a script. Its addresses are those of the clean run.
type Move struct {
	Op   Op
	Step int
	// To has, for a mail step that is kept, a recipient for each of its deliveries.
	To    []string
	For   time.Duration
	Fault Fault
	// Together, Scanner and MayFail change a step that is kept.
	Together, Scanner, MayFail bool
	// Refused says that a step that may fail did so, and has no result to check or save.
	Refused bool
	// Split says that a message's recipients may get it apart. A step that is kept then wants it
	// only for the first in To, and an Expect stands beside that step, not in its place.
	Split bool
	// Follows says that the move belongs to the one before it, with nothing of the test's own in between.
	Follows bool
	// Why says what the move is for, unless it is one of the test's own steps.
	Why string
}

// InPlace says that the move stands in the place of one of the test's steps.
func (m Move) InPlace() bool { return m.Op < Expect || m.Op == Expect && !m.Split }

// writer builds a script.
type writer struct {
	*plan
	Script
	hazards []Hazard
	reject  *Hazard
	// gone marks the steps that were left out or replaced, and cut is the one from which on none acts, or -1.
	gone map[int]bool
	cut  int
	// lostMail says that the last mail step was replaced, and drained that nothing has acted since a drained step.
	lostMail, drained bool
}

// script returns the test with hazards. A patient one moves the clock before it expects their mail, and ends after that mail.
func (p *plan) script(hazards []Hazard, patient bool) *Script {
	w := &writer{plan: p, hazards: hazards, gone: map[int]bool{}, cut: -1}
	waitAt, lastStep := -1, len(p.Steps)-1
	for _, h := range hazards {
		if h.mail == nil {
			continue
		}
		w.Faults = append(w.Faults, Move{Op: Arm, Fault: h.fault, Why: h.Did()})
		if h.Kind == record.HazardReject {
			w.reject = &h
		}
		if block := p.blockOf(h.Step); patient {
			waitAt, lastStep = block+1, p.afterMail(block)
		}
	}
	for i := range p.Steps {
		if i == waitAt {
			for range w.Faults {
				w.add(Move{Op: Advance, For: p.later, Why: "Time passes, so that a slow retry is due."})
			}
		}
		if i > lastStep {
			w.drop(i)
		} else {
			w.step(i)
		}
		w.hazardsAfter(i)
	}
	if _, replicated := find(hazards, record.HazardReplica); p.later > 0 && (!replicated || !p.ClockByCall) {
		w.awaitQueue(false)
		w.add(Move{Op: Advance, For: p.later, Why: "Time passes, so that a slow retry or a lease that runs out is seen."})
	}
	w.awaitQueue(false)
	return &w.Script
}

func (w *writer) add(move Move) {
	switch {
	case move.Op == Drain, move.Op == Keep && w.Steps[move.Step].Kind == record.StepDrained:
		w.drained = true
	case move.Op > Expect, move.Op == Keep && w.acts(move.Step):
		w.drained = false
	}
	w.Moves = append(w.Moves, move)
}

func (w *writer) drop(i int) {
	w.gone[i], w.dropped, w.shortened = true, w.dropped+len(w.claimedBy(i)), true
}

func (w *writer) has(kind Kind, step int) bool {
	return slices.ContainsFunc(w.hazards, func(h Hazard) bool { return h.Kind == kind && h.Step == step })
}

func (w *writer) step(i int) {
	step := w.Steps[i]
	_, repeats := find(w.hazards, record.HazardReplay, record.HazardRace)
	switch {
	case step.Kind == record.StepReview:
	case step.Kind == record.StepAttempts && (repeats || len(w.Faults) > 0):
	case w.reject != nil && i > w.blockOf(w.reject.Step):
		w.afterRejection(i)
	default:
		w.keep(i)
	}
}

func (w *writer) keep(i int) {
	move := Move{Op: Keep, Step: i, Together: w.has(record.HazardRace, i), Scanner: w.has(record.HazardScanner, i)}
	move.MayFail = w.reject != nil && i == w.blockOf(w.reject.Step)
	for _, h := range w.hazards {
		if h.Step == i && (h.Kind == record.HazardRace || h.Kind == record.HazardScanner) {
			move.Why = h.Did()
		}
	}
	claims := w.claimedBy(i)
	move.Split = w.splits(claims)
	for _, d := range claims {
		if w.lostMail = false; move.Split && d.to != claims[0].to {
			w.add(Move{Op: Expect, Step: i, To: []string{d.to}, Split: true})
		} else {
			move.To = append(move.To, d.to)
		}
	}
	w.add(move)
}

// splits says that a step wants one message for several people, of whom one is refused at first.
func (w *writer) splits(claims []*delivery) bool {
	return slices.ContainsFunc(w.hazards, func(h Hazard) bool {
		shared := slices.DeleteFunc(slices.Clone(claims), func(d *delivery) bool { return h.mail == nil || d.message != h.mail.message })
		return h.fault.At == inbox.StageRcpt && len(shared) > 1
	})
}

// afterRejection keeps what still has to happen although one recipient gets nothing.
func (w *writer) afterRejection(i int) {
	step := w.Steps[i]
	needsGone := slices.ContainsFunc(step.Uses, func(earlier int) bool { return w.gone[earlier] })
	if w.cut < 0 && w.acts(i) && (needsGone || w.buildsOnRejected(i)) {
		w.cut = i
	}
	switch {
	case needsGone, step.Kind == record.StepEffect, step.Kind == record.StepCheck, step.Kind == record.StepDrained && step.Drains == ByCount:
		w.drop(i)
	case w.cut >= 0 && !w.wasAskedBeforeCut(i):
		w.drop(i)
	case w.isRejected(i):
		w.silence(i)
	default:
		w.keep(i)
	}
}

func (w *writer) isRejected(step int) bool {
	return slices.ContainsFunc(w.claimedBy(step), func(d *delivery) bool { return d.to == w.reject.mail.to })
}

// buildsOnRejected is for a step that acts. An unsubscribe needs the effects that are left out.
func (w *writer) buildsOnRejected(i int) bool {
	if kind := w.Steps[i].Kind; kind == record.StepUnsubscribe || steps.Of(kind).NeedsMail && w.lostMail {
		return true
	}
	for j := i; j <= w.endOf(i); j++ {
		if w.isRejected(j) {
			return true
		}
	}
	return false
}

// wasAskedBeforeCut says that a step claims mail that no step after the cut can have caused: it came before, or is of the same batch.
func (w *writer) wasAskedBeforeCut(i int) bool {
	claims, subject := w.claimedBy(i), w.reject.mail.message.Header().Get("Subject")
	sameBatch := func(d *delivery) bool {
		triggered := slices.ContainsFunc(w.Steps[w.cut:i], func(s Step) bool { return steps.Of(s.Kind).Triggers || s.Kind == record.StepAdvance })
		return !triggered && d.message.Header().Get("Subject") == subject
	}
	return len(claims) > 0 && !w.isRejected(i) && !slices.ContainsFunc(claims, func(d *delivery) bool {
		return !d.message.Received.Before(w.clean.Record.Steps[w.cut].Started) && !sameBatch(d)
	})
}

func (w *writer) silence(i int) {
	// The watch must outlast the first try, which is as slow as the clean run's mail was.
	step := w.clean.Record.Steps[i]
	watch := leastSilence + 2*step.Ended.Sub(step.Started).Truncate(leastSilence)
	w.add(Move{Op: Silence, Step: i, To: []string{w.reject.mail.to}, For: watch, Why: "The refused mail does not come."})
	for _, d := range w.claimedBy(i) {
		if d.to != w.reject.mail.to {
			w.add(Move{Op: Expect, Step: i, To: []string{d.to}})
		}
	}
	w.gone[i], w.lostMail, w.shortened = true, true, true
}

// hazardsAfter adds the restart and the replay that follow a step.
func (w *writer) hazardsAfter(i int) {
	if restart, ok := find(w.hazards, record.HazardRestart); ok && restart.Step == i {
		w.awaitQueue(true)
		w.add(Move{Op: Restart, Follows: true, Why: restart.Did()})
	}
	replay, ok := find(w.hazards, record.HazardReplay)
	if !ok || w.afterMail(replay.Step) != i {
		return
	}
	w.add(Move{Op: Replay, Step: replay.Step, Follows: true, Why: replay.Did()})
	for j := replay.Step; j < i; j++ {
		if w.Steps[j].Kind == record.StepDrained && w.Steps[j].Drains != ByCount {
			w.add(Move{Op: Drain, Step: j, Follows: true})
			break
		}
	}
}

// awaitQueue borrows one of the test's drained steps, where the run has no other way to know that the sender is idle.
func (w *writer) awaitQueue(follows bool) {
	probe := slices.IndexFunc(w.Steps, func(s Step) bool { return s.Kind == record.StepDrained && s.Drains == EmptyQueue && len(s.Uses) == 0 })
	if probe >= 0 && !w.Idle && !w.drained {
		w.add(Move{Op: Drain, Step: probe, Follows: follows})
	}
}
