package view

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/weburl"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// maxEntries is the most entries that a piece shows. The timeline has them all.
const maxEntries = 3

// Piece is one of the four pieces of evidence.
type Piece struct {
	Name record.Piece
	// Status and Fault are those of the worst check that is about this piece and did not pass.
	Status record.Status
	Fault  string
	// Count is how many entries there are. Entries holds a few, and first those that are wrong.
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
	failed   bool
}

// Fact is a labelled value.
type Fact struct {
	Name, Value string
	// Wanted is set if another value was.
	Wanted string
}

func fact(name, value string) Fact { return Fact{Name: name, Value: value} }

// against returns a fact that is marked if another value was wanted.
func (f Fact) against(wanted string) Fact {
	if wanted != "" && wanted != f.Value {
		f.Value, f.Wanted = cmp.Or(f.Value, "none"), wanted
	}
	return f
}

// ifWrong returns a fact that is shown only if another value was wanted.
func (f Fact) ifWrong(wanted string) Fact {
	if f = f.against(wanted); f.Wanted == "" {
		return Fact{}
	}
	return f
}

func (p *Piece) add(entry Entry) {
	entry.Facts = slices.DeleteFunc(entry.Facts, func(f Fact) bool { return f.Value == "" })
	entry.failed = entry.failed || slices.ContainsFunc(entry.Facts, func(f Fact) bool { return f.Wanted != "" })
	p.Count++
	p.Entries = append(p.Entries, entry)
}

func (p *Piece) trim() {
	var kept []Entry
	for _, i := range first(maxEntries, len(p.Entries), func(i int) bool { return p.Entries[i].failed }) {
		kept = append(kept, p.Entries[i])
	}
	p.Entries = kept
}

// More counts the entries that are not shown.
func (p Piece) More() int { return p.Count - len(p.Entries) }

// chain sorts what a masked record holds into the four pieces.
func chain(rec *record.Record, run Run, clock lineage.Clock) []Piece {
	pieces := []Piece{
		{Name: record.PieceDecision, Lacking: `No "decision" line was logged.`},
		{Name: record.PieceCommand, Lacking: `No "command" line was logged.`},
		{Name: record.PieceMessage, Lacking: "No mail arrived."},
		{Name: record.PieceEffect, Lacking: `No probe, page or "effect" line showed one.`},
	}
	decision, command, message, effect := &pieces[0], &pieces[1], &pieces[2], &pieces[3]
	unmet := unmetSteps(rec, run.Open)
	for _, line := range rec.Evidence {
		want := wantedLine(rec, unmet, line)
		switch line.Kind {
		case record.KindDecision:
			facts := []Fact{fact("action", line.Action).ifWrong(want.Action), fact("id", line.ID).against(want.ID), fact("event", line.Parent).against(want.Parent)}
			decision.add(Entry{Title: line.Action, Facts: facts, DataName: "input", Data: line.Input})
		case record.KindRefusal:
			command.add(Entry{Title: "refused", Facts: []Fact{fact("reason", line.Reason)}})
		case record.KindCommand:
			command.add(commandEntry(line, want, clock))
		case record.KindEffect:
			effect.add(valued(line.Name, "the application's log", line.Value))
		}
	}
	for _, mail := range run.Mails {
		message.add(mailEntry(mail, rec.Evidence))
	}
	message.Count = len(rec.Messages)
	addEffects(effect, rec, unmet, slices.Contains(run.Pieces, record.PieceEffect))
	for i := range pieces {
		piece := &pieces[i]
		piece.trim()
		if at := slices.IndexFunc(run.Open, func(c Check) bool { return judge.PieceAtFault(rec, c.Check) == piece.Name }); at >= 0 {
			piece.Status, piece.Fault = run.Open[at].Status, run.Open[at].Fault
		}
	}
	for _, group := range run.Duplicates {
		switch {
		case group.Cause == record.AgentRetry && decision.Status == "":
			decision.Status, decision.Fault = record.Fail, "one event led to several decisions"
		case group.Cause == record.ExecutorRetry && command.Status == "" && command.Count > decision.Count:
			command.Status, command.Fault = record.Fail, "one decision led to several commands"
		}
	}
	return pieces
}

// unmetSteps returns the checks that failed, by the index of their step.
func unmetSteps(rec *record.Record, open []Check) map[int]record.Check {
	unmet := map[int]record.Check{}
	for _, check := range open {
		if check.Status == record.Fail && check.Step > 0 && check.Step <= len(rec.Steps) {
			unmet[check.Step-1] = check.Check
		}
	}
	return unmet
}

