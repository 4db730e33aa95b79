package mimetree

import (
	"net/mail"
	"regexp"
	"strings"
	"time"
)

// zones are the names of RFC 5322 section 4.3, and others that mean one offset only.
// net/mail reads a name as UTC unless it is the machine's own zone.
var zones = map[string]string{
	"UT": "+0000", "UTC": "+0000", "GMT": "+0000", "Z": "+0000",
	"EST": "-0500", "EDT": "-0400", "CST": "-0600", "CDT": "-0500",
	"MST": "-0700", "MDT": "-0600", "PST": "-0800", "PDT": "-0700",
	"AKST": "-0900", "AKDT": "-0800", "HST": "-1000", "NST": "-0330", "NDT": "-0230", "ADT": "-0300", "BRT": "-0300",
	"WET": "+0000", "WEST": "+0100", "BST": "+0100", "CET": "+0100", "CEST": "+0200", "MET": "+0100", "MEST": "+0200",
	"MEZ": "+0100", "MESZ": "+0200", "EET": "+0200", "EEST": "+0300", "MSK": "+0300",
	"WAT": "+0100", "CAT": "+0200", "SAST": "+0200", "EAT": "+0300", "PKT": "+0500", "WIB": "+0700",
	"HKT": "+0800", "SGT": "+0800", "JST": "+0900", "KST": "+0900", "AWST": "+0800", "ACST": "+0930", "ACDT": "+1030",
	"AEST": "+1000", "AEDT": "+1100", "NZST": "+1200", "NZDT": "+1300",
}

var (
	dateComment = regexp.MustCompile(`\([^()]*\)| m=[+-][\d.]+$`)
	// timeAndZone is a time of day, with any offset and any name of a zone after it.
	timeAndZone = regexp.MustCompile(`(\d?\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:(?:GMT|UTC)?([+-]\d\d):?(\d\d)?\b)? ?([A-Za-z]+)?`)
)

// dateLayouts are ISO 8601, ctime and JavaScript's, without their zones.
var dateLayouts = []string{
	"2006-01-02T15:04:05", "2006-01-02 15:04:05", "2006-01-02T15:04", "2006-01-02 15:04",
	"Mon Jan 2 15:04:05 2006", "Mon Jan 2 15:04 2006", "Mon Jan 2 2006 15:04:05", "Mon, Jan 2 2006 15:04:05",
	"Mon 2 Jan 2006 15:04:05", "Monday, 02-Jan-06 15:04:05", "Mon, 02-Jan-2006 15:04:05",
}

// Date is a time as a header, or an mbox's From line, gives it.
type Date struct {
	time.Time
	// Zoned says that the offset is known. If not, the time was read as UTC.
	Zoned bool
	// Standard says that it is written as RFC 5322 asks.
	Standard bool
}

// ReadDate reads a date of RFC 5322, or one as programming languages print it. What is neither gives the zero time.
func ReadDate(text string) Date {
	if len(text) > 200 {
		return Date{}
	}
	// net/mail comes to the commonest layout only after a dozen others.
	if t, err := time.Parse(time.RFC1123Z, text); err == nil {
		return checked(Date{t, true, true})
	}
	// Nearly every other date ends in an offset too, which net/mail reads rightly.
	if at := len(text) - len("+0000"); at > 0 && (text[at] == '+' || text[at] == '-') {
		if t, err := mail.ParseDate(text); err == nil && text[at-1] == ' ' && !strings.ContainsAny(text[at:], ")") {
			return checked(Date{t, true, true})
		}
	}
	_, strict := mail.ParseDate(text)
	text = strings.Join(strings.Fields(dateComment.ReplaceAllString(text, " ")), " ")
	at := timeAndZone.FindStringSubmatchIndex(text)
	if at == nil {
		return Date{}
	}
	match := timeAndZone.FindStringSubmatch(text)
	name := strings.ToUpper(match[4])
	offset, zoned := zones[name]
	switch {
	case name == "AM" || name == "PM":
		return Date{}
	case match[2] != "":
		offset, zoned = (match[2] + match[3] + "00")[:len("+0000")], true
	case !zoned:
		offset = "+0000"
	}
	local := strings.TrimSpace(text[:at[3]] + " " + strings.TrimSpace(text[at[1]:]))
	t, err := mail.ParseDate(local + " " + offset)
	for i := 0; err != nil && i < len(dateLayouts); i++ {
		t, err = time.Parse(dateLayouts[i]+" -0700", local+" "+offset)
	}
	if err != nil {
		return Date{}
	}
	return checked(Date{t, zoned, strict == nil})
}

// checked drops a date that net/mail takes and JSON cannot hold.
func checked(d Date) Date {
	if _, err := d.MarshalText(); err != nil {
		return Date{}
	}
	return d
}

// ParseDate is [ReadDate] for a caller that needs only the time.
func ParseDate(text string) time.Time { return ReadDate(text).Time }
