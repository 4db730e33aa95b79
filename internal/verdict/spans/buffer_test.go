package spans

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func newBuffer() *Buffer {
	return &Buffer{Wanted: func(s *record.Span) bool { return s.ID == "wanted" }}
}

func TestATraceComesOutWholeAndOnce(t *testing.T) {
	b := newBuffer()
	ids := func(spans []record.Span) string {
		var list []string
		for _, s := range spans {
			list = append(list, s.TraceID+"/"+s.ID)
		}
		return strings.Join(list, " ")
	}
	add := func(trace, id string, links ...record.SpanLink) string {
		return ids(b.Add([]record.Span{{TraceID: trace, ID: id, Links: links}}))
	}
	testkit.Equal(t, "held", add("t", "a")+add("u", "b", record.SpanLink{TraceID: "t"})+add("other", "c"), "")
	testkit.Equal(t, "with its link", add("t", "wanted"), "t/a t/wanted u/b")
	testkit.Equal(t, "sent again", add("t", "a")+add("t", "wanted"), "")
	testkit.Equal(t, "late", add("u", "d"), "u/d")
	testkit.Equal(t, "a later link", add("v", "e")+add("v", "f", record.SpanLink{TraceID: "u"}), "v/e v/f")
	testkit.Equal(t, "asked for", ids(b.Release("other"))+ids(b.Release("other")), "other/c")
}

func TestUnwantedSpansAreForgotten(t *testing.T) {
	t.Parallel()
	b := newBuffer()
	b.Add([]record.Span{{TraceID: "t", ID: "wanted"}})
	for i := range 50_000 {
		b.Add([]record.Span{{TraceID: strconv.Itoa(i), ID: "a"}})
	}
	if len(b.traces) > maxHeld/1024 || len(b.Release("0")) > 0 || len(b.Release("49999")) != 1 {
		t.Errorf("%d traces are held, or the wrong ones", len(b.traces))
	}
	testkit.Equal(t, "a late span of the wanted trace", len(b.Add([]record.Span{{TraceID: "t", ID: "b"}})), 1)
}

func TestATraceThatIsCutIsAGap(t *testing.T) {
	t.Parallel()
	for count, want := range map[int]int{maxSpans: 0, maxSpans + 50: 1} {
		all := []record.Span{{TraceID: "t", ID: "wanted"}}
		for i := range count - 1 {
			all = append(all, record.Span{TraceID: "t", ID: strconv.Itoa(i)})
		}
		kept := newBuffer().Add(all)
		_, gaps := Infer(Input{Spans: kept})
		testkit.Equal(t, "spans and gaps", []int{len(kept), len(gaps)}, []int{maxSpans + want, want})
	}
}
