package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/capture"
)

// lineField is one field that an expected evidence line must have.
type lineField struct {
	name, want string
	// read returns the field of a line as text, and whether it is as wanted.
	read func(record.Evidence) (string, bool)
}

// lineWant is an expected evidence line.
type lineWant struct {
	fields []lineField
	err    error
}

func (w *lineWant) text(name, want string, of func(record.Evidence) string) {
	if want != "" {
		w.fields = append(w.fields, lineField{name, want, func(e record.Evidence) (string, bool) { return of(e), of(e) == want }})
	}
}

func (w *lineWant) time(name string, want time.Time, of func(record.Evidence) time.Time) {
	if !want.IsZero() {
		w.text(name, want.UTC().Format(time.RFC3339Nano), func(e record.Evidence) string {
			if of(e).IsZero() {
				return ""
			}
			return of(e).UTC().Format(time.RFC3339Nano)
		})
	}
}

func (w *lineWant) json(name string, value any, of func(record.Evidence) json.RawMessage) {
	if value == nil {
		return
	}
	want, err := jsonmatch.Of(value)
	if err != nil {
		w.err = fmt.Errorf("%s is not JSON: %w", name, err)
		return
	}
	w.fields = append(w.fields, lineField{name, showJSON(want), func(e record.Evidence) (string, bool) {
		got, err := jsonmatch.Of(of(e))
		return showJSON(got), err == nil && jsonmatch.Matches(want, got)
	}})
}

func showJSON(value any) string { return string(mask.JSON(jsonmatch.Encode(value))) }

func (w *lineWant) chain(id, parent, action string) {
	w.text("id", id, func(e record.Evidence) string { return e.ID })
	w.text("parent", parent, func(e record.Evidence) string { return e.Parent })
	w.text("action", action, func(e record.Evidence) string { return e.Action })
}

// differences lists the fields in which a line is not as wanted.
func (w *lineWant) differences(line record.Evidence) []string {
	var list []string
	for _, field := range w.fields {
		if got, ok := field.read(line); !ok && got == "" {
			list = append(list, "no "+field.name)
		} else if !ok {
			list = append(list, field.name+" "+got)
		}
	}
	return list
}

func (Decision) kind() record.StepKind { return record.StepDecision }

func (d Decision) do(ctx context.Context, a *act) {
	var want lineWant
	want.chain(d.ID, d.Parent, d.Action)
	want.json("input", d.Input, func(e record.Evidence) json.RawMessage { return e.Input })
	a.Step.Name = strings.TrimSpace("decision " + d.Action)
	a.awaitLine(ctx, record.KindDecision, want, d.Within)
}

func (Command) kind() record.StepKind { return record.StepCommand }

func (c Command) do(ctx context.Context, a *act) {
	people := func(addresses []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(bareAll(addresses)))), ", ")
	}
	var want lineWant
	want.chain(c.ID, c.Parent, c.Action)
	want.text("template", c.Template, func(e record.Evidence) string { return e.Template })
	want.text("template_version", c.TemplateVersion, func(e record.Evidence) string { return e.TemplateVersion })
	want.text("recipients", people(c.Recipients), func(e record.Evidence) string { return people(e.Recipients) })
	want.text("scope", c.Scope, func(e record.Evidence) string { return e.Scope })
	want.text("idempotency_key", c.IdempotencyKey, func(e record.Evidence) string { return e.IdempotencyKey })
	want.time("not_before", c.NotBefore, func(e record.Evidence) time.Time { return e.NotBefore })
	want.time("not_after", c.NotAfter, func(e record.Evidence) time.Time { return e.NotAfter })
	want.text("subject", c.Subject, func(e record.Evidence) string { return e.Subject })
	want.text("cta_url", c.CTAURL, func(e record.Evidence) string { return e.CTAURL })
	want.json("data", c.Data, func(e record.Evidence) json.RawMessage { return e.Data })
	a.Step.Name = strings.TrimSpace("command " + c.Template)
	a.awaitLine(ctx, record.KindCommand, want, c.Within)
}

// awaitLine takes a line that no earlier step has taken.
func (a *act) awaitLine(ctx context.Context, kind record.Kind, want lineWant, within time.Duration) {
	if want.err != nil {
		a.misused("%v", want.err)
		return
	}
	wanted := "a " + string(kind)
	for i, field := range want.fields {
		if i == 0 {
			wanted += " with"
		} else {
			wanted += ","
		}
		wanted += " " + field.name + " " + field.want
	}

	var others []record.Evidence
	var all capture.Seen
	found, err := a.await(ctx, a.within(within), func(seen capture.Seen) bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		all, others = seen, a.unusedLines(kind, seen.Evidence)
		i := slices.IndexFunc(others, func(line record.Evidence) bool { return len(want.differences(line)) == 0 })
		if i >= 0 {
			a.Step.Line, a.usedLines[kind] = &others[i], append(a.usedLines[kind], others[i])
		}
		return i >= 0
	})
	switch {
	case found:
		a.pass(wanted, strings.Join(strings.Fields(strings.Join([]string{string(kind), a.Step.Line.Action, a.Step.Line.Template, a.Step.Line.TemplateVersion}, " ")), " "))
	case err != nil:
		a.unknown(wanted, err.Error())
	case len(others) > 0:
		nearest := slices.MinFunc(others, func(x, y record.Evidence) int { return len(want.differences(x)) - len(want.differences(y)) })
		a.fail(wanted, fmt.Sprintf("a %s with %s", kind, strings.Join(want.differences(nearest), ", "))).Next =
			fmt.Sprintf("find out why the application's %s differs", kind)
	default:
		a.Step.Absent = true
		a.unknown(wanted, fmt.Sprintf("no such line, among %d evidence lines", len(all.Evidence))).Next =
			fmt.Sprintf(`send the application's log to Evidence, with a JSON line that has "evidence":%q and the trace_id`, kind)
		for _, line := range all.Evidence {
			if line.Kind == record.KindRefusal {
				a.remark("the tool refused: " + line.Reason)
			}
		}
	}
}

func (r *Run) unusedLines(kind record.Kind, lines []record.Evidence) []record.Evidence {
	used := slices.Clone(r.usedLines[kind])
	var unused []record.Evidence
	for _, line := range lines {
		if line.Kind != kind {
			continue
		}
		if i := slices.IndexFunc(used, func(u record.Evidence) bool { return u.ID == line.ID && reflect.DeepEqual(u, line) }); i >= 0 {
			used = slices.Delete(used, i, i+1)
		} else {
			unused = append(unused, line)
		}
	}
	return unused
}
