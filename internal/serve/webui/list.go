package webui

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	pageSize = 50
	// maxLabel is the most characters of a subject or a name in the list.
	maxLabel = 200
	// The most tags that a row shows, and that stand above the list.
	maxRowTags  = 2
	maxListTags = 30
)

type list struct {
	place
	// Path is that of the page beside the list, by which its links are marked.
	Path string
	// Version changes when the store does.
	Version string
	Stats   store.Stats
	// Problem is what is wrong with the search.
	Problem                    string
	Rows                       []row
	First, Last, Total, Unread int
	Newer, Older               string
	// Deleted are the messages that can still be brought back, the last deleted first.
	Deleted []deletion
	Tags    []tagCount
	// Faults is nil if the page cannot set any.
	Faults *faults

	// Selected is the ID of the open message. SelectedVersion changes when its page would.
	Selected, SelectedVersion string
}

type row struct {
	ID, Href               string
	From, Subject, Snippet string
	To, Tags               []string
	MoreTo, Files          int
	Health                 health
	// Copies is the size of the group of duplicates that the message is in.
	Copies   int
	Received time.Time
	Unread   bool
}

type tagCount struct {
	Name  string
	Count int
}

func (p *inboxPage) list(r *http.Request, selected string) (list, error) {
	ctx := r.Context()
	stats, err := p.Store.Stats(ctx)
	if err != nil {
		return list{}, err
	}
	l := list{place: placeOf(r), Path: r.URL.Path, Version: p.version(stats), Stats: stats, Selected: selected}
	if l.Tags, err = p.tags(ctx); err != nil {
		return list{}, err
	}
	if l.Faults, err = p.armed(ctx); err != nil {
		return list{}, err
	}
	if err := p.addRows(ctx, &l); err != nil {
		return list{}, err
	}
	// The search may no longer find the message that is open, or the one that was just deleted.
	id := cmp.Or(selected, r.FormValue("deleted"))
	if id == "" {
		return l, nil
	}
	stored, err := p.Store.Message(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return l, nil
	} else if err != nil {
		return list{}, err
	}
	if !p.setAside(ctx, &l, stored) && selected != "" {
		l.SelectedVersion, err = p.messageVersion(ctx, stored)
	}
	return l, err
}

func (p *inboxPage) addRows(ctx context.Context, l *list) error {
	query, err := l.parse()
	if err != nil {
		l.Problem = err.Error()
		return nil
	}
	found, err := p.finder.Find(ctx, query, (l.Page-1)*pageSize, pageSize)
	if last := max((found.Total+pageSize-1)/pageSize, 1); err == nil && l.Page > last {
		l.Page = last
		found, err = p.finder.Find(ctx, query, (l.Page-1)*pageSize, pageSize)
	}
	if err != nil {
		return err
	}
	copies, err := p.Copies(ctx, found.Items)
	if err != nil {
		return err
	}
	l.Total, l.Unread, l.First = found.Total, found.Unread, (l.Page-1)*pageSize+1
	for stored, err := range p.Store.Each(ctx, found.Items) {
		if err != nil {
			return err
		}
		if p.setAside(ctx, l, stored) {
			l.Total--
			l.Stats.Messages--
		} else {
			l.Rows = append(l.Rows, p.rowOf(p.finder.Mail(stored), l.place, copies[stored.ID]))
		}
	}
	l.Last = l.First + len(l.Rows) - 1
	if l.Page > 1 {
		l.Newer = place{l.Query, l.Page - 1}.Link("/")
	}
	if l.Page*pageSize < found.Total {
		l.Older = place{l.Query, l.Page + 1}.Link("/")
	}
	return nil
}

func (p *inboxPage) rowOf(m *search.Mail, at place, copies int) row {
	to := m.Recipients()
	health, known := p.health.get(m.Cursor)
	if !known {
		health = healthOf(m.Decode().Findings)
		p.health.put(m.Cursor, health)
	}
	return row{
		ID: m.ID, Href: at.Link(messagePath(m.ID)), From: wording.Shorten(sender(m), maxLabel),
		Subject: subjectOf(m.Mail), Snippet: m.Snippet(),
		To: to[:min(len(to), 1)], MoreTo: max(len(to)-1, 0), Tags: m.Tags[:min(len(m.Tags), maxRowTags)],
		Files: m.CountAttachments(false), Health: health, Copies: copies, Received: m.Received, Unread: !m.Read(),
	}
}

func subjectOf(m store.Mail) string {
	return cmp.Or(wording.Shorten(m.Header().Get("Subject"), maxLabel), "(no subject)")
}

func sender(m *search.Mail) string {
	if from := m.Addresses("From"); len(from) > 0 {
		return cmp.Or(from[0].Name, from[0].Address)
	}
	return m.Envelope.From
}

// tags returns the most used tags.
func (p *inboxPage) tags(ctx context.Context) ([]tagCount, error) {
	counts, err := p.Store.Tags(ctx)
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	var tags []tagCount
	for _, name := range names[:min(len(names), maxListTags)] {
		tags = append(tags, tagCount{name, counts[name]})
	}
	return tags, err
}
