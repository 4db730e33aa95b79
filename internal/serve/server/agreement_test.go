package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/diagnose/gather"
)

func (f fixture) startRun() *harness.Run {
	run, err := harness.Start(f.t.Context(), harness.Options{Server: f.addrs.URL, Settle: time.Millisecond})
	testkit.Must(f.t, err)
	f.t.Cleanup(func() { run.Close(context.Background()) })
	return run
}

// job is one event's way to its mail, and the point at which it forks.
type job struct {
	Fork       string
	Header     bool
	FreshTrace bool
}

// play logs and sends what the job's application would.
func (j job) play(f fixture, trace, to string, n int) {
	forks := []string{"event", "decision", "command", "send"}
	copies := map[bool]int{true: 2, false: 1}[slices.Contains(forks, j.Fork)]
	for round := range copies {
		if round == 1 && j.FreshTrace && j.Fork == "event" {
			trace = fmt.Sprintf("%032x", n+1)
		}
		id := func(kind string) string {
			if kind == "event" || slices.Index(forks, kind) < slices.Index(forks, j.Fork) {
				return fmt.Sprint(kind, n)
			}
			return fmt.Sprint(kind, n, "-", round)
		}
		messageID := id("send") + "@shop.test"
		fields := []string{
			`"source":"shop"`,
			fmt.Sprintf(`"parent":%q,"action":"mail"`, id("event")),
			fmt.Sprintf(`"parent":%q,"action":"mail","template":"t","template_version":"1","recipients":[%q],"idempotency_key":%q`, id("decision"), to, id("command")),
			fmt.Sprintf(`"parent":%q,"result":"accepted","recipients":[%q],"message_id":%q`, id("command"), to, messageID),
		}
		for i, kind := range forks {
			if round == 0 || i >= slices.Index(forks, j.Fork) {
				f.log(fmt.Sprintf(`{"evidence":%q,"trace_id":%q,"id":%q,%s}`, kind, trace, id(kind), fields[i]))
			}
		}
		headers := []string{"Message-ID: <" + messageID + ">"}
		if j.Header {
			headers = append(headers, "X-Trace-ID: "+trace)
		}
		if j.Fork != "no mail" {
			f.send(to, fmt.Sprintf("Order %d.", n), headers...)
		}
	}
}

func groups(duplicates []record.Duplicate) []string {
	var all []string
	for _, d := range duplicates {
		all = append(all, fmt.Sprint(d.Recipient, d.Copies, d.Cause, d.Messages))
	}
	slices.Sort(all)
	return all
}

func TestATestATraceAndDiagnoseAgree(t *testing.T) {
	testkit.SeedRapid(t)
	t.Parallel()
	jobs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) job {
		fork := rapid.SampledFrom([]string{"", "", "event", "decision", "command", "send", "no mail"}).Draw(t, "fork")
		return job{fork, rapid.Bool().Draw(t, "header"), rapid.Bool().Draw(t, "fresh trace")}
	}), 1, 3)
	f := start(t, Config{})
	rapid.Check(t, func(rt *rapid.T) {
		f.want(200, "ok", "DELETE /api/v1/messages", "")
		run, want := f.startRun(), record.Complete
		for n, j := range jobs.Draw(rt, "jobs") {
			to := rapid.SampledFrom([]string{run.Address("ana"), "seeded@example.test"}).Draw(rt, "to")
			if j.play(f, run.TraceID(), to, n); j.Fork == "no mail" {
				want = record.Worst(want, record.Partial)
				continue
			} else if j.Fork != "" {
				want = record.SideEffect
			}
			run.Do(t.Context(), harness.Label{}, harness.Mail{To: to, Subject: fmt.Sprintf("Order %d.", n)})
		}
		run.Do(t.Context(), harness.Label{}, harness.Drained{})
		served := get[trace](f, "/api/v1/traces/"+run.TraceID()+"?drained=true")
		diagnosed := gather.Job{Sources: []string{f.addrs.URL}, Window: diagnose.DefaultWindow}.Run(t.Context())
		_, tested := run.Close(t.Context())
		posted := get[trace](f, "/api/v1/traces/"+run.TraceID())

		if states := []record.State{want, tested.State, served.State, posted.State}; len(slices.Compact(slices.Clone(states))) != 1 {
			rt.Fatalf("wanted, tested, served and posted are %v\n%+v\n%+v", states, tested.Checks, served.Verdict.Checks)
		}
		for name, other := range map[string][]record.Duplicate{"served": served.Duplicates, "posted": posted.Duplicates, "diagnosed": diagnosed.Duplicates} {
			if !slices.Equal(groups(other), groups(tested.Duplicates)) {
				rt.Fatalf("tested %v, but %s %v", groups(tested.Duplicates), name, groups(other))
			}
		}
	})
}

