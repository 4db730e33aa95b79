package judge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
)

// LineMatcher holds evidence lines against an expected decision or command.
type LineMatcher struct {
	kind   record.Kind
	fields []lineField
}

// lineField is one field that an expected line must have.
type lineField struct {
	name, want string
	// read returns the field of a line as text, and whether it is as wanted.
	read func(record.Evidence) (string, bool)
}

// NewLineMatcher prepares an expectation. A scheduled command must be due after now.
func NewLineMatcher(kind record.Kind, want record.LineExpectation, now time.Time) LineMatcher {
	m := LineMatcher{kind: kind}
	m.text("id", want.ID, func(e record.Evidence) string { return e.ID })
	m.text("parent", want.Parent, func(e record.Evidence) string { return e.Parent })
	m.text("action", want.Action, func(e record.Evidence) string { return e.Action })
	m.json("input", want.Input, func(e record.Evidence) json.RawMessage { return e.Input })
	m.text("template", want.Template, func(e record.Evidence) string { return e.Template })
	m.text("template_version", want.TemplateVersion, func(e record.Evidence) string { return e.TemplateVersion })
	m.text("recipients", people(want.Recipients), func(e record.Evidence) string { return people(e.Recipients) })
	m.text("scope", want.Scope, func(e record.Evidence) string { return e.Scope })
	m.text("idempotency_key", want.IdempotencyKey, func(e record.Evidence) string { return e.IdempotencyKey })
	m.text("not_before", instant(want.NotBefore), func(e record.Evidence) string { return instant(e.NotBefore) })
	m.text("not_after", instant(want.NotAfter), func(e record.Evidence) string { return instant(e.NotAfter) })
	m.text("subject", want.Subject, func(e record.Evidence) string { return e.Subject })
	m.text("cta_url", want.CTAURL, func(e record.Evidence) string { return e.CTAURL })
	m.json("data", want.Data, func(e record.Evidence) json.RawMessage { return e.Data })
	if want.Scheduled {
		m.fields = append(m.fields, lineField{"not_before", "still ahead", func(e record.Evidence) (string, bool) {
			if e.NotBefore.IsZero() {
				return "", false
			}
			return instant(e.NotBefore) + ", which has passed", e.NotBefore.After(now)
		}})
	}
	return m
}

func people(addresses []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(addresses))), ", ")
}

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func (m *LineMatcher) text(name, want string, of func(record.Evidence) string) {
	if want != "" {
		m.fields = append(m.fields, lineField{name, want, func(e record.Evidence) (string, bool) { return of(e), jsonmatch.Matches(want, of(e)) }})
	}
}

func (m *LineMatcher) json(name string, value json.RawMessage, of func(record.Evidence) json.RawMessage) {
	if value == nil {
		return
	}
	want, unreadable := jsonmatch.Of(value)
	m.fields = append(m.fields, lineField{name, showJSON(want), func(e record.Evidence) (string, bool) {
		got, err := jsonmatch.Of(of(e))
		return showJSON(got), unreadable == nil && err == nil && jsonmatch.Matches(want, got)
	}})
}

func showJSON(value any) string { return string(jsonmatch.Encode(value)) }

// String says what is wanted.
func (m LineMatcher) String() string {
	var fields []string
	for _, field := range m.fields {
		fields = append(fields, field.name+" "+field.want)
	}
	if fields == nil {
		return "a " + string(m.kind)
	}
	return fmt.Sprintf("a %s with %s", m.kind, strings.Join(fields, ", "))
}

// Differences lists the fields in which a line is not as wanted.
func (m LineMatcher) Differences(line record.Evidence) []string {
	var list []string
	for _, field := range m.fields {
		if got, ok := field.read(line); !ok && got == "" {
			list = append(list, "no "+field.name)
		} else if !ok {
			list = append(list, field.name+" "+got)
		}
	}
	return list
}

// Check says whether a line is as wanted.
func (m LineMatcher) Check(subs *Subchecks, line record.Evidence) {
	if differences := m.Differences(line); differences != nil {
		got := fmt.Sprintf("a %s with %s", m.kind, strings.Join(differences, ", "))
		subs.Add(record.Fail, m.String(), got).Next = fmt.Sprintf("find out why the application's %s differs", m.kind)
		return
	}
	words := []string{string(m.kind), line.Action, line.Template, line.TemplateVersion}
	subs.Add(record.Pass, m.String(), strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

func matchLine(step record.Step) *Subchecks {
	var subs Subchecks
	NewLineMatcher(record.Kind(step.Kind), *step.Expect.Line, step.Started).Check(&subs, *step.Line)
	return &subs
}
