package scenario

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// maxExpanded bounds the text that one step, or a whole preflight, may come to with its values put in.
const maxExpanded = 32 << 20

// maxVarDepth bounds a chain of vars that use each other.
const maxVarDepth = 64

var (
	namePattern  = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	typedPattern = regexp.MustCompile(`^\$\{([\w.-]+):json\}$`)
	lonePattern  = regexp.MustCompile(`^\$\{([\w.-]+)\}$`)
)

// runValues are the names that a run gives values to.
func runValues() []string {
	return []string{
		"trace", "port", "tmp", "smtp.host", "smtp.port", "smtp.addr", "smtp.ca_file", "provider.url", "sentproof",
		"clock.now", "clock.offset", "otel.url", "imap.port", "pop3.port", "webhook.secret",
	}
}

// expansion is the state of putting values in.
type expansion struct {
	// size counts the bytes written.
	size int
	// vars remembers those that were expanded, and open lists those being expanded.
	vars map[string]expanded
	open []string
	// round is the value of ${round}, where a step has one.
	round string
}

type expanded struct {
	text string
	sure bool
}

func loneReference(text string) (name string, ok bool) {
	if match := lonePattern.FindStringSubmatch(text); match != nil {
		return match[1], true
	}
	return "", false
}

// expand puts values into a scalar. What a value holds is never expanded in turn.
func (d *decoder) expand(n *yamltree.Node) string {
	var out strings.Builder
	write := func(text string) {
		if d.size <= maxExpanded && d.size+len(text) > maxExpanded {
			d.mistake(n.Position, "with its values put in, the text grows past the limit of %d MiB", maxExpanded>>20)
		}
		if d.size += len(text); d.size <= maxExpanded {
			out.WriteString(text)
		}
	}
	for rest := n.Text; d.size <= maxExpanded; {
		before, after, found := strings.Cut(rest, "${")
		if write(before); !found {
			return out.String()
		}
		if strings.HasSuffix(before, "$") {
			write("{")
			rest = after
			continue
		}
		name, after, closed := strings.Cut(after, "}")
		if !closed {
			d.mistake(d.scenario.locate(n, "${"), "this ${ has no }; write $${ for the characters themselves")
			return out.String()
		}
		d.size += len(name)
		write(d.typedValue(reference{name, n}))
		rest = after
	}
	d.unsure++
	return ""
}

// reference is one ${name} of a scalar.
type reference struct {
	name string
	in   *yamltree.Node
}

func (d *decoder) refuse(ref reference, format string, args ...any) string {
	d.mistake(d.scenario.locate(ref.in, "${"+ref.name+"}"), "${%s} "+format, append([]any{ref.name}, args...)...)
	return ""
}

// locate finds a part of a scalar in the source, or else gives the scalar's start.
func (s *Scenario) locate(n *yamltree.Node, part string) yamltree.Position {
	for line := max(n.Line, 1); line <= min(n.Line+100, len(s.lines)); line++ {
		text, skipped := s.lines[line-1], 0
		if len(text) > 1000 {
			break
		}
		if line == n.Line {
			skipped = min(n.Column-1, utf8.RuneCountInString(text))
			text = string([]rune(text)[skipped:])
		}
		if before, _, found := strings.Cut(text, part); found {
			return yamltree.Position{Line: line, Column: skipped + utf8.RuneCountInString(before) + 1}
		}
	}
	return n.Position
}

// typedValue returns the JSON of ${name:json}, and the text of any other reference.
func (d *decoder) typedValue(ref reference) string {
	name, typed := strings.CutSuffix(ref.name, ":json")
	if !typed || strings.Contains(ref.name, ":-") {
		return d.value(ref)
	}
	if !typedPattern.MatchString(ref.in.Text) {
		return d.refuse(ref, "must be the whole value; inside a text, write ${%s}", name)
	}
	if saved := d.saved[name]; saved != nil {
		return string(saved)
	}
	before := d.unsure
	text := d.value(reference{name, ref.in})
	if d.unsure == before && !json.Valid([]byte(text)) {
		return d.refuse(ref, "needs JSON, such as a number, true or an object, and %q is none; write ${%s} for text", wording.Shorten(text, 80), name)
	}
	return text
}

func (d *decoder) value(ref reference) string {
	family, member, _ := strings.Cut(ref.name, ".")
	saved, isSaved := d.saved[ref.name]
	switch {
	case family == "env" && member != "":
		return d.env(ref, member)
	case d.isVar(ref.name):
		return d.variable(ref)
	case isSaved && saved == nil:
		d.unsure++
		return "saved"
	case isSaved:
		return savedText(saved)
	case ref.name == "round" && d.round != "":
		return d.round
	case slices.Contains(runValues(), ref.name), (family == "address" || family == "port") && namePattern.MatchString("_"+member) && member != "":
		return d.runValue(ref, family)
	}
	known := slices.Concat(runValues(), []string{"address.NAME", "port.NAME", "env.NAME"})
	if len(d.scenario.vars)+len(d.saved) < 200 {
		known = slices.Concat(known, slices.Sorted(maps.Keys(d.scenario.vars)), slices.Sorted(maps.Keys(d.saved)))
	}
	hint := suggest(ref.name, "there are", known)
	if near := nearest(family, []string{"address", "env"}); near != "" && member != "" && near != family {
		hint = suggest(ref.name, "", []string{near + "." + member})
	} else if ref.name == strings.ToUpper(ref.name) && nearest(ref.name, known) == "" {
		hint = "; write ${env." + ref.name + "} for the environment's, or $${" + ref.name + "} to leave it to a shell"
	}
	return d.refuse(ref, "is not in vars, and no earlier step saves it%s", hint)
}

