package server

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"net/textproto"
	"path"
	"strings"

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

func showHeaders(x *exchange, m *search.Mail) error {
	header := textproto.MIMEHeader{}
	for _, f := range m.Fields() {
		header.Add(f.Name(), f.Raw())
	}
	return answer(x, header)
}

func showRaw(x *exchange, m *search.Mail) error {
	if x.params.Get("dl") == "1" {
		x.download(m.ID + ".eml")
	}
	return x.send(plainText, m.Raw)
}

func downloadPart(x *exchange, m *search.Mail) error {
	want := x.r.PathValue("part")
	ids := []string{}
	for _, a := range m.Decode().Attachments {
		if partID(a) == want {
			x.download(cmp.Or(a.Filename, "part-"+want))
			return x.send(cmp.Or(mime.FormatMediaType(a.ContentType, nil), "application/octet-stream"), a.Data)
		}
		ids = append(ids, partID(a))
	}
	return problemf(http.StatusNotFound, "the message has no part %q; its attachments are %q", want, ids)
}

// download has a browser save the response, under a name that holds no path.
func (x *exchange) download(filename string) {
	filename = path.Base(strings.ReplaceAll(filename, `\`, "/"))
	x.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}

func (s *Server) view(x *exchange) error {
	file := x.r.PathValue("file")
	kind, remote := path.Ext(file), x.flag("remote")
	if kind != ".html" && kind != ".txt" {
		return problemf(http.StatusNotFound, "ask for /view/ID.html or /view/ID.txt")
	}
	m, err := s.find(x, strings.TrimSuffix(file, kind))
	if err = cmp.Or(x.err, err); err != nil {
		return err
	}
	content, header := m.Decode(), x.w.Header()
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Content-Security-Policy", inert)
	switch {
	case kind == ".txt":
		return x.send(plainText, []byte(plainBody(content)))
	case content.HTML == "":
		return problemf(http.StatusNotFound, "the message has no HTML part")
	}
	header.Set("Content-Security-Policy", view.MailPolicy(remote))
	header.Add("Vary", "Accept")
	// A program gets the HTML as it was sent. A browser needs more than the policy to load nothing.
	page := content.HTML
	if strings.Contains(x.r.Header.Get("Accept"), "text/html") {
		page = view.SafeHTML(content, view.MailOptions{Remote: remote})
	}
	return x.send("text/html; charset=utf-8", []byte(page))
}
