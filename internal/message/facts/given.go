package facts

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/currency"

	"github.com/sentproof/sentproof/internal/text/mask"
)

// maxDepth bounds how often a value is decoded inside another: JSON in a form in a URL.
const maxDepth = 6

// Source is where values were given.
type Source struct {
	// Name reads well after "in": "step 1".
	Name string
	// Order is when. A question can leave out what was given later.
	Order int
	// Prompt says that the text may repeat what a model wrote, under the role "assistant". That is left out.
	Prompt bool
}

// field is the place of a value in a source.
type field struct {
	Source
	key string
	// currency is the one that is named beside the value, if any.
	currency string
	depth    int
}

var (
	encodedWord  = regexp.MustCompile(`%[0-9A-Fa-f]{2}|^[\w.\[\]-]+=|://|\?[\w.\[\]-]+=`)
	urlAuthority = regexp.MustCompile(`^.*?://[^/?#]*`)
	zoneName     = regexp.MustCompile(`\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)(?:/[A-Z][A-Za-z_-]+){1,2}`)
	minorKey     = regexp.MustCompile(`(?:^|[^a-zA-Z])(?i:cents?|minor|pence|centavos|paise)(?:$|[^a-z])|[a-z](?:Cents?|Minor|Pence)(?:$|[^a-z])`)
	moneyKey     = regexp.MustCompile(`(?i)amount|total|price|fee|tax|balance|cost|discount|refund|due|value`)
)

// Add takes in the values of a text, which may hold JSON, URLs and URL-encoded forms.
func (s *Set) Add(text string, from Source) { s.addText(text, field{Source: from}) }

func (s *Set) addText(text string, at field) {
	if at.depth++; at.depth > maxDepth {
		s.addPlain(text, at)
		return
	}
	plain := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '{' && text[i] != '[' && (text[i] != '"' || i > 0) {
			continue
		}
		var value any
		decoder := json.NewDecoder(strings.NewReader(text[i:]))
		decoder.UseNumber()
		err := decoder.Decode(&value)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			i += max(int(syntax.Offset)-2, 0)
			continue
		} else if err != nil {
			break
		}
		// The brackets of a form's key, as in items[0]=, hold no value.
		if i > 0 && text[i] == '[' && (isLetter(text[i-1]) || text[i-1] == ']') {
			continue
		}
		s.addEncoded(text[plain:i], at)
		s.addJSON(value, at)
		plain = i + int(decoder.InputOffset())
		i = plain - 1
	}
	s.addEncoded(text[plain:], at)
}

// addEncoded decodes the words that are URLs or forms. Read as they stand, "%20100" would give 20100.
func (s *Set) addEncoded(text string, at field) {
	var plain strings.Builder
	for line := range strings.Lines(text) {
		for word := range strings.FieldsSeq(line) {
			if !strings.ContainsAny(word, "%=/") || !encodedWord.MatchString(word) {
				plain.WriteString(word + " ")
				continue
			}
			// A host's digits and a port are not values. What follows may go on a field: "total=1 250".
			word = urlAuthority.ReplaceAllString(word, "")
			s.addForm(word, at)
			if !strings.ContainsAny(word, "%&?/") {
				plain.WriteString(word[strings.IndexByte(word, '=')+1:] + " ")
			}
		}
		plain.WriteByte('\n')
	}
	s.addPlain(plain.String(), at)
}

func (s *Set) addForm(form string, at field) {
	pairs := strings.FieldsFunc(form, func(r rune) bool { return r == '&' || r == '?' })
	for _, pair := range pairs {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, "currency") {
			at.currency = value
		}
	}
	for _, pair := range pairs {
		at := at
		value := pair
		if key, rest, ok := strings.Cut(pair, "="); ok {
			at.key, value = key, rest
		} else {
			value = strings.ReplaceAll(value, "/", " | ")
		}
		decoded, err := url.QueryUnescape(value)
		if err != nil || decoded == value {
			s.addValue(value, at)
			continue
		}
		s.addText(decoded, at)
		// Outside a form, a plus is a plus: --to=ana+shop@example.test.
		if strings.Contains(value, "+") && !strings.Contains(value, "%") {
			s.addPlain(value, at)
		}
	}
}

