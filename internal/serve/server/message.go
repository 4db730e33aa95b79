package server

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"net/textproto"
	"path"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// inert keeps a browser from running or loading anything for a response.
const inert = "sandbox; default-src 'none'"

// find returns the message with an ID, or the newest for "latest". As in Mailpit, a query narrows "latest".
func (s *Server) find(x *exchange, id string) (*search.Mail, error) {
	if id != "latest" {
		m, err := s.store.Message(x.r.Context(), id)
		if errors.Is(err, store.ErrNotFound) {
			err = problemf(http.StatusNotFound, "there is no message %q", id)
		}
		return s.finder.Mail(m), err
	}
	q := x.query(x.params.Get("query"))
	for x.err == nil {
		page, err := s.finder.Find(x.r.Context(), q, 0, 1)
		if err != nil || len(page.Items) == 0 {
			return nil, cmp.Or(err, problemf(http.StatusNotFound, "there is no such message yet"))
		}
		if m, err := s.store.Load(x.r.Context(), page.Items[0]); !errors.Is(err, store.ErrNotFound) {
			return s.finder.Mail(m), err
		}
	}
	return nil, x.err
}

func (s *Server) withMail(show func(*exchange, *search.Mail) error) handler {
	return func(x *exchange) error {
		m, err := s.find(x, x.r.PathValue("id"))
		if err != nil {
			return err
		}
		x.w.Header().Set("Content-Security-Policy", inert)
		return show(x, m)
	}
}

// showMessage marks the message as read, as Mailpit does. Mail stays readable on a full disk, where that fails.
func (s *Server) showMessage(x *exchange, m *search.Mail) error {
	if !m.Read() && x.r.Method == http.MethodGet {
		if err := s.store.SetRead(x.r.Context(), true, m.Cursor); err != nil {
			s.config.Log.Warn("a message could not be marked as read", "error", err)
		}
	}
	return answer(x, s.message(m))
}

// showHeaders adds what the envelope says and the header does not, as Mailpit does. showRaw adds nothing.
func showHeaders(x *exchange, m *search.Mail) error {
	header := textproto.MIMEHeader{}
	for _, f := range m.Fields() {
		header.Add(f.Name(), f.Raw())
	}
	if header["Return-Path"] == nil && m.Envelope.From != "" {
		header.Set("Return-Path", "<"+m.Envelope.From+">")
	}
	written := 0
	for _, f := range m.Fields().Named("Bcc") {
		written += len(f.Addresses())
	}
	var hidden []string
	for _, recipient := range m.Addresses("Bcc")[written:] {
		hidden = append(hidden, recipient.Address)
	}
	if hidden != nil {
		header.Set("Bcc", strings.Trim(strings.Join(append(header["Bcc"], hidden...), ", "), ", "))
	}
	return answer(x, header)
}

func showRaw(x *exchange, m *search.Mail) error {
	if x.params.Get("dl") == "1" {
		x.download(m.ID + ".eml")
	}
	return x.send(plainText, m.Raw)
}

func findPart(m *search.Mail, id string) (inbox.Attachment, error) {
	ids := []string{}
	for _, a := range m.Decode().Attachments {
		if partID(a) == id {
			return a, nil
		}
		ids = append(ids, partID(a))
	}
	return inbox.Attachment{}, problemf(http.StatusNotFound, "the message has no part %q; its attachments are %q", id, ids)
}

func downloadPart(x *exchange, m *search.Mail) error {
	a, err := findPart(m, x.r.PathValue("part"))
	if err != nil {
		return err
	}
	x.download(cmp.Or(a.Filename, "part-"+partID(a)))
	return x.send(cmp.Or(mime.FormatMediaType(a.ContentType, nil), "application/octet-stream"), a.Data)
}

// download has a browser save the response, under a name that holds no path.
func (x *exchange) download(filename string) {
	filename = path.Base(strings.ReplaceAll(filename, `\`, "/"))
	x.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}

// openInbox sends a browser from Mailpit's address for a message to the inbox's.
func (s *Server) openInbox(x *exchange, id string) error {
	m, err := s.find(x, id)
	switch p, _ := errors.AsType[problem](err); {
	case err == nil:
		http.Redirect(x.w, x.r, "/message/"+m.ID, http.StatusFound)
	case id == "latest" && p.status == http.StatusNotFound:
		http.Redirect(x.w, x.r, "/", http.StatusFound)
	default:
		return err
	}
	return nil
}

func (s *Server) view(x *exchange) error {
	file := x.r.PathValue("file")
	kind, remote := path.Ext(file), x.flag("remote")
	if kind == "" {
		return s.openInbox(x, file)
	}
	if kind != ".html" && kind != ".txt" {
		return problemf(http.StatusNotFound, "ask for /view/ID.html or /view/ID.txt")
	}
	m, err := s.find(x, strings.TrimSuffix(file, kind))
	if err = cmp.Or(x.err, err); err != nil {
		return err
	}
	content, header := m.Decode(), x.w.Header()
	text, html := bodies(m.Raw, content)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Content-Security-Policy", inert)
	switch {
	case kind == ".txt":
		return x.send(plainText, []byte(text))
	case content.HTML == "":
		return problemf(http.StatusNotFound, "the message has no HTML part")
	}
	header.Set("Content-Security-Policy", view.MailPolicy(remote))
	header.Add("Vary", "Accept")
	// A program gets the HTML much as it was sent. A browser needs more than the policy to load nothing.
	if strings.Contains(x.r.Header.Get("Accept"), "text/html") {
		html = view.SafeHTML(content, view.MailOptions{Remote: remote})
	} else {
		html = withPartURLs(html, m.ID, content.Attachments)
	}
	return x.send("text/html; charset=utf-8", []byte(html))
}
