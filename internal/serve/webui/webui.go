// Package webui is the web inbox of "sentproof serve". Its pages are rendered
// by the server, and one small script makes them live.
//
// It trusts whoever reaches it: mount it behind the checks of Host, Origin and credentials.
package webui

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

//go:embed templates/*.html
var templates embed.FS

var (
	//go:embed assets/inbox.css
	style string
	//go:embed assets/inbox.js
	script string
	//go:embed assets/icon.svg
	icon string
)

// pagePolicy allows inline styles for the mail in a trace's frames, which inherit it.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src data:; connect-src 'self'; " +
	"frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Store is what the inbox needs of a store.
type Store interface {
	search.Store
	inbox.Source
	engine.Index
	store.Watcher
	store.Editor
}

// Config sets up the inbox.
type Config struct {
	Store Store
	// TraceHeaders are those of the store's options.
	TraceHeaders []string
	// Copies returns, by message ID, the size of the group of duplicates that each of the messages is in.
	Copies func(context.Context, []store.Item) (map[string]int, error)
	// Duplicates returns the groups that one message is in, with their causes.
	Duplicates func(context.Context, inbox.Message) ([]record.Duplicate, error)
	// Trace gathers the record of a trace. For one that is not known it returns
	// an empty record, or an error that is [store.ErrNotFound].
	Trace func(ctx context.Context, traceID string) (*record.Record, error)
	// SMTPAddr is where the sink listens. The empty inbox shows it.
	SMTPAddr string
}

type inboxPage struct {
	Config
	finder    search.Finder
	templates *template.Template
}

// New returns the handler of /, /message/, /trace/ and /ui/. A request to
// /ui/changed waits for a change, or until its context ends.
func New(config Config) http.Handler {
	p := &inboxPage{
		Config: config,
		finder: search.Finder{Store: config.Store, TraceHeaders: config.TraceHeaders},
		templates: view.Templates(templates, "templates/*.html", template.FuncMap{
			"segment": url.PathEscape,
			"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		}),
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", p.page(p.home))
	mux.Handle("GET /message/{id}", p.page(p.message))
	mux.Handle("GET /trace/{id}", p.page(p.trace))
	mux.Handle("GET /ui/list", action(p.listOnly))
	mux.Handle("GET /ui/changed", action(p.changed))
	mux.Handle("GET /ui/html/{id}", action(p.html))
	mux.Handle("GET /ui/raw/{id}", action(p.raw))
	mux.Handle("GET /ui/part/{id}/{index}", action(p.part))
	mux.Handle("POST /ui/delete/{id}", action(p.delete))
	mux.Handle("POST /ui/delete", action(p.deleteAll))
	mux.Handle("GET /ui/inbox.css", asset("text/css", view.Style+style))
	mux.Handle("GET /ui/inbox.js", asset("text/javascript", script))
	mux.Handle("GET /ui/icon.svg", asset("image/svg+xml", icon))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", pagePolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-DNS-Prefetch-Control", "off")
		h.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func asset(kind, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind+"; charset=utf-8")
		io.WriteString(w, content)
	}
}

// action is a handler whose error is answered in plain text.
type action func(http.ResponseWriter, *http.Request) error

func (a action) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := a(w, r); err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, store.ErrUnavailable):
		return http.StatusServiceUnavailable
	case errors.Is(err, store.ErrFull):
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}

// screen is a whole page: the list, and at most one thing beside it.
type screen struct {
	Title   string
	List    list
	Welcome *welcome
	Message *message
	Trace   *trace
	Problem string
}

// page answers with the list and with what fill puts beside it, or with fill's error there.
func (p *inboxPage) page(fill func(*http.Request, *screen) error) action {
	return func(w http.ResponseWriter, r *http.Request) error {
		var s screen
		status := http.StatusOK
		if err := fill(r, &s); err != nil {
			s, status = screen{Problem: err.Error()}, statusOf(err)
		}
		selected := ""
		if s.Message != nil {
			selected = s.Message.ID
		}
		var err error
		if s.List, err = p.list(r, selected); err != nil {
			return err
		}
		if s.List.Problem != "" && status == http.StatusOK {
			status = http.StatusBadRequest
		}
		return p.render(w, status, "screen", s)
	}
}

func (p *inboxPage) render(w http.ResponseWriter, status int, name string, data any) error {
	var page bytes.Buffer
	if err := p.templates.ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	w.Write(page.Bytes())
	return nil
}
