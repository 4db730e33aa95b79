// Package evidence reads evidence lines out of application logs.
package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// MaxLine is the longest log line that is read.
const MaxLine = 1 << 20

// ErrTooLong is the error for an evidence line of more than [MaxLine] bytes.
var ErrTooLong = errors.New("the evidence line is longer than 1 MiB; log less in its data or input")

// Line is an evidence line of a log, well-formed or not. It shares no memory with the log.
type Line struct {
	record.Evidence
	// Number counts the log's lines from 1.
	Number int
	// Err says why the line is malformed. Of the evidence, only TraceID may then be set.
	Err error
	// Text is the start of a malformed line, without its collector's envelope.
	Text string

	// sum knows the line again in another file.
	sum uint64
	// unique says that the application would not write these bytes twice.
	unique bool
}

// maxText is how much of a malformed line is kept.
const maxText = 4096

var (
	seed     = maphash.MakeSeed()
	traceKey = regexp.MustCompile(`"trace_id\\*"\s*:\s*\\*"([^"\\]{1,256})\\*"|\btrace_id(?:="?|'?: ['"]| ?=> ?")([^\s"'\\]{1,256})`)
)

func malformed(text []byte, err error) Line {
	line := Line{Err: err, Text: string(bytes.TrimSpace(text[:min(len(text), maxText)]))}
	if trace := traceKey.FindSubmatch(text); trace != nil {
		line.TraceID = string(trace[1]) + string(trace[2])
	}
	return line
}

// Parse reads one log line. A line that is not evidence gives false and no
// error. One that has the evidence key and is malformed gives an error.
// The result shares no memory with the line.
func Parse(text []byte) (record.Evidence, bool, error) {
	lines := parse(text, envelope{})
	if len(lines) == 0 {
		return record.Evidence{}, false, nil
	}
	if lines[0].Err != nil {
		return record.Evidence{}, false, lines[0].Err
	}
	return lines[0].Evidence, true, nil
}

// parse returns the evidence in one line of text. Only a collector's batch holds more than one piece.
func parse(text []byte, outer envelope) []Line {
	if !mayHoldEvidence(text) {
		return nil
	}
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = colourCode.ReplaceAll(text, nil)
	}
	if lines := parseRow(text, outer); lines != nil {
		return lines
	}
	prefix, object, err := locate(text)
	switch {
	case object == nil && err == nil:
		return parseIndirect(text, outer)
	case len(text) > MaxLine:
		return []Line{malformed(text, ErrTooLong)}
	case err != nil:
		return []Line{malformed(text, err)}
	}
	f, err := fieldsOf(object)
	if err != nil {
		return []Line{malformed(text, fmt.Errorf("the evidence line is not valid JSON: %w", err))}
	}
	defer f.release()
	return []Line{f.line(text, object, outer.after(prefix))}
}

// line reads an object that has the evidence key. Text is what to show if it is malformed.
func (f *fields) line(text, object []byte, outer envelope) Line {
	if f.json("trace_id") == nil && outer.trace != nil {
		f.values["trace_id"] = outer.trace
	}
	line := Line{Evidence: f.evidence(), sum: maphash.Bytes(seed, object)}
	if f.err != nil {
		bad := malformed(text, f.err)
		bad.TraceID = cmp.Or(line.TraceID, bad.TraceID)
		return bad
	}
	line.unique = !line.Time.IsZero() || line.MessageID != "" || line.ID != "" && line.Kind != record.KindEvent
	if line.Time.IsZero() {
		line.Time = f.notedTime(loggerKeys, outer)
	}
	return line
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
