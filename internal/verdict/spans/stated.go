package spans

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// statedLines returns the lines of spans and log records that have an evidence attribute.
// One that came through the application's log as well counts once.
func (f *inference) statedLines() []record.Evidence {
	var logged map[string]int
	var lines []record.Evidence
	for _, n := range f.nodes {
		if n.ID == cutID {
			f.gaps = append(f.gaps, record.Gap{
				Name: "all of the trace's spans were kept", Detail: n.Error, Time: n.Started, Remedy: "give each job a trace of its own",
			})
		}
		line, ok, err := stated(n.Span)
		if err != nil {
			f.gaps = append(f.gaps, record.Gap{
				Name: "every evidence line is well-formed", Detail: fmt.Sprintf("%v, in the span or log record %q", err, n.Name),
				Time: n.Started, Remedy: "mend the code that sets these attributes",
			})
		}
		if !ok {
			continue
		}
		if logged == nil {
			logged = map[string]int{}
			for _, line := range f.Logged {
				logged[timeless(line)]++
			}
		}
		if logged[timeless(line)]--; logged[timeless(line)] < 0 {
			lines = append(lines, line)
		}
	}
	return lines
}

func timeless(line record.Evidence) string {
	line.Time, line.Data, line.Input = time.Time{}, nil, nil // a logger's two outputs may write these differently
	text, _ := json.Marshal(line)                            // it was read from JSON
	return string(text)
}

// statedFields returns the fields of the line that a span states, or nil.
func statedFields(span *record.Span) object {
	a := object(span.Attributes)
	if whole := objectOf(a.get("evidence")); whole.get("evidence") != nil {
		return whole
	}
	if a.get("evidence") != nil {
		return a
	}
	if span.Kind != record.SpanLog {
		return nil
	}
	body := a.get("body")
	if _, rest, ok := strings.Cut(textOf(body), "{"); ok && is(body, '"') { // a prefix comes before the JSON
		body = json.RawMessage("{" + rest)
		if !json.Valid(body) {
			return nil
		}
	}
	if fields := objectOf(body); fields.get("evidence") != nil {
		return fields
	}
	return nil
}

func stated(span *record.Span) (record.Evidence, bool, error) {
	own := statedFields(span)
	if own == nil {
		return record.Evidence{}, false, nil
	}
	fields := object{}
	if span.TraceID != "" {
		fields["trace_id"] = encode(span.TraceID)
	}
	groups := map[string]object{"data": {}, "input": {}}
	for key, value := range own {
		// Attributes are flat, so a logger's bridge writes a group as data.order.
		if group, member, ok := strings.Cut(key, "."); !ok {
			fields[key] = value
		} else if groups[group] != nil {
			groups[group][member] = value
		}
	}
	maps.DeleteFunc(groups, func(name string, group object) bool { return len(group) == 0 || fields[name] != nil })
	for name, group := range groups {
		fields[name] = encode(group)
	}
	line, ok, err := evidence.Parse(encode(fields))
	if line.Time.IsZero() {
		line.Time = span.Started
	}
	return line, ok, err
}
