package provider

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/compose"
)

// personalize replaces each key by its value in a letter's subject, headers, bodies and metadata.
// A raw message is written anew for that, with the letter's headers in place of its own.
func (c *Call) personalize(l *letter, values []pair) {
	if len(values) == 0 && (l.raw == nil || len(l.headers) == 0) {
		return
	}
	var oldNew []string
	for _, value := range slices.Backward(values) { // of two sorted keys, the longer comes first
		if value.Name != "" {
			oldNew = append(oldNew, value.Name, string(value.Value))
		}
	}
	replacer := strings.NewReplacer(oldNew...)
	room := c.options.MessageBytes
	replace := func(text string) string {
		out := cappedBuffer{room: room}
		if _, err := replacer.WriteString(&out, text); err != nil {
			l.refusal, room = c.messageTooLarge(), 0
			return ""
		}
		room = out.room
		c.room -= max(0, len(text)-len(out.text)) // what was read costs time, even if little is left of it
		return string(out.text)
	}
	l.subject, l.about.TraceID = replace(l.subject), replace(l.about.TraceID)
	l.about.Metadata = maps.Clone(l.about.Metadata)
	for name, value := range l.about.Metadata {
		l.about.Metadata[name] = replace(value)
	}
	if l.raw != nil {
		l.about.Name = c.api.Name
		l.rewrite(replace)
		return
	}
	l.headers, l.bodies = slices.Clone(l.headers), slices.Clone(l.bodies)
	for i, header := range l.headers {
		l.headers[i].Value = scalar(replace(string(header.Value)))
	}
	for i, body := range l.bodies {
		l.bodies[i].Content = []byte(replace(string(body.Content)))
	}
}

func (l *letter) rewrite(replace func(string) string) {
	set := []compose.Field{{Name: "X-Sentproof-Composed", Value: l.about.Name}, {Name: "X-Sentproof-Trace-ID", Value: l.about.TraceID}}
	for _, header := range l.headers {
		set = append(set, compose.Field{Name: header.Name, Value: string(header.Value)})
	}
	raw, err := compose.Rewrite(l.raw, replace, set...)
	l.forbid(err != nil, "message", "The message cannot be personalized: %v.", err)
	l.raw, l.about.Composed = raw, true
}

type cappedBuffer struct {
	text []byte
	room int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(p) > b.room {
		return 0, errors.New("no room")
	}
	b.text, b.room = append(b.text, p...), b.room-len(p)
	return len(p), nil
}
