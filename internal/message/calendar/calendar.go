// Package calendar reads the invitations in a message, and finds what a calendar will not take.
package calendar

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/emersion/go-ical"
)

const (
	// MaxBytes is the size of the largest calendar that is read.
	MaxBytes = 4 << 20
	// maxParams bounds a line's parameters, which cost the library the square of their length.
	maxParams = 2 << 10
)

// ErrTooBig is the error for a calendar of more than [MaxBytes].
var ErrTooBig = fmt.Errorf("it has more than %d bytes", MaxBytes)

// Is says whether a part is a calendar.
func Is(contentType, filename string) bool {
	return contentType == "text/calendar" || contentType == "application/ics" || strings.EqualFold(path.Ext(filename), ".ics")
}

// Event is one event of a calendar. Its values are as the calendar writes them.
type Event struct {
	// Method is the calendar's, such as REQUEST or CANCEL.
	Method  string `json:"method"`
	UID     string `json:"uid"`
	Summary string `json:"summary"`
	// Start and End have their time zone after them, if they name one.
	Start     string   `json:"start"`
	End       string   `json:"end"`
	Organizer string   `json:"organizer"`
	Attendees []string `json:"attendees"`
}

// Events returns the events of a calendar, or none if it cannot be read.
func Events(text string) []Event {
	events := []Event{}
	cal, err := parse(text)
	if err != nil {
		return events
	}
	for _, e := range cal.Events() {
		summary, _ := e.Props.Text(ical.PropSummary)
		if raw := value(e.Component, ical.PropSummary); summary == "" || strings.Contains(strings.ReplaceAll(raw, `\,`, ""), ",") {
			summary = raw // the library stops at a comma that is not escaped, and calendars do not
		}
		event := Event{
			Method: value(cal.Component, ical.PropMethod), UID: value(e.Component, ical.PropUID), Summary: summary,
			Start: zoned(e.Props.Get(ical.PropDateTimeStart)), End: zoned(e.Props.Get(ical.PropDateTimeEnd)),
			Organizer: address(value(e.Component, ical.PropOrganizer)), Attendees: []string{},
		}
		for _, attendee := range e.Props.Values(ical.PropAttendee) {
			event.Attendees = append(event.Attendees, address(attendee.Value))
		}
		events = append(events, event)
	}
	return events
}

func value(c *ical.Component, name string) string {
	if p := c.Props.Get(name); p != nil {
		return strings.TrimSpace(p.Value)
	}
	return ""
}

func zoned(p *ical.Prop) string {
	if p == nil {
		return ""
	}
	return strings.TrimSpace(p.Value + " " + p.Params.Get(ical.ParamTimezoneID))
}

func address(uri string) string {
	if scheme, rest, _ := strings.Cut(uri, ":"); strings.EqualFold(scheme, "mailto") {
		return rest
	}
	return uri
}

func parse(text string) (cal *ical.Calendar, err error) {
	if len(text) > MaxBytes {
		return nil, ErrTooBig
	}
	text = strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "").Replace(strings.TrimPrefix(text, "\uFEFF"))
	for line := range strings.Lines(text) {
		if err := checkLine(strings.TrimRight(line, "\r\n")); err != nil {
			return nil, err
		}
	}
	defer func() {
		if recover() != nil { // the library panics on some parameters
			cal, err = nil, errors.New("a parameter is not properly quoted")
		}
	}()
	cal, err = ical.NewDecoder(strings.NewReader(text)).Decode()
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it ends before END:VCALENDAR; is it cut short, or are its lines indented?")
	case err != nil:
		return nil, errors.New(strings.TrimPrefix(err.Error(), "ical: "))
	}
	return cal, nil
}

// checkLine names a line that is no property, which the library takes for one or does not name.
func checkLine(line string) error {
	end := strings.IndexFunc(line, func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
	if line != "" && (end <= 0 || line[end] != ':' && line[end] != ';') {
		return fmt.Errorf(`the line %.60q is no property; a line break in a value is written \n`, line)
	}
	quoted := false
	for i := 0; i < len(line) && (quoted || line[i] != ':'); i++ {
		if quoted = quoted != (line[i] == '"'); i == maxParams {
			return fmt.Errorf("the line %.60q has more than %d bytes of parameters", line, maxParams)
		}
	}
	return nil
}
