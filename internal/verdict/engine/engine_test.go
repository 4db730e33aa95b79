package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// bench is a hub with the store that it follows.
type bench struct {
	*Hub
	t     testing.TB
	store *inbox.Memory
}

func newBench(t testing.TB, sharing Sharing) bench {
	store := inbox.NewMemory()
	b := bench{NewHub(store, 0, sharing), t, store}
	t.Cleanup(b.Close)
	return b
}

func letter(id, to string, headers ...string) inbox.Message {
	return inbox.Message{
		ID: id, Attempt: "a-" + id, Envelope: inbox.Envelope{To: []string{to}},
		Raw: []byte(testkit.Letter(to, "Hello", "hi", headers...)),
	}
}

func (b bench) send(id, to string, headers ...string) {
	m := letter(id, to, headers...)
	b.deliver(inbox.Attempt{ID: m.Attempt, Envelope: m.Envelope, Delivered: []string{id}}, m)
}

func (b bench) deliver(a inbox.Attempt, mail ...inbox.Message) {
	testkit.Must(b.t, errors.Join(b.store.Add(a, mail...), b.Sync(context.Background())))
}

func (b bench) log(kind, trace, fields string) {
	fmt.Fprintf(b.Log(), `{"evidence":%q,"trace_id":%q,%s}`+"\n", kind, trace, fields)
}

func ids(seen Seen) string {
	var all []string
	for _, m := range seen.Messages {
		all = append(all, m.ID)
	}
	return strings.Join(all, " ")
}

const (
	bob     = "bob@example.test"
	command = `"action":"a","template":"t","template_version":"1","recipients":["bob@example.test"],"idempotency_key":`
)

func TestWhatARunOwns(t *testing.T) {
	for name, c := range map[string]struct {
		traffic func(b bench, v, other *View)
		want    string
	}{
		"its address":        {func(b bench, v, _ *View) { b.send("m", v.Address("ana", "")) }, "m"},
		"its trace":          {func(b bench, v, _ *View) { b.send("m", bob, "X-Trace-ID: "+v.trace) }, "m"},
		"a named header":     {func(b bench, v, _ *View) { b.send("m", bob, "X-Job: "+v.trace) }, "m"},
		"no name":            {func(b bench, _, _ *View) { b.send("m", bob) }, ""},
		"another's address":  {func(b bench, _, o *View) { b.send("m", o.Address("ana", "")) }, ""},
		"an adopted trace":   {func(b bench, v, _ *View) { b.send("m", bob, "X-Trace-ID: job"); v.Adopt("job") }, "m"},
		"a message it takes": {func(b bench, v, _ *View) { b.send("m", bob); v.Take("m") }, "m"},
		"a send line": {func(b bench, v, _ *View) {
			b.send("m", bob, "Message-ID: <1@app>")
			b.log("send", v.trace, `"result":"accepted","message_id":"1@app"`)
		}, "m"},
		"the ID that a provider answered with": {func(b bench, v, _ *View) {
			m := letter("m", bob)
			m.Provider = &inbox.Provider{MessageID: "<api-1>"}
			b.deliver(inbox.Attempt{ID: m.Attempt}, m)
			b.log("send", v.trace, `"result":"accepted","message_id":"api-1"`)
		}, "m"},
		"a trace that its mail carries": {func(b bench, v, _ *View) {
			b.send("m", bob, "X-Trace-ID: job")
			b.send("n", v.Address("ana", ""), "X-Trace-ID: job")
		}, "m n"},
		"a replayed event": {func(b bench, v, _ *View) {
			b.log("event", v.trace, `"id":"e1","source":"shop"`)
			b.log("event", "again", `"id":"e1","source":"shop"`)
			b.log("event", "other", `"id":"e1","source":"bank"`)
			b.send("m", bob, "X-Trace-ID: again")
			b.send("n", bob, "X-Trace-ID: other")
		}, "m"},
		"an idempotency key": {func(b bench, v, _ *View) {
			b.log("command", v.trace, command+`"k"`)
			b.log("command", "again", command+`"k"`)
			b.send("m", bob, "X-Trace-ID: again")
		}, "m"},
		"a key that another run shares": {func(b bench, v, o *View) {
			b.log("command", v.trace, command+`"k"`)
			b.log("command", o.trace, command+`"k"`)
			b.send("m", bob, "X-Trace-ID: "+o.trace)
		}, ""},
		"a trace that another run adopts later": {func(b bench, v, o *View) {
			b.log("command", v.trace, command+`"k"`)
			b.log("command", "job", command+`"k"`)
			b.send("m", bob, "X-Trace-ID: job")
			v.Look()
			o.Adopt("job")
		}, ""},
		"a run of another process": {func(b bench, v, _ *View) {
			b.send("m", v.Address("ana", ""), "X-Trace-ID: job")
			b.send("n", "ana.sp0123456789ab@example.test", "X-Trace-ID: job")
		}, "m"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, Shared)
			v, other := b.Open("one", []string{"X-Job"}), b.Open("two", nil)
			v.Look()
			c.traffic(b, v, other)
			seen := v.Look()
			testkit.Equal(t, "mail", ids(seen), c.want)
			testkit.Equal(t, "attempts", len(seen.Attempts), len(seen.Messages))
			testkit.Equal(t, "gaps", seen.Gaps, nil)
		})
	}
}

