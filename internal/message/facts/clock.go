package facts

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	seconds  = `(?::[0-5]\d(?:\.\d+)?)?`
	meridiem = ` ?([AaPp])(?:\. ?[Mm]\.?|[Mm]\b)`
)

var (
	// Each pattern gives the hour, the minute, and the first letter of AM or PM.
	clockPatterns = []*regexp.Regexp{
		regexp.MustCompile(`(\d\d?)(?:[:.]([0-5]\d)` + seconds + `)?` + meridiem),
		regexp.MustCompile(`(\d\d?)(?:[:.]([0-5]\d))? ?(?:Uhr|uur)\b()`),
		regexp.MustCompile(`(\d\d?)(?::|h| h )([0-5]\d)` + seconds + `()`),
		regexp.MustCompile(`(\d\d?) ?[時时点시](?: ?(\d\d?) ?[分분])?()`),
	}
	zoneAfter = regexp.MustCompile(`^ ?\(?((?:UTC|GMT) ?[+-]\d\d?(?::?\d\d)?|[A-Z]{2,4}\b|[+-]\d{4}\b)\)?`)
	offset    = regexp.MustCompile(`([+-])(\d\d?):?(\d\d)?$`)
)

// zones gives the hours east of UTC that a name can stand for.
var zones = map[string][]float64{
	"Z": {0}, "UTC": {0}, "GMT": {0}, "WET": {0}, "WEST": {1}, "BST": {1}, "CET": {1, 2}, "CEST": {2}, "MEZ": {1}, "MESZ": {2},
	"EET": {2}, "EEST": {3}, "MSK": {3}, "IST": {5.5, 1, 2}, "SGT": {8}, "HKT": {8}, "JST": {9}, "KST": {9}, "AWST": {8},
	"AEST": {10}, "AEDT": {11}, "NZST": {12}, "NZDT": {13}, "BRT": {-3}, "HST": {-10}, "SAST": {2}, "WAT": {1}, "EAT": {3},
	"ET": {-5, -4}, "EST": {-5, -4}, "EDT": {-4}, "CT": {-6, -5}, "CST": {-6, -5, 8}, "CDT": {-5},
	"MT": {-7, -6}, "MST": {-7, -6}, "MDT": {-6}, "PT": {-8, -7}, "PST": {-8, -7}, "PDT": {-7},
}

// offsetsOf returns the minutes east of UTC that a zone's name or offset can stand for.
func offsetsOf(zone string) (minutes []int) {
	if m := offset.FindStringSubmatch(zone); m != nil {
		return []int{atoi(m[1]+"1") * (60*atoi(m[2]) + atoi(m[3]))}
	}
	for _, hours := range zones[zone] {
		minutes = append(minutes, int(60*hours))
	}
	return minutes
}

func timeKey(hour, minute int) string { return fmt.Sprintf("%s%02d:%02d", keyTime, hour, minute) }

func (s *scanner) takeTimes() {
	for _, pattern := range clockPatterns {
		s.each(pattern, func(start, end int, g []string) {
			hour, minute := atoi(g[1]), atoi(g[2])
			if hour > 24 || g[3] != "" && hour > 12 {
				return
			}
			var hours []int
			switch half := strings.ToLower(g[3]); {
			case half == "a":
				hours = []int{hour % 12}
			case half == "p":
				hours = []int{hour%12 + 12}
			case hour < 12 && g[1][0] != '0':
				hours = []int{hour, hour + 12}
			default:
				hours = []int{hour % 24}
			}
			var offsets []int
			if zone := zoneAfter.FindSubmatch(s.rest[end:min(end+reach, len(s.rest))]); zone != nil {
				if offsets = offsetsOf(string(zone[1])); offsets != nil {
					end += len(zone[0])
				}
			}
			f := s.fact(Time, start, end)
			f.offsets, f.slight = offsets, g[2] == ""
			for _, hour := range hours {
				f.values = append(f.values, timeKey(hour, minute))
			}
			s.take(f)
		})
	}
}