func savedText(value json.RawMessage) string {
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

func (d *decoder) env(ref reference, member string) string {
	if limits := d.scenario.loader.Limits; limits != nil && !limits.Env {
		return d.refuse(ref, "reads the environment, which is not allowed here")
	}
	name, fallback, hasFallback := strings.Cut(member, ":-")
	value, set := os.LookupEnv(name)
	switch {
	case value == "" && hasFallback:
		return fallback
	case !set:
		return d.refuse(ref, "is not set; set it, or give a default as in ${env.%s:-value}", name)
	}
	d.secrets.Consider(name, value)
	return value
}

func (d *decoder) isVar(name string) bool {
	_, given := d.scenario.loader.Vars[name]
	return given || d.scenario.vars[name] != nil
}

func (d *decoder) variable(ref reference) string {
	if value, given := d.scenario.loader.Vars[ref.name]; given {
		d.usedVars[ref.name] = true
		d.secrets.Consider(ref.name, value)
		return value
	}
	known, done := d.vars[ref.name]
	switch {
	case done:
	case slices.Contains(d.open, ref.name):
		return d.refuse(ref, "is defined by itself: %s", strings.Join(append(d.open, ref.name), " uses "))
	case len(d.open) == maxVarDepth:
		return d.refuse(ref, "is past the limit of %d vars that use each other", maxVarDepth)
	default:
		d.open = append(d.open, ref.name)
		known = d.expandVar(ref.name)
		d.open = d.open[:len(d.open)-1]
		d.vars[ref.name] = known
	}
	if !known.sure {
		d.unsure++
	}
	return known.text
}

// expandVar gives a list or a mapping as JSON.
func (d *decoder) expandVar(name string) expanded {
	n, before := d.scenario.vars[name], d.unsure
	if n.Kind == yamltree.List || n.Kind == yamltree.Map {
		text := string(d.json(n, asText))
		return expanded{text, d.unsure == before}
	}
	text, sure := d.text(n, name)
	return expanded{text, sure}
}

func (d *decoder) runValue(ref reference, family string) string {
	switch settings := d.settings; {
	case d.early && family != "port" && family != "tmp":
		return d.refuse(ref, "is not known until the run has started, so a setting cannot use it")
	case settings.Mailbox.URL != "" && (family == "smtp" || family == "provider"):
		return d.refuse(ref, "belongs to a sink, and this run reads a mailbox")
	case ref.name == "smtp.ca_file" && settings.SMTP.TLS == "":
		return d.refuse(ref, "needs TLS; add smtp: {tls: starttls}")
	case (family == "imap" || family == "pop3") && (settings.Inbound == nil || settings.Inbound.Mailbox == ""):
		return d.refuse(ref, "needs a mailbox; add inbound: {mailbox: ADDRESS}")
	case family == "webhook" && settings.Webhooks == nil && (settings.Inbound == nil || settings.Inbound.Provider == ""):
		return d.refuse(ref, "needs the setting webhooks, or inbound with a provider")
	case d.run == nil:
		return d.sample(ref.name, family)
	}
	value, err := d.run(ref.name)
	if err != nil {
		return d.refuse(ref, "cannot be had: %v", err)
	}
	return value
}

// sample stands in for a run's value in a preflight. One of the right shape lets the checks go ahead.
func (d *decoder) sample(name, family string) string {
	switch {
	case family == "port", strings.HasSuffix(name, ".port") && family != "address":
		return "20000"
	case family == "address":
		return strings.TrimPrefix(name, "address.") + "@example.test"
	case name == "smtp.host":
		return "127.0.0.1"
	case name == "smtp.addr":
		return "127.0.0.1:20000"
	case name == "provider.url", name == "otel.url":
		return "http://127.0.0.1:20000"
	case name == "clock.now":
		return "2026-01-31T09:00:00.000Z"
	case name == "clock.offset":
		return "0"
	case name == "trace":
		return "0af7651916cd43dd8448eb211c80319c"
	}
	d.unsure++
	return name
}

func isReserved(name string) bool { return name == "round" || slices.Contains(runValues(), name) }

// checkName says whether a var or a saved value may have the name.
func (d *decoder) checkName(n *yamltree.Node) bool {
	switch {
	case !namePattern.MatchString(n.Text):
		d.mistake(n.Position, "%s cannot name a value; use letters, digits, _ and -", describe(n))
	case isReserved(n.Text):
		d.mistake(n.Position, "${%s} is the run's own value; choose another name", n.Text)
	default:
		return true
	}
	return false
}