func TestAMessageThatNamesTwoRunsIsAGapForBoth(t *testing.T) {
	b := newBench(t, Shared)
	one, two, three := b.Open("one", nil), b.Open("two", nil), b.Open("three", nil)
	b.send("m", one.Address("ana", ""), "X-Trace-ID: "+two.trace)
	b.send("n", bob, "X-Trace-ID: "+two.trace, "Message-ID: <1@app>")
	b.log("send", two.trace, `"result":"accepted","message_id":"1@app"`)
	testkit.Equal(t, "owners", []string{ids(one.Look()), ids(two.Look())}, []string{"m", "n"})
	for _, v := range []*View{one, two} {
		gaps := v.Look().Gaps
		testkit.Equal(t, "gaps", len(gaps), 1)
		testkit.Contains(t, gaps[0].Detail, "one and two")
	}
	testkit.Equal(t, "the third run's gaps", three.Look().Gaps, nil)
	b.log("send", three.trace, `"result":"accepted","message_id":"1@app"`)
	testkit.Equal(t, "gaps of a Message-ID that all share", three.Look().Gaps, nil)
}

// A run that looks after each arrival must end with what one that looks once has.
func TestOwnershipDoesNotDependOnWhenARunLooks(t *testing.T) {
	testkit.SeedRapid(t)
	rapid.Check(t, func(rt *rapid.T) {
		b := bench{NewHub(inbox.NewMemory(), 0, Shared), t, nil}
		defer b.Close()
		views := []*View{b.Open("a", nil), b.Open("b", nil)}
		trace := rapid.SampledFrom([]string{"", "x", "y", views[0].trace, views[1].trace})
		to := rapid.SampledFrom([]string{bob, views[0].Address("ana", ""), views[1].Address("ana", "")})
		id := rapid.SampledFrom([]string{"1", "2", "3"})
		for i := range rapid.IntRange(1, 12).Draw(rt, "items") {
			switch rapid.IntRange(0, 4).Draw(rt, "kind") {
			case 0, 1:
				m := letter(fmt.Sprint("m", i), to.Draw(rt, "to"), "X-Trace-ID: "+trace.Draw(rt, "trace"), "Message-ID: <"+id.Draw(rt, "id")+">")
				b.addBatch(inbox.Batch{Messages: []inbox.Message{m}})
			case 2:
				b.log("send", trace.Draw(rt, "trace"), `"result":"accepted","message_id":"`+id.Draw(rt, "id")+`"`)
			case 3:
				b.log("event", trace.Draw(rt, "trace"), `"id":"`+id.Draw(rt, "id")+`"`)
			case 4:
				rapid.SampledFrom(views).Draw(rt, "adopter").Adopt(rapid.SampledFrom([]string{"x", "y"}).Draw(rt, "adopted"))
			}
			views[0].Look()
		}
		often := views[0].Look()
		b.mu.Lock()
		views[0].restart()
		views[0].newKeys = views[0].keys
		b.mu.Unlock()
		once := views[0].Look()
		if fmt.Sprint(ids(often), often.Evidence, often.Gaps) != fmt.Sprint(ids(once), once.Evidence, once.Gaps) {
			rt.Fatalf("looking often gives %+v, and once %+v", often, once)
		}
	})
}

