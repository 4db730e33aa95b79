package spans

import (
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

func TestWhatIsDue(t *testing.T) {
	mail := func(seconds ...int) (all []inbox.Message) {
		for _, second := range seconds {
			all = append(all, inbox.Message{Received: at(second)})
		}
		return all
	}
	sent := []record.Span{chat("a", 0, "1"), run("x", 2, "1"), chat("b", 4)}
	orphan := with(chat("a<request", 0), func(s *record.Span) { s.LocalParent = true })
	for name, c := range map[string]struct {
		record.Record
		more, missing bool
	}{
		"none":                      {record.Record{}, true, true},
		"none, after a crash":       {record.Record{Hazards: []record.Hazard{{Kind: record.HazardCrash}}}, true, false},
		"all":                       {record.Record{Spans: sent, Messages: mail(2)}, false, false},
		"a later mail":              {record.Record{Spans: sent, Messages: mail(2, 9)}, true, false},
		"a parent":                  {record.Record{Spans: []record.Span{orphan}}, true, false},
		"a request that did little": {record.Record{Spans: []record.Span{server("s", 0)}}, false, false},
		"a model that failed":       {record.Record{Spans: []record.Span{failed(chat("a", 0))}}, true, true},
	} {
		c.Policy.Tools = []string{mailTool}
		c.Evidence, _ = Infer(Input{Spans: c.Spans, Tools: c.Policy.Tools})
		if due := DueIn(&c.Record); due.More != c.more || (due.Missing != "") != c.missing {
			t.Errorf("%s: got %+v", name, due)
		}
	}
}
