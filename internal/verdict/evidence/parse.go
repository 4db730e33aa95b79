// Package evidence reads evidence lines out of application logs.
package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// MaxLine is the longest log line that is read.
const MaxLine = 1 << 20

// ErrTooLong is the error for an evidence line of more than [MaxLine] bytes.
var ErrTooLong = errors.New("the evidence line is longer than 1 MiB; log less in its data or input")

// Parse reads one log line. A line that is not evidence gives false and no
// error. One that has the evidence key and is malformed gives an error.
// The result shares no memory with the line.
func Parse(text []byte) (record.Evidence, bool, error) {
	l, ok, err := parse(text)
	return l.Evidence, ok, err
}

// line is evidence with what is needed to know it again in another file.
type line struct {
	record.Evidence
	object []byte
	// unique says that the application would not write these bytes twice.
	unique bool
}

func parse(text []byte) (line, bool, error) {
	prefix, object, err := locate(text)
	if len(text) > MaxLine && (object != nil || err != nil) {
		err = ErrTooLong
	}
	if object == nil || err != nil {
		return line{}, false, err
	}
	var f fields
	if err := json.Unmarshal(object, &f.values); err != nil {
		return line{}, false, fmt.Errorf("the evidence line is not valid JSON: %w", err)
	}
	l := line{Evidence: f.evidence(), object: object}
	if f.err != nil {
		return line{}, false, f.err
	}
	l.unique = !l.Time.IsZero() || l.MessageID != "" || l.ID != "" && l.Kind != record.KindEvent
	if l.Time.IsZero() {
		l.Time = f.loggerTime(prefix)
	}
	return l, true, nil
}

// evidence reads only the fields of the line's kind, because loggers use some
// of the same keys for their own ends, as pino does "name".
func (f *fields) evidence() record.Evidence {
	e := record.Evidence{Kind: record.Kind(strings.ToLower(f.text("evidence")))}
	switch e.Kind {
	case record.KindEvent:
		e.Data = f.json("data")
		if !f.isObject("source") { // slog's AddSource puts the call site there
			e.Source = f.text("source")
		}
	case record.KindDecision:
		e.Action, e.Input = f.required("action"), f.json("input")
	case record.KindCommand:
		e.Action, e.Recipients, e.Data = f.text("action"), f.addresses("recipients"), f.json("data")
		e.Template, e.TemplateVersion = f.text("template"), f.text("template_version")
		e.Scope, e.IdempotencyKey = f.text("scope"), f.text("idempotency_key")
		e.NotBefore, e.NotAfter = f.instant("not_before"), f.instant("not_after")
		e.Subject, e.CTAURL = f.text("subject"), f.text("cta_url")
	case record.KindRefusal:
		e.Action, e.Reason = f.text("action"), f.text("reason")
	case record.KindSend:
		e.MessageID = strings.Trim(f.text("message_id"), "<> \t")
		e.Recipients, e.Attempt, e.Worker = f.addresses("recipients"), f.count("attempt"), f.text("worker")
		e.Result = f.result()
	case record.KindEffect:
		e.Name, e.Value = f.required("name"), f.values["value"]
	default:
		f.reject("evidence", "event, decision, command, refusal, send or effect")
	}
	e.TraceID = f.required("trace_id")
	e.ID, e.Parent, e.Time = f.text("id"), f.text("parent"), f.ownTime()
	return e
}
