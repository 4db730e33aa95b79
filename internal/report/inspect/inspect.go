// Package inspect shows a message with its links and findings.
package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/calendar"
	"github.com/sentproof/sentproof/internal/message/htmlcheck"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Options say what to do beyond reading. With the zero value nothing is requested or looked up.
type Options struct {
	// Network, if set, requests the links that Links selects.
	Network *web.Network
	Links   web.LinkCheck
	// LookupTXT, if set, gives the keys to verify DKIM with.
	LookupTXT    func(name string) ([]string, error)
	Waive        []string
	TraceHeaders []string
	// HTMLCheck asks which mail clients lack what the HTML uses.
	HTMLCheck bool
}

// Message is what there is to say of one message. Its lists are never nil.
type Message struct {
	Source    string         `json:"source"`
	TraceID   string         `json:"trace_id"`
	MessageID string         `json:"message_id"`
	Envelope  inbox.Envelope `json:"envelope,omitzero"`
	Subject   string         `json:"subject"`
	From      string         `json:"from"`
	To        []string       `json:"to"`
	Cc        []string       `json:"cc"`
	Date      time.Time      `json:"date,omitzero"`
	Text      string         `json:"text"`
	HTML      string         `json:"html"`
	Codes     []string       `json:"codes"`
	// Attachments are the named parts, and calendars.
	Attachments []inbox.Attachment `json:"attachments"`
	// Events are those of the calendars.
	Events        []calendar.Event `json:"events"`
	Links         []inbox.Link     `json:"links"`
	Images        []string         `json:"images"`
	CTA           *string          `json:"cta"`
	CTACandidates []string         `json:"cta_candidates"`
	// Unsubscribe is the header's web URL, or else the body's link.
	Unsubscribe *string          `json:"unsubscribe"`
	OneClick    bool             `json:"one_click"`
	Findings    []inbox.Finding  `json:"findings"`
	LinkChecks  []web.LinkResult `json:"link_checks"`
	// HTMLCheck is there if it was asked for and the message has HTML. It is no part of the state.
	HTMLCheck *htmlcheck.Report `json:"html_check,omitempty"`

	visible string
}

// Of inspects a message.
func Of(ctx context.Context, m inbox.Message, options Options) Message {
	c := m.Decode()
	out := Message{
		Source: cmp.Or(m.Location, m.ID), MessageID: strings.Trim(m.Header().Get("Message-ID"), "<> "), Envelope: m.Envelope,
		Subject: c.Subject, From: c.From, To: c.To, Cc: c.Cc, Date: c.Date, Text: c.Text, HTML: c.HTML, Codes: c.Codes,
		Attachments: slices.DeleteFunc(slices.Clone(c.Attachments), func(a inbox.Attachment) bool { return a.Filename == "" && !calendar.Is(a.ContentType, "") }),
		Events:      events(c.Attachments),
		Links:       c.Links, Images: c.Images, CTACandidates: []string{}, OneClick: c.Unsubscribe.OneClick,
		Findings: c.Findings, LinkChecks: []web.LinkResult{}, visible: c.Visible,
	}
	if traces := m.TraceIDs(options.TraceHeaders...); len(traces) > 0 {
		out.TraceID = traces[0]
	}
	if c.CTA != nil {
		out.CTA = &c.CTA.URL
	}
	for _, link := range c.CTACandidates {
		out.CTACandidates = append(out.CTACandidates, link.URL)
	}
	if link := cmp.Or(c.Unsubscribe.Header, c.Unsubscribe.Link); link != "" {
		out.Unsubscribe = &link
	}
	if options.LookupTXT != nil {
		out.Findings = append(out.Findings, m.VerifyDKIM(options.LookupTXT)...)
	}
	out.Findings = slices.DeleteFunc(out.Findings, func(f inbox.Finding) bool { return slices.Contains(options.Waive, f.Rule) })
	if options.HTMLCheck && strings.TrimSpace(c.HTML) != "" {
		out.HTMLCheck = new(htmlcheck.Check(c.HTML))
	}
	if options.Network != nil {
		out.LinkChecks = options.Network.CheckLinks(ctx, c, options.Links)
	}
	return out
}

// events lists an event once, though a message often has its calendar both as a part and as a file.
func events(attachments []inbox.Attachment) []calendar.Event {
	all, seen := []calendar.Event{}, map[string]bool{}
	for _, a := range attachments {
		if !calendar.Is(a.ContentType, a.Filename) {
			continue
		}
		text := strings.TrimSpace(strings.ReplaceAll(mimetree.DecodeText(a.Data, a.Charset), "\r", ""))
		if !seen[text] {
			all = append(all, calendar.Events(text)...)
		}
		seen[text] = true
	}
	return all
}

// State is partial for an error or a broken link, and unverified for a link that did not answer.
func (m Message) State() record.State {
	had := func(outcome web.Outcome) bool {
		return slices.ContainsFunc(m.LinkChecks, func(r web.LinkResult) bool { return r.Outcome == outcome })
	}
	switch {
	case len(judge.Errors(m.Findings, nil)) > 0, had(web.Broken):
		return record.Partial
	case had(web.NoAnswer):
		return record.Unverified
	default:
		return record.Complete
	}
}
