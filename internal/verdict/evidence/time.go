package evidence

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const wantTime = "an RFC 3339 time such as 2026-03-01T12:00:00Z, or an epoch time"

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?`)

// instant reads a time that mail is judged against, so its zone must be known.
func (f *fields) instant(key string) time.Time {
	text := f.text(key)
	t, ok := parseTime(text)
	if text != "" && !ok {
		f.reject(key, wantTime+"; the zone is required")
	}
	return t
}

// ownTime reads the line's time. That only orders lines, so UTC will do for a missing zone.
func (f *fields) ownTime() time.Time {
	text := f.text("time")
	t, ok := parseLocalTime(text)
	if text != "" && !ok {
		f.reject("time", wantTime)
	}
	return t
}

var (
	// loggerKeys are where a logger notes a time. Beside evidence, any other key may be the application's own.
	loggerKeys = []string{"timestamp", "@timestamp", "ts"}
	// envelopeKeys are where it is noted around nested evidence.
	envelopeKeys = append([]string{
		"time", "datetime", "Timestamp", "@t", "_time", "date", "_SOURCE_REALTIME_TIMESTAMP", "__REALTIME_TIMESTAMP",
	}, loggerKeys...)
)

// notedTime is for a line without a time: its logger or its collector may have noted one.
func (f *fields) notedTime(keys []string, outer envelope) time.Time {
	for _, key := range keys {
		text, _ := scalar(f.json(key))
		if t, ok := parseLocalTime(text); ok {
			return t
		}
	}
	return outer.time
}

func parseLocalTime(text string) (time.Time, bool) {
	if t, ok := parseTime(text); ok || text == "" {
		return t, ok
	}
	return parseTime(text + "Z")
}

func parseTime(text string) (time.Time, bool) {
	if text == "" {
		return time.Time{}, false
	}
	if len(text) <= len(time.DateOnly) || text[4] != '-' {
		return parseEpoch(text)
	}
	text = strings.ToUpper(text[:10] + "T" + text[11:])
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05 Z0700"} {
		// JSON, in which a run is saved, has no other years.
		if t, err := time.Parse(layout, text); err == nil && t.UTC().Year() >= 0 && t.UTC().Year() <= 9999 {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

// parseEpoch takes the unit from the size: only one of s, ms, µs and ns gives a year from 1973 to 5138.
func parseEpoch(text string) (time.Time, bool) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0 && value < 9e18) {
		return time.Time{}, false
	}
	perSecond := int64(1)
	for value/float64(perSecond) >= 1e11 {
		perSecond *= 1000
	}
	unit := int64(time.Second) / perSecond
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(whole/perSecond, whole%perSecond*unit).UTC(), true
	}
	whole := int64(value)
	t := time.Unix(whole/perSecond, whole%perSecond*unit+int64((value-float64(whole))*float64(unit)))
	return t.Round(time.Microsecond).UTC(), true // a float holds no more
}
