package facts

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	currencyCodes = `USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|HKD|SGD|TWD|KRW|INR|IDR|THB|VND|MYR|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|` +
		`BGN|RUB|UAH|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|QAR|ILS|` + threeDecimals
	threeDecimals = `KWD|BHD|OMR|JOD|TND`
	// reach is how many bytes beside a number are read for its unit.
	reach = 24
)

var (
	currencyBefore = regexp.MustCompile(`(?:(?:\b[A-Z]{1,2})?\p{Sc}|\b(?:` + currencyCodes + `|Rs\.?|Rp|Fr\.|kr\.?)) ?-?$`)
	currencyAfter  = regexp.MustCompile(`^(?:[.,]-)? ?(?:\p{Sc}|円|元|원|zł|Kč|руб|грн|(?:` + currencyCodes +
		`|TRY|PHP|TL|Ft|kr|(?i:dollars?|euros?|yen|francs?|rupees?|pesos?|reais|kronor|kroner))\b)`)
	centsAfter       = regexp.MustCompile(`^ ?(?:¢|(?i:cents?|pence|centavos|centimes)\b)`)
	scaleAfter       = regexp.MustCompile(`^(?: ?(?i:thousand|million(?:en|s|es)?|billion)\b|[kKM]\b|bn\b|万|萬|만|億|亿|억)`)
	endsInPrice      = regexp.MustCompile(`(?:\d|[.,]\d{2,3} )$`)
	hasThreeDecimals = regexp.MustCompile(threeDecimals)
	uuidPattern      = regexp.MustCompile(`(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)
	longDigitRun     = regexp.MustCompile(`\d{3}`)

	// A numeral is whole, or grouped by threes, or grouped as in India, and may have a fraction.
	pointNumeral = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$`)
	commaNumeral = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,(\d+))?$`)
)

var scales = map[string]int{
	"k": 3, "thousand": 3, "万": 4, "萬": 4, "만": 4, "m": 6, "million": 6, "millionen": 6, "millions": 6, "milliones": 6,
	"億": 8, "亿": 8, "억": 8, "bn": 9, "billion": 9,
}

func (s *scanner) takeUUIDs() {
	if strings.Count(s.source, "-") >= 4 {
		for _, at := range uuidPattern.FindAllIndex(s.rest, -1) {
			s.take(s.fact(Number, at[0], at[1], keyWord+strings.ToLower(strings.ReplaceAll(s.source[at[0]:at[1]], "-", ""))))
		}
	}
}

func (s *scanner) takeNumbers() {
	s.takeIdentifiers()
	first := len(s.found)
	for i := 0; i < len(s.rest); i++ {
		if isDigit(s.rest[i]) {
			end := s.numeralEnd(i)
			s.found = append(s.found, s.numbers(i, end)...)
			i = end
		}
	}
	s.group(s.found[first:])
}

// takeIdentifiers takes the words in which letters and digits are mixed, such as a trace ID. Their digits are no numbers.
func (s *scanner) takeIdentifiers() {
	for start := 0; start < len(s.rest); start++ {
		end, runs := start, 0
		for ; isDigit(s.at(end)) || isLetter(s.at(end)); end++ {
			if isDigit(s.at(end)) && !isDigit(s.at(end-1)) {
				runs++
			}
		}
		word := strings.ToLower(s.source[start:end])
		isHex := len(word) >= 16 && strings.Trim(word, "0123456789abcdef") == "" && strings.ContainsAny(word, "abcdef")
		isProduct := runs == 2 && strings.Trim(word, "0123456789") == "x" // as in 2x250
		if (runs > 1 || isHex) && !isProduct {
			f := s.fact(Number, start, end, keyWord+word)
			f.slight = !longDigitRun.MatchString(word)
			s.take(f)
		}
		start = end
	}
}

// numeralEnd returns the end of the digits and separators that begin at start.
func (s *scanner) numeralEnd(start int) int {
	end, group := start, 0
	for {
		for group = 0; isDigit(s.at(end)); group++ {
			end++
		}
		switch c := s.at(end); {
		case (c == '.' || c == ',' || c == '\'') && isDigit(s.at(end+1)):
		case c == ' ' && group <= 3 && isDigit(s.at(end+1)) && isDigit(s.at(end+2)) && isDigit(s.at(end+3)) && !isDigit(s.at(end+4)):
		default:
			return end
		}
		end++
	}
}

// numbers reads a numeral. What is no numeral as a whole, such as a list or a version, is split.
func (s *scanner) numbers(start, end int) []Fact {
	text := s.source[start:end]
	values := readNumeral(text)
	if len(values) == 0 {
		return s.split(start, end)
	}
	f := s.withUnit(s.fact(Number, start, end, values...))
	if strings.Contains(text, " ") {
		f.parts = s.split(start, end)
	}
	return []Fact{f}
}

// split cuts a numeral at the loosest kind of separator that it has.
func (s *scanner) split(start, end int) (parts []Fact) {
	text := s.source[start:end]
	for _, separator := range []string{" ", "'", ",", "."} {
		if strings.Contains(text, separator) {
			for piece := range strings.SplitSeq(text, separator) {
				parts = append(parts, s.numbers(start, start+len(piece))...)
				start += len(piece) + 1
			}
			break
		}
	}
	return parts
}

// readNumeral returns a numeral's values. "1.250" has two, of which the whole number is the first.
func readNumeral(text string) (values []string) {
	if digitsOf(text) == text {
		return []string{decimal(text, "")}
	}
	for _, pattern := range []*regexp.Regexp{pointNumeral, commaNumeral} {
		m := pattern.FindStringSubmatch(text)
		if m == nil {
			continue
		}
		if value := decimal(digitsOf(m[1]), m[2]); m[2] == "" {
			values = slices.Insert(values, 0, value)
		} else {
			values = append(values, value)
		}
	}
	return slices.Compact(values)
}

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, text)
}

// decimal writes a number without the zeros that say nothing.
func decimal(whole, fraction string) string {
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	return strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), ".")
}

// shift multiplies a decimal by a power of ten.
func shift(value string, places int) string {
	whole, fraction, _ := strings.Cut(value, ".")
	zeros := strings.Repeat("0", max(places, -places))
	digits, point := zeros+whole+fraction+zeros, len(zeros)+len(whole)+places
	return decimal(digits[:point], digits[point:])
}

// withUnit reads what stands around a number: a currency, a scale, a per cent sign or the letters of a reference.
func (s *scanner) withUnit(f Fact) Fact {
	start, end, places := f.start, f.end, 0
	digits := len(digitsOf(f.Text))
	after := func() []byte { return s.rest[end:min(end+reach, len(s.rest))] }
	before := currencyBefore.Find(s.rest[max(start-reach, 0):start])
	if strings.HasSuffix(string(before), " ") && s.ownsSign(start-len(before)) {
		before = nil
	}
	if scale := string(scaleAfter.Find(after())); scale != "" && (before != nil || len(scale) > 2) {
		places = scales[strings.ToLower(strings.TrimSpace(scale))]
		end += len(scale)
	}
	unit, cents := currencyAfter.Find(after()), centsAfter.Find(after())
	switch next := end + len(unit); {
	case before != nil:
		f.Kind, start = Amount, start-len(before)
	case cents != nil:
		f.Kind, end, places = Amount, end+len(cents), -2
	case unit == nil, isDigit(s.at(next)):
	case s.at(next) == ' ' && isDigit(s.at(next+1)) && s.at(end) == ' ' && !s.ownsSign(end+1):
	default:
		f.Kind, end = Amount, next
	}
	f.start, f.end, f.Text = start, end, s.source[start:end]
	f.slight = f.Kind == Number && digits+places < 3

	// A price such as $1,250 is not 1.25, though $3.499 for fuel is 3.499.
	if len(f.values) == 2 && f.Kind == Amount && strings.HasSuffix(f.values[0], "0") && !hasThreeDecimals.MatchString(f.Text) {
		f.values = f.values[:1]
	}
	written := f.values[0]
	for i, value := range f.values {
		f.values[i] = shift(value, places)
	}
	switch {
	case cents != nil:
		f.values = append(f.values, written)
	case f.Kind == Amount:
	case s.at(end) == '%', s.at(end) == ' ' && s.at(end+1) == '%':
		f.values = append(f.values, shift(written, -2))
	case isLetter(s.at(start-1)) || isLetter(s.at(end)):
		for isLetter(s.at(f.start - 1)) {
			f.start--
		}
		for isLetter(s.at(f.end)) {
			f.end++
		}
		f.Text = s.source[f.start:f.end]
		f.values = append(f.values, keyWord+strings.ToLower(f.Text))
	}
	return f
}

// ownsSign says whether a currency between two numbers is the first one's. It is in "5€ 2"
// and in "19,99 € 2", and is not in "2 $ 19.99", where a quantity comes before a price.
func (s *scanner) ownsSign(sign int) bool { return endsInPrice.Match(s.rest[max(sign-reach, 0):sign]) }

// group lets the numbers of a run such as "+1 (555) 010-0100" be read as one, since each writer groups them anew.
func (s *scanner) group(numbers []Fact) {
	const maxLength = 40
	joins := func(a, b Fact) bool {
		return a.Kind == Number && b.Kind == Number && a.end < b.start && b.start-a.end <= 2 &&
			strings.Trim(s.source[a.end:b.start], " -()./") == "" && s.source[a.end:b.start] != ". "
	}
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && joins(numbers[n-1], numbers[n]) {
			n++
		}
		run := numbers[:n]
		numbers = numbers[n:]
		text := s.source[run[0].start:run[n-1].end]
		if len(text) > maxLength || run[0].Kind != Number {
			continue
		}
		keys := groupKeys(text, s.at(run[0].start-1) == '+')
		for i := range run {
			run[i].values = append(run[i].values, keys...)
			if n > 1 {
				run[i].Group = text
			}
		}
	}
}

func groupKeys(text string, international bool) (keys []string) {
	const minDigits = 6
	digits := digitsOf(text)
	// A decimal's digits are not a whole number's.
	if strings.ContainsAny(text, ",'") || strings.Count(text, ".") == 1 {
		return nil
	}
	for countryCode := range 4 {
		if len(digits)-countryCode >= minDigits && (countryCode == 0 || international) {
			keys = append(keys, keyDigits+decimal(digits[countryCode:], ""))
		}
	}
	return keys
}

// hasUnit says whether any digits stand beside what may make them an amount. It is far cheaper than a scan.
func (s *scanner) hasUnit() bool {
	const longestBefore = utf8.UTFMax + len(" -")
	for i := range s.rest {
		if !isDigit(s.rest[i]) {
			continue
		}
		if !isDigit(s.at(i-1)) && currencyBefore.Match(s.rest[max(i-longestBefore, 0):i]) {
			return true
		}
		after := s.rest[i+1 : min(i+1+reach, len(s.rest))]
		if !isDigit(s.at(i+1)) && (currencyAfter.Match(after) || centsAfter.Match(after) || scaleAfter.Match(after)) {
			return true
		}
	}
	return false
}
