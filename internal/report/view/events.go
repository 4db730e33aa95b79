package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// maxEvents is the most events of one run that a page shows.
const maxEvents = 50

// Event is something that the run did to the application, or a mail that fell due.
type Event struct {
	Kind, Text string
	Time       time.Time
	// Problem, if set, says that it did not get through.
	Problem string
}

var hazardTexts = map[record.HazardKind]string{
	record.HazardReplay:  "the trigger came again",
	record.HazardRace:    "the trigger came twice at once",
	record.HazardRestart: "the application was stopped and started",
	record.HazardCrash:   "the application was killed",
	record.HazardReplica: "a second copy of the application began to work",
	record.HazardScanner: "a link scanner followed the link",
}

// events takes a record whose secrets are masked.
func events(rec *record.Record, c lineage.Clock) []Event {
	var all []Event
	for _, hazard := range rec.Hazards {
		text := cmp.Or(hazardTexts[hazard.Kind], strings.ReplaceAll(string(hazard.Kind), "_", " "))
		if hazard.Idle {
			text += ", while it was idle"
		}
		all = append(all, Event{Kind: "hazard", Text: text, Time: hazard.Time})
	}
	for _, sent := range rec.Sent {
		all = append(all, sentEvent(sent))
	}
	for _, jump := range rec.Jumps {
		text := fmt.Sprintf("moved on by %s, to %s", wording.Duration(jump.By), c.Format(jump.From.Add(jump.By)))
		all = append(all, Event{Kind: "clock", Text: text, Time: jump.From})
	}
	all = append(all, dueEvents(rec)...)
	slices.SortStableFunc(all, func(a, b Event) int { return a.Time.Compare(b.Time) })
	for i := range all {
		all[i].Time = dated(c, all[i].Time)
	}
	return all
}

func sentEvent(sent record.Sent) Event {
	text := judge.SentName(sent.Kind)
	if sent.Subject != "" {
		text += " “" + sent.Subject + "”"
	}
	text += fmt.Sprintf(" for %s, by %s to %s", sent.Person, sent.Via, sent.Target)
	event := Event{Kind: "sent", Text: text, Time: sent.Time}
	if sent.Taken.IsZero() {
		event.Problem = "not taken"
	}
	if sent.Answer != "" {
		event.Text += ": " + sent.Answer
	}
	return event
}

// dueEvents says what was due when, in a run whose clock can move.
func dueEvents(rec *record.Record) []Event {
	var due []Event
	add := func(what string, to []string, at time.Time) {
		text := what + " to " + wording.List(to, 3, "someone")
		if at.After(rec.Closed) {
			text += ", after the end of the run"
		}
		due = append(due, Event{Kind: "due", Text: text, Time: at})
	}
	var withdrawn []string
	for _, attempt := range rec.Attempts {
		withdrawn = append(withdrawn, attempt.Withdrawn...)
	}
	for _, attempt := range rec.Attempts {
		for _, held := range attempt.Held {
			what := "the provider's scheduled mail"
			if slices.Contains(withdrawn, held.ID) {
				what = "cancelled mail"
			}
			add(what, held.To, held.Due)
		}
	}
	for _, line := range rec.Evidence {
		if len(rec.Jumps) > 0 && line.Kind == record.KindCommand && line.NotBefore.After(rec.Started) {
			add(cmp.Or(line.Template, line.Action, "mail"), line.Recipients, line.NotBefore)
		}
	}
	return due
}
