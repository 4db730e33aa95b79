package view

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// maxEntries is the most entries that a piece shows. The timeline has them all.
const maxEntries = 3

// Piece is one of the four pieces of evidence.
type Piece struct {
	Name record.Piece
	// Count is how many entries there are, of which Entries holds the first.
	Count   int
	Entries []Entry
	// Lacking says how a run that has none of this piece can get it.
	Lacking string
}

// Entry is one decision, command, message or effect.
type Entry struct {
	Title string
	Facts []Fact
	// Data is shown folded, under the name DataName.
	DataName string
	Data     json.RawMessage
}

// Fact is a labelled value.
type Fact struct{ Name, Value string }

func (p *Piece) add(entry Entry) {
	if p.Count++; len(p.Entries) < maxEntries {
		entry.Facts = slices.DeleteFunc(entry.Facts, func(f Fact) bool { return f.Value == "" })
		p.Entries = append(p.Entries, entry)
	}
}

// More counts the entries that are not shown.
func (p Piece) More() int { return p.Count - len(p.Entries) }

// chain sorts what a masked record holds into the four pieces.
func chain(rec *record.Record, verdict record.Verdict, mails []Mail) []Piece {
	decision := Piece{Name: record.PieceDecision, Lacking: `No "decision" line was logged.`}
	command := Piece{Name: record.PieceCommand, Lacking: `No "command" line was logged.`}
	message := Piece{Name: record.PieceMessage, Lacking: "No mail arrived."}
	effect := Piece{Name: record.PieceEffect, Lacking: `No probe, page or "effect" line showed one.`}
	for _, line := range rec.Evidence {
		switch line.Kind {
		case record.KindDecision:
			decision.add(Entry{line.Action, []Fact{{"id", line.ID}, {"event", line.Parent}}, "input", line.Input})
		case record.KindRefusal:
			command.add(Entry{Title: "refused", Facts: []Fact{{"reason", line.Reason}}})
		case record.KindCommand:
			command.add(Entry{line.Action, []Fact{
				{"template", strings.TrimSpace(line.Template + " " + line.TemplateVersion)},
				{"to", strings.Join(line.Recipients, ", ")}, {"key", line.IdempotencyKey},
				{"window", window(line.NotBefore, line.NotAfter)}, {"link", line.CTAURL},
			}, "data", line.Data})
		case record.KindEffect:
			effect.add(valued(line.Name, "the application's log", line.Value))
		}
	}
	for _, mail := range mails {
		entry := Entry{Title: cmp.Or(mail.Subject, "(no subject)"), Facts: []Fact{
			{"template", mail.Header.Get("X-Template-Version")}, {"to", strings.Join(mail.Recipients, ", ")}, {"from", mail.From},
		}}
		if mail.CTA != nil {
			entry.Facts = append(entry.Facts, Fact{"link", mail.CTA.URL})
		}
		message.add(entry)
	}
	message.Count = len(rec.Messages)
	for _, step := range rec.Steps {
		switch {
		case step.Kind == record.StepEffect && step.Line == nil && len(step.Value) > 0:
			effect.add(valued(step.Name, "a probe", step.Value))
		case step.Proves && len(step.Pages) > 0 && slices.Contains(verdict.Pieces, record.PieceEffect):
			page := step.Pages[len(step.Pages)-1]
			effect.add(Entry{Title: step.Name, Facts: []Fact{{"page", cmp.Or(page.Title, page.URL)}}})
		}
	}
	return []Piece{decision, command, message, effect}
}

// valued shows a short value in line, and a long one folded.
func valued(title, source string, value json.RawMessage) Entry {
	if text := strings.Join(strings.Fields(string(value)), " "); len(text) <= 60 {
		return Entry{Title: title, Facts: []Fact{{"value", text}, {"from", source}}}
	}
	return Entry{title, []Fact{{"from", source}}, "value", value}
}

func window(from, to time.Time) string {
	const layout = "2 Jan 15:04"
	switch {
	case from.IsZero() && to.IsZero():
		return ""
	case to.IsZero():
		return "from " + from.UTC().Format(layout) + " UTC"
	case from.IsZero():
		return "until " + to.UTC().Format(layout) + " UTC"
	}
	return from.UTC().Format(layout) + " to " + to.UTC().Format(layout) + " UTC"
}
