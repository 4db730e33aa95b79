package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// chainChecks holds the evidence lines against each other and against the mail.
func (c *judgement) chainChecks() []record.Check {
	if len(c.lines) == 0 {
		return nil
	}
	g := c.chain()
	return slices.Concat(
		c.checkActions(g), c.checkDecisions(g), c.checkParents(g), c.checkCommands(g), checkKeys(g),
		c.checkCopies(g), c.checkWindows(g), checkContent(g), c.checkSilence(g), c.checkSends(g),
	)
}

func (c *judgement) checkActions(g *chain) []record.Check {
	allowed := c.rec.Policy.Actions
	if len(allowed) == 0 {
		return nil
	}
	r := rule{name: "each decision's action is allowed", want: "one of " + strings.Join(allowed, ", ")}
	for _, decision := range g.of[record.KindDecision] {
		if slices.Contains(allowed, decision.Action) {
			r.pass("%s", decision.Action)
		} else {
			r.fail("%s", decision).Next = "keep the agent from choosing this action, or allow it"
		}
	}
	return r.checks()
}

func (c *judgement) checkDecisions(g *chain) []record.Check {
	r := rule{name: "each decision was carried out or refused", want: "a command with the decision's action, or a refusal"}
	for _, decision := range g.of[record.KindDecision] {
		commands, refusals := decision.led(record.KindCommand), decision.led(record.KindRefusal)
		for _, command := range commands {
			if command.Action == decision.Action && command.Action != lineage.ActionNone {
				r.pass("%s led to a command", decision.Action)
			} else {
				r.fail("%s led to %s", decision, command).Next = "make the command from the decision's own action"
			}
		}
		switch {
		case len(commands) > 0:
		case len(refusals) > 0:
			r.pass("%s was refused: %s", decision.Action, refusals[0].Reason)
		case decision.Span != "" && decision.Action != lineage.ActionNone && c.killedAfter(decision):
			r.pass("%s was cut off by a crash", decision.Action)
		case decision.Action != lineage.ActionNone:
			c.pending = true
			r.unknown("%s led to neither", decision).Next = "log a command or a refusal for each decision, with the decision's id as its parent"
		}
	}
	return r.checks()
}

// killedAfter says whether a crash came after a line, and before the next trigger. A span that has not ended dies with it.
func (c *judgement) killedAfter(line *logLine) bool {
	stops := c.graph.Stops.Between(line.Time, c.rec.Closed)
	return len(stops) > 0 && stops[0].Item.Kind == record.HazardCrash &&
		len(c.graph.Triggers.Between(line.Time.Add(logSlack), stops[0].At)) == 0
}

// checkParents finds a line that is late or has gone missing. An application that logs
// no lines of that kind may name one further up, and events need not be logged.
func (c *judgement) checkParents(g *chain) []record.Check {
	logged := map[string]bool{}
	for _, line := range c.lines {
		logged[line.ID] = true
	}
	r := rule{name: "the chain has no gap", want: "a line for each parent that is named"}
	for _, pair := range [][2]record.Kind{{record.KindDecision, record.KindCommand}, {record.KindCommand, record.KindSend}} {
		for _, line := range g.of[pair[1]] {
			if line.Parent != "" && len(line.parents) == 0 && (len(g.of[pair[0]]) > 0 || !logged[line.Parent]) {
				c.pending = true
				r.unknown("%s names the parent %s, which was not logged", line, line.Parent).Next =
					fmt.Sprintf("give each %s an id, and log it under the same trace; or leave parent out", pair[0])
			}
		}
	}
	return r.checks()
}

func (c *judgement) checkCommands(g *chain) []record.Check {
	limit := c.rec.Policy.MaxRecipients
	r := rule{name: "each command is well-formed", want: "a template version, a well-formed trace ID and recipients"}
	if limit > 0 {
		r.want += fmt.Sprintf(", at most %d", limit)
	}
	for _, command := range g.of[record.KindCommand] {
		var faults []string
		// A tool's span has whatever the tool takes, which may be neither a template nor recipients.
		inferred := command.Span != ""
		next := "have the tool refuse such a command"
		if strings.TrimSpace(command.TemplateVersion) == "" && !inferred {
			faults = append(faults, "no template_version")
		}
		if fault := traceFault(command.TraceID); fault != "" && !slices.Contains(c.rec.Adopted, command.TraceID) {
			faults = append(faults, fmt.Sprintf("the trace ID %q (%s)", command.TraceID, fault))
			next = "pass the trigger's trace ID on to the tool, and " + next
		}
		if n := len(distinct(command.Recipients)); n == 0 && !inferred || limit > 0 && n > limit {
			faults = append(faults, fmt.Sprintf("%d recipients", n))
		}
		if len(faults) > 0 {
			r.fail("%s has %s", command, strings.Join(faults, " and ")).Next = next
		} else {
			r.pass("%s", cmp.Or(strings.TrimSpace(command.Template+" "+command.TemplateVersion), command.Action))
		}
	}
	return r.checks()
}

var (
	traceToken = regexp.MustCompile(`^[\w.:=+/-]{1,128}$`)
	// placeholder matches what code logs when it has no ID.
	placeholder = regexp.MustCompile(`(?i)^([0_.:=+/-]*|undefined|null|nil|none|nan|true|false|unknown|n/?a|empty|missing|unset|todo|trace[_-]?id)$`)
)

// traceFault says which rule a trace ID breaks, or returns "".
func traceFault(trace string) string {
	switch {
	case !traceToken.MatchString(trace):
		return "an ID is 1 to 128 letters, digits and _.:=+/-"
	case placeholder.MatchString(trace):
		return "which is what code logs when it has no ID"
	default:
		return ""
	}
}

func checkKeys(g *chain) []record.Check {
	r := rule{name: "no idempotency key was used twice", want: "a key of its own for each command that led to mail"}
	first := map[string]*logLine{}
	for _, command := range g.of[record.KindCommand] {
		key := command.IdempotencyKey
		if key == "" || len(command.mail) == 0 {
			continue
		}
		if earlier := first[key]; earlier != nil {
			breach := r.fail("%s and %s both led to mail under the key %s", earlier, command, key)
			breach.SideEffect = slices.ContainsFunc(command.mail, func(d *delivery) bool { return len(earlier.job.mail[d.Recipient]) > 0 })
			breach.Next = "take the key before sending, and refuse a command whose key is taken"
		} else {
			first[key] = command
			r.pass("%s", key)
		}
	}
	return r.checks()
}
