package judge_test

import (
	"slices"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

func TestTheWorstCheckComesFirstAndAPassLast(t *testing.T) {
	rec := &record.Record{Steps: []record.Step{{Kind: record.StepClick, Blocked: true}}}
	want := []record.Check{
		{Status: record.Fail, SideEffect: true}, {Status: record.Fail}, {Status: record.Review}, {Status: record.Unknown},
		{Status: record.Unknown, Step: 1}, {Status: record.Pass},
	}
	checks := slices.Clone(want)
	slices.Reverse(checks)
	testkit.Equal(t, "order", judge.Ranked(rec, checks), want)
}

func TestOnlyMailThatNeverCameIsCalledMissing(t *testing.T) {
	rec := &record.Record{Steps: []record.Step{
		{Kind: record.StepMail, Absent: true}, {Kind: record.StepMail, Absent: true, Mismatched: make([]record.Delivery, 1)},
	}}
	missing, wrong := record.Check{Step: 1, Status: record.Fail}, record.Check{Step: 2, Status: record.Fail}
	testkit.Equal(t, "missing", []bool{judge.Fault(rec, missing) == "the mail is missing", judge.Fault(rec, wrong) == "the mail is missing"}, []bool{true, false})
	testkit.Equal(t, "the piece at fault", judge.PieceAtFault(rec, missing), record.PieceMessage)
	testkit.Equal(t, "that of a pass", judge.PieceAtFault(rec, record.Check{Step: 1, Status: record.Pass}), "")
}

func TestAClickThatLandsElsewhereFails(t *testing.T) {
	verdict := judge.Judge(&record.Record{Steps: []record.Step{{
		Kind: record.StepClick, Checks: []record.Check{{Status: record.Pass}}, Pages: []record.Page{{URL: "http://localhost/login", Status: 200}},
		Expect: &record.Expectation{Page: &record.PageExpectation{LandsOn: "/done"}},
	}}})
	testkit.Equal(t, "status", verdict.Checks[0].Status, record.Fail)
}
