package calendar

import (
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/message/finding"
)

const invitation = `BEGIN:VCALENDAR
VERSION:2.0
PRODID:-//App//EN
METHOD:REQUEST
BEGIN:VTIMEZONE
TZID:W. Europe Standard Time
END:VTIMEZONE
BEGIN:VEVENT
UID:7@app.example.test
DTSTAMP:20260101T100000Z
DTSTART;TZID=W. Europe Standard Time:20260105T100000
DTEND;TZID=W. Europe Standard Time:20260105T110000
SUMMARY:Review\, par
 t one
RRULE:FREQ=WEEKLY;COUNT=3
ORGANIZER;CN="Shop: team":mailto:app@example.test
ATTENDEE;RSVP=TRUE:MAILTO:ana@example.test
END:VEVENT
END:VCALENDAR
`

func faults(part Part) string {
	var found finding.List
	Check(part, "part 1", &found)
	var messages []string
	for _, f := range found.Sorted() {
		messages = append(messages, f.Message)
	}
	return strings.Join(messages, "\n")
}

func TestFaults(t *testing.T) {
	for _, c := range [][3]string{
		{"METHOD:REQUEST\n", "", "no METHOD"},
		{"METHOD:REQUEST", "METHOD:CANCEL", "says METHOD:CANCEL"},
		{"VERSION:2.0", "VERSION:1.0", "must be 2.0"},
		{"PRODID:", "X-A:", "no PRODID"},
		{"UID:7@app.example.test", "UID:", "no UID"},
		{"UID:7", "UID:undefined", "replaces another"},
		{"UID:", "UID:1\nUID:", "UID 2 times"},
		{"DTSTAMP:", "X-A:", "no DTSTAMP"},
		{"DTSTART;", "X-A;", "no DTSTART"},
		{"ORGANIZER;", "X-A;", "no ORGANIZER"},
		{"ATTENDEE;", "X-A;", "no ATTENDEE"},
		{"MAILTO:", "", "must be a URI"},
		{"20260105T100000", "2026-01-05T10:00:00Z", "must be like"},
		{"20260105T100000", "00010101T000000", "when they have none"},
		{"20260105T110000", "20260105T090000", "before it starts"},
		{"20260105T110000", "20260106", "time of day"},
		{"RRULE:", "DURATION:PT1H\nRRULE:", "both DTEND and DURATION"},
		{"RRULE:", "DURATION:1h\nRRULE:", "like PT1H30M"},
		{"WEEKLY", "SOMETIMES", "RRULE"},
		{"TZID:W.", "TZID:E.", "no VTIMEZONE"},
		{"\n t one", "\nJoin at https://a.test", "is no property"},
		{"END:VCALENDAR\n", "", "cut short"},
		{"VEVENT", "VTIMEZONE", "no event"},
		{`team":`, `team"x:`, "not properly quoted"},
		{"RSVP=", strings.Repeat("x", 3000) + "=", "bytes of parameters"},
		{"t one", strings.Repeat("x", MaxBytes), "not checked"},
	} {
		testkit.Contains(t, faults(Part{Text: strings.ReplaceAll(invitation, c[0], c[1]), Method: "REQUEST"}), c[2])
	}
	testkit.Contains(t, faults(Part{Text: invitation}), "Content-Type has no method")
}

func TestSoundCalendars(t *testing.T) {
	published := strings.NewReplacer("METHOD:REQUEST\n", "", "ORGANIZER", "X-A", "ATTENDEE", "X-B").Replace(invitation)
	cancelled := strings.NewReplacer("REQUEST", "CANCEL", "DTSTART", "X-A").Replace(invitation)
	for name, part := range map[string]Part{
		"a request":      {Text: testkit.CRLF(invitation), Method: "request"},
		"a file":         {Text: "\uFEFF" + strings.TrimSpace(invitation), Named: true},
		"no invitation":  {Text: published},
		"a cancellation": {Text: cancelled, Method: "CANCEL"},
	} {
		testkit.Equal(t, name, faults(part), "")
	}
}

func TestEvents(t *testing.T) {
	testkit.Equal(t, "events", Events(invitation), []Event{{
		Method: "REQUEST", UID: "7@app.example.test", Summary: "Review, part one",
		Start: "20260105T100000 W. Europe Standard Time", End: "20260105T110000 W. Europe Standard Time",
		Organizer: "app@example.test", Attendees: []string{"ana@example.test"},
	}})
}

func FuzzCheck(f *testing.F) {
	f.Add(invitation)
	f.Fuzz(func(t *testing.T, text string) {
		if len(Events(text)) > 0 && strings.Contains(faults(Part{Text: text}), "the calendar cannot be read") {
			t.Error("a calendar that cannot be read has events")
		}
	})
}
