package provider

import (
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/message/compose"
)

const hostedPlaceholder = "The provider hosts this message's template, so its content is not known."

// message returns the letter as the provider would write it, marked as our work.
func (l *letter) message(id string, addresses addressed, now time.Time) compose.Message {
	m := compose.Message{
		From: addresses["From"], To: addresses["To"], Cc: addresses["Cc"], ReplyTo: addresses["Reply-To"],
		Subject: l.subject, Date: now, MessageID: id + "@sentproof.invalid",
		Bodies: l.bodies, Attachments: l.attachments,
	}
	if len(m.Bodies) == 0 && l.hosted() {
		m.Bodies = []compose.Part{compose.Text(hostedPlaceholder)}
	}
	for _, mark := range []pair{{"X-Sentproof-Composed", scalar(l.about.Name)}, {"X-Sentproof-Trace-ID", scalar(l.about.TraceID)}} {
		if mark.Value != "" && !slices.ContainsFunc(l.headers, func(h pair) bool { return strings.EqualFold(h.Name, mark.Name) }) {
			m.Fields = append(m.Fields, compose.Field{Name: mark.Name, Value: string(mark.Value)})
		}
	}
	for _, header := range l.headers {
		m.Fields = append(m.Fields, compose.Field{Name: header.Name, Value: string(header.Value)})
	}
	return m
}
