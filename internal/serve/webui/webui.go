// Package webui is the web inbox of "sentproof serve". Its pages are rendered
// by the server, and a small script makes them live.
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
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

//go:embed templates/*.html assets
var files embed.FS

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
	// API serves /api/v1/, with no check of credentials. Through it the page
	// checks links and spam, answers mail and sets faults. Without it, it does none of these.
	API http.Handler
}

type inboxPage struct {
	Config
	finder    search.Finder
	templates *template.Template
	// health and recipients save decoding and loading a message for each redraw.
	health     memo[health]
	recipients memo[[]string]
}

// New returns the handler of /, /message/, /trace/ and /ui/. A request to
// /ui/changed waits for a change, or until its context ends.
func New(config Config) http.Handler {
	p := &inboxPage{
		Config: config,
		finder: search.Finder{Store: config.Store, TraceHeaders: config.TraceHeaders},
		templates: view.Templates(files, "templates/*.html", template.FuncMap{
			"segment": url.PathEscape,
			"search":  searchPath,
			"linked":  linked,
			"lasting": wording.Duration,
			"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		}),
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", p.page(p.home))
	mux.Handle("GET /message/{id}", p.page(p.message))
	mux.Handle("GET /trace/{id}", p.page(p.trace))
	mux.Handle("GET /ui/recipients", p.page(p.people))
	mux.Handle("GET /ui/faults", p.page(p.faults))
	mux.Handle("GET /ui/list", action(p.listOnly))
	mux.Handle("GET /ui/changed", action(p.changed))
	mux.Handle("GET /ui/html/{id}", action(p.html))
	mux.Handle("GET /ui/raw/{id}", action(p.raw))
	mux.Handle("GET /ui/part/{id}/{index}", action(p.part))
	mux.Handle("POST /ui/delete/{id}", action(p.delete))
	mux.Handle("POST /ui/delete", action(p.deleteAll))
	mux.Handle("POST /ui/delete-found", action(p.deleteFound))
	mux.Handle("POST /ui/undo/{id}", action(p.undo))
	mux.Handle("POST /ui/read", action(p.markRead))
	mux.Handle("POST /ui/unread/{id}", action(p.markUnread))
	mux.Handle("POST /ui/tags/{id}", action(p.editTags))
	mux.Handle("POST /ui/check-links/{id}", action(p.checkLinks))
	mux.Handle("POST /ui/answer/{id}", action(p.answer))
	mux.Handle("POST /ui/faults", action(p.addFault))
	mux.Handle("POST /ui/faults/remove", action(p.removeFaults))
	mux.Handle("GET /ui/inbox.css", asset("text/css", view.Style+joined("assets/*.css")))
	mux.Handle("GET /ui/inbox.js", asset("text/javascript", joined("assets/*.js")))
	mux.Handle("GET /ui/icon.svg", asset("image/svg+xml", joined("assets/icon.svg")))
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

// joined returns the embedded files that match a pattern as one text, in the order of their names.
func joined(pattern string) string {
	var text strings.Builder
	names, _ := fs.Glob(files, pattern)
	for _, name := range names {
		content, _ := files.ReadFile(name)
		text.Write(content)
	}
	return text.String()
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

// refusal is an error with the status that reports it.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch {
	case errors.Is(err, store.ErrBadTags):
		return http.StatusBadRequest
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
	People  *people
	Faults  *faults
	Problem string
}

// page answers with the list and with what fill puts beside it, or with fill's error there.
func (p *inboxPage) page(fill func(*http.Request, *screen) error) action {
	return func(w http.ResponseWriter, r *http.Request) error {
		// The version is read first, so that a change during fill causes a redraw.
		stats, err := p.Store.Stats(r.Context())
		if err != nil {
			return err
		}
		version := p.version(stats)
		var s screen
		status := http.StatusOK
		if err := fill(r, &s); err != nil {
			s, status = screen{Problem: err.Error()}, statusOf(err)
		}
		var selected string
		if strings.HasPrefix(r.URL.Path, "/message/") {
			selected = r.PathValue("id")
		}
		list, err := p.list(r, selected)
		if err != nil {
			return err
		}
		list.Version = version
		s.List = list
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

// seeOther ends a form's action by showing a page.
func seeOther(w http.ResponseWriter, r *http.Request, path string) error {
	http.Redirect(w, r, path, http.StatusSeeOther)
	return nil
}
