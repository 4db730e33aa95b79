package judge_test

import (
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

func TestAPageIsMatchedAgain(t *testing.T) {
	pages := []record.Page{{URL: "http://localhost/done", Status: 200, Text: "Saved"}}
	for name, c := range map[string]struct {
		want   record.PageExpectation
		pages  []record.Page
		status record.Status
	}{
		"as wanted":         {record.PageExpectation{LandsOn: "/done", Sees: "saved"}, pages, record.Pass},
		"another status":    {record.PageExpectation{Status: 201}, pages, record.Fail},
		"another text":      {record.PageExpectation{Sees: "Sent"}, pages, record.Fail},
		"text that was cut": {record.PageExpectation{Sees: "Sent", Cut: true}, pages, record.Pass},
		"no page":           {record.PageExpectation{}, nil, record.Unknown},
	} {
		verdict := judge.Judge(&record.Record{Steps: []record.Step{{
			Kind: record.StepClick, Checks: []record.Check{{Status: record.Pass}}, Expect: &record.Expectation{Page: &c.want}, Pages: c.pages,
		}}})
		testkit.Equal(t, name, verdict.Checks[0].Status, c.status)
	}
}
