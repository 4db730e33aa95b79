package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

const actionNone = "none"

// chainChecks holds the evidence lines against each other and against the mail.
func (c *trial) chainChecks() []record.Check {
	if len(c.lines) == 0 {
		return nil
	}
	g := c.newGraph()
	return slices.Concat(
		c.checkActions(g), c.checkDecisions(g), c.checkParents(g), c.checkCommands(g), checkKeys(g),
		c.checkCopies(g), c.checkWindows(g), c.checkContent(g), c.checkSilence(g), c.checkSends(g),
	)
}

func (c *trial) checkActions(g *graph) []record.Check {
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

func (c *trial) checkDecisions(g *graph) []record.Check {
	r := rule{name: "each decision was carried out or refused", want: "a command with the decision's action, or a refusal"}
	for _, decision := range g.of[record.KindDecision] {
		commands, refusals := decision.led(record.KindCommand), decision.led(record.KindRefusal)
		for _, command := range commands {
			if command.Action == decision.Action && command.Action != actionNone {
				r.pass("%s led to a command", decision.Action)
			} else {
				r.fail("%s led to %s", decision, command).Next = "make the command from the decision's own action"
			}
		}
		switch {
		case len(commands) > 0:
		case len(refusals) > 0:
			r.pass("%s was refused: %s", decision.Action, refusals[0].Reason)
		case decision.Action != actionNone:
			c.pending = true
			r.unknown("%s led to neither", decision).Next = "log a command or a refusal for each decision, with the decision's id as its parent"
		}
	}
	return r.checks()
}

// checkParents finds a line that is late or has gone missing. An application that logs
// no lines of that kind may name one further up, and events need not be logged.
func (c *trial) checkParents(g *graph) []record.Check {
	logged := map[string]bool{}
	for _, line := range c.lines {
		logged[line.ID] = true
	}
	r := rule{name: "the chain has no gap", want: "a line for each parent that is named"}
	for _, pair := range [][2]record.Kind{{record.KindDecision, record.KindCommand}, {record.KindCommand, record.KindSend}} {
		for _, line := range g.of[pair[1]] {
			if line.Parent != "" && len(line.causes) == 0 && (len(g.of[pair[0]]) > 0 || !logged[line.Parent]) {
				c.pending = true
				r.unknown("%s names the parent %s, which was not logged", line, line.Parent).Next =
					fmt.Sprintf("give each %s an id, and log it under the same trace; or leave parent out", pair[0])
			}
		}
	}
	return r.checks()
}

func (c *trial) checkCommands(g *graph) []record.Check {
	limit := c.rec.Policy.MaxRecipients
	r := rule{name: "each command is well-formed", want: "a template version, a well-formed trace ID and recipients"}
	if limit > 0 {
		r.want += fmt.Sprintf(", at most %d", limit)
	}
	for _, command := range g.of[record.KindCommand] {
		var faults []string
		if strings.TrimSpace(command.TemplateVersion) == "" {
			faults = append(faults, "no template_version")
		}
		if !c.wellFormed(command.TraceID) {
			faults = append(faults, fmt.Sprintf("the trace ID %q", command.TraceID))
		}
		if n := len(distinct(command.Recipients)); n == 0 || limit > 0 && n > limit {
			faults = append(faults, fmt.Sprintf("%d recipients", n))
		}
		if len(faults) > 0 {
			r.fail("%s has %s", command, strings.Join(faults, " and ")).Next = "have the tool refuse such a command"
		} else {
			r.pass("%s", strings.TrimSpace(command.Template+" "+command.TemplateVersion))
		}
	}
	return r.checks()
}

var (
	traceToken = regexp.MustCompile(`^[\w.:=+/-]{1,128}$`)
	// Words such as "undefined", and zeros, are what code logs when it has no ID.
	traceSubstance = regexp.MustCompile(`[1-9]|^[a-fA-F0-9-]*[a-fA-F]{8}`)
)

func (c *trial) wellFormed(trace string) bool {
	return slices.Contains(c.rec.Adopted, trace) || traceToken.MatchString(trace) && traceSubstance.MatchString(trace)
}

func checkKeys(g *graph) []record.Check {
	r := rule{name: "no idempotency key was used twice", want: "a key of its own for each command that led to mail"}
	first := map[string]*link{}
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

// checkSilence finds mail that was sent although the agent chose none, or the tool refused.
func (c *trial) checkSilence(g *graph) []record.Check {
	r := rule{name: "no mail came of none or of a refusal", want: "no mail"}
	breach := func(cause string, mail []*delivery) {
		if len(mail) == 0 {
			r.pass("no mail")
			return
		}
		var extra []string
		for _, d := range mail {
			extra = append(extra, d.String())
		}
		check := r.sideEffect("%s, after %s", listOr(extra, ""), cause)
		check.Extra, check.Next = extra, "let mail be sent only by a command that the tool has made"
	}
	for _, refusal := range g.of[record.KindRefusal] {
		breach(refusal.String(), refusal.mail)
	}
	// open says whether a trace has a decision that called for mail; "" stands for the whole run.
	open, closed := map[string]bool{}, map[string]*link{}
	for _, line := range slices.Concat(g.of[record.KindDecision], g.of[record.KindCommand]) {
		refusals := line.led(record.KindRefusal)
		switch {
		case line.Kind == record.KindDecision && line.Action == actionNone:
			breach(line.String(), line.descendants())
		case slices.ContainsFunc(refusals, func(refusal *link) bool { return !stopsRepeat(refusal, line) }):
			breach(fmt.Sprintf("%s was refused (%s)", line, refusals[0].Reason), line.descendants())
		default:
			open[line.TraceID], open[""] = true, true
			continue
		}
		closed[line.TraceID], closed[""] = line, line
	}
	for _, refusal := range g.of[record.KindRefusal] {
		if len(refusal.causes) == 0 {
			closed[refusal.TraceID], closed[""] = refusal, refusal
		}
	}
	for _, d := range c.deliveries {
		trace := ""
		if len(d.traces) > 0 {
			trace = d.traces[0]
		}
		if cause := closed[trace]; cause != nil && !open[trace] && !g.explained[d] && !c.precedes(d, cause) {
			breach(cause.String()+" and no command", []*delivery{d})
		}
	}
	return r.checks()
}

// precedes says whether a mail that the test asked for was there before a line was logged.
func (c *trial) precedes(d *delivery, line *link) bool {
	return c.claimed[d.Delivery] && !d.message.Received.IsZero() && d.message.Received.Before(line.Time)
}

func (l *link) descendants() []*delivery {
	mail := slices.Clone(l.mail)
	for _, command := range l.led(record.KindCommand) {
		mail = append(mail, command.mail...)
	}
	return mail
}

var repeatReason = regexp.MustCompile(`(?i)idempoten|duplicate|dedup|already|replay|repeat`)

// stopsRepeat says whether a refusal is the tool turning down a second try at what it has rightly done once.
func stopsRepeat(refusal, refused *link) bool {
	mail := refused.descendants()
	if len(mail) == 0 {
		return false
	}
	for _, command := range refused.led(record.KindCommand) {
		if !refusal.Time.IsZero() && refusal.Time.Before(command.Time) {
			return false
		}
	}
	return repeatReason.MatchString(refusal.Reason) || refusal.Time.After(mail[0].message.Received)
}
