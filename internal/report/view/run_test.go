package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

func manyMails(n int) *record.Record {
	rec := new(record.Record)
	for i := range n {
		id := fmt.Sprint(i)
		rec.Messages = append(rec.Messages, inbox.Message{ID: id, Raw: []byte("Content-Type: text/html\r\n\r\n<p>Order " + id)})
		rec.Attempts = append(rec.Attempts, inbox.Attempt{ID: id})
	}
	return rec
}

func noHref(int) string { return "" }

func TestALargeRunShowsWhatMattersFirst(t *testing.T) {
	rec := manyMails(100)
	rec.Attempts[99].Failures = []inbox.Failure{{At: inbox.StageAck}}
	run := NewPage().Run(rec, record.Verdict{Duplicates: []record.Duplicate{{Messages: []string{"98", "99"}}}}, noHref)

	if last := run.Mails[len(run.Mails)-1]; len(run.Mails) != maxMails || run.MoreMails != 100-maxMails || last.ID != "99" || !last.Copy {
		t.Errorf("%d mails and %d more, the last being %s", len(run.Mails), run.MoreMails, last.ID)
	}
	if last := run.Attempts[len(run.Attempts)-1]; len(run.Attempts) != maxAttempts || run.MoreAttempts != 100-maxAttempts || last.ID != "99" {
		t.Errorf("%d attempts and %d more, the last being %s", len(run.Attempts), run.MoreAttempts, last.ID)
	}
	if piece := run.Chain[2]; piece.Count != 100 || piece.More() != 100-maxEntries {
		t.Errorf("the piece %s counts %d and %d more", piece.Name, piece.Count, piece.More())
	}
}

func TestAFullPageShowsMailAsText(t *testing.T) {
	for _, page := range []*Page{{Frames: 1, Bytes: 1 << 20}, {Frames: 9, Bytes: 500}} {
		mails := page.Run(manyMails(2), record.Verdict{}, noHref).Mails
		if mails[0].Frame == "" || mails[1].Frame != "" || mails[1].Visible != "Order 1" || mails[1].NoFrame != "the page is full" {
			t.Errorf("frames of %d and %d bytes, and the text %q", len(mails[0].Frame), len(mails[1].Frame), mails[1].Visible)
		}
	}
}

func judged(rec *record.Record) Run {
	rec.End = record.EndDrained
	return NewPage().Run(rec, judge.Judge(rec), noHref)
}

func letter(id, to, body string, headers ...string) inbox.Message {
	return inbox.Message{ID: id, Raw: []byte(testkit.Letter(to, "Order "+id, body, headers...))}
}

func TestTheMailThatFailedIsShownAmongMany(t *testing.T) {
	for name, spoil := range map[string]func(*record.Record){
		"a step's own check": func(rec *record.Record) { rec.Steps[0].Expect.Mail.NotContains = []string{"DRAFT"} },
		"a mail that nobody claimed": func(rec *record.Record) {
			rec.Steps[0].Claims, rec.Steps[0].Expect.Mail.Count = rec.Steps[0].Claims[:29], 29
		},
		"a broken mail of a trace": func(rec *record.Record) {
			rec.Steps, rec.Policy.ClaimsOptional = nil, true
			rec.Messages[29] = letter("29", "ana@example.test", "Hello {{name}}")
		},
	} {
		rec := &record.Record{Steps: []record.Step{{Kind: record.StepMail, Expect: &record.Expectation{Mail: &record.MailExpectation{Count: 30}}}}}
		for i := range 30 {
			id := fmt.Sprint(i)
			rec.Messages = append(rec.Messages, letter(id, "ana@example.test", "Hello "+id+map[int]string{29: " DRAFT"}[i]))
			rec.Steps[0].Claims = append(rec.Steps[0].Claims, record.Delivery{Message: id, Recipient: "ana@example.test"})
		}
		spoil(rec)
		run := judged(rec)
		var failed []string
		for _, mail := range run.Mails {
			if mail.Failed || mail.Unfolded {
				failed = append(failed, mail.ID)
			}
		}
		testkit.Equal(t, name, failed, []string{"29"})
		testkit.Equal(t, name+": the card's last entry", run.Chain[2].Entries[maxEntries-1].Title, "Order 29")
	}
}

