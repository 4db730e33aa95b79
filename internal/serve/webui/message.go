package webui

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// maxSource is the most characters of a message's source or text that its page shows.
const maxSource = 512 << 10

type message struct {
	view.Mail
	Stored     inbox.Message
	Received   time.Time
	Traces     []string
	Duplicates []record.Duplicate
	// Attempt is nil if the store has none for the message.
	Attempt *inbox.Attempt
	// Unnamed are the recipients whom To and Cc do not name.
	Unnamed []string

	Tabs []tab
	Tab  string
	// Body is the text or the source, for those tabs. Cut says that it is only the beginning.
	Body string
	Cut  bool
	// Remote says that the user asked for remote content.
	Remote  bool
	Sandbox string
}

type tab struct {
	Name, Label, Href string
	Count             int
	// Tone is the class of the count.
	Tone string
}

func (p *inboxPage) load(r *http.Request) (store.Mail, error) {
	stored, err := p.Store.Message(r.Context(), r.PathValue("id"))
	if errors.Is(err, store.ErrNotFound) {
		return stored, fmt.Errorf("the message %q is %w", wording.Shorten(r.PathValue("id"), maxLabel), err)
	}
	return stored, err
}

func (p *inboxPage) message(r *http.Request, s *screen) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	m := &message{
		Mail: view.NewMail(stored.Message), Stored: stored.Message, Received: stored.Received,
		Traces: stored.TraceIDs(p.TraceHeaders...), Remote: r.FormValue("remote") == "1", Sandbox: view.MailSandbox,
	}
	m.Live = true
	m.Unnamed = unnamed(m.Envelope.To, m.To, m.Cc)
	if attempt, err := p.Store.Attempt(r.Context(), stored.Attempt); err == nil {
		m.Attempt = &attempt
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	groups, err := p.Duplicates(r.Context(), stored.Message)
	if err != nil {
		return err
	}
	m.Duplicates = mask.Value(new(mask.Masker), groups)

	m.Tabs = m.tabs(placeOf(r))
	m.Tab = m.Tabs[max(slices.IndexFunc(m.Tabs, func(t tab) bool { return t.Name == r.FormValue("tab") }), 0)].Name
	whole := m.Text
	if m.Tab == "source" {
		whole = strings.ToValidUTF8(string(stored.Raw), "\uFFFD")
	}
	m.Body = wording.Shorten(whole, maxSource)
	m.Cut = m.Body != whole

	if !stored.Flags.Has(store.Seen) {
		_ = p.Store.SetRead(r.Context(), true, stored.Cursor) // a full disk must not keep mail from being read
	}
	s.Message, s.Title = m, wording.Shorten(m.Subject, maxLabel)
	return nil
}

func unnamed(recipients, to, cc []string) []string {
	named := map[string]bool{}
	for _, address := range slices.Concat(to, cc) {
		named[strings.ToLower(address)] = true
	}
	return slices.DeleteFunc(slices.Clone(recipients), func(address string) bool { return named[strings.ToLower(address)] })
}

func (m *message) tabs(at place) []tab {
	var tabs []tab
	if m.HTML != "" {
		tabs = append(tabs, tab{Name: "html", Label: "HTML"})
	}
	tabs = append(tabs,
		tab{Name: "text", Label: "Text"}, tab{Name: "source", Label: "Source"},
		tab{Name: "headers", Label: "Headers"}, tab{Name: "envelope", Label: "Envelope"},
		tab{Name: "attachments", Label: "Attachments", Count: len(m.Attachments)},
		tab{Name: "links", Label: "Links", Count: len(m.Links)},
		tab{Name: "findings", Label: "Findings", Count: len(m.Findings), Tone: worstSeverity(m.Findings)},
		tab{Name: "transcript", Label: "Transcript"},
	)
	for i := range tabs {
		tabs[i].Href = at.Link(messagePath(m.ID), "tab", tabs[i].Name)
	}
	return tabs
}

func worstSeverity(findings []inbox.Finding) string {
	for _, severity := range []inbox.Severity{inbox.SeverityError, inbox.SeverityWarning} {
		if slices.ContainsFunc(findings, func(f inbox.Finding) bool { return f.Severity == severity }) {
			return string(severity)
		}
	}
	return ""
}

// html serves a mail's HTML. Its policy sandboxes it even when it is opened outside its frame.
func (p *inboxPage) html(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	remote := r.FormValue("remote") == "1"
	w.Header().Set("Content-Security-Policy", view.MailPolicy(remote))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	io.WriteString(w, view.SafeHTML(stored.Decode(), view.MailOptions{Remote: remote}))
	return nil
}

func (p *inboxPage) raw(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err == nil {
		download(w, stored.ID+".eml", stored.Raw)
	}
	return err
}

func (p *inboxPage) part(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	parts := stored.Decode().Attachments
	index, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || index < 0 || index >= len(parts) {
		return fmt.Errorf("that attachment is %w", store.ErrNotFound)
	}
	download(w, cmp.Or(parts[index].Filename, "part-"+parts[index].Part), parts[index].Data)
	return nil
}

// download sends bytes that a browser saves and never shows, whatever the mail calls them.
func download(w http.ResponseWriter, name string, data []byte) {
	name = strings.NewReplacer("/", "_", `\`, "_").Replace(wording.Shorten(term.Line(name), maxLabel))
	h := w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox allow-downloads")
	h.Set("Content-Length", strconv.Itoa(len(data)))
	w.Write(data)
}

func (p *inboxPage) delete(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err == nil {
		_, err = p.Store.Delete(r.Context(), stored.Cursor)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	http.Redirect(w, r, placeOf(r).Link("/"), http.StatusSeeOther)
	return nil
}

func (p *inboxPage) deleteAll(w http.ResponseWriter, r *http.Request) error {
	if _, err := p.Store.Clear(r.Context()); err != nil {
		return err
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}
