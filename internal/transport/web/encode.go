package web

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
)

// The encodings of a form's body.
const (
	URLEncoded = "application/x-www-form-urlencoded"
	Multipart  = "multipart/form-data"
)

// Pair is one name and value of a form, whose order matters.
type Pair struct{ Name, Value string }

// Post returns the request that posts the pairs in an encoding.
func Post(to, encoding string, pairs ...Pair) Request {
	req := Request{Method: http.MethodPost, URL: to, Header: http.Header{"Content-Type": {URLEncoded}}}
	if encoding != Multipart {
		req.Body = []byte(urlencode(pairs))
		return req
	}
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for _, pair := range pairs {
		_ = parts.WriteField(pair.Name, pair.Value) // a buffer cannot fail
	}
	_ = parts.Close()
	req.Body = body.Bytes()
	req.Header.Set("Content-Type", parts.FormDataContentType())
	return req
}

func urlencode(pairs []Pair) string {
	encoded := make([]string, len(pairs))
	for i, pair := range pairs {
		encoded[i] = url.QueryEscape(pair.Name) + "=" + url.QueryEscape(pair.Value)
	}
	return strings.Join(encoded, "&")
}

// Request returns what a browser sends for the form.
func (f *Form) Request() (Request, error) {
	if f.pressed != nil && f.pressed.disabled {
		return Request{}, fmt.Errorf("the button %q is disabled", f.pressed.label)
	}
	action, err := f.page.resolve(f.attribute("action"))
	if err != nil {
		return Request{}, fmt.Errorf("the form's action %w", err)
	}
	from, err := url.Parse(f.page.URL)
	if err != nil {
		return Request{}, err
	}
	from.User, from.Fragment = nil, ""

	var req Request
	if strings.EqualFold(f.attribute("method"), http.MethodPost) {
		req = Post(action.String(), strings.ToLower(f.attribute("enctype")), f.pairs()...)
		req.Header.Set("Origin", from.Scheme+"://"+from.Host)
	} else {
		action.RawQuery = urlencode(f.pairs())
		req = Request{URL: action.String(), Header: http.Header{}}
	}
	if action.Host != from.Host {
		from = &url.URL{Scheme: from.Scheme, Host: from.Host, Path: "/"}
	}
	req.Header.Set("Referer", from.String())
	return req, nil
}

// attribute reads the form's attribute, which the pressed button may override.
func (f *Form) attribute(name string) string {
	value := f.element.AttrOr(name, "")
	if f.pressed != nil {
		return f.pressed.element.AttrOr("form"+name, value)
	}
	return value
}

func (f *Form) pairs() []Pair {
	crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n", "\r", "\r\n")
	var pairs []Pair
	for _, c := range f.controls {
		switch {
		case c.disabled, c.isButton() && c != f.pressed, c.isChoice() && !c.checked:
		case c.kind == "image":
			prefix := strings.TrimPrefix(c.name+".", ".")
			pairs = append(pairs, Pair{prefix + "x", "0"}, Pair{prefix + "y", "0"})
		case c.name != "":
			for _, value := range c.values {
				pairs = append(pairs, Pair{c.name, crlf.Replace(value)})
			}
		}
	}
	return pairs
}