func TestAPrivateHubGivesAllToItsRun(t *testing.T) {
	b := newBench(t, Private)
	b.send("early", bob)
	v := b.Open("", nil)
	changed := v.Changed()
	b.send("late", bob)
	<-changed
	first := v.Look()
	b.deliver(inbox.Attempt{ID: "a-late", Failures: []inbox.Failure{{At: inbox.StageQuit}}})
	seen := v.Look()
	testkit.Equal(t, "mail", ids(seen), "early late")
	testkit.Equal(t, "failures of the newer version", []int{len(seen.Attempts), len(seen.Attempts[1].Failures)}, []int{2, 1})
	testkit.Equal(t, "an earlier look", len(first.Attempts[1].Failures), 0)
	testkit.Equal(t, "a new edition", seen.Edition > first.Edition, true)
	mine, others := v.Whose(bob)
	testkit.Equal(t, "whose", []bool{mine, others}, []bool{true, false})
}

func TestLinesOnARunsOwnWriter(t *testing.T) {
	b := newBench(t, Shared)
	v, other := b.Open("", nil), b.Open("", nil)
	log := v.Log()
	fmt.Fprintf(log, `{"evidence":"decision","trace_id":"own","action":"a"}`+"\n"+`{"evidence":"decision","trace_id":%q,"action":"a"}`+"\n", other.trace)
	fmt.Fprint(log, `{"evidence":"decision",`)
	fmt.Fprintf(b.Log(), `{"evidence":"send","trace_id":%q,"result":`+"\n", other.trace)
	v.Flush()
	for _, seen := range []Seen{v.Look(), other.Look()} {
		testkit.Equal(t, "lines and gaps", []int{len(seen.Evidence), len(seen.Gaps)}, []int{1, 1})
		testkit.Equal(t, "a blind or timeless gap", seen.Gaps[0].Blind || seen.Gaps[0].Time.IsZero(), false)
	}
}

func TestStraysAndUnownedMail(t *testing.T) {
	b := newBench(t, Shared)
	b.send("before", bob)
	v, other := b.Open("", nil), b.Open("", nil)
	b.send("stray", bob)
	b.send("adopted", bob, "X-Trace-ID: job")
	b.send("taken", bob)
	b.send("others", other.Address("ana", ""))
	other.Adopt("job")
	v.Take("taken")
	testkit.Equal(t, "strays", ids(v.Strays()), "stray")
	testkit.Equal(t, "unowned", ids(b.Unowned()), "before stray")
	for address, want := range map[string][]bool{bob: {false, false}, v.Address("a", ""): {true, false}, other.Address("a", ""): {false, true}} {
		mine, others := v.Whose(address)
		testkit.Equal(t, address, []bool{mine, others}, want)
	}

	stop := v.HearOf(bob)
	changed := v.Changed()
	b.send("heard", bob)
	<-changed
	stop()
	testkit.Equal(t, "listeners", len(b.listeners), 0)
}

func TestAReleasedRunKeepsNoMailAndStillOwnsWhatComesLate(t *testing.T) {
	b := newBench(t, Shared)
	v, other := b.Open("", nil), b.Open("", nil)
	ana := v.Address("ana", "")
	b.send("own", ana)
	both := letter("both", ana)
	both.Envelope.To = append(both.Envelope.To, other.Address("bo", ""))
	b.deliver(inbox.Attempt{ID: "a-both"}, both)
	v.Release()
	testkit.Equal(t, "what the hub keeps", ids(seenOf(b.items.all())), "both")
	testkit.Equal(t, "the other run's mail", string(other.Look().Messages[0].Raw), string(both.Raw))
	other.Release()
	b.send("late", ana)
	testkit.Equal(t, "late mail", ids(v.Look()), "late")
	testkit.Equal(t, "unowned", ids(b.Unowned()), "")
}

