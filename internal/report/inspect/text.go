package inspect

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// String writes the message for a terminal.
func (m Message) String() string {
	var b strings.Builder
	row := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-12s%s\n", name, term.Line(text))
		}
	}
	fmt.Fprintln(&b, term.Line(m.Source))
	row("subject", cmp.Or(m.Subject, "(none)"))
	row("from", m.From)
	row("to", strings.Join(m.To, ", "))
	row("cc", strings.Join(m.Cc, ", "))
	row("envelope", strings.Join(m.Envelope.To, ", "))
	if !m.Date.IsZero() {
		row("date", m.Date.Format(time.RFC1123Z))
	}
	row("trace", m.TraceID)
	row("shows", m.Excerpt(200))
	row("codes", strings.Join(m.Codes, ", "))
	for _, a := range m.Attachments {
		row("attachment", fmt.Sprintf("%s (%s, %d bytes)", cmp.Or(a.Filename, "part "+a.Part), a.ContentType, len(a.Data)))
	}
	for _, e := range m.Events {
		row("calendar", strings.TrimSpace(fmt.Sprintf("%s %q at %s", e.Method, e.Summary, cmp.Or(e.Start, "no time"))))
	}
	switch {
	case m.CTA != nil:
		row("cta", *m.CTA)
	case len(m.CTACandidates) > 0:
		row("cta", "ambiguous; the candidates are "+strings.Join(m.CTACandidates, " "))
	default:
		row("cta", "none")
	}
	if m.Unsubscribe != nil && m.OneClick {
		row("unsubscribe", *m.Unsubscribe+" (one-click)")
	} else if m.Unsubscribe != nil {
		row("unsubscribe", *m.Unsubscribe)
	}
	for _, link := range m.Links {
		row("link", fmt.Sprintf("%q %s (%s, %s)", wording.Shorten(link.Text, 60), link.URL, link.Role, link.Source))
		if link.Wrapped != "" {
			row("", "wrapped as "+link.Wrapped)
		}
	}
	for _, result := range m.LinkChecks {
		row(string(result.Outcome), result.String())
	}
	for _, f := range m.Findings {
		row(string(f.Severity), fmt.Sprintf("%s (%s): %s", f.Rule, f.Place, f.Message))
		if f.Severity != inbox.SeverityInfo {
			row("", f.Remedy)
		}
	}
	if m.HTMLCheck != nil {
		label := "clients"
		for _, line := range clientLines(m.HTMLCheck) {
			row(label, line)
			label = ""
		}
	}
	return b.String()
}

// Excerpt returns the start of the text that a reader sees, on one line.
func (m Message) Excerpt(length int) string {
	return wording.Shorten(strings.Join(strings.Fields(wording.Shorten(m.visible, 20*length)), " "), length)
}
