package lineage_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/scene"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// The graph exists for its two readers, so their scenes are its tests too.
func TestScenesOfItsReaders(t *testing.T) { scene.Run(t, "../*/testdata/*.txtar") }

func recordOf(script string) *record.Record {
	s := scene.New()
	s.Do("%s", script)
	return s.Record()
}

// both returns the graph of a record, and that of its lines as a stream, last first.
func both(rec *record.Record) map[string]*lineage.Graph {
	streamed := &lineage.Graph{}
	for _, line := range slices.Backward(rec.Evidence) {
		streamed.Add(line)
	}
	return map[string]*lineage.Graph{"whole": lineage.New(rec, nil), "streamed": streamed}
}

func ids(lines []lineage.Line) (list []string) {
	for _, line := range lines {
		list = append(list, line.ID)
	}
	return list
}

func TestOneOrder(t *testing.T) {
	rec := recordOf(`event id=z time=none
		decision id=a action=x time=none
		command id=b time=none
		command id=c time=none scope=1
		command id=c time=none scope=2
		send id=y attempt=1 time=none
		send id=x attempt=2 time=none
		send id=w time=-1s
		event id=v`)
	for name, g := range both(rec) {
		lines := g.Lines(g.Trace("t1"))
		testkit.Equal(t, name, ids(lines), []string{"z", "a", "b", "c", "c", "y", "x", "w", "v"})
		testkit.Equal(t, name+", by what else they say", lines[3].Scope, "1")
	}
	g := lineage.New(rec, nil)
	other := rec.Evidence[2]
	other.Action = "other"
	testkit.Equal(t, "has", [2]bool{g.Has(rec.Evidence[2]), g.Has(other)}, [2]bool{true, false})
}

func TestParents(t *testing.T) {
	const lines = `event id=e
		decision id=d1 action=remind
		decision id=d2 action=none
		decision id=d3 action=bill
		decision id=d1 action=remind trace=t2
		command id=c1 to=ana
		command id=c2 to=bob,cy
		command id=c3 to=dan
		`
	for line, want := range map[string][]string{
		"decision action=x":           {"e"},
		"command":                     {"d1"},
		"command action=other":        {"d1", "d2", "d3"},
		"command parent=d1":           {"d1"},
		"command parent=d1 trace=t3":  {"d1", "d1"},
		"command parent=c1":           {"c1, not logged"},
		"refusal":                     {"d1", "d3"},
		"refusal action=bill":         {"d3"},
		"refusal parent=c1":           {"c1"},
		"send to=cy,ana,bob":          {"c1", "c2"},
		"send to=eve":                 {"c1", "c2", "c3"},
		"effect name=x":               nil,
		"event parent=something-else": nil,
	} {
		for name, g := range both(recordOf(lines + line + " id=last")) {
			all := make([]int, g.Len())
			for i := range all {
				all[i] = i
			}
			var got []string
			for _, cause := range g.Causes(g.Lines(all)[g.Len()-1]) {
				if !cause.Logged() {
					cause.ID += ", not logged"
				}
				got = append(got, cause.ID)
			}
			testkit.Equal(t, name+": "+line, got, want)
		}
	}
}

func TestManyCandidates(t *testing.T) {
	s := scene.New()
	s.Do("command id=first to=ana,bob")
	for range lineage.MaxCandidates - 1 {
		s.Do("command to=ana")
	}
	parents := func(to string) (lineage.Set, *lineage.Graph) {
		s.Do("send to=%s", to)
		g := lineage.New(s.Record(), nil)
		return g.Parents(g.Line(g.Len() - 1)), g
	}
	set, _ := parents("ana,eve")
	testkit.Equal(t, "as many as are weighed", len(set.Indexes()), lineage.MaxCandidates)
	testkit.Equal(t, "none is skipped", len(lineage.Pool{}.Next(set, func(int) bool { return true })), lineage.MaxCandidates)
	set, g := parents("ana,bob,eve")
	testkit.Equal(t, "the recipient whom the fewest name", ids(g.Lines(set.Indexes())), []string{"first"})

	s.Do("command to=ana\ncommand to=ana")
	set, _ = parents("ana")
	testkit.Equal(t, "too many", set.Indexes(), nil)
	pool := lineage.Pool{}
	testkit.Equal(t, "from the first that is free", pool.Next(set, func(i int) bool { return i < 1 }), set.All()[1:lineage.MaxCandidates+1])
	testkit.Equal(t, "all taken", pool.Next(set, func(int) bool { return true }), set.All()[len(set)-1:])
	shorter := set[:len(set)-1]
	testkit.Equal(t, "a set that begins alike", pool.Next(shorter, func(int) bool { return true }), shorter.All()[len(shorter)-1:])
}

func TestPackingKeepsWhatLinksALine(t *testing.T) {
	for _, recipients := range []int{0, 1, 40} {
		line := record.Evidence{
			Kind: record.KindSend, TraceID: "t", Time: time.Unix(5, 6).UTC(), ID: "i", Parent: "p", Span: "s", Source: "so", Action: "a",
			Template: "te", TemplateVersion: "v", Scope: "sc", IdempotencyKey: "k", Subject: "su", Reason: "r", MessageID: "m",
			Attempt: 3, Worker: "w", Result: record.SendFailed, Name: "n",
		}
		for i := range recipients {
			line.Recipients = append(line.Recipients, fmt.Sprintf("%02d@example.test", i))
		}
		var g lineage.Graph
		g.Add(line)
		testkit.Equal(t, "the line", *g.Line(0).Evidence, line)
	}
}

func TestCacheDecodesOnce(t *testing.T) {
	var cache lineage.Cache
	m := inbox.Message{ID: "1", Raw: []byte(testkit.Letter("ana@example.test", "One", "hi"))}
	first := cache.Mail(m)
	testkit.Equal(t, "the same message", cache.Mail(m) == first, true)
	m.Raw = []byte(testkit.Letter("ana@example.test", "Two", "hi"))
	testkit.Equal(t, "other bytes under its ID", cache.Mail(m).Content().Subject, "Two")
	testkit.Equal(t, "no cache", (*lineage.Cache)(nil).Mail(m).Header().Get("Subject"), "Two")
}

func TestLostAnswer(t *testing.T) {
	for stage, want := range map[inbox.Stage]bool{inbox.StageAck: true, inbox.StageQuit: true, inbox.StageBody: false} {
		testkit.Equal(t, string(stage), lineage.LostAnswer(inbox.Attempt{Failures: []inbox.Failure{{At: stage}}}), want)
	}
}
