package webui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// maxSource is the most characters of a message's source or text that its page shows.
const maxSource = 512 << 10

type message struct {
	view.Mail
	Stored store.Mail
	// Version is as in [list].
	Version    string
	Parties    []parties
	Traces     []string
	Files      []file
	Health     health
	Duplicates []record.Duplicate
	// Attempt is nil if the store has none for the message.
	Attempt *inbox.Attempt
	// Unnamed are the recipients whom To and Cc do not name.
	Unnamed []string
	Offers  offers

	Tabs []tab
	Tab  string
	// The rest is set only for the tab that shows it. Body is the text
	// or the source, and Cut says that it is only the beginning.
	Body    string
	Cut     bool
	Preview *preview
	Support *support
	Spam    *spam
}

// parties are those whom a header field names.
type parties struct {
	Field  string
	People []party
	// Text is the field as it stands, for when no address can be read in it.
	Text string
}

type party struct {
	mail.Address
	// Href leads to the mail that the address got. It is empty if this message did not go there.
	Href string
}

type tab struct {
	Name, Label, Href string
	Count             int
	// Tone is the class of the count.
	Tone inbox.Severity
}

// load treats a message that waits to be removed as gone.
func (p *inboxPage) load(r *http.Request) (store.Mail, error) {
	stored, err := p.Store.Message(r.Context(), r.PathValue("id"))
	if _, deleted := dueOf(stored.Flags); deleted || errors.Is(err, store.ErrNotFound) {
		id := wording.Shorten(r.PathValue("id"), maxLabel)
		return stored, fmt.Errorf("the message %q was deleted, or is %w", id, store.ErrNotFound)
	}
	return stored, err
}

// messageVersion covers all that can change on a message's page: its tags, its copies and what evidence says of them.
func (p *inboxPage) messageVersion(ctx context.Context, stored store.Mail) (string, error) {
	copies, err := p.Copies(ctx, []store.Item{stored.Item()})
	version := fmt.Sprintf("%q %d", stored.Tags, copies[stored.ID])
	if err != nil || copies[stored.ID] == 0 {
		return version, err
	}
	stats, err := p.Store.Stats(ctx)
	return fmt.Sprint(version, " ", stats.Evidence), err
}

func (p *inboxPage) message(r *http.Request, s *screen) error {
	ctx := r.Context()
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	m := &message{Mail: view.NewMail(stored.Message), Stored: stored, Traces: stored.TraceIDs(p.TraceHeaders...)}
	m.Live = true
	m.Unnamed = unnamed(m.Envelope.To, m.To, m.Cc)
	m.Parties = partiesOf(p.finder.Mail(stored), m.Unnamed)
	m.Files = filesOf(m.ID, m.Attachments)
	m.Health = healthOf(m.Findings)
	if m.Version, err = p.messageVersion(ctx, stored); err != nil {
		return err
	}
	if m.Offers, err = p.offers(ctx); err != nil {
		return err
	}
	if attempt, err := p.Store.Attempt(ctx, stored.Attempt); err == nil {
		m.Attempt = &attempt
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	groups, err := p.Duplicates(ctx, stored.Message)
	if err != nil {
		return err
	}
	if len(groups) > 0 {
		m.Duplicates = mask.Value(secrets.OfMail(&record.Record{Messages: []inbox.Message{stored.Message}}, nil), groups)
	}
	p.openTab(r, m)

	if !stored.Flags.Has(store.Seen) {
		_ = p.Store.SetRead(ctx, true, stored.Cursor) // a full disk must not keep mail from being read
	}
	s.Message, s.Title = m, subjectOf(stored)
	return nil
}

func (p *inboxPage) openTab(r *http.Request, m *message) {
	m.Tabs = m.tabs(placeOf(r))
	m.Tab = m.Tabs[max(slices.IndexFunc(m.Tabs, func(t tab) bool { return t.Name == r.FormValue("tab") }), 0)].Name
	var whole string
	switch m.Tab {
	case "html":
		m.Preview = previewOf(m.HTML, r.FormValue("remote") == "1")
	case "text":
		whole = m.Text
	case "source":
		whole = strings.ToValidUTF8(string(m.Stored.Raw), "\uFFFD")
	case "html-check":
		m.Support = supportOf(m.HTML)
	case "spam":
		m.Spam = p.spamOf(r.Context(), m.ID)
	}
	m.Body = wording.Shorten(whole, maxSource)
	m.Cut = m.Body != whole
}

func (m *message) tabs(at place) []tab {
	tabs := slices.DeleteFunc([]tab{
		{Name: "html", Label: "HTML"},
		{Name: "text", Label: "Text"},
		{Name: "findings", Label: "Findings", Count: len(m.Findings), Tone: m.Health.Tone()},
		{Name: "links", Label: "Links", Count: len(m.Links)},
		{Name: "attachments", Label: "Attachments", Count: len(m.Attachments)},
		{Name: "html-check", Label: "HTML check"},
		{Name: "spam", Label: "Spam"},
		{Name: "headers", Label: "Headers"},
		{Name: "source", Label: "Source"},
		{Name: "envelope", Label: "Envelope"},
		{Name: "transcript", Label: "Transcript"},
	}, func(t tab) bool {
		return strings.HasPrefix(t.Name, "html") && m.HTML == "" || t.Name == "spam" && !m.Offers.SpamAssassin
	})
	for i := range tabs {
		tabs[i].Href = at.Link(messagePath(m.ID), "tab", tabs[i].Name)
	}
	return tabs
}

func unnamed(recipients, to, cc []string) []string {
	named := lowered(slices.Concat(to, cc))
	return slices.DeleteFunc(slices.Clone(recipients), func(address string) bool { return named[strings.ToLower(address)] })
}

func lowered(addresses []string) map[string]bool {
	set := map[string]bool{}
	for _, address := range addresses {
		set[strings.ToLower(address)] = true
	}
	return set
}

// partiesOf has a line for each address field that the message has, and one for the recipients whom none names.
func partiesOf(m *search.Mail, unnamed []string) []parties {
	header, recipients := m.Header(), lowered(m.Recipients())
	var lines []parties
	add := func(field, text string, addresses []mail.Address) {
		line := parties{Field: field, Text: text}
		for _, a := range addresses {
			one := party{Address: a}
			if recipients[strings.ToLower(a.Address)] {
				one.Href = searchPath("rcpt", a.Address)
			}
			line.People = append(line.People, one)
		}
		if text != "" || len(addresses) > 0 {
			lines = append(lines, line)
		}
	}
	if header.Get("From") == "" {
		add("From", m.Envelope.From, nil)
	}
	for _, field := range []string{"From", "Reply-To", "To", "Cc"} {
		add(field, header.Get(field), m.Addresses(field))
	}
	var hidden []mail.Address
	for _, address := range unnamed {
		hidden = append(hidden, mail.Address{Address: address})
	}
	add("Envelope", "", hidden)
	return lines
}
