package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Decision expects a logged decision. The fields that are set must match.
type Decision struct {
	ID, Parent string
	Action     string
	// Input is compared as JSON, and an object matches as a subset.
	Input  any
	Within time.Duration
}

// Command expects a logged command. The fields that are set must match.
type Command struct {
	ID, Parent                string
	Action                    string
	Template, TemplateVersion string
	// Recipients must be exactly these, in any order.
	Recipients            []string
	Scope, IdempotencyKey string
	NotBefore, NotAfter   time.Time
	Subject, CTAURL       string
	// Data is compared as JSON, and an object matches as a subset.
	Data any
	// Scheduled expects a command whose not_before is still ahead. Its mail is then not missing until it is due.
	Scheduled bool
	Within    time.Duration
}

func (Decision) kind() record.StepKind { return record.StepDecision }

func (d Decision) do(ctx context.Context, a *stepRun) {
	a.Step.Name = strings.TrimSpace("decision " + d.Action)
	want := record.LineExpectation{ID: d.ID, Parent: d.Parent, Action: d.Action, Input: a.asJSON("input", d.Input)}
	a.awaitLine(ctx, record.KindDecision, want, d.Within)
}

func (Command) kind() record.StepKind { return record.StepCommand }

func (c Command) do(ctx context.Context, a *stepRun) {
	a.Step.Name = strings.TrimSpace("command " + c.Template)
	a.awaitLine(ctx, record.KindCommand, record.LineExpectation{
		ID: c.ID, Parent: c.Parent, Action: c.Action, Template: c.Template, TemplateVersion: c.TemplateVersion,
		Recipients: bareAll(c.Recipients), Scope: c.Scope, IdempotencyKey: c.IdempotencyKey,
		NotBefore: c.NotBefore, NotAfter: c.NotAfter, Subject: c.Subject, CTAURL: c.CTAURL,
		Data: a.asJSON("data", c.Data), Scheduled: c.Scheduled,
	}, c.Within)
}

func (a *stepRun) asJSON(name string, value any) json.RawMessage {
	if value == nil {
		return nil
	}
	parsed, err := jsonmatch.Of(value)
	if err != nil {
		a.misused("%s is not JSON: %v", name, err)
	}
	return jsonmatch.Encode(parsed)
}

// awaitLine takes a line that no earlier step has taken.
func (a *stepRun) awaitLine(ctx context.Context, kind record.Kind, want record.LineExpectation, within time.Duration) {
	if !a.ok() {
		return
	}
	a.Step.Expect = &record.Expectation{Line: &want}
	matcher := judge.NewLineMatcher(kind, want, a.Step.Started)
	var all, others []record.Evidence
	found, err := a.await(ctx, a.within(within), func(seen engine.Seen) bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		all, others = seen.Evidence, a.lines.left(seen, kind)
		i := slices.IndexFunc(others, func(line record.Evidence) bool { return matcher.Differences(line) == nil })
		if i >= 0 {
			a.Step.Line = a.lines.take(kind, i)
		}
		return i >= 0
	})
	switch {
	case found:
		matcher.Check(&a.subs, *a.Step.Line)
	case err != nil:
		a.unknown(matcher.String(), err.Error())
	case len(others) > 0:
		nearest := slices.MinFunc(others, func(x, y record.Evidence) int { return len(matcher.Differences(x)) - len(matcher.Differences(y)) })
		matcher.Check(&a.subs, nearest)
	default:
		a.Step.Absent = true
		a.unknown(matcher.String(), "no such line, among "+wording.Plural(len(all), "evidence line")).Next =
			fmt.Sprintf(`send the application's log to Evidence, with a JSON line that has "evidence":%q and the trace_id`, kind)
		for _, line := range all {
			if line.Kind == record.KindRefusal {
				a.remark("the tool refused: " + line.Reason)
			}
		}
	}
}

// lineClaims knows which of a run's lines no step has taken. It is guarded by the run's lock.
type lineClaims struct {
	// taken counts the lines that steps took, by their text.
	taken map[string]int
	open  map[record.Kind][]record.Evidence
	// So much of this edition of what the run has seen is in open, or was passed over as taken.
	edition, lines int
	passed         map[string]int
}

func lineText(line record.Evidence) string {
	text, _ := json.Marshal(line) // it was read from JSON
	return string(text)
}

// left returns the lines of a kind that a step may still take.
func (c *lineClaims) left(seen engine.Seen, kind record.Kind) []record.Evidence {
	if c.open == nil || seen.Edition > c.edition {
		c.open, c.passed = map[record.Kind][]record.Evidence{}, map[string]int{}
		c.edition, c.lines = seen.Edition, 0
	}
	for ; seen.Edition == c.edition && c.lines < len(seen.Evidence); c.lines++ {
		line := seen.Evidence[c.lines]
		if line.Kind != record.KindDecision && line.Kind != record.KindCommand {
			continue
		}
		if text := lineText(line); c.passed[text] < c.taken[text] {
			c.passed[text]++
		} else {
			c.open[line.Kind] = append(c.open[line.Kind], line)
		}
	}
	return c.open[kind]
}

// take takes the line at an index of what left returned.
func (c *lineClaims) take(kind record.Kind, i int) *record.Evidence {
	list := c.open[kind]
	line := list[i]
	if c.open[kind] = list[1:]; i > 0 {
		c.open[kind] = slices.Concat(list[:i], list[i+1:])
	}
	if c.taken == nil {
		c.taken = map[string]int{}
	}
	text := lineText(line)
	c.taken[text]++
	c.passed[text]++
	return &line
}
