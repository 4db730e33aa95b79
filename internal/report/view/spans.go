package view

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

const (
	// maxBars is how many spans a page shows of one run, and maxIndent how many levels it tells apart.
	maxBars   = 200
	maxIndent = 8
)

// Waterfall is a run's spans on one axis of time, with its mail among them.
type Waterfall struct {
	Bars []Bar
	// Spans counts all of them, and More those that are not shown.
	Spans, More int
	Took        time.Duration
}

// Bar is a span, or the moment at which a mail came.
type Bar struct {
	Name, Service, Error string
	// Kinds are those of the evidence that a span gave.
	Kinds      []record.Kind
	Attributes json.RawMessage
	// Mail is set for a mail, and Copy if it is one of several.
	Mail, Copy bool
	Href       string
	Indent     int
	Started    time.Time
	Took       time.Duration
	// Left and Width are percentages of the axis.
	Left, Width float64
}

// row is a bar with those below it.
type row struct {
	Bar
	span     *record.Span
	children []*row
	placed   bool
}

// waterfall takes a record whose secrets are masked. It returns nil if that has no spans.
func waterfall(masked *record.Record, mails []Mail) *Waterfall {
	if len(masked.Spans) == 0 {
		return nil
	}
	rows := spanRows(masked)
	w := &Waterfall{Spans: len(masked.Spans), More: len(masked.Spans) - len(rows)}
	byID := map[record.SpanLink]*row{}
	for _, r := range rows {
		byID[record.SpanLink{TraceID: r.span.TraceID, ID: r.span.ID}] = r
	}
	top := &row{}
	for _, r := range rows {
		parent := top
		for _, id := range append([]record.SpanLink{{TraceID: r.span.TraceID, ID: r.span.Parent}}, r.span.Links...) {
			if parent == top && byID[id] != nil {
				parent = byID[id]
			}
		}
		parent.children = append(parent.children, r)
	}
	received := map[string]time.Time{}
	for _, m := range masked.Messages {
		received[m.ID] = m.Received
	}
	for _, mail := range mails {
		parent := senderOf(mail.Recipients, received[mail.ID], rows, masked.Evidence, top)
		name := fmt.Sprintf("“%s” to %s", mail.Subject, strings.Join(mail.Recipients, ", "))
		bar := Bar{Name: name, Mail: true, Copy: mail.Copy, Href: mail.Href, Started: received[mail.ID]}
		parent.children = append(parent.children, &row{Bar: bar})
	}
	w.addBelow(top, 0)
	w.addBelow(&row{children: rows}, 0) // any whose parents form a ring
	w.scale()
	return w
}

// spanRows picks the spans to show, those that gave evidence before any other.
func spanRows(masked *record.Record) []*row {
	kinds := map[string][]record.Kind{}
	for _, line := range masked.Evidence {
		if !slices.Contains(kinds[line.Span], line.Kind) {
			kinds[line.Span] = append(kinds[line.Span], line.Kind)
		}
	}
	all := slices.SortedFunc(slices.Values(masked.Spans), spans.Compare)
	var rows []*row
	for _, i := range first(maxBars, len(all), func(i int) bool { return len(kinds[all[i].ID]) > 0 || all[i].Error != "" }) {
		span := &all[i]
		bar := Bar{Name: span.Name, Service: span.Service, Error: span.Error, Kinds: kinds[span.ID], Started: span.Started}
		if tool := spans.ToolOf(span); !strings.Contains(bar.Name, tool) {
			bar.Name += " " + tool
		}
		bar.Took = span.Ended.Sub(span.Started)
		if len(span.Attributes) > 0 {
			bar.Attributes = spans.Attributes(span)
		}
		rows = append(rows, &row{Bar: bar, span: span})
	}
	return rows
}

// senderOf returns the row of the one tool that was running for a mail's recipient when it came, or else the top.
func senderOf(recipients []string, received time.Time, rows []*row, lines []record.Evidence, top *row) *row {
	var running []string
	for _, line := range lines {
		named := len(line.Recipients) == 0 || slices.ContainsFunc(recipients, func(to string) bool { return slices.Contains(line.Recipients, to) })
		if named && !received.Before(line.Time) && !received.After(line.Until.Add(time.Millisecond)) {
			running = append(running, line.Span)
		}
	}
	if i := slices.IndexFunc(rows, func(r *row) bool { return len(running) == 1 && r.span.ID == running[0] }); i >= 0 {
		return rows[i]
	}
	return top
}

func (w *Waterfall) addBelow(parent *row, indent int) {
	slices.SortStableFunc(parent.children, func(a, b *row) int { return a.Started.Compare(b.Started) })
	for _, r := range parent.children {
		if !r.placed {
			r.placed, r.Indent = true, min(indent, maxIndent)
			w.Bars = append(w.Bars, r.Bar)
			w.addBelow(r, indent+1)
		}
	}
}

func (w *Waterfall) scale() {
	var start, end time.Time
	for _, bar := range w.Bars {
		if start.IsZero() || !bar.Started.IsZero() && bar.Started.Before(start) {
			start = bar.Started
		}
		if ended := bar.Started.Add(bar.Took); ended.After(end) {
			end = ended
		}
	}
	w.Took = max(end.Sub(start), 1)
	percent := func(d time.Duration) float64 { return min(max(100*d.Seconds()/w.Took.Seconds(), 0), 100) }
	for i, bar := range w.Bars {
		w.Bars[i].Left, w.Bars[i].Width = percent(bar.Started.Sub(start)), percent(bar.Took)
	}
}
