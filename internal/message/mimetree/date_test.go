package mimetree

import (
	"testing"
	"time"
)

func TestDates(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	standard, other, unzoned := Date{noon, true, true}, Date{noon, true, false}, Date{noon, false, false}
	for text, want := range map[string]Date{
		"Sun, 01 Mar 2026 13:00:00 +0100":       standard,
		"Sun, 01 Mar 2026 04:00:00 -0800 (PST)": standard,
		"Sun, 01 Mar 2026 04:00:00 PST":         standard,
		"1 Mar 26 08:00 EDT":                    standard,
		"Sun, 1 Mar 2026 14:00:00 CEST":         standard,
		"Sun, 01 Mar 2026 12:00:00 GMT":         standard,
		"Sun, 01 Mar 2026 12:00:00 IST":         {noon, false, true},
		"2026-03-01T12:00:00.000Z":              other,
		"2026-03-01T17:30:00+05:30":             other,
		"2026-03-01 13:00:00 +0100 CET m=+0.01": other,
		"Sun Mar  1 04:00:00 PST 2026":          other,
		"Sun Mar 01 12:00:00 +0000 2026":        other,
		"2026-03-01 12:00:00":                   unzoned,
		"Sun Mar  1 12:00:00 2026":              unzoned,
		"Sun, 01 Mar 2026 12:00:00":             unzoned,

		"Sun Mar 01 2026 13:00:00 GMT+0100 (Central European Standard Time)": other,

		"": {}, "soon": {}, "10:00 to 18:00": {}, "01/03/2026 12:00": {}, "1 Mar 2026 01:00:00 PM": {}, "1 Mar 2026 12:00 +2400": {},
	} {
		if got := ReadDate(text); !got.Equal(want.Time) || got.Zoned != want.Zoned || got.Standard != want.Standard {
			t.Errorf("%q gives %v, %v, %v", text, got.Time, got.Zoned, got.Standard)
		}
	}
}

func FuzzReadDate(f *testing.F) {
	f.Add("Sun Mar 01 2026 13:00:00 GMT+0100 (CET)")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ReadDate(text).MarshalText(); err != nil {
			t.Error(err)
		}
	})
}
