package hazard

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// planOf changes a clean run before it is planned.
func planOf(steps string, changes ...func(*Test, *Outcome)) *plan {
	test, clean := cleanRun(steps)
	for _, change := range changes {
		if change != nil {
			change(&test, &clean)
		}
	}
	return newPlan(test, clean)
}

// named finds hazards by the start of their names, which are joined by " + ".
func named(t *testing.T, p *plan, names string) (found []Hazard) {
	t.Helper()
	singles := p.singles()
	for name := range strings.SplitSeq(names, " + ") {
		i := slices.IndexFunc(singles, func(h Hazard) bool { return strings.HasPrefix(h.String(), name) })
		if i < 0 {
			t.Fatalf("there is no %s in %v", name, singles)
		}
		found = append(found, singles[i])
	}
	return found
}

func noIdle(test *Test, _ *Outcome) { test.Idle = false }

func TestHazardsAreReadByName(t *testing.T) {
	kinds, err := Parse([]string{"race", "lost_ack"})
	testkit.Must(t, err)
	testkit.Equal(t, "kinds", kinds, []Kind{record.HazardRace, record.HazardLostAck})
	_, err = Parse([]string{"race", "flood"})
	testkit.Refused(t, err, `no hazard "flood"`, "are replay race")
}

func TestWhereHazardsAreTried(t *testing.T) {
	skip := func(step int, kind Kind) func(*Test, *Outcome) {
		return func(test *Test, _ *Outcome) { test.Steps[step].Skip = []Kind{kind} }
	}
	for _, c := range []struct {
		steps  string
		change func(*Test, *Outcome)
		kind   Kind
		want   []int // counted from 1
	}{
		{"http mail:ana click submit effect", nil, record.HazardReplay, []int{1}},
		{"http mail:ana click submit effect", nil, record.HazardRace, []int{1, 4}},
		{"http mail:ana click submit effect", nil, record.HazardScanner, []int{3}},
		{"http mail:ana click submit effect", nil, record.HazardRestart, []int{2, 3, 5}},
		{"http http", func(test *Test, _ *Outcome) { test.Steps[0].Reads = true }, record.HazardReplay, []int{2}},
		{"effect http", nil, record.HazardRestart, []int{2}},
		{"mail:ana http", nil, record.HazardRestart, []int{1, 2}},
		{"http restart effect http", nil, record.HazardRestart, []int{4}},
		{"restart effect http", nil, record.HazardRestart, []int{3}},
		{"http mail:ana http mail:bob", skip(0, record.HazardLostAck), record.HazardLostAck, []int{4}},
		{"http mail:ana http mail:bob", skip(3, record.HazardLostAck), record.HazardLostAck, []int{2}},
		{"http mail:ana click click", skip(2, record.HazardRestart), record.HazardRestart, []int{4}},
		{"http mail:ana mail:ana mail:bob http mail:ana", nil, record.HazardReject, []int{2, 4, 6}},
	} {
		var got []int
		for _, h := range planOf(c.steps, c.change).singles() {
			if h.Kind == c.kind {
				got = append(got, h.Step+1)
			}
		}
		testkit.Equal(t, fmt.Sprint(c.kind, " in ", c.steps), got, c.want)
	}
}

