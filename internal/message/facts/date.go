package facts

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// monthNames has a line for each month, in English, German, French, Spanish, Portuguese, Italian,
// Dutch, the Nordic languages, Polish, Czech, Turkish, Indonesian, Russian and Ukrainian.
var monthNames = [12]string{
	"january januar jänner janvier enero janeiro gennaio januari tammikuuta stycznia ledna ocak января январь січня|jan janv ene gen sty янв",
	"february februar février febrero fevereiro febbraio februari helmikuuta lutego února şubat февраля февраль лютого|feb févr fév fev lut фев февр",
	"märz marzo março maart marts maaliskuuta marca března maret марта март березня|march mars mart mar mär mrz mrt мар",
	"april avril abril aprile huhtikuuta kwietnia dubna nisan апреля апрель квітня|apr avr abr kwi апр",
	"mayo maio maggio toukokuuta maja května mayıs мая май травня|may mai mei maj mag",
	"june juni juin junio junho giugno kesäkuuta czerwca června haziran июня июнь червня|jun giu cze июн",
	"july juli juillet julio julho luglio heinäkuuta lipca července temmuz июля июль липня|jul juil lug lip июл",
	"august août agosto augustus augusti elokuuta sierpnia srpna ağustos agustus августа август серпня|aug ago sie авг",
	"september septembre septiembre setembro settembre syyskuuta września září eylül сентября сентябрь вересня|sep sept set wrz сен сент",
	"october oktober octobre octubre outubro ottobre lokakuuta października října ekim октября октябрь жовтня|oct okt out ott paź окт",
	"november novembre noviembre novembro marraskuuta listopada listopadu kasım ноября ноябрь листопада|nov lis ноя нояб",
	"december dezember décembre diciembre dezembro dicembre desember joulukuuta grudnia prosince aralık декабря декабрь грудня|dec dez déc dic des gru дек",
}

type month struct {
	number int
	// doubtful names are short, and may be other words: "5 out of 6", "3 may fail".
	doubtful bool
}

var months = sync.OnceValue(func() map[string]month {
	byName := map[string]month{}
	for i, line := range monthNames {
		sure, doubtful, _ := strings.Cut(line, "|")
		for name := range strings.FieldsSeq(sure) {
			byName[name] = month{i + 1, false}
		}
		for name := range strings.FieldsSeq(doubtful) {
			byName[name] = month{i + 1, true}
		}
	}
	return byName
})

const (
	ordinal     = `(?:st|nd|rd|th|er|º|°)?`
	yearPattern = `((?:19|20|21)\d\d)`
)

var (
	timestampPattern = regexp.MustCompile(`(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d)(?::\d\d(?:[.,]\d+)?)?(Z| ?[+-]\d\d:?\d\d\b|\+00\b| UTC)?`)
	yearFirst        = regexp.MustCompile(yearPattern + `(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?)(\d\d?)`)
	yearLast         = regexp.MustCompile(`(\d\d?)([-/]|\. ?)(\d\d?)([-/]|\. ?)((?:19|20|21)?\d\d)`)
	eastAsianDate    = regexp.MustCompile(`(?:` + yearPattern + ` ?[年년] ?)?(\d\d?) ?[月월](?: ?(\d\d?) ?[日号일])?`)

	dayBeforeMonth = regexp.MustCompile(`(?:^|[^\d.,:])(\d\d?)` + ordinal + `(?:\.? | de | of |[-./])?$`)
	dayAfterMonth  = regexp.MustCompile(`^\.? (?:the )?(\d\d?)` + ordinal)
	yearAfter      = regexp.MustCompile(`^\.?(?:,? | del? |[-/,])?` + yearPattern)
	shortYearAfter = regexp.MustCompile(`^-(\d\d)`)
)

func atoi[T string | []byte](digits T) int {
	n, _ := strconv.Atoi(string(digits))
	return n
}

// dateKey takes 0 for a year or a day that is not said.
func dateKey(year, month, day int) string {
	y, d := fmt.Sprintf("%04d", year), fmt.Sprintf("%02d", day)
	if year == 0 {
		y = "????"
	}
	if day == 0 {
		d = "??"
	}
	return fmt.Sprintf("%s%s-%02d-%s", keyDate, y, month, d)
}

func isDay(month, day int) bool { return 1 <= month && month <= 12 && 1 <= day && day <= 31 }

// each calls do with the place and the groups of each match that stands alone.
func (s *scanner) each(pattern *regexp.Regexp, do func(start, end int, groups []string)) {
	for _, at := range pattern.FindAllSubmatchIndex(s.rest, -1) {
		groups := make([]string, len(at)/2)
		for i := range groups {
			if at[2*i] >= 0 {
				groups[i] = s.source[at[2*i]:at[2*i+1]]
			}
		}
		// An earlier match may have taken this one as its zone.
		if s.at(at[0]) != 0 && s.standsAlone(at[0], at[1]) {
			do(at[0], at[1], groups)
		}
	}
}

