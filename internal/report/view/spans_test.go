package view

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestTheWaterfallPutsEachMailAtItsPlace(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }
	span := func(id, parent string, from, until int) record.Span {
		return record.Span{TraceID: "t", ID: id, Parent: parent, Name: id, Started: at(from), Ended: at(until)}
	}
	mail := func(subject string, second int) inbox.Message {
		return inbox.Message{ID: subject, Received: at(second), Raw: []byte(testkit.Letter("ana@example.test", subject, "Hello"))}
	}
	model, worker := span("<b>chat", "request", 1, 2), span("worker", "", 8, 9)
	model.Attributes = map[string]json.RawMessage{"prompt": []byte(`[{"content":"use password=hunter2hunter2","api_key":"abcdef"}]`)}
	worker.TraceID, worker.Links = "u", []record.SpanLink{{TraceID: "t", ID: "request"}}
	run := NewPage().Run(&record.Record{
		Spans:    []record.Span{worker, span("tool", "request", 3, 5), model, span("request", "", 0, 6), span("ring", "ring", 0, 1)},
		Evidence: []record.Evidence{{Kind: record.KindCommand, TraceID: "t", Span: "tool", Time: at(3), Until: at(5)}},
		Messages: []inbox.Message{mail("One", 4), mail("Late", 10)},
	}, record.Verdict{}, noHref)

	var bars []string
	for _, bar := range run.Waterfall.Bars {
		bars = append(bars, fmt.Sprintf("%d %s %.0f+%.0f", bar.Indent, bar.Name, bar.Left, bar.Width))
	}
	testkit.Equal(t, "bars", bars, []string{
		"0 request 0+60", "1 <b>chat 10+10", "1 tool 30+20", "2 “One” to ana@example.test 40+0", "1 worker 80+10",
		"0 “Late” to ana@example.test 100+0", "0 ring 0+10",
	})
	var page strings.Builder
	testkit.Must(t, Templates(fstest.MapFS{"page.html": {}}, "*.html", nil).ExecuteTemplate(&page, "run", run))
	testkit.Contains(t, page.String(), "&lt;b&gt;chat", "left: 30.00%; width: 20.00%", "use password=")
	for _, hidden := range []string{"hunter2", "abcdef", "<b>chat", "ZgotmplZ"} {
		if strings.Contains(page.String(), hidden) {
			t.Errorf("the page shows %s", hidden)
		}
	}
}