func TestWhyAHazardCannotApply(t *testing.T) {
	noApp := func(test *Test, _ *Outcome) { test.App = false }
	late := func(test *Test, _ *Outcome) { test.Steps[1].LateAddress = true }
	shared := func(test *Test, clean *Outcome) {
		test.SharedSink, clean.Values = true, map[string]string{"address.ana": "ana"}
	}
	toldTheTime := func(test *Test, clean *Outcome) {
		test.ClockByCall, clean.Record.Jumps = true, []record.Jump{{From: time.Unix(1, 1)}}
	}
	for _, c := range []struct {
		steps, hazard string
		change        func(*Test, *Outcome)
		want          string
	}{
		{"http mail:ana", "crash", noApp, "does not start the application"},
		{"http mail:ana", "replica", noApp, "does not start the application"},
		{"http mail:ana", "restart", noApp, "does not start the application"},
		{"http mail:ana", "lost_ack", noApp, ""},
		{"http mail:ana", "lost_ack", func(_ *Test, clean *Outcome) { clean.Record.Policy.Relayed = true }, "reads a mailbox"},
		{"http mail:ana", "lost_ack", shared, ""},
		{"http mail:bob", "lost_ack", shared, "others use the sink"},
		{"http mail:ana", "lost_ack", late, ""},
		{"http mail:ana", "reject", late, "not known before the run"},
		{"http mail:ana+bob", "lost_ack", late, "not known before the run"},
		{"submit", "race", func(test *Test, _ *Outcome) { test.Steps[0].InBrowser = true }, "sent only once"},
		{"submit", "race", nil, ""},
		{"http mail:ana advance mail:bob", "replica (step 2", toldTheTime, ""},
		{"http mail:ana advance mail:bob", "replica (step 4", toldTheTime, "only the first copy"},
		{"http mail:ana advance mail:bob", "crash (step 4", toldTheTime, ""},
	} {
		if got := named(t, planOf(c.steps, c.change), c.hazard)[0].unfit; !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s in %s: got %q, want %q", c.hazard, c.steps, got, c.want)
		}
	}
}

func TestOnlyARejectionLasts(t *testing.T) {
	for _, h := range planOf("http mail:ana").singles() {
		testkit.Equal(t, h.String(), h.fault.Always, h.Kind == record.HazardReject)
	}
}

func TestWhichHazardsArePaired(t *testing.T) {
	sentInside := func(_ *Test, clean *Outcome) { clean.Record.Steps[0].Ended = time.Unix(9, 0) }
	for _, c := range []struct {
		steps, pair string
		change      func(*Test, *Outcome)
		want        bool
	}{
		{"http mail:ana", "replay + race", nil, false},
		{"http mail:ana", "replay + lost_ack", nil, true},
		{"http mail:ana", "replay + reject", nil, false},
		{"http mail:ana", "restart + reject", nil, true},
		{"http mail:ana", "race + replica", nil, true},
		{"http mail:ana", "crash + replica", nil, false},
		{"http mail:ana", "tempfail + lost_ack", nil, true},
		{"http mail:ana mail:bob", "lost_ack (step 2 + lost_ack (step 3", nil, false},
		{"http mail:ana mail:bob", "lost_ack (step 2 + crash (step 3, mail to bob, at ack", nil, true},
		{"http mail:ana mail:ana", "lost_ack (step 2 + crash (step 3", nil, false},
		{"http mail:ana mail:bob", "reject (step 2 + lost_ack (step 3", nil, true},
		{"http mail:ana mail:bob", "reject (step 2 + lost_ack (step 3", sentInside, false},
	} {
		p := planOf(c.steps, c.change)
		want := fmt.Sprint(named(t, p, c.pair))
		got := slices.ContainsFunc(p.pairs(p.singles()), func(pair []Hazard) bool { return fmt.Sprint(pair) == want })
		testkit.Equal(t, c.pair+" in "+c.steps, got, c.want)
	}
}

