package report

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// review is a review step of a run.
type review struct {
	run *Run
	// index is the step's.
	index int
}

// reviewID is the start of the trace ID and the step's number, so merging does not change it.
func reviewID(traceID string, step int) string { return fmt.Sprintf("%.8s.%d", traceID, step) }

func (r review) id() string         { return reviewID(r.run.Record.TraceID, r.index+1) }
func (r review) step() *record.Step { return &r.run.Record.Steps[r.index] }

func (s *Suite) reviews() []review {
	var all []review
	for i := range s.Runs {
		run := &s.Runs[i]
		if run.Record == nil {
			continue
		}
		for j, step := range run.Record.Steps {
			if step.Kind == record.StepReview && !step.Blocked {
				all = append(all, review{run, j})
			}
		}
	}
	return all
}

func question(step record.Step) string {
	if len(step.Checks) > 0 && step.Checks[0].Want != "" {
		return step.Checks[0].Want
	}
	return step.Name
}

func (r review) String() string {
	rec := r.run.Record
	text := fmt.Sprintf("%s (%s): %s", r.id(), r.run.label(false), question(*r.step()))
	if i := view.ReviewedMail(rec, r.index); i >= 0 {
		m := rec.Messages[i]
		text += fmt.Sprintf(" (about the mail to %s, subject %q)", wording.List(m.Recipients(), 3, "nobody"), m.Header().Get("Subject"))
	}
	return term.Line(secrets.Of(rec, r.run.cache).Text(text))
}

// history returns all the answers to a step, oldest first.
func history(step record.Step) []record.Answer {
	if step.Answer == nil {
		return nil
	}
	return append(slices.Clone(step.EarlierAnswers), *step.Answer)
}

func setHistory(step *record.Step, answers []record.Answer) {
	last := len(answers) - 1
	step.EarlierAnswers, step.Answer = answers[:last:last], &answers[last]
}

// takeAnswers adds the answers that another copy of the run has got. The latest of all stands.
func takeAnswers(r *Run, other Run) {
	taken := false
	for i := range min(len(r.Record.Steps), len(other.Record.Steps)) {
		own := history(r.Record.Steps[i])
		all := slices.Clone(own)
		for _, answer := range history(other.Record.Steps[i]) {
			if !slices.ContainsFunc(own, func(a record.Answer) bool {
				return a.Time.Equal(answer.Time) && a.Pass == answer.Pass && a.By == answer.By
			}) {
				all = append(all, answer)
			}
		}
		if len(all) == len(own) {
			continue
		}
		if !taken {
			// The folder that the run was read from keeps its own record.
			rec := *r.Record
			rec.Steps = slices.Clone(rec.Steps)
			r.Record, taken = &rec, true
		}
		slices.SortStableFunc(all, func(a, b record.Answer) int { return a.Time.Compare(b.Time) })
		setHistory(&r.Record.Steps[i], all)
	}
	if taken {
		judgeAgain(r)
	}
}

func judgeAgain(r *Run) {
	r.Verdict = judge.JudgeWith(r.Record, r.cache)
	r.was = r.Verdict.State
}

// Answer records a person's answers to reviews, each named by its ID or by its step's name, in the
// folders that hold them. Earlier answers are kept. If a review cannot be found, no answer is recorded.
func (a *Archive) Answer(answers map[string]record.Answer) error {
	chosen := map[review]record.Answer{}
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		r, err := a.review(name)
		if err != nil {
			return err
		}
		if _, twice := chosen[r]; twice {
			return fmt.Errorf("the review %s is answered twice", r.id())
		}
		chosen[r] = answers[name]
	}
	answered := map[string]*Run{}
	for r, answer := range chosen {
		setHistory(r.step(), append(history(*r.step()), answer))
		judgeAgain(r.run)
		answered[r.run.identity()] = r.run
	}
	for _, f := range a.folders {
		if err := f.save(answered); err != nil {
			return err
		}
	}
	return nil
}

// save writes the folder's copies of some runs again.
func (f folder) save(changed map[string]*Run) error {
	holdsAny := false
	for i := range f.suite.Runs {
		own := &f.suite.Runs[i]
		if run := changed[own.identity()]; run != nil {
			own.Record, own.Verdict, holdsAny = run.Record, run.Verdict, true
			if err := saved.WriteRunWith(own.dir, run.Record, run.Verdict, run.cache); err != nil {
				return err
			}
		}
	}
	if !holdsAny {
		return nil
	}
	if err := f.refresh(); err != nil {
		return fmt.Errorf("the answer is recorded, but %s could not be rendered: %w", f.dir, err)
	}
	return nil
}

func (a *Archive) review(name string) (review, error) {
	all := a.reviews()
	if len(all) == 0 {
		return review{}, errors.New("no run has a review that can be answered")
	}
	named := slices.DeleteFunc(slices.Clone(all), func(r review) bool { return r.id() != name && r.step().Name != name })
	if len(named) == 1 {
		return named[0], nil
	}
	why := fmt.Sprintf("%d reviews are named %q; name one by its ID:", len(named), name)
	if len(named) == 0 {
		why, named = fmt.Sprintf("there is no review %q; the reviews are:", name), all
	}
	for _, r := range named {
		why += "\n  " + r.String()
	}
	return review{}, errors.New(why)
}
