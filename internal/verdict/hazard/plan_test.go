package hazard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// cleanRun makes a run of steps such as "http", or "mail:ana+bob:Subject" for one message to two. Each step takes a second.
func cleanRun(steps string) (Test, Outcome) {
	test := Test{App: true, Idle: true, Isolated: true}
	rec := &record.Record{End: record.EndDrained}
	for i, text := range strings.Fields(steps) {
		parts := append(strings.Split(text, ":"), "", "")
		at := time.Unix(int64(i), 0)
		step := record.Step{Kind: record.StepKind(parts[0]), Name: parts[0], Started: at, Ended: at.Add(time.Millisecond)}
		if step.Kind == record.StepMail {
			m := inbox.Message{ID: fmt.Sprint(i), Via: inbox.ViaSMTP, Received: at, Raw: []byte("Subject: " + parts[2] + "\r\n\r\n")}
			for to := range strings.SplitSeq(parts[1], "+") {
				m.Envelope.To = append(m.Envelope.To, to)
				step.Claims = append(step.Claims, record.Delivery{Message: m.ID, Recipient: to})
			}
			rec.Messages = append(rec.Messages, m)
		}
		rec.Steps, test.Steps = append(rec.Steps, step), append(test.Steps, Step{Kind: step.Kind, Drains: EmptyQueue})
	}
	return test, Outcome{Record: rec, Verdict: record.Verdict{State: record.Complete}}
}

func (s *Script) describe(p *plan) string {
	var words []string
	for _, m := range slices.Concat(s.Faults, s.Moves) {
		word := []string{string(p.Steps[m.Step].Kind), "no_mail", "only", "", "again", "drain", "restart", "advance"}[m.Op]
		if m.Op == Arm {
			word = fmt.Sprintf("%s@%s/%s+%d", m.Fault.Do, m.Fault.At, m.Fault.To, m.Fault.After)
		}
		words = append(words, strings.Join(append([]string{word}, m.To...), ":"))
	}
	return strings.Join(words, " ")
}

func TestScripts(t *testing.T) {
	for _, c := range []struct{ steps, hazard, want string }{
		{"http mail:ana mail:bob effect click", "replay (step 1, http)", "http mail:ana mail:bob again effect click"},
		{"http http mail:ana", "replay (step 1, http)", "http again http mail:ana"},
		{"http drained mail:ana", "replay (step 1, http)", "http drained mail:ana again drain"},
		{"http mail:ana bounce no_mail", "replay (step 3, bounce)", "http mail:ana bounce again no_mail"},
		{"http mail:ana effect click", "restart (after step 2, mail to ana)", "http mail:ana effect restart click"},
		{"http mail:ana attempts review", "lost_ack (step 2, mail to ana)", "drop@ack/ana+0 http mail:ana"},
		{"http mail:ana click mail:ana", "crash (step 4, mail no. 2 to ana, at data)", "crash@data/ana+1 http mail:ana click mail:ana"},
		{"http mail:ana mail:bob click effect", "reject (step 2, mail to ana)", "550@body/ana+0 http no_mail:ana mail:bob click"},
		{"http mail:ana mail:bob click submit http", "reject (step 3, mail to bob)", "550@body/bob+0 http mail:ana no_mail:bob"},
		{"http mail:ana+bob click", "reject (step 2, mail to bob)", "550@rcpt/bob+0 http no_mail:bob only:ana"},
		{"http mail:ana+bob click", "tempfail (step 2, mail to bob, at rcpt)", "451@rcpt/bob+0 http only:bob mail:ana click"},
		{"http mail:ana:A click mail:bob:A mail:eve:B", "reject (step 2, mail to ana)", "550@body/ana+0 http no_mail:ana mail:bob"},
		{"http mail:ana http mail:bob http mail:ana", "reject (step 2, mail to ana)", "550@body/ana+0 http no_mail:ana http mail:bob"},
		{"http mail:ana:A mail:ana:B", "reject (step 2, mail to ana)", "550@body/ana+0 http no_mail:ana no_mail:ana"},
	} {
		p := newPlan(cleanRun(c.steps))
		singles := p.singles()
		i := slices.IndexFunc(singles, func(h Hazard) bool { return h.String() == c.hazard })
		if i < 0 {
			t.Errorf("%s has no %s, but %v", c.steps, c.hazard, singles)
			continue
		}
		testkit.Equal(t, c.steps+" under "+c.hazard, p.script(singles[i:i+1], false).describe(p), c.want)
	}
}

func TestAPatientScriptEndsBeforeALinkCouldExpire(t *testing.T) {
	test, clean := cleanRun("http mail:ana click drained")
	test.Idle, test.Skip = false, slices.DeleteFunc(Kinds(), func(k Kind) bool { return k == record.HazardLostAck })
	p := newPlan(test, clean)
	p.later = time.Hour
	testkit.Equal(t, "script", p.script(p.singles(), true).describe(p), "drop@ack/ana+0 http advance mail:ana drain advance drain")
}

