package hazard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

type edit = func(*Trial, *Outcome)

// played finishes a trial of "http mail:ana click effect drained" whose verdict has these checks.
func played(t *testing.T, hazards string, change edit, checks ...record.Check) *Trial {
	t.Helper()
	const steps = "http mail:ana click effect drained"
	p := planOf(steps)
	trial := &Trial{plan: p}
	if hazards != "" {
		trial.Hazards = named(t, p, hazards)
	}
	trial.Script = p.script(trial.Hazards, false)
	_, outcome := cleanRun(steps)
	outcome.Record.Steps[1].Recipients, outcome.Record.Steps[1].Absent = []string{"ana"}, true
	outcome.Verdict.Checks = checks
	for _, check := range checks {
		outcome.Verdict.State = record.Worst(outcome.Verdict.State, stateOf(check))
	}
	if change != nil {
		change(trial, &outcome)
	}
	trial.Finish(outcome)
	return trial
}

func fails(step int) record.Check {
	return record.Check{Step: step, Name: "it", Status: record.Fail, Want: "this", Got: "that"}
}

func unknown(step int) record.Check {
	return record.Check{Step: step, Name: "it", Status: record.Unknown, Waited: 5 * time.Second}
}

func otherMail(count int) record.Check {
	return record.Check{Name: checkOtherMail, Status: record.Fail, SideEffect: true, Got: "a mail", Extra: make([]string, count)}
}

func becomes(step int, kind record.StepKind) edit {
	return func(_ *Trial, o *Outcome) { o.Record.Steps[step-1].Kind = kind }
}

func TestTheCauseOfAFailure(t *testing.T) {
	type checks = []record.Check
	drained := record.Check{Step: 2, Status: record.Fail, Got: "none came, and the sender is drained"}
	forbidden := record.Check{Step: 2, Status: record.Fail, SideEffect: true, Got: "a mail"}
	notStarted := func(_ *Trial, o *Outcome) { o.Record.Steps = []record.Step{{Kind: record.StepApp}} }
	mismatched := func(_ *Trial, o *Outcome) { o.Record.Steps[1].Mismatched = make([]record.Delivery, 1) }
	for _, c := range []struct {
		hazards  string
		change   edit
		checks   checks
		cause    record.Cause
		happened string
	}{
		{"", nil, checks{fails(1)}, FailsClean, `"it" did not pass. Wanted: this. Seen: that.`},
		{"", func(trial *Trial, _ *Outcome) { trial.Variant = Again }, checks{fails(1)}, NotRepeatable, ""},
		{"crash", nil, checks{drained}, CrashLoss, "The mail to ana never came, and the sender is drained."},
		{"tempfail", nil, checks{unknown(2)}, RetryMissing, "The mail to ana did not come within 5s."},
		{"tempfail", nil, checks{{Name: checkTemporary, Status: record.Fail}}, RetryMissing, ""},
		{"tempfail", mismatched, checks{fails(2)}, NoRecovery, ""},
		{"lost_ack", nil, checks{fails(2)}, BatchAborted, ""},
		{"reject", nil, checks{{Name: checkPermanent, Status: record.Fail, Got: "2 more tries"}}, RefusalRetried, "The application made 2 more tries."},
		{"scanner", nil, checks{fails(3)}, LinkSpent, ""},
		{"replay", nil, checks{fails(4)}, RepeatBreaks, ""},
		{"race", nil, checks{fails(1)}, RepeatBreaks, ""},
		{"replay", nil, checks{fails(5)}, NoRecovery, ""},
		{"replay", nil, checks{otherMail(1)}, record.CallbackReplay, "Mail came that nobody asked for: a mail."},
		{"replica", becomes(2, record.StepNoMail), checks{forbidden}, record.ConcurrentWorkers, ""},
		{"restart", nil, checks{fails(3)}, StateLost, ""},
		{"restart", nil, checks{fails(4)}, StateLost, ""},
		{"restart", nil, checks{fails(1)}, NoRecovery, ""},
		{"lost_ack", nil, checks{fails(4)}, NoRecovery, ""},
		{"crash", notStarted, checks{fails(1)}, NeverStarted, "The application did not start: that."},
		{"crash", becomes(5, record.StepApp), checks{fails(5)}, NoRecovery, ""},
		// The worst check decides, and of two alike the one that is no fault's.
		{"restart", nil, checks{unknown(1), fails(3)}, StateLost, ""},
		{"crash", becomes(1, record.StepFault), checks{unknown(1), unknown(2)}, CrashLoss, ""},
		{"crash", becomes(1, record.StepFault), checks{unknown(2), fails(1)}, NeverFired, "That."},
	} {
		trial := played(t, c.hazards, c.change, c.checks...)
		f := trial.Explain()
		if !trial.Failed() || f.Cause != c.cause || c.happened != "" && f.Happened != c.happened {
			t.Errorf("%s with %+v: got %s: %s", c.hazards, c.checks, f.Cause, f.Happened)
		}
	}
}

