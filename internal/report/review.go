package report

import (
	"fmt"

	"github.com/sentproof/sentproof/harness/record"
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
	return maskerOf(r.run.Record).Text(question)
}
