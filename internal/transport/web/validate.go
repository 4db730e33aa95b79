package web

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// validate returns what a browser would object to before it sends the form.
func (f *Form) validate() []string {
	if f.element.Is("[novalidate]") || f.pressed != nil && f.pressed.has("formnovalidate") {
		return nil
	}
	chosen := map[string]bool{}
	for _, c := range f.controls {
		if c.kind == "radio" && c.checked {
			chosen[c.name] = true
		}
	}
	var problems []string
	for _, c := range f.controls {
		barred := c.disabled || c.isButton() || c.kind == "hidden" || c.kind != "select" && c.has("readonly")
		if barred || c.kind == "radio" && (c.name == "" || chosen[c.name]) || c.element.Is("datalist *") {
			continue
		}
		problem, unread := c.problem()
		name := cmp.Or(c.name, c.element.AttrOr("id", ""), c.label)
		if problem != "" {
			problems = append(problems, fmt.Sprintf("field %q %s", name, problem))
		}
		if unread {
			f.Unchecked = append(f.Unchecked, fmt.Sprintf("the pattern of field %q, which only a browser can read", name))
		}
	}
	return slices.Compact(problems)
}

// problem says which constraint the control breaks, and whether its pattern could not be read.
func (c *control) problem() (problem string, unread bool) {
	if missing := c.missing(); missing != "" || c.isChoice() || c.kind == "select" || c.values[0] == "" {
		return missing, false
	}
	value := c.values[0]
	if _, ok := scales[c.kind]; ok && c.kind != "range" {
		return c.outOfRange(value), false
	}
	// A browser holds only what was typed to a least length.
	if least, ok := c.limit("minlength"); ok && c.edited && typedLength(value) < least {
		return fmt.Sprintf("needs at least %d characters, and has %d", least, typedLength(value)), false
	}
	if !c.isText() || c.kind == "textarea" {
		return "", false
	}
	values := []string{value}
	if c.kind == "email" {
		values = c.addresses(value)
	}
	pattern, hasPattern := c.element.Attr("pattern")
	for _, value := range values {
		switch {
		case c.kind == "email" && !emailSyntax.MatchString(value):
			return fmt.Sprintf("takes an email address, and not %q", value), false
		case c.kind == "url" && !isAbsoluteURL(value):
			return fmt.Sprintf("takes an absolute URL, and not %q", value), false
		case hasPattern:
			if matches, read := matchPattern(pattern, value); !read {
				unread = true
			} else if !matches {
				return "does not match its pattern " + pattern, false
			}
		}
	}
	return "", unread
}

func (c *control) missing() string {
	switch {
	case !c.has("required"):
	case c.kind == "checkbox" && !c.checked:
		return "is required, and is not ticked"
	case c.kind == "radio", c.kind == "select" && !c.hasSelection():
		return "is required, and nothing is chosen"
	case !c.isChoice() && c.kind != "select" && c.values[0] == "":
		return "is required, and is empty"
	}
	return ""
}

// hasSelection does not count a first option without a value, which only prompts.
func (c *control) hasSelection() bool {
	if len(c.options) == 0 {
		return false
	}
	option := c.options[0]
	isFirst := option.IsSelection(c.element.Find("option").First()) && !option.Parent().Is("optgroup")
	return !c.isDropDown() || !isFirst || optionValue(option) != ""
}

func (c *control) outOfRange(text string) string {
	value, low, high := scales[c.kind].parse(text), c.bound("min"), c.bound("max")
	under, over := low != nil && value.Cmp(low) < 0, high != nil && value.Cmp(high) > 0
	if overMidnight := c.kind == "time" && low != nil && high != nil && low.Cmp(high) > 0; overMidnight && under != over {
		under, over = false, false
	}
	switch step := c.step(); {
	case under:
		return fmt.Sprintf("is %s, below its minimum of %s", text, c.element.AttrOr("min", ""))
	case over:
		return fmt.Sprintf("is %s, above its maximum of %s", text, c.element.AttrOr("max", ""))
	case step != nil && !c.stepsTo(value, step).IsInt():
		return fmt.Sprintf("is %s, which is between its steps of %s", text, c.element.AttrOr("step", step.RatString()))
	default:
		return ""
	}
}

// limit reads minlength or maxlength.
func (c *control) limit(attribute string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimSpace(c.element.AttrOr(attribute, "")))
	return n, err == nil && n >= 0 && c.isText()
}

// typedLength counts as JavaScript does.
func typedLength(text string) int {
	return len(utf16.Encode([]rune(strings.ReplaceAll(text, "\r\n", "\n"))))
}

const domainLabel = `[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?`

var emailSyntax = regexp.MustCompile("^[a-zA-Z0-9.!#$%&'*+/=?^_`{|}~-]+@" + domainLabel + `(\.` + domainLabel + `)*$`)

func isAbsoluteURL(text string) bool {
	// A browser takes a stray percent sign, and package url does not.
	u, err := url.Parse(strings.ReplaceAll(text, "%", "%25"))
	if err != nil || u.Scheme == "" {
		return false
	}
	return u.Scheme != "http" && u.Scheme != "https" || u.Host+u.Opaque+strings.Trim(u.Path, "/") != ""
}