// wantedLine returns what a failed step wanted of a line of this kind, unless this line met another step.
func wantedLine(rec *record.Record, unmet map[int]record.Check, line record.Evidence) record.LineExpectation {
	var want *record.LineExpectation
	for i, step := range rec.Steps {
		_, failed := unmet[i]
		switch {
		case string(step.Kind) != string(line.Kind):
		case failed && step.Expect != nil:
			want = cmp.Or(want, step.Expect.Line)
		case step.Line != nil && step.Line.ID == line.ID && step.Line.Time.Equal(line.Time):
			return record.LineExpectation{}
		}
	}
	return *cmp.Or(want, new(record.LineExpectation))
}

func commandEntry(line record.Evidence, want record.LineExpectation, clock lineage.Clock) Entry {
	people := func(addresses []string) string { return strings.Join(slices.Sorted(slices.Values(addresses)), ", ") }
	return Entry{Title: line.Action, DataName: "data", Data: line.Data, Facts: []Fact{
		fact("action", line.Action).ifWrong(want.Action),
		fact("template", line.Template).against(want.Template),
		fact("version", line.TemplateVersion).against(want.TemplateVersion),
		fact("to", people(line.Recipients)).against(people(want.Recipients)),
		fact("subject", line.Subject).ifWrong(want.Subject),
		fact("scope", line.Scope).ifWrong(want.Scope),
		fact("key", line.IdempotencyKey).against(want.IdempotencyKey),
		fact("window", window(clock, line.NotBefore, line.NotAfter)).against(window(clock, want.NotBefore, want.NotAfter)),
		fact("link", line.CTAURL).against(want.CTAURL),
	}}
}

// mailEntry holds a mail that failed against its command, if there is just one for its recipients.
func mailEntry(mail Mail, lines []record.Evidence) Entry {
	var command record.Evidence
	if mail.Failed {
		commands := slices.DeleteFunc(slices.Clone(lines), func(line record.Evidence) bool {
			return line.Kind != record.KindCommand || !slices.ContainsFunc(mail.Recipients, func(to string) bool { return slices.Contains(line.Recipients, to) })
		})
		if len(commands) == 1 {
			command = commands[0]
		}
	}
	entry := Entry{Title: cmp.Or(mail.Subject, "(no subject)"), failed: mail.Failed}
	if !lineage.SameSubject(lineage.Line{Evidence: &command}, mail.Subject) {
		entry.Facts = append(entry.Facts, fact("subject", mail.Subject).against(command.Subject))
	}
	if version := mail.Header.Get("X-Template-Version"); version != "" {
		entry.Facts = append(entry.Facts, fact("version", version).against(command.TemplateVersion))
	}
	entry.Facts = append(entry.Facts, fact("to", strings.Join(mail.Recipients, ", ")), fact("from", mail.From))
	if mail.CTA != nil {
		link := fact("link", mail.CTA.URL)
		if !slices.ContainsFunc(mail.Links, func(l inbox.Link) bool {
			return weburl.Key(l.URL) == weburl.Key(command.CTAURL) || l.Wrapped == command.CTAURL
		}) {
			link = link.against(command.CTAURL)
		}
		entry.Facts = append(entry.Facts, link)
	}
	return entry
}

func addEffects(effect *Piece, rec *record.Record, unmet map[int]record.Check, proved bool) {
	for i, step := range rec.Steps {
		check, failed := unmet[i]
		switch {
		case step.Kind == record.StepEffect && step.Line == nil && len(step.Value) > 0:
			entry := valued(step.Name, "a probe", step.Value)
			if failed {
				entry.Facts = []Fact{fact("value", check.Got).against(check.Want), fact("from", "a probe")}
			}
			effect.add(entry)
		case len(step.Pages) == 0:
		case failed && steps.Of(step.Kind).UsesLink:
			page := step.Pages[len(step.Pages)-1]
			effect.add(Entry{Title: step.Name, Facts: []Fact{fact("page", page.URL), fact("seen", wording.Excerpt(check.Got, 80)).against(check.Want)}})
		case step.Proves && proved:
			page := step.Pages[len(step.Pages)-1]
			effect.add(Entry{Title: step.Name, Facts: []Fact{fact("page", cmp.Or(page.Title, page.URL))}})
		}
	}
}

// valued shows a short value in line, and a long one folded.
func valued(title, source string, value json.RawMessage) Entry {
	if text := strings.Join(strings.Fields(string(value)), " "); len(text) <= 60 {
		return Entry{Title: title, Facts: []Fact{fact("value", text), fact("from", source)}}
	}
	return Entry{Title: title, Facts: []Fact{fact("from", source)}, DataName: "value", Data: value}
}
