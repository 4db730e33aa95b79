package webui

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/serve/store"
)

// A message that is deleted from its page only gets a flag with the time at which it is to go.
// The flag is in the store, so any replica can undo the deletion, or finish it for one that has stopped.
const (
	deleteFlag = "$DeleteAt-"
	undoTime   = 15 * time.Second
	// undoMargin lets an undo that began in time be written before the message goes.
	undoMargin = time.Second
)

// deletion is a deleted message that can be brought back.
type deletion struct {
	ID, Subject string
	due         time.Time
}

// dueOf returns when a deleted message is to go, if it is deleted.
func dueOf(flags store.Flags) (due time.Time, deleted bool) {
	for _, flag := range flags {
		if text, ok := strings.CutPrefix(flag, deleteFlag); ok {
			milliseconds, err := strconv.ParseInt(text, 10, 64)
			return time.UnixMilli(milliseconds), err == nil
		}
	}
	return time.Time{}, false
}

func flagFor(due time.Time) string { return deleteFlag + strconv.FormatInt(due.UnixMilli(), 10) }

func (p *inboxPage) delete(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if errors.Is(err, store.ErrNotFound) {
		return seeOther(w, r, placeOf(r).Link("/"))
	} else if err != nil {
		return err
	}
	flag := flagFor(time.Now().Add(undoTime))
	err = p.Store.EditFlags(r.Context(), func(flags store.Flags) store.Flags {
		if _, deleted := dueOf(flags); deleted {
			return flags
		}
		return flags.With(flag)
	}, stored.Cursor)
	if errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrBadFlags) {
		_, err = p.Store.Delete(r.Context(), stored.Cursor) // deleting is how a full disk gets room
	}
	if err != nil {
		return err
	}
	id := stored.ID
	time.AfterFunc(undoTime+2*undoMargin, func() {
		if now, err := p.Store.Message(context.Background(), id); err == nil {
			p.removeIfDue(context.Background(), now)
		}
	})
	return seeOther(w, r, placeOf(r).Link("/", "deleted", id))
}

func (p *inboxPage) removeIfDue(ctx context.Context, m store.Mail) {
	if due, deleted := dueOf(m.Flags); deleted && time.Since(due) > undoMargin {
		_, _ = p.Store.Delete(ctx, m.Cursor) // the next page that lists it tries again
	}
}

// setAside says whether a message is deleted. If so, it offers the undo or finishes the deletion.
func (p *inboxPage) setAside(ctx context.Context, l *list, m store.Mail) bool {
	due, deleted := dueOf(m.Flags)
	p.removeIfDue(ctx, m)
	if deleted && time.Now().Before(due) && !slices.ContainsFunc(l.Deleted, func(d deletion) bool { return d.ID == m.ID }) {
		l.Deleted = append(l.Deleted, deletion{m.ID, subjectOf(m), due})
		slices.SortStableFunc(l.Deleted, func(a, b deletion) int { return b.due.Compare(a.due) })
	}
	return deleted
}

func (p *inboxPage) undo(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.Store.Message(r.Context(), r.PathValue("id"))
	if due, deleted := dueOf(stored.Flags); deleted && time.Now().Before(due) {
		err = p.Store.EditFlags(r.Context(), func(flags store.Flags) store.Flags { return flags.Without(flagFor(due)) }, stored.Cursor)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// If it was too late, the message's page says that it is gone.
	return seeOther(w, r, placeOf(r).Link(messagePath(r.PathValue("id"))))
}

func (p *inboxPage) deleteFound(w http.ResponseWriter, r *http.Request) error {
	if query, err := placeOf(r).parse(); err == nil && query.IsEmpty() {
		return refusal{http.StatusBadRequest, "there is no search whose results could be deleted"}
	}
	found, err := p.found(r)
	if err != nil {
		return err
	}
	if _, err := p.Store.Delete(r.Context(), found...); err != nil {
		return err
	}
	return seeOther(w, r, placeOf(r).Link("/"))
}

func (p *inboxPage) deleteAll(w http.ResponseWriter, r *http.Request) error {
	if _, err := p.Store.Clear(r.Context()); err != nil {
		return err
	}
	return seeOther(w, r, "/")
}
