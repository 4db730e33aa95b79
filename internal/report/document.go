package report

import (
	"io"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

const reportKind = "sentproof report"

// Document is what --json prints and report.json holds. Its secrets are masked, and its lists are never nil.
type Document struct {
	saved.Head
	Title  string       `json:"title,omitempty"`
	State  record.State `json:"state"`
	Shard  Shard        `json:"shard,omitzero"`
	Merged *Merged      `json:"merged,omitempty"`
	// Problems say why merged folders are not one whole suite.
	Problems  []string  `json:"problems"`
	Runs      []Result  `json:"runs"`
	Scenarios []Repeats `json:"scenarios"`
	Plan      []Planned `json:"plan"`
}

// Result is one run of a [Document].
type Result struct {
	record.Verdict
	Planned
	// Headline says in a line what went wrong, if anything did.
	Headline string `json:"headline,omitempty"`
	// Folder is where a report keeps the run. It is empty if the run was not done.
	Folder  string  `json:"folder"`
	Seconds float64 `json:"seconds"`
}

// Document returns the suite's outcome.
func (s *Suite) Document() Document { return s.document(runFolder) }

func (s *Suite) document(folderOf func(index int, run Run) string) Document {
	runs := s.results()
	doc := Document{
		Head: saved.Head{Format: record.Format, Kind: reportKind}, Title: s.Title, State: s.State(), Shard: s.Shard, Merged: s.merged,
		Problems: list(s.problems), Runs: []Result{}, Scenarios: repeatsOf(runs), Plan: list(s.Plan),
	}
	for i, run := range runs {
		result := Result{Verdict: run.masked(), Planned: run.Planned, Seconds: run.seconds()}
		result.Headline = judge.Headline(run.Record, result.Verdict)
		if run.Record != nil {
			result.Folder = folderOf(i, run)
		}
		doc.Runs = append(doc.Runs, result)
	}
	return doc
}

// WriteJSON prints the suite's [Document].
func (s *Suite) WriteJSON(w io.Writer) error { return s.Document().Write(w) }

// Write prints the document as JSON.
func (d Document) Write(w io.Writer) error {
	text, err := saved.Marshal(d)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// Masked returns a verdict that is fit to show: without the secrets of its record, which may be nil.
func Masked(rec *record.Record, v record.Verdict) record.Verdict {
	return Run{Record: rec, Verdict: v}.masked()
}

func (r Run) masked() record.Verdict {
	v := mask.Value(secrets.Of(r.Record, r.cache), r.Verdict)
	v.Pieces, v.Checks, v.Duplicates = list(v.Pieces), list(v.Checks), list(v.Duplicates)
	v.Missing, v.Extra = list(v.Missing), list(v.Extra)
	return v
}

func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return slices.Clip(items)
}