func TestTheTraceOfAnAttachedTestAgreesWithIt(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	const seeded = "admin@example.test"
	signIn := func(codes int) (*harness.Run, record.Verdict) {
		run := f.startRun()
		run.Control().Conceal(strings.NewReplacer("hunter2", "***").Replace)
		fmt.Fprintf(run.Evidence(), `{"evidence":"effect","trace_id":%q,"name":"login","value":"hunter2"}`+"\n", run.TraceID())
		for range codes {
			f.send(seeded, "Your code")
			run.Do(t.Context(), harness.Label{}, harness.Mail{To: seeded})
		}
		_, verdict := run.Close(t.Context())
		return run, verdict
	}
	first, verdict := signIn(1)
	testkit.Contains(t, fmt.Sprint(verdict), "complete", "others may use that address")
	second, _ := signIn(1)
	for _, run := range []*harness.Run{first, second} {
		doc := f.wantState(run.TraceID(), record.Complete, "")
		testkit.Equal(t, "mail and evidence", fmt.Sprint(len(doc.Messages), string(doc.Evidence[0].Value)), `1"***"`)
	}
	testkit.Equal(t, "the list marks copies", strings.Contains(f.want(200, "", "GET /", "").body, "2 copies"), false)

	resent, _ := signIn(2)
	f.wantState(resent.TraceID(), record.Complete, "")
	f.send(ana, "Late", "X-Trace-ID: "+first.TraceID())
	f.wantState(first.TraceID(), record.SideEffect, "Late")
	f.want(200, "ok", "DELETE "+searchFor("to:"+seeded), "")
	f.wantState(second.TraceID(), record.Unverified, "deleted")
	f.want(400, "not the record of a run", "POST /api/v1/runs", `{"format": 1, "trace_id": "mine"}`)
}

func TestNoMailForASeededAddressSeesMailWithoutATrace(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	const seeded = "admin@example.test"
	nothing, untraced := func() {}, func() { f.send(seeded, "News") }
	for name, c := range map[string]struct {
		before, after func()
		want          record.State
	}{
		"before the step":  {untraced, nothing, record.SideEffect},
		"after the step":   {nothing, untraced, record.SideEffect},
		"of another trace": {func() { f.send(seeded, "News", "X-Trace-ID: another") }, nothing, record.Complete},
		"to someone else":  {nothing, func() { f.send(ana, "News") }, record.Complete},
	} {
		run := f.startRun()
		c.before()
		run.Do(t.Context(), harness.Label{}, harness.NoMail{To: seeded})
		c.after()
		_, verdict := run.Close(t.Context())
		testkit.Equal(t, name, verdict.State, c.want)
	}
}

func TestAttemptsWithoutATraceAreNotCountedAsNone(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	run := f.startRun()
	f.send("admin@example.test", "News")
	_, err := run.Snapshot(t.Context())
	testkit.Must(t, err)
	for to, failed := range map[string]bool{"admin@example.test": true, "other@example.test": false} {
		testkit.Equal(t, to, run.Do(t.Context(), harness.Label{}, harness.Attempts{To: to}).Failed, failed)
	}
	run.Close(t.Context())
}

func TestARunOutlivesARestartOfItsServerOnlyIfItBeganAfterIt(t *testing.T) {
	t.Parallel()
	before := start(t, Config{})
	old := before.startRun()
	testkit.Must(t, before.Close())
	after := start(t, Config{HTTP: strings.TrimPrefix(before.addrs.URL, "http://")})
	for run, want := range map[*harness.Run]record.State{after.startRun(): record.Complete, old: record.Unverified} {
		run.Do(t.Context(), harness.Label{}, harness.NoMail{})
		_, verdict := run.Close(t.Context())
		testkit.Equal(t, "state", verdict.State, want)
	}
}
