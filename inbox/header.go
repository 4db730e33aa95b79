package inbox

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// Field is one header field.
type Field struct {
	Name string `json:"name"`
	// Value is unfolded, with encoded words decoded.
	Value string `json:"value"`
}

// Header is a message's header fields, in their order.
type Header []Field

// Get returns the first value of the named field, or "". The name is case-blind.
func (h Header) Get(name string) string {
	if values := h.Values(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// Values returns every value of the named field.
func (h Header) Values(name string) []string {
	var values []string
	for _, f := range h {
		if strings.EqualFold(f.Name, name) {
			values = append(values, f.Value)
		}
	}
	return values
}

// Header reads the header without decoding the body.
func (m Message) Header() Header {
	var h Header
	for f := range mimetree.Fields(m.Raw) {
		h = append(h, Field{f.Name(), f.Text()})
	}
	return h
}

// MessageID returns the Message-ID header without its angle brackets, or "".
func (m Message) MessageID() string {
	for f := range mimetree.Fields(m.Raw) {
		if f.Is("Message-ID") {
			id := f.Text()
			if _, bracketed, ok := strings.Cut(id, "<"); ok {
				id, _, _ = strings.Cut(bracketed, ">")
			}
			return strings.Trim(id, "< \t")
		}
	}
	return ""
}

// Recipients returns whom the message was delivered to, in lower case and
// once each: the envelope's recipients or, without an envelope, those of the
// delivery headers, or else those of To and Cc.
func (m Message) Recipients() []string {
	to := slices.Clone(m.Envelope.To)
	if len(to) == 0 {
		to = m.headerRecipients()
	}
	for i, address := range to {
		to[i] = strings.ToLower(address)
	}
	return distinct(to)
}

// headerRecipients takes one kind of delivery header, the nearest to the
// envelope, so that an alias and its mailbox do not count as two people.
func (m Message) headerRecipients() []string {
	header := mimetree.Header(slices.Collect(mimetree.Fields(m.Raw)))
	for _, name := range []string{"X-Original-To", "Envelope-To", "X-Envelope-To", "Delivered-To"} {
		// Each hop writes above the one before, so the last is what the sender asked for.
		for _, f := range slices.Backward(header.Named(name)) {
			if to := f.Addresses(); len(to) > 0 {
				return to
			}
		}
	}
	return append(addresses(header, "To"), addresses(header, "Cc")...)
}

func addresses(header mimetree.Header, name string) []string {
	list := []string{}
	for _, f := range header.Named(name) {
		list = append(list, f.Addresses()...)
	}
	return list
}

// distinct drops empty and repeated strings, in place.
func distinct(list []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(list, func(s string) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}
