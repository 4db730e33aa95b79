package webui

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	pageSize = 50
	// maxLabel is the most characters of a subject or a name in the list.
	maxLabel = 200
	// pollTime is how long a wait for a change is held: less than proxies allow an idle request.
	pollTime = 25 * time.Second
)

// place is a page of a search. Links keep it, so that the list stays as it was.
type place struct {
	Query string
	Page  int
}

func placeOf(r *http.Request) place {
	page, _ := strconv.ParseInt(r.FormValue("page"), 10, 24) // anything else is the first page
	return place{r.FormValue("q"), max(int(page), 1)}
}

// Link returns a path with the place, and with further parameters given as names and values.
func (at place) Link(path string, more ...string) string {
	params := url.Values{}
	if at.Query != "" {
		params.Set("q", at.Query)
	}
	if at.Page > 1 {
		params.Set("page", strconv.Itoa(at.Page))
	}
	for i := 0; i+1 < len(more); i += 2 {
		params.Set(more[i], more[i+1])
	}
	if len(params) == 0 {
		return path
	}
	return path + "?" + params.Encode()
}

func messagePath(id string) string { return "/message/" + url.PathEscape(id) }

type list struct {
	place
	// Version changes when the store does.
	Version string
	Stats   store.Stats
	// Problem is what is wrong with the search.
	Problem            string
	Rows               []row
	First, Last, Total int
	Newer, Older       string
	Selected           string
}

type row struct {
	ID, Href               string
	From, Subject, Snippet string
	To                     []string
	MoreTo, Files          int
	// Copies is the size of the group of duplicates that the message is in.
	Copies   int
	Received time.Time
	Unread   bool
}

func (p *inboxPage) version(stats store.Stats) string {
	return fmt.Sprintf("%s.%d.%d.%d", p.Store.Identity().ID, stats.End, stats.Messages, stats.Revision)
}

func (p *inboxPage) list(r *http.Request, selected string) (list, error) {
	stats, err := p.Store.Stats(r.Context())
	if err != nil {
		return list{}, err
	}
	l := list{place: placeOf(r), Version: p.version(stats), Stats: stats, Selected: selected}
	query, err := search.Parse(l.Query, time.Local)
	if err != nil {
		l.Problem = err.Error()
		return l, nil
	}
	found, err := p.finder.Find(r.Context(), query, (l.Page-1)*pageSize, pageSize)
	if last := max((found.Total+pageSize-1)/pageSize, 1); err == nil && l.Page > last {
		l.Page = last
		found, err = p.finder.Find(r.Context(), query, (l.Page-1)*pageSize, pageSize)
	}
	if err != nil {
		return list{}, err
	}
	copies, err := p.Copies(r.Context(), found.Items)
	if err != nil {
		return list{}, err
	}
	for stored, err := range p.Store.Each(r.Context(), found.Items) {
		if err != nil {
			return list{}, err
		}
		l.Rows = append(l.Rows, rowOf(p.finder.Mail(stored), l.place, copies[stored.ID]))
	}
	l.Total, l.First = found.Total, (l.Page-1)*pageSize+1
	l.Last = l.First + len(found.Items) - 1
	if l.Page > 1 {
		l.Newer = place{l.Query, l.Page - 1}.Link("/")
	}
	if l.Last < l.Total {
		l.Older = place{l.Query, l.Page + 1}.Link("/")
	}
	return l, nil
}

func rowOf(m *search.Mail, at place, copies int) row {
	to := m.Recipients()
	return row{
		ID: m.ID, Href: at.Link(messagePath(m.ID)), From: wording.Shorten(sender(m), maxLabel),
		Subject: wording.Shorten(m.Header().Get("Subject"), maxLabel), Snippet: m.Snippet(),
		To: to[:min(len(to), 1)], MoreTo: max(len(to)-1, 0), Files: m.CountAttachments(false),
		Copies: copies, Received: m.Received, Unread: !m.Read(),
	}
}

func sender(m *search.Mail) string {
	if from := m.Addresses("From"); len(from) > 0 {
		return cmp.Or(from[0].Name, from[0].Address)
	}
	return m.Envelope.From
}

func (p *inboxPage) listOnly(w http.ResponseWriter, r *http.Request) error {
	l, err := p.list(r, r.FormValue("selected"))
	if err != nil {
		return err
	}
	return p.render(w, http.StatusOK, "list", l)
}

// changed answers 200 once the store is no longer at a version, and 204 if that takes too long.
func (p *inboxPage) changed(w http.ResponseWriter, r *http.Request) error {
	giveUp := time.After(pollTime)
	for {
		change := p.Store.Changed()
		stats, err := p.Store.Stats(r.Context())
		if err != nil || p.version(stats) != r.FormValue("since") {
			return err
		}
		select {
		case <-change:
		case <-r.Context().Done():
		case <-giveUp:
			w.WriteHeader(http.StatusNoContent)
			return nil
		}
	}
}

// welcome is what the empty inbox shows.
type welcome struct{ Host, Port string }

func (p *inboxPage) home(r *http.Request, s *screen) error {
	host, port, _ := net.SplitHostPort(p.SMTPAddr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = (&url.URL{Host: r.Host}).Hostname()
	}
	s.Welcome = &welcome{host, port}
	return nil
}

// Addr is the sink's address as a URL has it.
func (w welcome) Addr() string { return net.JoinHostPort(w.Host, w.Port) }
