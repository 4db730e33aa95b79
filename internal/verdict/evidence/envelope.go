package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Evidence is looked for only under these keys. Under any other it may be a
// quotation, such as the body of a logged request, and would count twice.
var (
	// lineKeys hold a line exactly as the application wrote it: Docker, journald, Cloud Logging, Loki, Splunk.
	lineKeys = []string{"log", "MESSAGE", "textPayload", "line", "_raw"}
	// innerKeys hold a logger's message or its fields, or a collector's batch.
	innerKeys = []string{
		"jsonPayload", "context", "extra", "fields", "record", "attributes", "properties", "Properties", "State",
		"mdc", "meta", "metadata", "json", "message", "msg", "@message", "Message", "short_message", "event",
		"events", "logEvents", "entries", "hits", "_source",
	}
)

// maxEnvelopes is how deep evidence is looked for.
const maxEnvelopes = 8

var (
	errEnvelope = errors.New("the log entry around the evidence line is not valid JSON")
	errPrinted  = errors.New("the evidence line is a printed object, and not JSON; log it with json.dumps or JSON.stringify")
)

var (
	// anyKeyAndKind is [keyAndKind] at any depth of quoting, or in logfmt.
	anyKeyAndKind = regexp.MustCompile(`evidence(\\*"\s*:\s*\\*"|=\\*"?)(event|decision|command|refusal|send|effect)\b`)
	// printedObject is what Python's print, Node's console.log and Ruby's puts make of a line.
	printedObject = regexp.MustCompile(`(^|[{,])\s*('evidence': |evidence: |:evidence ?=> ?)['"](event|decision|command|refusal|send|effect)['"]`)
	// journalctl writes a message that has colours as a list of bytes.
	journalBytes = regexp.MustCompile(`"MESSAGE"\s*:\s*\[\s*\d`)
)

// envelope is what the text around a piece of evidence says of it.
type envelope struct {
	time  time.Time
	trace json.RawMessage
	depth int
}

// after takes the time from the text before a line, if that has one.
func (e envelope) after(prefix []byte) envelope {
	if len(prefix) >= len(time.DateTime) {
		if t, ok := parseLocalTime(string(timestamp.Find(prefix))); ok {
			e.time = t
		}
	}
	return e
}

func (e envelope) inside(f *fields) envelope {
	e.time = f.notedTime(envelopeKeys, e)
	e.depth++
	// Monolog's processors put the trace beside the context, in extra.
	if extra, err := fieldsOf(f.json("extra")); err == nil && extra.json("trace_id") != nil {
		e.trace = extra.json("trace_id")
	}
	if trace := f.json("trace_id"); trace != nil {
		e.trace = trace
	}
	return e
}

func mayHoldEvidence(text []byte) bool {
	return bytes.Contains(text, []byte("evidence")) || bytes.Contains(text, []byte(`"MESSAGE"`)) && journalBytes.Match(text)
}

// parseIndirect reads a line that has no object with the evidence key: an envelope, or logfmt.
func parseIndirect(text []byte, outer envelope) []Line {
	start := objectStart(text)
	if lines := parseLogfmt(text, start, outer); lines != nil {
		return lines
	}
	if start == len(text) {
		if printedObject.Match(text) {
			return []Line{malformed(text, errPrinted)}
		}
		return nil
	}
	size, closed, _ := scanObject(text[start:])
	if !closed && anyKeyAndKind.Match(text) {
		return []Line{malformed(text, errCutOff)}
	}
	object := text[start : start+size]
	lines := parseNested(object, outer.after(text[:start]))
	if lines == nil && anyKeyAndKind.Match(text) && traceKey.Match(text) && !json.Valid(object) {
		return []Line{malformed(text, errEnvelope)}
	}
	return lines
}

// parseNested reads an object in which "evidence" may be the application's own word.
func parseNested(object []byte, outer envelope) []Line {
	f, err := fieldsOf(object)
	if err != nil || outer.depth > maxEnvelopes {
		return nil
	}
	if f.meansEvidence(outer) {
		if len(object) > MaxLine {
			return []Line{malformed(object, ErrTooLong)}
		}
		return []Line{f.line(object, object, outer)}
	}
	outer = outer.inside(f)
	for _, key := range slices.Concat(lineKeys, innerKeys) {
		// Only the first counts, since a collector may keep a line beside its parsed form.
		if lines := parseValue(key, f.values[key], outer); len(lines) > 0 {
			return lines
		}
	}
	return parseSearchResult(f, outer)
}

func parseValue(key string, value json.RawMessage, outer envelope) []Line {
	if text, ok := wrappedText(key, value); ok {
		outer.trace = nil // a line of text brings its own
		lines := parse(text, outer)
		if slices.Contains(lineKeys, key) {
			return lines
		}
		// A message may just speak of evidence.
		return slices.DeleteFunc(lines, func(l Line) bool { return l.Err != nil && l.TraceID == "" })
	}
	if !mayHoldEvidence(value) {
		return nil
	}
	items := []json.RawMessage{value}
	if startsWith(value, '[') {
		items = nil
		_ = json.Unmarshal(value, &items) // it is part of a valid object
	}
	var lines []Line
	for _, item := range items {
		lines = append(lines, parseNested(item, outer)...)
	}
	return lines
}

func wrappedText(key string, value json.RawMessage) (text []byte, ok bool) {
	if startsWith(value, '"') {
		var s string
		err := json.Unmarshal(value, &s)
		return []byte(s), err == nil
	}
	ok = key == "MESSAGE" && json.Unmarshal(value, &text) == nil
	return text, ok
}

// meansEvidence says that the evidence key holds a kind, or else a misspelt one in a line that has a trace.
func (f *fields) meansEvidence(outer envelope) bool {
	word, _ := scalar(f.json("evidence"))
	word = strings.ToLower(word)
	traced := f.json("trace_id") != nil || outer.trace != nil
	return slices.ContainsFunc([]string{"event", "decision", "command", "refusal", "send", "effect"}, func(kind string) bool {
		return word == kind || traced && strings.HasPrefix(word, kind[:3]) && len(word) <= len(kind)+1
	})
}