func (s *Set) addJSON(value any, at field) {
	switch value := value.(type) {
	case map[string]any:
		if at.Prompt && (value["role"] == "assistant" || value["role"] == "model") {
			return
		}
		keys := slices.Sorted(maps.Keys(value))
		for _, key := range keys {
			if code, ok := value[key].(string); ok && strings.Contains(strings.ToLower(key), "currency") {
				at.currency = code
			}
		}
		for _, key := range keys {
			s.addPlain(key, field{Source: at.Source})
			at.key = key
			s.addJSON(value[key], at)
		}
	case []any:
		for _, item := range value {
			s.addJSON(item, at)
		}
	case json.Number:
		s.addNumber(strings.TrimPrefix(value.String(), "-"), at)
	case string:
		if value != "" && digitsOf(value) == value {
			s.addNumber(value, at)
		} else {
			s.addText(value, at)
		}
	}
}

func (s *Set) addValue(value string, at field) {
	if value != "" && digitsOf(value) == value {
		s.addNumber(value, at)
	} else {
		s.addPlain(value, at)
	}
}

// addNumber takes in a number that a program wrote, whose point is a point.
func (s *Set) addNumber(text string, at field) {
	given := s.note(Number, text, at)
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) > 2 || strings.ContainsAny(text, "eE") {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return
		}
		// A price is shown rounded: 59.970000000000006 as 59.97.
		for _, precision := range []int{2, -1} {
			whole, fraction, _ = strings.Cut(strconv.FormatFloat(n, 'f', precision, 64), ".")
			s.put(decimal(whole, fraction), given)
		}
	}
	value := decimal(whole, fraction)
	if fraction != "" {
		s.put(value, given)
		return
	}
	major := shift(value, -decimalsOf(at.currency))
	if minorKey.MatchString(at.key) {
		s.put(major, given)
		s.put(keyCount+value, given)
		return
	}
	s.put(value, given)
	for _, key := range groupKeys(text, false) {
		s.put(key, given)
	}
	if at.currency != "" && moneyKey.MatchString(at.key) {
		s.put(keyMinor+major, given)
	}
	s.addEpoch(value, given)
}

func decimalsOf(code string) int {
	unit, err := currency.ParseISO(code)
	if err != nil {
		return 2
	}
	decimals, _ := currency.Standard.Rounding(unit)
	return decimals
}

// addEpoch reads a number as seconds or milliseconds since 1970, if that is in this century.
func (s *Set) addEpoch(value string, given *Given) {
	if (len(value) == 10 || len(value) == 13) && value[0] <= '3' {
		seconds, _ := strconv.ParseInt(value[:10], 10, 64)
		s.putInstant(time.Unix(seconds, 0).UTC(), given)
	}
}

func (s *Set) addPlain(text string, at field) {
	if strings.Contains(text, "/") {
		for _, name := range zoneName.FindAllString(text, -1) {
			s.addZone(name)
		}
	}
	for _, f := range newScanner(text).scan() {
		s.addFact(f, at)
	}
}

func (s *Set) addFact(f Fact, at field) {
	given := s.note(f.Kind, f.Text, at)
	if !f.instant.IsZero() {
		s.putInstant(f.instant, given)
		return
	}
	for _, value := range f.values {
		s.put(value, given)
		if date, ok := strings.CutPrefix(value, keyDate); ok {
			for _, key := range vaguerDates(date) {
				s.put(key, given)
			}
		}
		// An ID is often shown by its beginning.
		if id, ok := strings.CutPrefix(value, keyWord); ok {
			for length := 7; length <= min(12, len(id)); length++ {
				s.put(keyWord+id[:length], given)
			}
		}
	}
	switch {
	case f.Kind == Address:
		// A greeting may be made of the address: "Hello user4711".
		local, _, _ := strings.Cut(strings.ToLower(f.Text), "@")
		for word := range strings.FieldsFuncSeq(local, func(r rune) bool { return strings.ContainsRune("._+-", r) }) {
			s.put(keyWord+word, given)
		}
	case f.Kind == Number && !strings.ContainsAny(f.Text, ".,"):
		for _, part := range f.parts {
			s.addFact(part, at)
		}
	}
}

// vaguerDates returns the keys of what a date also gives: its day of the year, its month and its year.
func vaguerDates(date string) []string {
	year, month, day := date[:4], date[5:7], date[8:]
	return []string{keyDate + "????-" + month + "-" + day, keyDate + year + "-" + month + "-??", keyCount + year}
}

// note keeps a value, to name it as the nearest. A secret is compared, but never named.
func (s *Set) note(kind Kind, text string, at field) *Given {
	given := &Given{Text: text, Field: at.key, Source: at.Source, kind: kind}
	if at.key != "" {
		pair, _ := json.Marshal(map[string]string{at.key: text}) // strings always encode
		if !bytes.Equal(mask.JSON(pair), pair) {
			return given
		}
	}
	s.all = append(s.all, given)
	return given
}