func TestAFeedKeepsNothingOlderThanItsOldestRun(t *testing.T) {
	b := newBench(t, Feed)
	first := b.Open("", nil)
	first.Adopt("seeded")
	b.send("one", bob, "X-Trace-ID: seeded")
	b.send("stray", bob)
	second := b.Open("", nil)
	testkit.Equal(t, "the first run's", ids(first.Look()), "one")
	b.send("newer", bob)
	first.Release()
	second.Adopt("seeded")
	b.send("two", bob, "X-Trace-ID: seeded")
	seen := second.Look()
	testkit.Equal(t, "the second run's", []any{ids(seen), len(seen.Gaps)}, []any{"two", 0})
	testkit.Equal(t, "what the hub keeps", ids(seenOf(b.items.all())), "newer two")
	second.Release()
	testkit.Equal(t, "left over", len(b.items.all())+len(b.owners)+len(b.followers)+len(b.attempts)+len(b.views)+len(b.unnamed), 0)
}

func TestALossIsFoundAsWhatWasLost(t *testing.T) {
	lose := func(it *Item) inbox.Loss { return LossOf(it.Keys(), "deleted", time.Unix(1, 0)) }
	for name, c := range map[string]struct {
		loss inbox.Loss
		says string
	}{
		"by trace":               {lose(MessageItem(letter("m", bob, "X-Trace-ID: job"), nil)), "a message to bob@example.test is gone: it was deleted"},
		"by a send line":         {lose(MessageItem(letter("m", bob, "Message-ID: <1@app>"), nil)), "it was deleted"},
		"by its recipient alone": {inbox.Loss{Message: "m", Recipients: []string{bob}, Reason: "deleted"}, "it was deleted"},
		"an evidence line":       {lose(LineItem(record.Evidence{TraceID: "job"})), "dropped some of what it held"},
		"anyone's":               {inbox.Loss{Reason: "too old"}, "too old"},
		"another message":        {lose(MessageItem(letter("m", bob, "Message-ID: <2@app>"), nil)), ""},
		"another trace":          {lose(MessageItem(letter("m", bob, "X-Trace-ID: other"), nil)), ""},
		"one that was read":      {inbox.Loss{Message: "read", TraceIDs: []string{"job"}}, ""},
	} {
		b := newBench(t, Shared)
		v := b.Open("", nil)
		v.Adopt("job")
		b.send("read", "cy@example.test")
		b.log("send", "job", `"result":"accepted","message_id":"1@app","recipients":["bob@example.test"]`)
		b.addBatch(inbox.Batch{Lost: []inbox.Loss{c.loss}})
		gaps := v.Look().Gaps
		if found := len(gaps) == 1 && gaps[0].Blind && strings.Contains(gaps[0].Detail, c.says); found != (c.says != "") {
			t.Errorf("%s: got %+v", name, gaps)
		}
	}
}

type listIndex []*Item

func (x listIndex) Find(_ context.Context, key Key, limit int) ([]*Item, error) {
	if key.Value == "broken" {
		return nil, errors.New("the index is away")
	}
	found := slices.DeleteFunc(slices.Clone(x), func(it *Item) bool { return !slices.Contains(it.Keys(), key) })
	if limit > 0 && len(found) > limit {
		found = found[:limit]
	}
	return found, nil
}

func TestAClosureStopsAtItsLimit(t *testing.T) {
	var index listIndex
	for i := range 3 {
		it := MessageItem(letter(fmt.Sprint(i), bob, "X-Trace-ID: t", fmt.Sprint("X-Trace-ID: u", i)), nil)
		it.Place = uint64(i + 1)
		index = append(index, it)
	}
	size := 3 * len(index[0].Message.Raw)
	for limit, cut := range map[Limit]bool{{}: false, {3, size}: false, {2, size}: true, {3, size - 1}: true} {
		c := Closure{Index: index, Limit: limit}
		testkit.Must(t, c.Follow(t.Context(), Keys(ByTrace, "u1")...))
		if gaps := c.Seen().Gaps; cut != (len(gaps) == 1 && gaps[0].Blind) {
			t.Errorf("%v: got %+v", limit, gaps)
		}
		if !cut {
			testkit.Equal(t, "mail and traces", fmt.Sprint(ids(c.Seen()), c.Traces()), "0 1 2[t u0 u1 u2]")
		}
	}
	testkit.Refused(t, (&Closure{Index: index}).Follow(t.Context(), Keys(ByTrace, "broken")...), "away")
}

