package report

import (
	"cmp"
	"html/template"
	"io"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
)

func (s *Suite) writePage(w io.Writer, doc Document) error {
	return template.Must(template.New("").Parse(`<!doctype html><h1>{{.State}}</h1>{{range .Runs}}<p>{{.State}} {{.Name}}{{end}}`)).Execute(w, doc)
}

func byUrgency(checks []record.Check) []record.Check {
	rank := func(c record.Check) int {
		if c.Status == record.Fail && c.SideEffect {
			return -1
		}
		return slices.Index([]record.Status{record.Fail, record.Review, record.Unknown, record.Pass}, c.Status)
	}
	return slices.SortedStableFunc(slices.Values(checks), func(a, b record.Check) int { return cmp.Compare(rank(a), rank(b)) })
}
