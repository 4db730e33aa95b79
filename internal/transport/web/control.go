package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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
	checked, disabled bool
	edited            bool
}

func newControl(index int, element *goquery.Selection, labels map[string]string) *control {
	c := &control{
		index:    index,
		element:  element,
		kind:     strings.ToLower(element.AttrOr("type", "")),
		name:     element.AttrOr("name", ""),
		values:   []string{element.AttrOr("value", "")},
		checked:  element.Is("[checked]"),
		disabled: element.Is("[disabled], fieldset[disabled] *"),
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
		c.kind, c.values = "select", selected(element)
	case "button":
		c.kind, c.label = cmp.Or(c.kind, "submit"), htmltext.Visible(element.Get(0))
	default:
		if c.isChoice() {
			c.values[0] = element.AttrOr("value", "on")
		} else if c.isButton() {
			c.label = cmp.Or(c.values[0], element.AttrOr("alt", "Submit"))
		}
	}
	c.label = cmp.Or(strings.Join(strings.Fields(c.label), " "), element.AttrOr("aria-label", ""), element.AttrOr("placeholder", ""))
	return c
}

func (c *control) isChoice() bool { return c.kind == "checkbox" || c.kind == "radio" }
func (c *control) submits() bool  { return c.kind == "submit" || c.kind == "image" }
func (c *control) isButton() bool { return c.submits() || c.kind == "button" || c.kind == "reset" }

// isLabelled overlooks the colon or the star that ends many labels.
func (c *control) isLabelled(label string) bool {
	bare := func(s string) string { return strings.TrimRight(htmltext.Fold(s), ":* ") }
	return c.label != "" && bare(c.label) == bare(label)
}

func optionValue(option *goquery.Selection) string {
	return option.AttrOr("value", strings.Join(strings.Fields(option.Text()), " "))
}

func selected(list *goquery.Selection) []string {
	chosen := list.Find("option[selected]")
	if !list.Is("[multiple]") {
		if chosen = chosen.Last(); chosen.Length() == 0 {
			chosen = list.Find("option:not([disabled])").First()
		}
	}
	return goquery.Map(chosen.Not("[disabled]"), func(_ int, option *goquery.Selection) string { return optionValue(option) })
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
		return errors.New("is read-only")
	default:
		first.values, first.edited = []string{value}, true
		return nil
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
	for _, option := range c.element.Find("option:not([disabled])").EachIter() {
		values, labels = append(values, optionValue(option)), append(labels, option.Text())
	}
	picked, err := pick(values, labels, value, c.element.Is("[multiple]"))
	c.values, c.edited = []string{}, true
	for _, i := range picked {
		c.values = append(c.values, values[i])
	}
	return err
}

// pick finds a choice by its value or label. Where several may be chosen, commas separate them.
func pick(values, labels []string, want string, several bool) ([]int, error) {
	find := func(want string) int {
		if i := slices.Index(values, want); i >= 0 || want == "" {
			return i
		}
		return slices.IndexFunc(labels, func(label string) bool { return htmltext.Fold(label) == htmltext.Fold(want) })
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
