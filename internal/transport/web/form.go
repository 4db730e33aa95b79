package web

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Controls selects the elements that [Edit.Control] counts.
const Controls = "input, select, textarea, button"

// Input is what a person does with a form.
type Input struct {
	Fields map[string]string
	// Form is a CSS selector, and Button a label, name or value.
	Form, Button string
}

// Form is a form of a page, filled in.
type Form struct {
	// Index is the form's place among the page's forms.
	Index int `json:"index"`
	// Edits are the changes made, for a real browser to repeat.
	Edits []Edit `json:"edits"`
	// Button is the place of the pressed control, or -1.
	Button int `json:"button"`
	// Unchecked are the constraints that [Form.Request] could not apply.
	Unchecked []string `json:"-"`

	page     *Page
	element  *goquery.Selection
	controls []*control
	pressed  *control
}

// Edit is the new state of one control.
type Edit struct {
	Control int      `json:"control"`
	Values  []string `json:"values"`
	Checked bool     `json:"checked"`
	// Typed says that the value must come from the keyboard, since only then is it held to a least length.
	Typed bool `json:"typed"`
}

// Fill picks one of the page's forms and fills it in. It never guesses: an
// unknown field or several forms that fit are errors that list the candidates.
func (p *Page) Fill(in Input) (*Form, error) {
	forms := p.forms()
	if len(forms) == 0 {
		return nil, errors.New("the page has no form")
	}
	if in.Form != "" {
		selector, err := cascadia.Compile(in.Form)
		if err != nil {
			return nil, fmt.Errorf("%q is not a CSS selector: %w", in.Form, err)
		}
		chosen := slices.DeleteFunc(slices.Clone(forms), func(f *Form) bool { return !f.element.IsMatcher(selector) })
		if len(chosen) == 0 {
			return nil, fmt.Errorf("no form matches %q; the page has %s", in.Form, describeForms(forms))
		}
		forms = chosen
	}
	var filled []*Form
	var problem error
	for _, form := range forms {
		if problem = form.fill(in); problem == nil {
			filled = append(filled, form)
		}
	}
	switch {
	case len(filled) == 1:
		return filled[0], nil
	case len(filled) > 1:
		return nil, fmt.Errorf("%d forms fit, so name a form or a button: %s", len(filled), describeForms(filled))
	case len(forms) == 1:
		return nil, problem
	default:
		return nil, fmt.Errorf("no form takes these fields and this button; the page has %s", describeForms(forms))
	}
}

func (p *Page) forms() []*Form {
	if p.doc == nil {
		return nil
	}
	var forms []*Form
	byNode, byID := map[*html.Node]*Form{}, map[string]*Form{}
	for i, element := range p.doc.Find("form").EachIter() {
		form := &Form{Index: i, Button: -1, page: p, element: element}
		forms = append(forms, form)
		byNode[element.Get(0)] = form
		if id := element.AttrOr("id", ""); id != "" && byID[id] == nil {
			byID[id] = form
		}
	}
	labels := map[string]string{}
	for _, label := range p.doc.Find("label[for]").EachIter() {
		labels[label.AttrOr("for", "")] = htmltext.Visible(label.Get(0))
	}
	// A form opened between table rows is parsed as empty, yet owns the controls after it.
	var stray *Form
	index := -1
	for _, element := range p.doc.Find("form, " + Controls).EachIter() {
		if form := byNode[element.Get(0)]; form != nil {
			if stray = nil; element.Get(0).FirstChild == nil && element.Parent().Is("table, tbody, tr") {
				stray = form
			}
			continue
		}
		index++
		owner := stray
		if id, ok := element.Attr("form"); ok {
			owner = byID[id]
		} else if around := element.Closest("form"); around.Length() > 0 {
			owner = byNode[around.Get(0)]
		}
		if owner != nil {
			owner.controls = append(owner.controls, newControl(index, element, labels))
		}
	}
	for _, form := range forms {
		form.keepLastRadios()
	}
	return forms
}