func TestAnUndecidedLossSaysSoAndHowToDecideIt(t *testing.T) {
	sure, unsure := played(t, "tempfail", nil, fails(2)).Explain(), played(t, "tempfail", nil, unknown(2)).Explain()
	testkit.Equal(t, "because", unsure.Because, "Not certain. "+sure.Because)
	testkit.Contains(t, sure.Remedy, "Keep the mail queued")
	testkit.Contains(t, unsure.Remedy, sure.Remedy, "idle or a drained step confirms a loss")
}

func TestOtherRemediesAreTheChecksOwn(t *testing.T) {
	for next, want := range map[string]string{
		"":                  "See the trial's timeline.",
		"add a key.":        "Add a key.",
		"zero it":           "Zero it.",
		"ana@x.test is out": "ana@x.test is out.",
	} {
		testkit.Equal(t, next, played(t, "", nil, record.Check{Status: record.Fail, Next: next}).Explain().Remedy, want)
	}
}

func TestAFailureSaysWhatWasDoneInOrder(t *testing.T) {
	for hazards, want := range map[string]string{
		"":                                   "Nothing: the test ran as it is written.",
		"crash (step 2, mail to ana, at ack": "The application was killed just after the mail to ana was stored, and started again.",
		"replay + restart":                   "The application was restarted (after step 2, mail to ana). The trigger (step 1, http) was sent again.",
		"reject + race":                      "The same request (step 1, http) was sent twice at once. All mail to ana was refused for good.",
	} {
		testkit.Equal(t, hazards, played(t, hazards, nil, fails(4)).Explain().Did, want)
	}
	later := func(trial *Trial, _ *Outcome) {
		trial.Variant, trial.Script.Moves = Later, []Move{{Op: Advance, For: time.Hour}, {Op: Drain}}
	}
	testkit.Contains(t, played(t, "tempfail", later, fails(2)).Explain().Did, "The clock moved on by 1h")
}

func TestAFailureHoldsNothingThatDiffersFromRunToRun(t *testing.T) {
	run := func(_ *Trial, o *Outcome) {
		o.Record.TraceID, o.Values = "t42", map[string]string{"address.ana": "Ana.1@x.test"}
	}
	check := record.Check{Status: record.Fail, Got: "ana.1@x.test at http://127.0.0.1:81/t42"}
	testkit.Contains(t, played(t, "", run, check).Explain().Happened, "Seen: ana at /TRACE.")
}

func copied(provider string, causes ...record.Cause) edit {
	return func(_ *Trial, o *Outcome) {
		o.Verdict.State, o.Record.Messages[0].Provider = record.SideEffect, &inbox.Provider{Name: provider}
		for _, cause := range causes {
			o.Verdict.Duplicates = append(o.Verdict.Duplicates, record.Duplicate{Recipient: "ana", Copies: 2, Subject: "Hi", Cause: cause, Remedy: "Its own."})
		}
	}
}

func TestTheHazardDecidesACopysCauseWhereTheLogCannot(t *testing.T) {
	for _, c := range []struct {
		hazard, provider string
		logged, want     record.Cause
		remedy           string
	}{
		{"replica", "", record.Undetermined, record.ConcurrentWorkers, "Claim a job in one atomic step"},
		{"scanner", "", record.Undetermined, record.Undetermined, "Its own."},
		{"replica", "resend", record.BatchReplay, record.BatchReplay, "Its own."},
		{"replay", "", record.CallbackReplay, record.CallbackReplay, "Its own. If every request should mail"},
		{"lost_ack", "", record.LostAck, record.LostAck, "Its own."},
		{"lost_ack", "resend", record.LostAck, record.LostAck, "Send an Idempotency-Key"},
		{"crash", "resend", record.CrashReplay, record.CrashReplay, "Send an Idempotency-Key"},
	} {
		f := played(t, c.hazard, copied(c.provider, c.logged)).Explain()
		if f.Cause != c.want || !strings.HasPrefix(f.Remedy, c.remedy) || f.Happened != `ana got 2 copies of "Hi".` {
			t.Errorf("%+v: got %s: %s %s", c, f.Cause, f.Happened, f.Remedy)
		}
	}
	testkit.Contains(t, played(t, "crash", copied("", "a", "b", "c")).Explain().Happened, "2 other mails came more than once too")
}

