package report

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// review is a review step of a run.
type review struct {
	// id is the start of the trace ID and the step's number, so merging does not change it.
	id   string
	run  *Run
	step *record.Step
}

func reviewID(traceID string, step int) string { return fmt.Sprintf("%.8s.%d", traceID, step) }

func (s *Suite) reviews() []review {
	var all []review
	for i := range s.Runs {
		run := &s.Runs[i]
		if run.Record == nil {
			continue
		}
		for j := range run.Record.Steps {
			if step := &run.Record.Steps[j]; step.Kind == record.StepReview && !step.Blocked {
				all = append(all, review{reviewID(run.Record.TraceID, j+1), run, step})
			}
		}
	}
	return all
}

func (s *Suite) openReviews() []review {
	var open []review
	for _, r := range s.reviews() {
		if r.step.Answer == nil {
			open = append(open, r)
		}
	}
	return open
}

func (r review) question() string {
	question := r.step.Name
	if len(r.step.Checks) > 0 && r.step.Checks[0].Want != "" {
		question = r.step.Checks[0].Want
	}
	return saved.Secrets(r.run.Record).Text(question)
}

// Answer records a person's answers to reviews, each named by its ID or by its
// step's name, in the folders that hold them. If one cannot be found, none is recorded.
func (a *Archive) Answer(answers map[string]record.Answer) error {
	chosen := map[review]record.Answer{}
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		r, err := a.review(name)
		if err != nil {
			return err
		}
		if _, twice := chosen[r]; twice {
			return fmt.Errorf("the review %s is answered twice", r.id)
		}
		chosen[r] = answers[name]
	}
	for r, answer := range chosen {
		r.step.Answer = &answer
		rec := r.run.Record
		verdict := judge.Judge(rec)
		if err := saved.WriteRun(r.run.dir, rec, verdict); err != nil {
			return err
		}
		r.run.Verdict, r.run.was = verdict, verdict.State
		for _, f := range a.folders {
			if i := slices.IndexFunc(f.suite.Runs, func(run Run) bool { return run.Record == rec }); i >= 0 {
				f.suite.Runs[i].Verdict = verdict
				if err := f.refresh(); err != nil {
					return fmt.Errorf("the answer is recorded, but %s could not be rendered: %w", f.dir, err)
				}
			}
		}
	}
	return nil
}

func (a *Archive) review(name string) (review, error) {
	all := a.reviews()
	if len(all) == 0 {
		return review{}, errors.New("no run has a review that can be answered")
	}
	named := slices.DeleteFunc(slices.Clone(all), func(r review) bool { return r.id != name && r.step.Name != name })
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

func (r review) String() string {
	return term.Line(fmt.Sprintf("%s (%s): %s", r.id, r.run.label(false), r.question()))
}
