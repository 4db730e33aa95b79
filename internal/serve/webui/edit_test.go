package webui

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/PuerkitoBio/goquery"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// submit presses a form's button, and returns the page that follows.
func (s site) submit(form *goquery.Selection, status int, fields ...string) *goquery.Document {
	s.Helper()
	if form.Length() != 1 {
		s.Fatalf("%d forms", form.Length())
	}
	target, err := url.Parse(form.AttrOr("action", ""))
	testkit.Must(s, err)
	values := target.Query()
	if name, ok := form.Find("button").Attr("name"); ok {
		values.Set(name, form.Find("button").AttrOr("value", ""))
	}
	for i := 0; i < len(fields); i += 2 {
		values.Set(fields[i], fields[i+1])
	}
	return s.page(http.MethodPost, target.Path+"?"+values.Encode(), status)
}

func withKey(page *goquery.Document, key string) *goquery.Selection {
	return page.Find(fmt.Sprintf("form:has([data-key=%q])", key))
}

func TestADeletionIsUndoneAtAnotherReplica(t *testing.T) {
	s := newSite(t)
	s.send(order(1), "ana@example.test")
	id := s.send(order(2), "ana@example.test")
	after := s.submit(withKey(s.open(messagePath(id), 200), "#"), 200)
	s.counts(after, ".row", 1)
	s.shows(after, "#list", "1 message", "Deleted “Order 2”")

	other := s.replica()
	other.shows(other.open(messagePath(id), 404), "#detail", "was deleted")
	back := other.submit(withKey(after, "z"), 200)
	s.counts(back, ".row", 2)
	s.counts(back, "#deleted form", 0)
	s.shows(back, "h1", "Order 2")
}

func TestADeletionCanBeUndoneFromASearchThatNoLongerFindsIt(t *testing.T) {
	s := newSite(t)
	s.send(order(1), "ana@example.test")
	opened := s.open(s.open("/?q=is:unread", 200).Find(".row").AttrOr("href", ""), 200)
	s.shows(s.submit(withKey(s.submit(withKey(opened, "#"), 200), "z"), 200), "h1", "Order 1")
}

func TestAnyReplicaFinishesADeletionThatIsDue(t *testing.T) {
	s := newSite(t)
	id := s.send(order(1), "ana@example.test")
	overdue := func(f store.Flags) store.Flags { return f.With(flagFor(time.Now().Add(-time.Minute))) }
	testkit.Must(t, s.store.EditFlags(t.Context(), overdue, s.list().Items[0].Cursor))
	s.do(http.MethodPost, "/ui/undo/"+id, 404)
	testkit.Equal(t, "messages", s.list().Total, 0)
}

func TestADeletionIsFinishedInTimeUnlessItIsUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mail, err := store.Open(store.Options{})
		testkit.Must(t, err)
		defer mail.Close()
		testkit.Must(t, mail.Add(inbox.Attempt{ID: "a"}, inbox.Message{ID: "gone", Raw: []byte(order(1))}, inbox.Message{ID: "kept", Raw: []byte(order(2))}))
		page := New(Config{Store: mail})
		for _, path := range []string{"/ui/delete/gone", "/ui/delete/kept", "/ui/undo/kept"} {
			page.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, nil))
		}
		time.Sleep(2 * undoTime)
		_, err = mail.Message(t.Context(), "gone")
		testkit.Equal(t, "gone", errors.Is(err, store.ErrNotFound), true)
		_, err = mail.Message(t.Context(), "kept")
		testkit.Must(t, err)
	})
}

func TestAMessageWithNoRoomForAFlagIsDeletedAtOnce(t *testing.T) {
	s := newSite(t)
	id := s.send(order(1), "ana@example.test")
	for n, full := 0, error(nil); full == nil; n++ {
		oneMore := func(f store.Flags) store.Flags { return f.With(fmt.Sprint("f", n)) }
		full = s.store.EditFlags(t.Context(), oneMore, s.list().Items[0].Cursor)
	}
	s.do(http.MethodPost, "/ui/delete/"+id, 200)
	testkit.Equal(t, "messages", s.list().Total, 0)
}

func TestDeleteAll(t *testing.T) {
	s := newSite(t)
	s.send(order(1), "ana@example.test")
	s.do(http.MethodGet, "/ui/delete", 405)
	s.counts(s.submit(s.open("/", 200).Find("#delete-all"), 200), ".welcome", 1)
}

func TestDeletingResultsSparesOtherMailAndMailThatWasNotShown(t *testing.T) {
	s := newSite(t)
	for n := range pageSize + 1 {
		s.send(order(n), "ana@example.test")
	}
	s.send(order(100), "ben@example.test")
	found := s.open("/?q=to:ana@example.test", 200)
	s.send(order(101), "ana@example.test")
	s.shows(s.submit(found.Find("#delete-found"), 200), "#list", "1 of 2 messages", "Order 101")

	for _, query := range []string{"through=999", "through=999&q=+", "through=999&q=is:odd", "q=Order"} {
		s.do(http.MethodPost, "/ui/delete-found?"+query, 400)
	}
	testkit.Equal(t, "messages", s.list().Total, 2)
}

func TestReadAndUnread(t *testing.T) {
	s := newSite(t)
	id := s.send(order(1), "ana@example.test")
	s.send(order(2), "ben@example.test")
	s.counts(s.submit(withKey(s.open(messagePath(id), 200), "U"), 200), ".row.unread", 2)
	s.submit(s.open("/?q=to:ben", 200).Find("#mark-read"), 200)
	s.shows(s.open("/", 200), ".row.unread", "Order 1")
	s.counts(s.open("/", 200), ".row.unread", 1)
}

func TestTagsAreAddedFollowedAndRemoved(t *testing.T) {
	s := newSite(t)
	s.send(order(1), "ana@example.test")
	id := s.send("X-Tags: billing\r\n"+order(2), "ana@example.test")
	before := s.open(messagePath(id), 200)
	tagged := s.submit(before.Find("#add-tag"), 200, "add", `to "fix", <b>`)
	s.shows(tagged, "#tags", "billing 1", `to "fix" 1`, "<b> 1")
	for _, link := range tagged.Find("#tags a").EachIter() {
		s.shows(s.open(link.AttrOr("href", ""), 200), "#list", "1 of 2 messages", "Order 2")
	}
	if before.Find("#detail").AttrOr("data-version", "") == s.open("/ui/list?selected="+id, 200).Find("#list").AttrOr("data-selected-version", "") {
		t.Error("an open page would not learn of the tags")
	}
	s.counts(s.submit(tagged.Find("#own-tags form[data-id=billing]"), 200), "#tags a", 2)
	s.submit(before.Find("#add-tag"), 400, "add", strings.Repeat("x", 300))
}
