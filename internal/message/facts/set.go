package facts

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/text/wording"
)

// The beginnings of the keys that only given values have.
const (
	keyCount   = "count "   // a number that is no amount: a year, or so many cents
	keyMinor   = "minor "   // an amount, if the number that was given is in minor units
	keyInstant = "instant " // a timestamp's time of day, in a zone that was given
)

// maxZones bounds the time zones in which timestamps are read.
const maxZones = 32

var moneyField = regexp.MustCompile(`(?i)amount|total|price|cost|balance|fee|refund|cents`)

// Given is a value in a [Set], with where it came from.
type Given struct {
	Text string
	// Field is the key that the value stood under, if any.
	Field  string
	Source Source

	kind Kind
	// value is the key of its likeliest reading.
	value string
}

// Set holds the values that were given. The zero value is empty. It is not safe for concurrent use.
type Set struct {
	byValue  map[string]*Given
	all      []*Given
	instants []instant
	zones    map[string]*time.Location
	// local holds the dates and times of the instants, by the zone that they were read in.
	local map[string]*Set
}

type instant struct {
	time.Time
	given *Given
}

// put keeps the earliest giving of a value.
func (s *Set) put(value string, given *Given) {
	if s.byValue == nil {
		s.byValue = map[string]*Given{}
	}
	if given.value == "" {
		given.value = value
	}
	if earlier := s.byValue[value]; earlier == nil || given.Source.Order < earlier.Source.Order {
		s.byValue[value] = given
	}
}

func (s *Set) putInstant(t time.Time, given *Given) {
	s.instants, s.local = append(s.instants, instant{t, given}), nil
	if given.value == "" {
		given.value = timeKey(t.Hour(), t.Minute())
	}
	s.putLocal(t, given)
}

func (s *Set) putLocal(t time.Time, given *Given) {
	date := dateKey(t.Year(), int(t.Month()), t.Day())
	for _, key := range append(vaguerDates(date[len(keyDate):]), date, keyInstant+timeKey(t.Hour(), t.Minute())) {
		s.put(key, given)
	}
}

func (s *Set) addZone(name string) {
	if s.zones == nil {
		s.zones = map[string]*time.Location{}
	}
	if s.zones[name] == nil && len(s.zones) < maxZones {
		if zone, err := time.LoadLocation(name); err == nil {
			s.zones[name] = zone
		}
	}
}

// in returns the dates and times of the instants in a zone.
func (s *Set) in(zone *time.Location) *Set {
	if s.local == nil {
		s.local = map[string]*Set{}
	}
	if s.local[zone.String()] == nil {
		local := new(Set)
		for _, t := range s.instants {
			local.putLocal(t.In(zone), t.given)
		}
		s.local[zone.String()] = local
	}
	return s.local[zone.String()]
}

func (s *Set) atOffsets(offsets []int) (sets []*Set) {
	for _, minutes := range offsets {
		sets = append(sets, s.in(time.FixedZone(strconv.Itoa(minutes), 60*minutes)))
	}
	return sets
}

// Answer is what a set says of a fact.
type Answer struct {
	Fact
	// Given is the value that the fact rests on, or nil if there is none.
	Given *Given
	// AsMinorUnits says that it rests on it only if Given, whose field does not say so, counts cents.
	AsMinorUnits bool
}

// Ask looks up each fact of one text among the values whose order is at most until.
func (s *Set) Ask(facts []Fact, until int) []Answer {
	// A date can be a day off its timestamp's, in a zone that was given or that the text names.
	anyZone := []*Set{s}
	for _, zone := range s.zones {
		anyZone = append(anyZone, s.in(zone))
	}
	var offsets []int
	for _, f := range facts {
		offsets = append(offsets, f.offsets...)
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	anyZone = append(anyZone, s.atOffsets(offsets[:min(len(offsets), maxZones)])...)

	answers := make([]Answer, len(facts))
	for i, f := range facts {
		answers[i] = s.answer(f, anyZone, until)
	}
	return answers
}

func (s *Set) answer(f Fact, anyZone []*Set, until int) Answer {
	a := Answer{Fact: f}
	look := func(prefix string, sets ...*Set) bool {
		for _, set := range sets {
			for _, value := range f.values {
				if given := set.byValue[prefix+value]; given != nil && given.Source.Order <= until {
					a.Given = given
					return true
				}
			}
		}
		return false
	}
	switch {
	case look("", s):
	case f.Kind == Date:
		look("", anyZone...)
	case f.Kind == Time && f.offsets != nil:
		look(keyInstant, s.atOffsets(f.offsets)...)
	case f.Kind == Time:
		look(keyInstant, anyZone...)
	case f.Kind == Number && look(keyCount, anyZone...):
	case look(keyMinor, s):
		a.AsMinorUnits = true
	default:
		for _, part := range f.parts {
			if a.Given = s.answer(part, anyZone, until).Given; a.Given == nil {
				break
			}
		}
	}
	return a
}

// Nearest returns the given value of the fact's sort that is most like it, or nil if there is none.
func (s *Set) Nearest(f Fact, until int) *Given {
	const maxCompared = 64
	sort := func(kind Kind) Kind {
		if kind == Amount {
			return Number
		}
		return kind
	}
	want := wording.Shorten(f.values[0], maxCompared)
	wantNumber, _ := strconv.ParseFloat(want, 64)
	var nearest *Given
	best := []float64{math.Inf(1)}
	for _, given := range s.all {
		if sort(given.kind) != sort(f.Kind) || given.Source.Order > until || given.value == "" {
			continue
		}
		value := wording.Shorten(given.value, maxCompared)
		edits := min(wording.Distance(want, value), wording.Distance(strings.ReplaceAll(want, ".", ""), strings.ReplaceAll(value, ".", "")))
		// Beyond a slip of two characters, the size of a number says more than its digits.
		score := []float64{float64(min(edits, 3)), 0, float64(edits)}
		if isMoney := given.kind == Amount || moneyField.MatchString(given.Field); edits > 2 && isMoney != (f.Kind == Amount) {
			score[1] = 1
		}
		if number, err := strconv.ParseFloat(value, 64); err == nil && wantNumber > 0 {
			score[2] = math.Abs(number-wantNumber) / max(number, wantNumber)
		}
		if slices.Compare(score, best) < 0 {
			nearest, best = given, score
		}
	}
	return nearest
}
