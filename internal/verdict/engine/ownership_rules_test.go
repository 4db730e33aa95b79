package engine

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestOnlyAFeedHidesWhatCameBeforeARun(t *testing.T) {
	for sharing, want := range map[Sharing]string{Shared: "early late", Feed: "late"} {
		b := newBench(t, sharing)
		b.Open("", nil)
		b.send("early", bob, "X-Trace-ID: job")
		v := b.Open("", nil)
		v.Adopt("job")
		b.send("late", bob, "X-Trace-ID: job")
		testkit.Equal(t, fmt.Sprint("sharing ", sharing), ids(v.Look()), want)
	}
}

func TestAHubReadsItsSourceUnasked(t *testing.T) {
	b := newBench(t, Private)
	v := b.Open("", nil)
	changed := v.Changed()
	testkit.Must(t, b.store.Add(inbox.Attempt{ID: "a-m"}, letter("m", bob)))
	<-changed
	testkit.Equal(t, "mail", ids(v.Look()), "m")
}

func TestTwoRunsThatAMessageNamesAlike(t *testing.T) {
	b := newBench(t, Shared)
	one := b.Open("one", nil)
	b.send("earlier", bob)
	two := b.Open("two", nil)
	b.send("traced", bob, "X-Trace-ID: "+two.trace, "X-Trace-ID: "+one.trace)
	both := letter("addressed", one.Address("ana", ""))
	both.Envelope.To = append(both.Envelope.To, two.Address("bo", ""))
	b.deliver(inbox.Attempt{ID: both.Attempt}, both)
	testkit.Equal(t, "mail", []string{ids(one.Look()), ids(two.Look())}, []string{"traced addressed", "addressed"})
	testkit.Equal(t, "gaps, for the traces alone", []int{len(one.Look().Gaps), len(two.Look().Gaps)}, []int{1, 1})
}

func TestASendLineOfAnotherRunIsAGapForBoth(t *testing.T) {
	b := newBench(t, Shared)
	one, two := b.Open("one", nil), b.Open("two", nil)
	b.send("m", one.Address("ana", ""), "Message-ID: <1@app>")
	b.log("send", two.trace, `"result":"accepted","message_id":"1@app"`)
	testkit.Equal(t, "mail", []string{ids(one.Look()), ids(two.Look())}, []string{"m", ""})
	testkit.Equal(t, "gaps", []int{len(one.Look().Gaps), len(two.Look().Gaps)}, []int{1, 1})
}

func TestALossThatNamesAnotherTraceIsNotFoundByItsRecipient(t *testing.T) {
	b := newBench(t, Shared)
	v := b.Open("", nil)
	b.log("send", v.trace, `"result":"accepted","message_id":"1@app","recipients":["bob@example.test"]`)
	b.addBatch(inbox.Batch{Lost: []inbox.Loss{{Message: "m", Recipients: []string{bob}, TraceIDs: []string{"other"}, MessageIDs: []string{"2@app"}}}})
	testkit.Equal(t, "gaps", v.Look().Gaps, nil)
}

func TestAnAttemptIsFoundByWhatItShowed(t *testing.T) {
	self := Key{ByAttempt, "a"}
	for name, c := range map[string]struct {
		inbox.Attempt
		want []Key
	}{
		"nothing":                    {inbox.Attempt{}, nil},
		"a refused body":             {inbox.Attempt{Body: letter("m", bob, "X-Trace-ID: job").Raw}, []Key{{ByTrace, "job"}}},
		"a provider's metadata":      {inbox.Attempt{Provider: &inbox.Provider{TraceID: "job"}}, []Key{{ByTrace, "job"}}},
		"an unserved call":           {inbox.Attempt{Unserved: "GET /"}, []Key{anyone}},
		"one that names a recipient": {inbox.Attempt{Unserved: "GET /", Envelope: inbox.Envelope{To: []string{"Bob@example.test"}}}, []Key{{ByRecipient, bob}}},
	} {
		c.ID = self.Value
		testkit.Equal(t, name, AttemptItem(c.Attempt, nil).Keys(), append([]Key{self}, c.want...))
	}
	testkit.Equal(t, "a trace keeps its case", Keys(ByTrace, "Job"), []Key{{ByTrace, "Job"}})
}

func TestLinesThatComeWithAServersMail(t *testing.T) {
	b := newBench(t, Shared)
	v := b.Open("", nil)
	v.Adopt("job")
	b.addBatch(inbox.Batch{Evidence: []json.RawMessage{
		[]byte(`{"evidence":"event","trace_id":"job"}`), []byte(`{"evidence":"decision","trace_id":"job"}`), []byte(`{"trace_id":"job"}`),
	}})
	seen := v.Look()
	testkit.Equal(t, "lines and gaps", []int{len(seen.Evidence), len(seen.Gaps)}, []int{1, 1})
}

// oneOfEach has an item for each list of [Seen].
func oneOfEach() []*Item {
	return []*Item{
		{Message: &inbox.Message{}}, {Attempt: &inbox.Attempt{}}, {Line: &record.Evidence{}}, {Gap: &record.Gap{}}, {Span: &record.Span{}}, {Document: &Document{}},
	}
}

func TestAnyItemIsSomethingSeen(t *testing.T) {
	testkit.Equal(t, "nothing", Seen{}.IsEmpty(), true)
	for i, a := range oneOfEach() {
		for j, b := range oneOfEach() {
			testkit.Equal(t, fmt.Sprint("items ", i, j), seenOf([]*Item{a, b}).IsEmpty(), false)
		}
	}
}

func TestAnEditionEndsOnlyWhenAListGrowsAtItsStart(t *testing.T) {
	for i, newer := range oneOfEach() {
		for j, older := range oneOfEach() {
			c := Closure{Index: listIndex{}}
			newer.Place, older.Place = 2, 1
			testkit.Must(t, c.Add(t.Context(), newer))
			first := c.Seen()
			testkit.Must(t, c.Add(t.Context(), older))
			testkit.Equal(t, fmt.Sprint("items ", i, j), c.Seen().Edition > first.Edition, i == j)
		}
	}
}

func TestEachPartOfALineCountsTowardsTheLimit(t *testing.T) {
	large := json.RawMessage(strings.Repeat("1", 11))
	for i, line := range []record.Evidence{{Data: large}, {Input: large}, {Value: large}} {
		c := Closure{Index: listIndex{}, Limit: Limit{Items: 10, Bytes: 10}}
		testkit.Must(t, c.Add(t.Context(), LineItem(line)))
		testkit.Equal(t, fmt.Sprint("gaps of part ", i), len(c.Seen().Gaps), 1)
	}
}

func TestAnIndexLetsGoOfWhatWasRemoved(t *testing.T) {
	var x memoryIndex
	for _, it := range oneOfEach() {
		x.add(it)
	}
	x.removeBefore(5)
	testkit.Equal(t, "items that are filed, and held", []int{len(x.all()), len(x.items)}, []int{2, 2})
}