func TestCopiesUnderAFreshTrace(t *testing.T) {
	own := Seen{Messages: []inbox.Message{letter("own", bob, "X-Trace-ID: a")}}
	other := letter("other", bob)
	other.Raw = []byte(testkit.Letter(bob, "Something else", "else"))
	strays := Seen{Messages: []inbox.Message{letter("copy", bob, "X-Trace-ID: b"), letter("cy's", "cy@example.test"), other}}
	testkit.Equal(t, "copies", Copies(own, strays, diagnose.Input{}), []string{"copy"})
	testkit.Equal(t, "copies", Copies(own, Seen{Messages: strays.Messages[1:]}, diagnose.Input{}), nil)
}

func TestTheEndOfARun(t *testing.T) {
	const s = time.Second
	lost := []inbox.Attempt{{Failures: []inbox.Failure{{At: inbox.StageAck}}}}
	refused := []inbox.Attempt{{Failures: []inbox.Failure{{At: inbox.StageRcpt}}}}
	for name, c := range map[string]struct {
		// at tells the activity at a time into the watch, with Last counted from its start.
		at          func(time.Duration) (Activity, time.Duration)
		end         record.End
		quiet, took time.Duration
	}{
		"drained":       {func(time.Duration) (Activity, time.Duration) { return Activity{Drained: true}, 0 }, record.EndDrained, 0, 0},
		"quiet":         {func(time.Duration) (Activity, time.Duration) { return Activity{}, -time.Hour }, record.EndSettled, 2 * s, 2 * s},
		"late mail":     {func(d time.Duration) (Activity, time.Duration) { return Activity{}, min(d, s) }, record.EndSettled, 2 * s, 3 * s},
		"a refusal":     {func(time.Duration) (Activity, time.Duration) { return Activity{Seen: Seen{Attempts: refused}}, 0 }, record.EndSettled, 2 * s, 2 * s},
		"a lost answer": {func(time.Duration) (Activity, time.Duration) { return Activity{Seen: Seen{Attempts: lost}}, 0 }, record.EndSettled, 5 * s, 5 * s},
		"never quiet":   {func(d time.Duration) (Activity, time.Duration) { return Activity{}, d }, record.EndOpen, 0, 10 * s},
		"in flight":     {func(d time.Duration) (Activity, time.Duration) { return Activity{InFlight: d < 3*s}, 0 }, record.EndSettled, 2 * s, 3 * s},
		"stuck":         {func(time.Duration) (Activity, time.Duration) { return Activity{InFlight: true}, 0 }, record.EndOpen, 0, 10 * s},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			end, quiet, err := Watch{Quiet: 2 * s, Retry: 5 * s, Since: began, Patience: 10 * s, Look: func(context.Context) (Activity, error) {
				activity, last := c.at(time.Since(began))
				activity.Last = began.Add(last)
				return activity, nil
			}}.Await(t.Context())
			testkit.Equal(t, name, fmt.Sprint(end, quiet, time.Since(began), err), fmt.Sprint(c.end, c.quiet, c.took, nil))
		})
	}
	end, _, err := Watch{Look: func(context.Context) (Activity, error) { return Activity{Drained: true}, errors.New("away") }}.Await(t.Context())
	testkit.Refused(t, err, "away")
	testkit.Equal(t, "end", end, record.EndOpen)
}

func TestAddressesDifferByNameAndRun(t *testing.T) {
	b := newBench(t, Shared)
	v, other := b.Open("", nil), b.Open("", nil)
	seen := map[string]bool{other.Address("ana", ""): true}
	for _, name := range []string{"ana", "", "a b", "a-b", "é", strings.Repeat("x", 24), strings.Repeat("x", 80), strings.Repeat("x", 81)} {
		address := v.Address(name, "")
		local, _, _ := strings.Cut(address, "@")
		if seen[address] || len(local) > 64 || address != v.Address(strings.ToUpper(name), "") {
			t.Errorf("%q gives %s", name, address)
		}
		seen[address] = true
	}
	testkit.Equal(t, "a plus address", v.Address("ana", "QA@example.com"), "qa+ana.sp"+v.trace[20:]+"@example.com")
	it := MessageItem(letter("m", v.Address("ana", "")), nil)
	testkit.Equal(t, "names", []bool{it.NamesRun(v.trace), it.NamesOtherRun(v.trace), it.NamesRun(other.trace), it.NamesOtherRun(other.trace), it.NamesRun("job")},
		[]bool{true, false, false, true, false})
}
