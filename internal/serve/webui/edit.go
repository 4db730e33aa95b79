package webui

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// found returns the results of a form's search, but for mail that came after its page was drawn.
func (p *inboxPage) found(r *http.Request) ([]inbox.Cursor, error) {
	through, err := strconv.ParseUint(r.FormValue("through"), 10, 64)
	if err != nil {
		return nil, refusal{http.StatusBadRequest, `"through" must be the newest cursor that the page knew`}
	}
	query, err := placeOf(r).parse()
	if err != nil {
		return nil, err
	}
	page, err := p.finder.Find(r.Context(), query, 0, math.MaxInt)
	return slices.DeleteFunc(store.Cursors(page.Items), func(c inbox.Cursor) bool { return c > inbox.Cursor(through) }), err
}

func (p *inboxPage) markRead(w http.ResponseWriter, r *http.Request) error {
	found, err := p.found(r)
	if err != nil {
		return err
	}
	if err := p.Store.SetRead(r.Context(), true, found...); err != nil {
		return err
	}
	return seeOther(w, r, placeOf(r).Link("/"))
}

// markUnread goes to the list, since the message's page would mark it as read again.
func (p *inboxPage) markUnread(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	if err := p.Store.SetRead(r.Context(), false, stored.Cursor); err != nil {
		return err
	}
	return seeOther(w, r, placeOf(r).Link("/"))
}

func (p *inboxPage) editTags(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	add, remove := strings.Split(r.FormValue("add"), ","), r.FormValue("remove")
	edit := func(tags store.Tags) store.Tags { return tags.With(add...).Without(remove) }
	if err := p.Store.EditTags(r.Context(), edit, stored.Cursor); err != nil {
		return err
	}
	return seeOther(w, r, placeOf(r).Link(messagePath(stored.ID)))
}
