package mailcheck

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/facts"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// Given is all that a run gave the application. It is not safe for concurrent use.
type Given struct {
	values facts.Set
	// hasInput says that a trigger, an event or a decision was seen with its input, or that something is known.
	hasInput bool
	// promptMissing says that a model was traced without its prompt, which may have given anything.
	promptMissing bool
	// claimedAt gives the step, counted from 1, that first claimed a message.
	claimedAt map[string]int
}

// NewGiven reads the triggers, the events' data, the decisions' input, and what is known. A command
// is the agent's own work, and gives nothing.
func NewGiven(rec *record.Record) *Given {
	g := &Given{claimedAt: map[string]int{}}
	g.values.Add(rec.TraceID, facts.Source{Name: "the trace ID"})
	if rec.Policy.Grounded != nil {
		for _, known := range rec.Policy.Grounded.Known {
			g.add(known, facts.Source{Name: "known"})
		}
	}
	var giving []int
	for i, step := range rec.Steps {
		if (steps.Of(step.Kind).Triggers || step.Kind == record.StepSubmit) && !step.Blocked {
			giving = append(giving, i)
			g.add(step.Input, facts.Source{Name: fmt.Sprint("step ", i+1), Order: i + 1})
		}
		for _, claim := range step.Claims {
			g.claimedAt[claim.Message] = cmp.Or(g.claimedAt[claim.Message], i+1)
		}
	}
	g.promptMissing = len(rec.Policy.Tools) > 0 && !slices.ContainsFunc(rec.Evidence, func(e record.Evidence) bool { return e.Kind == record.KindDecision })
	for _, line := range rec.Evidence {
		// A line belongs to the last trigger before it. Once the clock has jumped, times no longer say which that is.
		from := facts.Source{Name: strings.TrimSpace(fmt.Sprintf("the %s %s", line.Kind, line.ID))}
		n := sort.Search(len(giving), func(i int) bool { return rec.Steps[giving[i]].Started.After(line.Time) })
		if n > 0 && len(rec.Jumps) == 0 && !line.Time.IsZero() && line.Time.Before(rec.Closed) {
			from.Order = giving[n-1] + 1
		}
		switch line.Kind {
		case record.KindEvent:
			g.add(string(line.Data), from)
		case record.KindDecision:
			from.Prompt = true
			g.promptMissing = g.promptMissing || line.Span != "" && len(line.Input) == 0
			g.add(string(line.Input), from)
		}
	}
	return g
}

func (g *Given) add(text string, from facts.Source) {
	if text != "" && text != "null" {
		g.hasInput = true
		g.values.Add(text, from)
	}
}

// Grounded checks that each number, amount, date and address that a reader sees was given before the mail was claimed.
func (g *Given) Grounded(m inbox.Message, c inbox.Content) record.Check {
	check := record.Check{
		Name: "the mail's facts were given", Status: record.Pass, Want: "only numbers, amounts, dates and addresses that the application was given",
	}
	if !g.hasInput {
		check.Status, check.Got = record.Unknown, "nothing to compare with: the run saw no trigger, no event with data and no decision with input"
		check.Next = "trigger the mail with a step, log the event's data or the decision's input, or list the values under grounded's known"
		return check
	}
	until := cmp.Or(g.claimedAt[m.ID], math.MaxInt)
	isExempt := exemptions(m, c)
	seen := map[string]bool{}
	var invented []string
	for _, t := range append([]text{{"subject", c.Subject}}, bodies(c)...) {
		for _, a := range g.values.Ask(slices.DeleteFunc(facts.Find(t.words), isExempt), until) {
			written := a.Text
			if a.Given == nil {
				written = cmp.Or(a.Group, a.Text)
			}
			if seen[written] {
				continue
			}
			seen[written] = true
			switch {
			case a.Given == nil:
				if invented = append(invented, written); len(invented) <= maxNotes {
					check.Notes = append(check.Notes, g.explain(a.Fact, written, t.place, until))
				}
			case a.AsMinorUnits && len(check.Caveats) < maxListed:
				caveat := record.Caveat{
					Kind: record.CaveatNotChecked, Text: fmt.Sprintf("whether %s is in minor units, as %s in the mail takes it to be", describeGiven(a.Given), a.Text),
				}
				check.Caveats, check.Notes = append(check.Caveats, caveat), append(check.Notes, caveat.String())
			}
		}
	}
	if invented == nil {
		check.Got = wording.Plural(len(seen), "value") + ", none invented"
		return unlessCutShort(check, c)
	}
	check.Status, check.Got = record.Fail, wording.And(invented, maxListed)+", which it was not given"
	check.Next = fmt.Sprintf("fill such values in from the data, not by the model. If this one is right, give it to the agent or add it: "+
		"grounded: {known: [%q]}", invented[0])
	if g.promptMissing {
		check.Status, check.Got = record.Unknown, wording.And(invented, maxListed)+", which may be from a prompt that the trace does not hold"
		check.Next = "turn on the capture of message content in the OpenTelemetry SDK"
	}
	return check
}

func (g *Given) explain(f facts.Fact, written, place string, until int) string {
	note := fmt.Sprintf("the %s %s is in %q (%s); ", f.Kind, written, f.Sentence(), place)
	if nearest := g.values.Nearest(f, until); nearest != nil {
		return note + "the nearest given value is " + describeGiven(nearest)
	}
	return note + "no " + string(f.Kind) + " was given"
}

func describeGiven(given *facts.Given) string {
	where := "in " + given.Source.Name
	if given.Field != "" {
		where = wording.Excerpt(given.Field, 40) + " " + where
	}
	return fmt.Sprintf("%s (%s)", wording.Shorten(given.Text, 80), where)
}

// exemptions tells the facts that need not be given: the mail's own addresses and its one-time codes.
func exemptions(m inbox.Message, c inbox.Content) func(facts.Fact) bool {
	own, codes := map[string]bool{}, map[string]bool{}
	for _, address := range append([]string{c.From, m.Envelope.From}, m.Recipients()...) {
		own[strings.ToLower(address)] = true
	}
	for _, code := range c.Codes {
		codes[lettersAndDigits(code)] = true
		for _, piece := range facts.Find(code) {
			codes[lettersAndDigits(piece.Text)] = codes[lettersAndDigits(piece.Text)] || strings.ContainsFunc(code, unicode.IsLetter)
		}
	}
	return func(f facts.Fact) bool {
		if f.Kind == facts.Address {
			return own[strings.ToLower(f.Text)]
		}
		return f.Kind == facts.Number && !strings.ContainsAny(f.Text, ".,") &&
			(codes[lettersAndDigits(f.Text)] || f.Group != "" && codes[lettersAndDigits(f.Group)])
	}
}

func lettersAndDigits(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}
