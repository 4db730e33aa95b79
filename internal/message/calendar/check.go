package calendar

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// Part is a calendar as a message carries it.
type Part struct {
	Text string
	// Method is the parameter of the part's Content-Type.
	Method string
	// Named says that the part is a file, which a reader can open whatever its Content-Type says.
	Named bool
}

type checker struct {
	place  string
	found  *finding.List
	method string
	zones  map[string]bool
}

func (c checker) add(format string, args ...any) {
	c.found.Add(finding.InvitationInvalid, c.place, format, args...)
}

// Check holds a calendar to RFC 5545, and an invitation also to iTIP (RFC 5546) and iMIP (RFC 6047).
func Check(part Part, place string, found *finding.List) {
	c := checker{place: place, found: found, zones: map[string]bool{}}
	cal, err := parse(part.Text)
	if errors.Is(err, ErrTooBig) {
		found.AddIf(false, finding.LimitExceeded, place, "the calendar was not checked: %v", err)
		return
	} else if err != nil {
		c.add("the calendar cannot be read: %v", err)
		return
	}
	c.method = strings.ToUpper(value(cal.Component, ical.PropMethod))
	c.checkMethod(part)
	c.require(cal.Component, "the calendar", ical.PropVersion, ical.PropProductID)
	if version := value(cal.Component, ical.PropVersion); version != "" && version != "2.0" {
		c.add("the calendar's VERSION is %.20q, and must be 2.0", version)
	}
	entries := 0
	for _, child := range cal.Children {
		if child.Name == ical.CompTimezone {
			c.zones[value(child, ical.PropTimezoneID)] = true
		} else {
			entries++
		}
	}
	if entries == 0 {
		c.add("the calendar has no event")
	}
	for _, event := range cal.Events() {
		c.checkEvent(event.Component)
	}
}

// schedules says whether the method is one that passes between an organizer and attendees.
func schedules(method string) bool { return method != "" && method != "PUBLISH" }

func (c checker) checkMethod(part Part) {
	switch declared := strings.ToUpper(part.Method); {
	case c.method == "" && schedules(declared):
		c.add("Content-Type says method=%.20s, but the calendar has no METHOD", declared)
	case c.method != "" && declared != "" && declared != c.method:
		c.add("Content-Type says method=%.20s, but the calendar says METHOD:%.20s", declared, c.method)
	case declared == "" && schedules(c.method) && !part.Named:
		c.add("the calendar says METHOD:%.20s, but Content-Type has no method, so clients show no invitation", c.method)
	}
}

func (c checker) require(component *ical.Component, what string, names ...string) {
	for _, name := range names {
		if value(component, name) == "" {
			c.add("%s has no %s", what, name)
		}
	}
}

func (c checker) checkEvent(e *ical.Component) {
	c.require(e, "the event", ical.PropUID, ical.PropDateTimeStamp)
	if !schedules(c.method) || c.method == "REQUEST" {
		c.require(e, "the event", ical.PropDateTimeStart)
	}
	if schedules(c.method) {
		c.require(e, "the "+c.method, ical.PropOrganizer)
	}
	if c.method == "REQUEST" || c.method == "REPLY" {
		c.require(e, "the "+c.method, ical.PropAttendee)
	}
	for _, name := range []string{ical.PropUID, ical.PropDateTimeStart, ical.PropDateTimeEnd, ical.PropOrganizer, ical.PropSummary} {
		if n := len(e.Props.Values(name)); n > 1 {
			c.add("the event has %s %d times", name, n)
		}
	}
	if uid := value(e, ical.PropUID); slices.Contains([]string{"undefined", "null", "None"}, strings.Split(uid, "@")[0]) {
		c.add("the event's UID is %.60q, so one invitation replaces another", uid)
	}
	for _, p := range slices.Concat(e.Props.Values(ical.PropOrganizer), e.Props.Values(ical.PropAttendee)) {
		if mailbox := address(p.Value); !strings.Contains(p.Value, ":") || mailbox != p.Value && !strings.Contains(mailbox, "@") {
			c.add("%s is %.60q, and must be a URI such as mailto:ana@example.com", p.Name, p.Value)
		}
	}
	if _, err := e.Props.RecurrenceRule(); err != nil && !strings.Contains(value(e, ical.PropRecurrenceRule), "RSCALE") {
		c.add("the RRULE %.80q cannot be read", value(e, ical.PropRecurrenceRule))
	}
	c.checkTimes(e)
}

func (c checker) checkTimes(e *ical.Component) {
	c.time(e.Props.Get(ical.PropDateTimeStamp))
	from, until := e.Props.Get(ical.PropDateTimeStart), e.Props.Get(ical.PropDateTimeEnd)
	start, hasStart := c.time(from)
	end, hasEnd := c.time(until)
	if duration := e.Props.Get(ical.PropDuration); duration != nil {
		if _, err := duration.Duration(); err != nil {
			c.add("DURATION is %.40q, and must be like PT1H30M", duration.Value)
		} else if until != nil {
			c.add("the event has both DTEND and DURATION")
		}
	}
	switch {
	case hasStart && (start.Year() == 1 || start.Unix() == 0 && e.Props.Get(ical.PropRecurrenceRule) == nil):
		c.add("DTSTART is %s, the date that programs print when they have none", from.Value)
	case !hasStart || !hasEnd:
	case strings.Contains(from.Value, "T") != strings.Contains(until.Value, "T"):
		c.add("only one of DTSTART (%s) and DTEND (%s) has a time of day", from.Value, until.Value)
	case end.Before(start) && len(from.Value) == len(until.Value) && from.Params.Get(ical.ParamTimezoneID) == until.Params.Get(ical.ParamTimezoneID):
		c.add("the event ends (%s) before it starts (%s)", until.Value, from.Value)
	}
}

// time reads a time as if it were in UTC. The library would look its zone up on this machine.
func (c checker) time(p *ical.Prop) (t time.Time, ok bool) {
	if p == nil || p.Value == "" {
		return t, false
	}
	if zone := p.Params.Get(ical.ParamTimezoneID); zone != "" && !c.zones[zone] && zone != "UTC" && zone[0] != '/' {
		c.add("no VTIMEZONE defines the zone %.60q, so a calendar may show another time", zone)
	}
	for _, layout := range []string{"20060102T150405Z", "20060102T150405", "20060102"} {
		if t, err := time.Parse(layout, p.Value); err == nil && len(p.Value) == len(layout) {
			return t, true
		}
	}
	c.add("%s is %.40q, and must be like 20260105T100000Z", p.Name, p.Value)
	return t, false
}
