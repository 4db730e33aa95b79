package web

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/idna"
)

// scale is how a type of input reads its value as a number, so that min, max and step apply.
// Fractions are exact, since 0.3 is a multiple of 0.1 to a browser.
type scale struct {
	// parse returns nil for what is not a value of the type.
	parse func(string) *big.Rat
	// step is the default, in the units that parse returns.
	step    int64
	example string
}

const secondsPerDay = 24 * 60 * 60

var scales = map[string]scale{
	"number":         {parseNumber, 1, "12.5"},
	"range":          {parseNumber, 1, "50"},
	"date":           {parseTime(secondsPerDay, time.DateOnly), 1, "2030-12-31"},
	"month":          {parseMonth, 1, "2030-12"},
	"week":           {parseWeek, 1, "2030-W52"},
	"time":           {parseTime(1, "15:04", time.TimeOnly), 60, "23:59"},
	"datetime-local": {parseTime(1, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateTime), 60, "2030-12-31T23:59"},
}

var (
	numberSyntax = regexp.MustCompile(`^-?(\d{1,300}(\.\d{1,300})?|\.\d{1,300})([eE][-+]?\d{1,2})?$`)
	weekSyntax   = regexp.MustCompile(`^(\d{4})-W(\d\d)$`)
	colorSyntax  = regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`)
	noLineBreaks = strings.NewReplacer("\r", "", "\n", "")
)

func parseNumber(text string) *big.Rat {
	if !numberSyntax.MatchString(text) {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

func parseTime(unitSeconds int64, layouts ...string) func(string) *big.Rat {
	return func(text string) *big.Rat {
		for _, layout := range layouts {
			// Package time also takes an hour of one digit.
			if t, err := time.Parse(layout, text); err == nil && len(text) >= len(layout) {
				return big.NewRat(t.UnixMilli(), 1000*unitSeconds)
			}
		}
		return nil
	}
}

func parseMonth(text string) *big.Rat {
	t, err := time.Parse("2006-01", text)
	if err != nil {
		return nil
	}
	return big.NewRat(int64((t.Year()-1970)*12+int(t.Month())-1), 1)
}

func parseWeek(text string) *big.Rat {
	match := weekSyntax.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	year, _ := strconv.Atoi(match[1])
	week, _ := strconv.Atoi(match[2])
	day := time.Date(year, time.January, 4+7*(week-1), 0, 0, 0, 0, time.UTC) // 4 January is always in week 1
	if inYear, _ := day.ISOWeek(); inYear != year {
		return nil
	}
	monday := day.AddDate(0, 0, -(int(day.Weekday())+6)%7)
	return big.NewRat(monday.Unix()/secondsPerDay+3, 7) // week 1 of 1970 began three days before the epoch
}

// sanitize returns the value that an input holds once it is given the text.
func (c *control) sanitize(text string) string {
	switch c.kind {
	case "text", "search", "tel", "password":
		return noLineBreaks.Replace(text)
	case "url":
		return strings.TrimSpace(noLineBreaks.Replace(text))
	case "email":
		addresses := c.addresses(noLineBreaks.Replace(text))
		for i := range addresses {
			addresses[i] = strings.TrimSpace(addresses[i])
		}
		return strings.Join(addresses, ",")
	case "file":
		return ""
	case "color":
		return sanitizeColor(strings.ToLower(strings.TrimSpace(text)))
	case "range":
		return c.slide(parseNumber(text))
	}
	if scale, ok := scales[c.kind]; ok && scale.parse(text) == nil {
		return ""
	}
	if c.kind == "datetime-local" && text != "" {
		minute := len("2006-01-02T15:04")
		return strings.Replace(text[:minute], " ", "T", 1) + strings.TrimSuffix(text[minute:], ":00")
	}
	return text
}

func (c *control) addresses(value string) []string {
	if c.has("multiple") {
		return strings.Split(value, ",")
	}
	return []string{value}
}

func sanitizeColor(text string) string {
	switch {
	case !colorSyntax.MatchString(text):
		return "#000000"
	case len(text) == len("#rgb"):
		return fmt.Sprintf("#%[1]c%[1]c%[2]c%[2]c%[3]c%[3]c", text[1], text[2], text[3])
	default:
		return text
	}
}

// slide returns where a slider comes to rest. Without a value that is its middle.
func (c *control) slide(value *big.Rat) string {
	low, high := c.bound("min"), c.bound("max")
	if low == nil {
		low = new(big.Rat)
	}
	if high == nil {
		high = big.NewRat(100, 1)
	}
	if high.Cmp(low) < 0 {
		high = low
	}
	switch {
	case value == nil:
		value = new(big.Rat).Add(low, high)
		value.Quo(value, big.NewRat(2, 1))
	case value.Cmp(low) < 0:
		value = low
	case value.Cmp(high) > 0:
		value = high
	}
	if step := c.step(); step != nil {
		steps := c.stepsTo(value, step)
		steps.Add(steps, big.NewRat(1, 2))
		steps.SetInt(new(big.Int).Div(steps.Num(), steps.Denom()))
		value = steps.Add(steps.Mul(steps, step), c.stepBase())
		if value.Cmp(high) > 0 {
			value.Sub(value, step)
		} else if value.Cmp(low) < 0 {
			value.Add(value, step)
		}
	}
	nearest, _ := value.Float64()
	return strconv.FormatFloat(nearest, 'f', -1, 64)
}

// bound reads an attribute that holds a value of the input's type, or returns nil.
func (c *control) bound(attribute string) *big.Rat {
	return scales[c.kind].parse(c.element.AttrOr(attribute, ""))
}

// step is nil if any value will do.
func (c *control) step() *big.Rat {
	text := c.element.AttrOr("step", "")
	if strings.EqualFold(text, "any") {
		return nil
	}
	if step := parseNumber(text); step != nil && step.Sign() > 0 {
		return step
	}
	return big.NewRat(scales[c.kind].step, 1)
}

func (c *control) stepBase() *big.Rat {
	for _, attribute := range []string{"min", "value"} {
		if base := c.bound(attribute); base != nil {
			return base
		}
	}
	return new(big.Rat)
}

func (c *control) stepsTo(value, step *big.Rat) *big.Rat {
	steps := new(big.Rat).Sub(value, c.stepBase())
	return steps.Quo(steps, step)
}

// enter types a text into the control. What a person could not enter is an error.
func (c *control) enter(text string) error {
	if scale, ok := scales[c.kind]; ok && text != "" && scale.parse(text) == nil {
		return fmt.Errorf("takes a value such as %s, and not %q", scale.example, text)
	}
	if most, ok := c.limit("maxlength"); ok && typedLength(text) > most {
		return fmt.Errorf("takes at most %d characters, so a browser cuts off the %d that were given", most, typedLength(text))
	}
	text = c.sanitize(text)
	if local, domain, ok := strings.Cut(text, "@"); ok && c.kind == "email" && strings.ContainsFunc(domain, isBeyondASCII) {
		if ascii, err := idna.Lookup.ToASCII(domain); err == nil {
			text = local + "@" + ascii
		}
	}
	c.values, c.edited = []string{text}, true
	return nil
}

func isBeyondASCII(r rune) bool { return r > '~' }