func TestWhatAScriptKeeps(t *testing.T) {
	byCount := func(test *Test, _ *Outcome) { test.Steps[2].Drains = ByCount }
	for _, c := range []struct {
		steps, hazards string
		change         func(*Test, *Outcome)
		want           string
	}{
		{"http mail:ana attempts", "restart", nil, "http mail:ana attempts restart"},
		{"http mail:ana attempts", "race", nil, "http mail:ana"},
		{"http mail:ana drained", "restart", noIdle, "http mail:ana drained restart drain"},
		{"http mail:ana click drained", "restart", noIdle, "http mail:ana drain restart click drained"},
		{"drained http mail:ana", "race", noIdle, "drained http mail:ana drain"},
		{"http drained mail:ana", "race", noIdle, "http drained mail:ana"},
		{"http mail:ana drained", "reject", nil, "550@body/ana+0 http no_mail:ana drained"},
		{"http mail:ana drained check", "reject", byCount, "550@body/ana+0 http no_mail:ana"},
		{"http mail:ana mail:bob unsubscribe", "reject", nil, "550@body/ana+0 http no_mail:ana mail:bob"},
		{"http mail:ana http", "reject", func(test *Test, _ *Outcome) { test.Steps[2].Uses = []int{1} }, "550@body/ana+0 http no_mail:ana"},
		{"http mail:ana:A click http mail:bob:A", "reject", nil, "550@body/ana+0 http no_mail:ana"},
		{"http mail:ana click no_mail", "reject", nil, "550@body/ana+0 http no_mail:ana"},
		{"http mail:ana http mail:ana", "reject (step 4", nil, "550@body/ana+1 http mail:ana http no_mail:ana"},
		{"http mail:ana+bob", "lost_ack", nil, "drop@ack/ana+0 http mail:ana:bob"},
	} {
		p := planOf(c.steps, c.change)
		testkit.Equal(t, c.steps+" under "+c.hazards, p.script(named(t, p, c.hazards), false).describe(p), c.want)
	}
}

func TestAHazardChangesOnlyItsOwnStep(t *testing.T) {
	p := planOf("http mail:ana click http mail:bob")
	for name, want := range map[string]string{"race (step 4": "4 together", "scanner": "3 scanner", "reject (step 5": "4 may fail", "replay": ""} {
		hazards := named(t, p, name)
		var got []string
		for _, m := range p.script(hazards, false).Moves {
			for change, made := range map[string]bool{"together": m.Together, "scanner": m.Scanner, "may fail": m.MayFail} {
				if made {
					got = append(got, fmt.Sprint(m.Step+1, " ", change))
				}
			}
			if m.Op == Keep && (m.Why == hazards[0].Did()) != (m.Together || m.Scanner) {
				t.Errorf("%s: step %d says %q", name, m.Step+1, m.Why)
			}
		}
		testkit.Equal(t, name, strings.Join(got, ", "), want)
	}
}

func TestTheWatchForRefusedMailOutlastsTheCleanRunsWait(t *testing.T) {
	for took, want := range map[time.Duration]time.Duration{time.Millisecond: 200 * time.Millisecond, time.Second: 2200 * time.Millisecond} {
		p := planOf("http mail:ana", func(_ *Test, clean *Outcome) { clean.Record.Steps[1].Ended = time.Unix(1, 0).Add(took) })
		testkit.Equal(t, "the watch", p.script(named(t, p, "reject"), false).Moves[1].For, want)
	}
}

func TestMailIsNotExpectedOfAnActionThatWasNeverDone(t *testing.T) {
	p := planOf("http mail:ana http mail:bob+eve")
	trial := &Trial{plan: p, Script: p.script(named(t, p, "restart (after step 4"), false)}
	left := &Script{Moves: trial.Unattended(trial.Script.Moves[1:])}
	testkit.Equal(t, "moves", left.describe(p), "mail:ana restart")
	testkit.Equal(t, "deliveries that may come all the same", trial.Script.dropped, 2)
	for move, want := range map[*Move]bool{{Op: Silence}: true, {Op: Expect}: true, {Op: Expect, Split: true}: false, {Op: Replay}: false} {
		testkit.Equal(t, fmt.Sprintf("%+v is in a step's place", *move), move.InPlace(), want)
	}
}

func TestAProviderFailsWithItsOwnStatuses(t *testing.T) {
	p := planOf("http mail:ana+bob", func(_ *Test, clean *Outcome) { clean.Record.Messages[0].Via = inbox.ViaAPI })
	hazards := named(t, p, "tempfail (step 2, mail to ana, with 429 + tempfail (step 2, mail to ana, with 500")
	testkit.Equal(t, "faults", []string{hazards[0].fault.Do, hazards[1].fault.Do}, []string{"429", "500"})
}