// keepLastRadios leaves one radio button of each name checked, whatever the page marks.
func (f *Form) keepLastRadios() {
	taken := map[string]bool{}
	for _, c := range slices.Backward(f.controls) {
		if c.kind == "radio" && c.checked {
			c.checked, taken[c.name] = !taken[c.name], true
		}
	}
}

func (f *Form) fill(in Input) error {
	for _, field := range slices.Sorted(maps.Keys(in.Fields)) {
		group, err := f.field(field)
		if err != nil {
			return err
		}
		if err := set(group, in.Fields[field]); err != nil {
			return fmt.Errorf("field %q %w", field, err)
		}
		// A radio button that was found by its own label turns off the others of its name.
		if on := group[0]; on.kind == "radio" && on.checked {
			for _, c := range f.where(func(c *control) bool { return c != on && c.name == on.name }) {
				c.checked = false
			}
		}
	}
	f.Edits = []Edit{}
	for _, c := range f.controls {
		if c.edited {
			_, typed := c.limit("minlength")
			f.Edits = append(f.Edits, Edit{Control: c.index, Values: c.values, Checked: c.checked, Typed: typed})
		}
	}
	return f.press(in.Button)
}

// field finds the controls that a name, an ID or a label stands for.
func (f *Form) field(field string) ([]*control, error) {
	for _, named := range []func(*control) bool{
		func(c *control) bool { return c.name == field },
		func(c *control) bool { return c.element.AttrOr("id", "") == field },
		func(c *control) bool { return c.isLabelled(field) },
	} {
		group := f.where(func(c *control) bool { return !c.isButton() && named(c) })
		if len(group) == 0 {
			continue
		}
		if slices.ContainsFunc(group, func(c *control) bool { return c.name != group[0].name }) {
			return nil, fmt.Errorf("several fields are labelled %q: %s", field, fieldNames(group))
		}
		if group = slices.DeleteFunc(group, func(c *control) bool { return c.disabled }); len(group) == 0 {
			return nil, &BlockedError{Reason: fmt.Sprintf("field %q is disabled", field), Remedy: "leave it out", Scriptable: true}
		}
		return group, nil
	}
	return nil, fmt.Errorf("the form has no field %q; its fields are %s", field, fieldNames(f.controls))
}

func (f *Form) press(label string) error {
	buttons := f.where((*control).submits)
	if label != "" {
		folded := htmltext.FoldTyped(label)
		exact := f.where(func(c *control) bool {
			return c.submits() && (htmltext.FoldTyped(c.label) == folded || c.name == label || slices.Contains(c.values, label))
		})
		if len(exact) == 0 {
			exact = f.where(func(c *control) bool { return c.submits() && strings.Contains(htmltext.FoldTyped(c.label), folded) })
		}
		if len(exact) != 1 {
			return fmt.Errorf("%d buttons match %q; the form's buttons are %s", len(exact), label, buttonLabels(buttons))
		}
		buttons = exact
	}
	if len(buttons) > 0 {
		f.pressed, f.Button = buttons[0], buttons[0].index
	}
	return nil
}

func (f *Form) where(fits func(*control) bool) []*control {
	return slices.DeleteFunc(slices.Clone(f.controls), func(c *control) bool { return !fits(c) })
}

func describeForms(forms []*Form) string {
	var described []string
	for _, f := range forms {
		name := "form"
		if id := f.element.AttrOr("id", ""); id != "" {
			name += "#" + id
		} else if action := f.element.AttrOr("action", ""); action != "" {
			name += fmt.Sprintf("[action=%q]", action)
		}
		described = append(described, fmt.Sprintf("%s (fields: %s; buttons: %s)", name, fieldNames(f.controls), buttonLabels(f.where((*control).submits))))
	}
	return list(described)
}

func fieldNames(controls []*control) string {
	var names []string
	for _, c := range controls {
		if c.name != "" && !c.isButton() && c.kind != "hidden" {
			names = append(names, c.name)
		}
	}
	return list(slices.Compact(names))
}

func buttonLabels(buttons []*control) string {
	var labels []string
	for _, c := range buttons {
		labels = append(labels, fmt.Sprintf("%q", c.label))
	}
	return list(labels)
}

func list(items []string) string { return wording.List(items, 20, "none") }