func TestTheCardsMarkTheLayerThatFailed(t *testing.T) {
	for _, c := range []struct{ wanted, logged, sent, marked string }{
		{"v3", "v3", "v3", ""},
		{"v3", "v2", "v2", "command fail, version v2 for v3, "},
		{"v3", "v3", "v2", "message fail, version v2 for v3, "},
	} {
		command := record.Evidence{Kind: record.KindCommand, TraceID: "t1", TemplateVersion: c.logged, Recipients: []string{"ana@example.test"}}
		run := judged(&record.Record{
			Evidence: []record.Evidence{command}, Messages: []inbox.Message{letter("1", "ana@example.test", "Hello", "X-Template-Version: "+c.sent)},
			Steps: []record.Step{
				{Kind: record.StepCommand, Line: &command, Expect: &record.Expectation{Line: &record.LineExpectation{TemplateVersion: c.wanted}}},
				{Kind: record.StepMail, Claims: []record.Delivery{{Message: "1", Recipient: "ana@example.test"}}, Checks: []record.Check{{Status: record.Pass}}},
			},
		})
		marked := ""
		for _, piece := range run.Chain {
			if piece.Status != "" {
				marked += fmt.Sprint(piece.Name, " ", piece.Status, ", ")
			}
			for _, entry := range piece.Entries {
				for _, f := range entry.Facts {
					if f.Wanted != "" {
						marked += fmt.Sprint(f.Name, " ", f.Value, " for ", f.Wanted, ", ")
					}
				}
			}
		}
		testkit.Equal(t, "marks", marked, c.marked)
	}
}

func TestCopiesShowHowTheyDiffer(t *testing.T) {
	rec := &record.Record{Messages: []inbox.Message{letter("1", "ana@example.test", "Hi Ana, how was it?"), letter("2", "ana@example.test", "Hello Ana, how was it? Thanks")}}
	run := NewPage().Run(rec, record.Verdict{Duplicates: []record.Duplicate{{Messages: []string{"1", "1", "2"}}}}, noHref)
	testkit.Equal(t, "the copy", run.Groups[0].Other, 3)
	testkit.Equal(t, "the text", run.Groups[0].Diffs[1], Diff{"text", []Edit{{Removed: "Hi"}, {Added: "Hello"}, {Same: "Ana, how was it?"}, {Added: "Thanks"}}})
}

func TestADiffGivesBothTextsBack(t *testing.T) {
	random := testkit.Seeded()
	text := func() string {
		words := make([]string, random.IntN(2*diffContext))
		for i := range words {
			words[i] = fmt.Sprint(random.IntN(3))
		}
		return strings.Join(words, " ")
	}
	for range 500 {
		a, b := text(), text()
		var before, after []string
		for _, edit := range diffWords(a, b) {
			before, after = append(before, strings.Fields(edit.Same+edit.Removed)...), append(after, strings.Fields(edit.Same+edit.Added)...)
		}
		if a != b {
			testkit.Equal(t, "texts", []string{strings.Join(before, " "), strings.Join(after, " ")}, []string{a, b})
		}
	}
}

func TestTimesFollowTheRunsClock(t *testing.T) {
	start := time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)
	end := start.Add(25*time.Hour + time.Second)
	run := judged(&record.Record{
		Started: start, Closed: end, Jumps: []record.Jump{{From: start, By: 25 * time.Hour}},
		Steps:    []record.Step{{Kind: record.StepAdvance, Started: start, Ended: end}},
		Attempts: []inbox.Attempt{{Held: []inbox.HeldMail{{To: []string{"ana"}, Due: start.Add(24 * time.Hour)}}}},
		Hazards:  []record.Hazard{{Kind: record.HazardCrash, Time: end}},
	})
	var lines []string
	for _, event := range run.Events {
		lines = append(lines, clock(event.Time)+" "+event.Text)
	}
	testkit.Equal(t, "events", lines, []string{
		"day 1, 08:00:00 moved on by 25h, to day 2, 09:00", "day 2, 08:00:00 the provider's scheduled mail to ana", "day 2, 09:00:01 the application was killed",
	})
	testkit.Equal(t, "durations", []time.Duration{run.Took, run.Steps[0].Took}, []time.Duration{time.Second, time.Second})
	testkit.Equal(t, "a day", duration(24*time.Hour), "24h")
}

func TestADuplicateMarksTheLayerThatForked(t *testing.T) {
	run := NewPage().Run(new(record.Record), record.Verdict{Duplicates: []record.Duplicate{{Cause: record.AgentRetry}}}, noHref)
	testkit.Equal(t, "statuses", []record.Status{run.Chain[0].Status, run.Chain[1].Status}, []record.Status{record.Fail, ""})
}
