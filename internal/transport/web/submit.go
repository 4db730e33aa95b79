package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/unicode/bidi"
)

// BlockedError says that a browser would not send a form, or not follow where it leads.
type BlockedError struct {
	Reason, Remedy string
	// Scriptable says that a script of the page might make the form work.
	Scriptable bool
}

func (e *BlockedError) Error() string { return e.Reason }

// Request returns what a browser sends for the form. If it would send nothing, the error is a [BlockedError].
func (f *Form) Request() (Request, error) {
	policies := f.page.policies()
	if err := f.checkSendable(policies); err != nil {
		return Request{}, err
	}
	nav := f.page.navigation()
	action, err := f.action(nav.from, policies)
	if err != nil {
		return Request{}, err
	}
	nav.byPerson, nav.formAction = true, policies
	if nav.narrow(nav.from, action) == nil {
		nav.origin = "null"
	}

	var req Request
	if strings.EqualFold(f.attribute("method"), http.MethodPost) {
		req = Post(action.String(), strings.ToLower(f.attribute("enctype")), f.encodedPairs()...)
	} else {
		action.RawQuery, action.ForceQuery = urlencode(f.encodedPairs()), true
		req = Request{Method: http.MethodGet, URL: action.String(), Header: http.Header{}}
	}
	req.navigation = nav
	return req, nil
}

func (f *Form) checkSendable(policies []policy) error {
	if f.pressed != nil && f.pressed.disabled {
		reason := fmt.Sprintf("the button %q is disabled", f.pressed.label)
		return &BlockedError{Reason: reason, Remedy: "enable the button", Scriptable: true}
	}
	if sandboxes(policies, "allow-forms") {
		return &BlockedError{Reason: "the page's Content-Security-Policy has a sandbox that forbids forms", Remedy: "add allow-forms to it"}
	}
	if problems := f.validate(); len(problems) > 0 {
		return &BlockedError{Reason: list(problems), Remedy: "give each field a value that it takes", Scriptable: true}
	}
	if strings.EqualFold(f.attribute("method"), "dialog") {
		return &BlockedError{Reason: "its method is dialog, which only closes a dialog", Remedy: "give it the method post", Scriptable: true}
	}
	return nil
}

func (f *Form) action(from *url.URL, policies []policy) (*url.URL, error) {
	action, err := f.page.resolve(strings.TrimSpace(f.attribute("action")))
	if err != nil {
		return nil, fmt.Errorf("the form's action %w", err)
	}
	if !isWeb(action) {
		reason := fmt.Sprintf("its action is %q, which is no web address", action.Redacted())
		return nil, &BlockedError{Reason: reason, Remedy: "give it an http or https action", Scriptable: true}
	}
	if !isTrustworthy(action) && upgradesRequests(policies) {
		action.Scheme, action.Host = "https", strings.TrimSuffix(action.Host, ":80")
	}
	if !isTrustworthy(action) && from.Scheme == "https" {
		return nil, &BlockedError{
			Reason: fmt.Sprintf("the page is https and its action is %s, so a browser stops at a warning", action.Redacted()),
			Remedy: "give it an https action; behind a proxy, trust X-Forwarded-Proto",
		}
	}
	return action, checkFormAction(policies, from, action, false)
}

// attribute reads the form's attribute, which the pressed button may override.
func (f *Form) attribute(name string) string {
	value := f.element.AttrOr(name, "")
	if f.pressed != nil {
		return f.pressed.element.AttrOr("form"+name, value)
	}
	return value
}

// String describes all that the form sends.
func (f *Form) String() string { return Describe(f.pairs(f.controls)) }

// Given describes the fields that were filled in. The others are the application's own.
func (f *Form) Given() string {
	return Describe(f.pairs(f.where(func(c *control) bool { return c.edited })))
}

// pairs returns the names and values that the controls send, in order.
func (f *Form) pairs(controls []*control) []Pair {
	var pairs []Pair
	for _, c := range controls {
		switch {
		case c.disabled, c.isButton() && c != f.pressed, c.isChoice() && !c.checked:
		case c.kind == "image":
			prefix := ""
			if c.name != "" {
				prefix = c.name + "."
			}
			pairs = append(pairs, Pair{Name: prefix + "x", Value: "0"}, Pair{Name: prefix + "y", Value: "0"})
		case c.name == "":
		case c.kind == "hidden" && strings.EqualFold(c.name, "_charset_"):
			_, name := f.charset()
			pairs = append(pairs, Pair{Name: c.name, Value: name})
		default:
			for _, value := range c.values {
				pairs = append(pairs, Pair{Name: c.name, Value: value, file: c.kind == "file", secret: c.kind == "password"})
			}
			if name := c.element.AttrOr("dirname", ""); name != "" && (c.isText() || c.kind == "hidden") {
				pairs = append(pairs, Pair{Name: name, Value: c.direction()})
			}
		}
	}
	return pairs
}

var crlf = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n", "\r", "\r\n")

func (f *Form) encodedPairs() []Pair {
	set, _ := f.charset()
	encode := func(text string) string {
		encoded, _ := set.NewEncoder().String(crlf.Replace(text)) // it writes what it lacks as character references
		return encoded
	}
	pairs := f.pairs(f.controls)
	for i := range pairs {
		pairs[i].Name, pairs[i].Value = encode(pairs[i].Name), encode(pairs[i].Value)
	}
	return pairs
}

// charset returns the form's character set: its own, or else the page's.
func (f *Form) charset() (encoding.Encoding, string) {
	labels := strings.Fields(strings.ReplaceAll(f.element.AttrOr("accept-charset", ""), ",", " "))
	for _, label := range append(labels, f.page.charset) {
		set, name := charset.Lookup(label)
		if strings.HasPrefix(name, "utf-") || name == "replacement" {
			break
		}
		if set != nil {
			return set, name
		}
	}
	return encoding.Nop, "UTF-8"
}

func (c *control) direction() string {
	dir := strings.ToLower(c.element.Closest(`[dir="ltr" i], [dir="rtl" i], [dir="auto" i]`).AttrOr("dir", "ltr"))
	if dir != "auto" {
		return dir
	}
	for _, r := range c.values[0] {
		switch properties, _ := bidi.LookupRune(r); properties.Class() {
		case bidi.L:
			return "ltr"
		case bidi.R, bidi.AL:
			return "rtl"
		}
	}
	return "ltr"
}
