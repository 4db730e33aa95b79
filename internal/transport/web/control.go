package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// control is an input, select, textarea or button, with its present state.
type control struct {
	index             int
	element           *goquery.Selection
	kind, name, label string
	values            []string
	// options are the chosen ones of a select.
	options           []*goquery.Selection
	checked, disabled bool
	edited            bool
}

// textKinds are the controls that take any text, and otherKinds the remaining types of input.
var (
	textKinds  = strings.Fields("text search tel url email password textarea")
	otherKinds = strings.Fields("hidden number range color date month week time datetime-local checkbox radio file submit image reset button")
)

func newControl(index int, element *goquery.Selection, labels map[string]string) *control {
	c := &control{
		index:    index,
		element:  element,
		kind:     strings.ToLower(element.AttrOr("type", "")),
		name:     element.AttrOr("name", ""),
		values:   []string{element.AttrOr("value", "")},
		checked:  element.Is("[checked]"),
		disabled: isDisabled(element),
	}
	c.label = labels[element.AttrOr("id", "")]
	if around := element.Closest("label"); c.label == "" && around.Length() > 0 {
		around = around.Clone()
		around.Find(Controls).Remove()
		c.label = around.Text()
	}
	switch goquery.NodeName(element) {
	case "textarea":
		c.kind, c.values = "textarea", []string{element.Text()}
	case "select":
		c.kind = "select"
		c.selectDefaults()
	case "button":
		if c.kind != "button" && c.kind != "reset" {
			c.kind = "submit"
		}
		c.label = htmltext.Visible(element.Get(0))
	default:
		c.readInput()
	}
	c.label = cmp.Or(strings.Join(strings.Fields(c.label), " "), element.AttrOr("aria-label", ""), element.AttrOr("placeholder", ""))
	return c
}

func (c *control) readInput() {
	if c.kind == "textarea" || !c.isText() && !slices.Contains(otherKinds, c.kind) {
		c.kind = "text"
	}
	switch {
	case c.isChoice():
		c.values[0] = c.element.AttrOr("value", "on")
	case c.isButton():
		c.label = cmp.Or(c.values[0], c.element.AttrOr("alt", "Submit"))
		c.values[0] = c.element.AttrOr("value", "Submit")
	default:
		c.values[0] = c.sanitize(c.values[0])
	}
}

// isDisabled knows that a disabled fieldset leaves its first legend alone.
func isDisabled(element *goquery.Selection) bool {
	for _, fieldset := range element.ParentsFiltered("fieldset[disabled]").EachIter() {
		if !fieldset.ChildrenFiltered("legend").First().Contains(element.Get(0)) {
			return true
		}
	}
	return element.Is("[disabled]")
}

func (c *control) has(attribute string) bool {
	_, ok := c.element.Attr(attribute)
	return ok
}

func (c *control) isText() bool   { return slices.Contains(textKinds, c.kind) }
func (c *control) isChoice() bool { return c.kind == "checkbox" || c.kind == "radio" }
func (c *control) submits() bool  { return c.kind == "submit" || c.kind == "image" }
func (c *control) isButton() bool { return c.submits() || c.kind == "button" || c.kind == "reset" }

// isLabelled overlooks the colon or the star that ends many labels.
func (c *control) isLabelled(label string) bool {
	bare := func(s string) string { return strings.TrimRight(htmltext.FoldTyped(s), ":* ") }
	return c.label != "" && bare(c.label) == bare(label)
}

func optionValue(option *goquery.Selection) string {
	return option.AttrOr("value", strings.Join(strings.Fields(option.Text()), " "))
}

const disabledOptions = "[disabled], optgroup[disabled] *"

func (c *control) enabledOptions() *goquery.Selection {
	return c.element.Find("option").Not(disabledOptions)
}

// isDropDown tells a select that always shows one option from a list box.
func (c *control) isDropDown() bool {
	rows, _ := strconv.Atoi(c.element.AttrOr("size", "")) // a bad size is none
	return !c.has("multiple") && rows <= 1
}

func (c *control) selectDefaults() {
	chosen := c.element.Find("option[selected]")
	if !c.has("multiple") {
		chosen = chosen.Last()
	}
	if chosen.Length() == 0 && c.isDropDown() {
		chosen = c.enabledOptions().First()
	}
	c.selectOptions(chosen)
}

func (c *control) selectOptions(chosen *goquery.Selection) {
	c.options, c.values = nil, []string{}
	for _, option := range chosen.EachIter() {
		c.options = append(c.options, option)
		if !option.Is(disabledOptions) {
			c.values = append(c.values, optionValue(option))
		}
	}
}

// set gives a value to the controls that share a name.
func set(group []*control, value string) error {
	// Frameworks put a hidden default before a checkbox of the same name.
	if shown := slices.DeleteFunc(slices.Clone(group), func(c *control) bool { return c.kind == "hidden" }); len(shown) > 0 {
		group = shown
	}
	switch first := group[0]; {
	case first.isChoice():
		return tick(group, value)
	case first.kind == "select":
		return choose(first, value)
	case first.kind == "file":
		return errors.New("is a file upload, which is not supported")
	case first.element.Is("[readonly]"):
		return &BlockedError{Reason: "is read-only", Remedy: "leave it out", Scriptable: true}
	default:
		return first.enter(value)
	}
}

func tick(group []*control, value string) error {
	var values, labels []string
	for _, c := range group {
		values, labels = append(values, c.values[0]), append(labels, c.label)
	}
	picked, err := pick(values, labels, value, group[0].kind == "checkbox")
	if err != nil && len(group) == 1 {
		switch strings.ToLower(value) {
		case "true", "on", "yes", "1":
			picked, err = []int{0}, nil
		case "false", "off", "no", "0":
			picked, err = nil, nil
		}
	}
	for i, c := range group {
		c.checked, c.edited = slices.Contains(picked, i), true
	}
	return err
}

func choose(c *control, value string) error {
	var values, labels []string
	options := c.enabledOptions()
	for _, option := range options.EachIter() {
		values, labels = append(values, optionValue(option)), append(labels, option.Text())
	}
	picked, err := pick(values, labels, value, c.element.Is("[multiple]"))
	c.selectOptions(options.FilterFunction(func(i int, _ *goquery.Selection) bool { return slices.Contains(picked, i) }))
	c.edited = true
	return err
}

// pick finds a choice by its value or label. Where several may be chosen, commas separate them.
func pick(values, labels []string, want string, several bool) ([]int, error) {
	find := func(want string) int {
		if i := slices.Index(values, want); i >= 0 || want == "" {
			return i
		}
		return slices.IndexFunc(labels, func(label string) bool { return htmltext.FoldTyped(label) == htmltext.FoldTyped(want) })
	}
	picked := []int{find(want)}
	if picked[0] < 0 && several {
		picked = nil
		for _, part := range strings.FieldsFunc(want, func(r rune) bool { return r == ',' }) {
			picked = append(picked, find(strings.TrimSpace(part)))
		}
	}
	if slices.Contains(picked, -1) {
		return nil, fmt.Errorf("has no choice %q; its choices are %s", want, list(values))
	}
	return picked, nil
}