// takeTimestamps makes a date and a time of each, with the time holding the instant if there is a zone.
func (s *scanner) takeTimestamps() {
	s.each(timestampPattern, func(start, end int, g []string) {
		const dateLength = len("2006-01-02")
		clock := s.fact(Time, start+dateLength+1, end, timeKey(atoi(g[4]), atoi(g[5])))
		if clock.offsets = offsetsOf(strings.TrimSpace(g[6])); clock.offsets != nil {
			zone := time.FixedZone("", 60*clock.offsets[0])
			clock.instant = time.Date(atoi(g[1]), time.Month(atoi(g[2])), atoi(g[3]), atoi(g[4]), atoi(g[5]), 0, 0, zone)
		}
		s.take(s.fact(Date, start, start+dateLength, dateKey(atoi(g[1]), atoi(g[2]), atoi(g[3]))))
		s.take(clock)
	})
}

func (s *scanner) takeDates() {
	s.each(yearFirst, func(start, end int, g []string) {
		if isDay(atoi(g[2]), atoi(g[3])) {
			s.take(s.fact(Date, start, end, dateKey(atoi(g[1]), atoi(g[2]), atoi(g[3]))))
		}
	})
	s.each(yearLast, s.takeYearLast)
	if strings.ContainsAny(s.source, "月월") {
		s.each(eastAsianDate, func(start, end int, g []string) {
			if g[1] != "" || g[3] != "" {
				s.take(s.fact(Date, start, end, dateKey(atoi(g[1]), atoi(g[2]), atoi(g[3]))))
			}
		})
	}
	start := -1
	for i, r := range s.source + " " {
		switch isWord := unicode.IsLetter(r) && s.at(i) != 0; {
		case isWord && start < 0:
			start = i
		case !isWord && start >= 0:
			if m, ok := months()[strings.ToLower(s.source[start:i])]; ok {
				s.takeNamedDate(m, start, i)
			}
			start = -1
		}
	}
}

// takeYearLast reads 3/4/2026 both ways, and 3.4.2026 with the day first.
func (s *scanner) takeYearLast(start, end int, g []string) {
	first, second, year := atoi(g[1]), atoi(g[3]), atoi(g[5])
	inLongerRun := s.at(start-1) == g[2][0] && isDigit(s.at(start-2)) || s.at(end) == g[2][0] && isDigit(s.at(end+1))
	if g[2] != g[4] || inLongerRun {
		return
	}
	if year < 100 {
		// With a short year, only 3/4/26 and 03.04.26 are likelier dates than versions or sort codes.
		if g[2] != "/" && (g[2] != "." || len(g[1]+g[3]) < 4) {
			return
		}
		year += 2000
	}
	var values []string
	if isDay(second, first) {
		values = append(values, dateKey(year, second, first))
	}
	if isDay(first, second) && (g[2][0] != '.' || values == nil) {
		values = append(values, dateKey(year, first, second))
	}
	if values != nil {
		s.take(s.fact(Date, start, end, values...))
	}
}

// takeNamedDate looks for a day and a year around the name of a month.
func (s *scanner) takeNamedDate(m month, start, end int) {
	initial, _ := utf8.DecodeRuneInString(s.source[start:])
	from := max(start-reach, 0)
	after := func() []byte { return s.rest[end:min(end+reach, len(s.rest))] }
	day, year := 0, 0
	before, behind := dayBeforeMonth.FindSubmatchIndex(s.rest[from:start]), dayAfterMonth.FindSubmatch(after())
	if behind != nil && (!s.standsAlone(start, end+len(behind[0])) || s.at(end+len(behind[0])) == ':') {
		behind = nil
	}
	switch {
	// In "order 12 March 4, 2026" the year shows which number is the day.
	case behind != nil && (before == nil || yearAfter.Match(after()[len(behind[0]):])):
		day, end = atoi(behind[1]), end+len(behind[0])
	case before != nil && !isLetter(s.at(from+before[2]-1)):
		day, start = atoi(s.rest[from+before[2]:from+before[3]]), from+before[2]
	}
	if y := yearAfter.FindSubmatch(after()); y != nil && s.standsAlone(start, end+len(y[0])) {
		year, end = atoi(y[1]), end+len(y[0])
	} else if y := shortYearAfter.FindSubmatch(after()); y != nil && strings.Contains(s.source[start:end], "-") {
		year, end = 2000+atoi(y[1]), end+len(y[0])
	}
	isWord := m.doubtful && (day == 0 || year == 0) && !unicode.IsUpper(initial)
	if (day != 0 || year != 0) && day <= 31 && !isWord && s.standsAlone(start, end) {
		s.take(s.fact(Date, start, end, dateKey(year, m.number, day)))
	}
}