func TestNoPairRemovesItsOwnPlace(t *testing.T) {
	p := newPlan(cleanRun("http mail:ana mail:bob+eve click mail:ana"))
	pairs := p.pairs(p.singles())
	testkit.Equal(t, "the first pair", fmt.Sprint(pairs[0]), "[replay (step 1, http) restart (after step 3, mail to eve)]")
	for _, pair := range pairs {
		a, b := pair[0], pair[1]
		sameMail := a.mail != nil && b.mail != nil && a.mail.message == b.mail.message
		if sameMail && (a.fault.At == b.fault.At || a.fault.Always || b.fault.Always) || p.blockOf(a.Step) != p.blockOf(b.Step) {
			t.Errorf("%v is planned", pair)
		}
	}
}

// explore gives each trial the state that a function names. It counts how often each trial has been played.
func explore(t *testing.T, parallel int, stateOf func(name string, plays int) record.State) *Exploration {
	test, clean := cleanRun("http mail:ana")
	test.Parallel = parallel
	var mu sync.Mutex
	plays := map[string]int{}
	return Explorer{Depth: 2, Budget: time.Hour, Test: func() Test { return test }, Play: func(_ context.Context, trial *Trial) {
		mu.Lock()
		defer mu.Unlock()
		plays[trial.Name()]++
		outcome := clean
		switch outcome.Verdict.State = stateOf(trial.Name(), plays[trial.Name()]); outcome.Verdict.State {
		case record.SideEffect:
			outcome.Verdict.Duplicates = []record.Duplicate{{Cause: record.Undetermined}}
		case record.Unverified:
			outcome.Verdict.Checks = []record.Check{{Name: "the end", Status: record.Unknown}}
		}
		trial.Finish(outcome)
	}}.Explore(t.Context())
}

func TestAPairIsShrunkToARaceThatWasLucky(t *testing.T) {
	found := explore(t, 1, func(name string, plays int) record.State {
		if strings.HasPrefix(name, "race") && (strings.Contains(name, "+") || plays > 2) {
			return record.SideEffect
		}
		return record.Complete
	})
	if len(found.Failures) != 1 {
		t.Fatalf("there are %d failures", len(found.Failures))
	}
	testkit.Equal(t, "trial", found.Failures[0].Trial.Name(), "race (step 1, http)")
	testkit.Equal(t, "cause", found.Failures[0].Cause, record.CallbackReplay)
}

func TestAnUnknownTrialIsPlayedAgainAlone(t *testing.T) {
	for slowPlays, want := range map[int]record.State{1: record.Complete, 2: record.Unverified} {
		found := explore(t, 4, func(name string, plays int) record.State {
			if name == "replay (step 1, http)" && plays <= slowPlays {
				return record.Unverified
			}
			return record.Complete
		})
		testkit.Equal(t, "state", found.State(), want)
	}
}

func TestAFaultThatNeverFiresIsUnknownUnlessAnotherTookItsPlace(t *testing.T) {
	for fired, want := range map[int]string{0: "", 1: "one fault removed the place of another"} {
		trial := &Trial{Hazards: []Hazard{{Kind: record.HazardCrash, mail: &delivery{}}}, Script: &Script{}, plan: &plan{}}
		trial.Finish(Outcome{
			Record:  &record.Record{Steps: slices.Repeat([]record.Step{{Kind: record.StepFault}}, 1+fired)},
			Verdict: record.Verdict{State: record.Unverified, Checks: []record.Check{{Step: 1, Status: record.Unknown, Got: "it never fired"}}},
		})
		testkit.Equal(t, "not tried", trial.NotTried, want)
		testkit.Equal(t, "cause", trial.Explain().Cause, NeverFired)
	}
}

func TestALossNamesItsMailAndAJobThatIsStillPending(t *testing.T) {
	ana := []string{"ana"}
	trial := &Trial{Hazards: []Hazard{{Kind: record.HazardCrash, mail: &delivery{}}}, Script: &Script{}, plan: &plan{}}
	trial.Finish(Outcome{
		Record: &record.Record{Steps: []record.Step{
			{Kind: record.StepMail, Recipients: ana},
			{Kind: record.StepMail, Recipients: ana, Absent: true, Started: time.Unix(1, 0), Expect: &record.Expectation{Mail: &record.MailExpectation{Subject: "Shipped"}}},
			{Kind: record.StepDrained},
		}},
		Verdict: record.Verdict{State: record.Unverified, Checks: []record.Check{{Step: 2, Status: record.Unknown}, {Step: 3, Status: record.Unknown}}},
	})
	testkit.Equal(t, "cause", trial.Explain().Cause, JobStuck)
	testkit.Contains(t, trial.Explain().Happened, `The mail to ana (subject "Shipped") did not come`)
}

func TestAJobThatStaysPendingAfterItsMailIsStuckToo(t *testing.T) {
	trial := &Trial{Hazards: []Hazard{{Kind: record.HazardCrash, mail: &delivery{}}}, Script: &Script{Faults: []Move{{Op: Arm}}}, plan: &plan{}}
	trial.Finish(Outcome{
		Record:  &record.Record{Steps: []record.Step{{Kind: record.StepMail}, {Kind: record.StepDrained}}},
		Verdict: record.Verdict{State: record.Unverified, Checks: []record.Check{{Step: 2, Status: record.Unknown}}},
	})
	testkit.Equal(t, "cause", trial.Explain().Cause, JobStuck)
}
