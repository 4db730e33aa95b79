// Package exploration shows what explorations found: on a terminal, as JSON, as JUnit XML and as a page.
package exploration

import (
	"io"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

const documentKind, documentFormat = "sentproof exploration", 1

// Result is the exploration of one scenario.
type Result struct {
	Name, File string
	Guarantee  record.Guarantee
	*hazard.Exploration
	// Written has a scenario for each of the failures.
	Written []Written
}

// Document is what --json prints. Its secrets are masked, and its lists are never nil.
type Document struct {
	saved.Head
	State        record.State `json:"state"`
	Explorations []Summary    `json:"explorations"`
}

// Summary is a [Result] that is fit to show.
type Summary struct {
	Name      string           `json:"name"`
	File      string           `json:"file"`
	State     record.State     `json:"state"`
	Guarantee record.Guarantee `json:"guarantee"`
	Failures  []Failure        `json:"failures"`
	// Trials are those that ran, the clean one first.
	Trials []Trial `json:"trials"`
	// NotTried are those that cannot apply, and Cut counts those that the budget left no time for.
	NotTried []NotTried `json:"not_tried"`
	Cut      Cut        `json:"cut"`
	Notes    []string   `json:"notes"`
	Seconds  float64    `json:"seconds"`
}

// Where names hazards, and the place of each.
type Where struct {
	Hazards []hazard.Kind `json:"hazards"`
	Places  []string      `json:"places"`
}

// Trial is one run.
type Trial struct {
	Where
	State   record.State `json:"state"`
	Seconds float64      `json:"seconds"`
}

// NotTried is a trial that says nothing about the application.
type NotTried struct {
	Where
	Reason string `json:"reason"`
}

// Cut counts trials that never began.
type Cut struct {
	Singles int `json:"singles"`
	Pairs   int `json:"pairs"`
}

// Failure is one thing that is wrong.
type Failure struct {
	Where
	State    record.State `json:"state"`
	Cause    record.Cause `json:"cause"`
	Did      string       `json:"did"`
	Happened string       `json:"happened"`
	Because  string       `json:"because"`
	Remedy   string       `json:"remedy"`
	// Trials counts those that fail for this reason.
	Trials int `json:"trials"`
	// Scenario is the path of the written file, and Command shows the failure again.
	Scenario string `json:"scenario"`
	Command  string `json:"command"`
}

func whereOf(t *hazard.Trial) Where {
	w := Where{Hazards: []hazard.Kind{}, Places: []string{}}
	for _, h := range t.Hazards {
		w.Hazards, w.Places = append(w.Hazards, h.Kind), append(w.Places, h.Place)
	}
	return w
}

// Describe returns a failure without its run's secrets.
func Describe(f hazard.Failure) Failure {
	return mask.Value(secrets.Of(f.Trial.Record, nil), Failure{
		Where: whereOf(f.Trial), State: f.Trial.Verdict.State, Cause: f.Cause,
		Did: f.Did, Happened: f.Happened, Because: f.Because, Remedy: f.Remedy, Trials: 1 + len(f.Others),
	})
}

// seconds is how long a trial took, without the jumps of its clock.
func seconds(t *hazard.Trial) float64 {
	took := t.Record.Closed.Sub(t.Record.Started)
	for _, jump := range t.Record.Jumps {
		took -= jump.By
	}
	return max(took, 0).Seconds()
}

// Summary returns the result as it is shown.
func (r *Result) Summary() Summary {
	s := Summary{
		Name: r.Name, File: r.File, State: r.State(), Guarantee: r.Guarantee, Seconds: r.Took.Seconds(),
		Failures: []Failure{}, Trials: []Trial{}, NotTried: []NotTried{}, Notes: append([]string{}, r.Notes...),
	}
	for _, t := range r.Trials {
		switch {
		case t.Ran():
			s.Trials = append(s.Trials, Trial{whereOf(t), t.Verdict.State, seconds(t)})
		case !t.Cut():
			s.NotTried = append(s.NotTried, NotTried{whereOf(t), mask.Text(t.NotTried)})
		case len(t.Hazards) < 2:
			s.Cut.Singles++
		default:
			s.Cut.Pairs++
		}
	}
	for i, f := range r.Failures {
		shown := Describe(f)
		shown.Scenario, shown.Command = r.Written[i].Path, r.Written[i].command(slices.Contains(shown.Hazards, record.HazardRace))
		s.Failures = append(s.Failures, shown)
	}
	return s
}

// NewDocument returns the results as --json prints them.
func NewDocument(results []*Result) Document {
	doc := Document{Head: saved.Head{Kind: documentKind, Format: documentFormat}, Explorations: []Summary{}}
	var states []record.State
	for _, r := range results {
		doc.Explorations, states = append(doc.Explorations, r.Summary()), append(states, r.State())
	}
	doc.State = record.Worst(states...)
	return doc
}

// Write prints the document as JSON.
func (d Document) Write(w io.Writer) error {
	text, err := saved.Marshal(d)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