func TestTrialsThatFailForOneReasonAreOneFailure(t *testing.T) {
	own := func(name string) record.Check { return record.Check{Name: name, Status: record.Fail} }
	twoEffects := becomes(3, record.StepEffect)
	var got []string
	for _, f := range group([]*Trial{
		played(t, "tempfail", nil, unknown(2)),
		played(t, "replay", twoEffects, fails(3)), played(t, "race", twoEffects, fails(4)), played(t, "race", nil, fails(4)),
		played(t, "replay", nil, own("one")), played(t, "replay", nil, own("another")),
		played(t, "replica", nil, otherMail(1)), played(t, "crash", nil),
	}) {
		got = append(got, fmt.Sprint(f.Cause, "+", len(f.Others)))
	}
	testkit.Equal(t, "failures, worst first", strings.Join(got, " "),
		"concurrent_workers+0 repeat_breaks+1 repeat_breaks+0 repeat_breaks+0 repeat_breaks+0 retry_missing+0")
}

func TestWhatTheScriptItselfExcuses(t *testing.T) {
	type checks = []record.Check
	refusedAt := func(second int64) edit {
		return func(_ *Trial, o *Outcome) {
			o.Record.Attempts = []inbox.Attempt{{Started: time.Unix(second, 0), Failures: []inbox.Failure{{Scripted: true, Permanent: true}}}}
			o.Record.Steps[2].Blocked = true
		}
	}
	leftOut := func(trial *Trial, _ *Outcome) { trial.Script.dropped, trial.Script.shortened = 1, true }
	scheduled := func(later time.Duration) edit {
		return func(trial *Trial, o *Outcome) {
			trial.plan.later, trial.Script.shortened, o.Record.Jumps = later, true, []record.Jump{{From: time.Unix(0, 0)}}
		}
	}
	pieces, unclaimed := record.Check{Name: checkPieces, Status: record.Fail}, record.Check{Name: checkOtherMail, Status: record.Unknown}
	for name, c := range map[string]struct {
		hazard string
		change edit
		checks checks
		want   record.State
	}{
		"a review":                          {"", nil, checks{{Status: record.Review}}, record.Complete},
		"a review beside an unknown":        {"", nil, checks{{Status: record.Review}, unknown(4)}, record.Unverified},
		"an error for refused mail":         {"reject", refusedAt(0), checks{fails(1), unknown(3), unclaimed}, record.Complete},
		"that, and another failure":         {"reject", refusedAt(0), checks{fails(1), fails(4)}, record.Partial},
		"that, and other mail":              {"reject", refusedAt(0), checks{fails(1), otherMail(1)}, record.SideEffect},
		"an error before the refusal":       {"reject", refusedAt(1), checks{fails(1)}, record.Partial},
		"an error under another hazard":     {"tempfail", refusedAt(0), checks{fails(1)}, record.Partial},
		"unclaimed mail, with no refusal":   {"race", nil, checks{unclaimed}, record.Unverified},
		"the evidence of a shortened test":  {"race", leftOut, checks{pieces}, record.Complete},
		"the evidence of a whole test":      {"race", nil, checks{pieces}, record.Partial},
		"the mail of a step that is gone":   {"race", leftOut, checks{otherMail(1)}, record.Complete},
		"more mail than that":               {"race", leftOut, checks{otherMail(2)}, record.SideEffect},
		"mail that nothing cancelled":       {"race", scheduled(time.Hour), checks{otherMail(1)}, record.Complete},
		"mail after the test's own advance": {"race", scheduled(0), checks{otherMail(1)}, record.SideEffect},
	} {
		testkit.Equal(t, name, played(t, c.hazard, c.change, c.checks...).Verdict.State, c.want)
	}
}

func TestAPassSaysWhatTheGuaranteeExcused(t *testing.T) {
	excused := record.Check{Status: record.Pass, Caveats: []record.Caveat{{Kind: record.CaveatTolerated}}}
	for _, c := range []struct {
		guarantee      record.Guarantee
		provider, want string
	}{
		{record.AtMostOnce, "resend", "1 trial had a loss that at_most_once allows; the guarantee exactly_once would fail it"},
		{record.AtLeastOnce, "", "1 trial had a copy that at_least_once allows; the guarantee exactly_once would fail it"},
		{record.AtLeastOnce, "resend", "1 trial had a copy that at_least_once allows; the guarantee exactly_once would fail it, and an Idempotency-Key would prevent it"},
	} {
		under := func(_ *Trial, o *Outcome) {
			o.Record.Policy.Guarantee, o.Record.Messages[0].Provider = c.guarantee, &inbox.Provider{Name: c.provider}
		}
		e := Exploration{Trials: []*Trial{played(t, "", under), played(t, "crash", under, excused), played(t, "crash", under, excused, fails(4))}}
		e.noteTolerated()
		testkit.Equal(t, "notes", e.Notes, []string{c.want})
	}
}
