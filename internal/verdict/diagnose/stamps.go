package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// A stamp is a time in a mail's text that only tells when the mail was written, such as "generated at 10:04:31".
// It is known by being close to the mail's sending, in some time zone. An appointment is not.
const (
	// A stamp may be this much older than the sending, or this much ahead of it.
	stampAge, stampLead = 2 * time.Minute, time.Minute
	// zoneStep divides every time zone's offset, and maxZone bounds it.
	zoneStep, maxZone = 15 * time.Minute, 14 * time.Hour
	// unlabelledGap bounds how far apart copies may be if no words say that their times are stamps:
	// two alerts of a sign-in, hours apart, are two mails.
	unlabelledGap = 5 * time.Minute
)

var (
	clockTime  = regexp.MustCompile(`^(\d?\d):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?(?i:\s?[ap]m\b)?`)
	dateBefore = regexp.MustCompile(`(\d{4}-\d\d-\d\d)[T ]$`)
	stampLabel = regexp.MustCompile(`(?i)\b(generated|rendered|created|printed|produced|issued|sent|as of|timestamp|` +
		`erstellt|generiert|gesendet|g.n.r.e?|envoy.e?|generado|gerado|enviado|generato|gegenereerd)([^\pL\n][^\n]*)?$`)
)

// addUnstamped sets the fingerprint of the content without its stamps, if it has any.
func (d *Digest) addUnstamped(c inbox.Content, provider *inbox.Provider) {
	s := stampMasker{sent: []time.Time{d.date, d.Arrived}}
	c.Subject, c.Visible, c.Text = s.mask(c.Subject), s.mask(c.Visible), s.mask(c.Text)
	if s.found {
		d.unstamped = fingerprintsOf(c, provider, d.Traces).content
		d.labelled = !s.unlabelled
	}
}

// sameContent says whether the later mail reads as the earlier one would if it were written again.
func sameContent(earlier, later *Digest) bool {
	if earlier.content == later.content {
		return true
	}
	return earlier.unstamped != 0 && earlier.unstamped == later.unstamped &&
		(earlier.labelled && later.labelled || gap(earlier, later) <= unlabelledGap)
}

type stampMasker struct {
	sent              []time.Time
	found, unlabelled bool
}

// mask puts its zone in the place of each stamp, so that two match only if they differ as their sendings do.
func (s *stampMasker) mask(text string) string {
	const labelReach, longestTime = 48, 32
	var out strings.Builder
	copied := 0
	for colon := 1; colon < len(text); colon++ {
		if text[colon] != ':' || !isDigit(text[colon-1]) {
			continue
		}
		start := colon - 1
		for start > 0 && isDigit(text[start-1]) {
			start--
		}
		parts := clockTime.FindStringSubmatch(text[start:min(len(text), start+longestTime)])
		if parts == nil {
			continue
		}
		end := start + len(parts[0])
		before := text[max(copied, start-labelReach):start]
		date := ""
		if found := dateBefore.FindStringSubmatch(before); found != nil {
			date = found[1]
			start -= len(found[0])
		}
		labelled := stampLabel.MatchString(before)
		// People make appointments on whole minutes.
		if zone, near := s.zoneOf(date, parts[1:]); near && (labelled || cmp.Or(parts[3], "00") != "00") {
			fmt.Fprintf(&out, "%s%s%s", text[copied:start], masked, zone)
			copied = end
			s.found = true
			s.unlabelled = s.unlabelled || !labelled
		}
		colon = end
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// zoneOf returns the offset, on a clock of twelve hours, at which a time is close to the sending.
func (s *stampMasker) zoneOf(date string, hourMinuteSecond []string) (time.Duration, bool) {
	const halfDay = 12 * time.Hour
	var sinceMidnight time.Duration
	for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second} {
		n, _ := strconv.Atoi(hourMinuteSecond[i]) // no seconds are none
		sinceMidnight += time.Duration(n) * unit
	}
	for _, sent := range s.sent {
		midnight, err := time.Parse(time.DateOnly, cmp.Or(date, sent.UTC().Format(time.DateOnly)))
		if err != nil || sent.IsZero() {
			continue
		}
		ahead := midnight.Add(sinceMidnight).Sub(sent)
		zone := ahead.Round(zoneStep)
		if ahead-zone >= -stampAge && ahead-zone <= stampLead && (date == "" || zone.Abs() <= maxZone) {
			return (zone%halfDay + halfDay) % halfDay, true
		}
	}
	return 0, false
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
