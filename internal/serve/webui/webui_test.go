package webui

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/smtp"
	"net/url"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/serve/traces"
	"github.com/sentproof/sentproof/smtpsink"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is the page over a real sink and store.
type site struct {
	*testing.T
	store  *store.Store
	sink   *smtpsink.Sink
	keeper *traces.Keeper
	server *httptest.Server
	api    http.Handler
}

func newSite(t *testing.T) site {
	t.Helper()
	s := site{T: t}
	var err error
	s.store, err = store.Open(store.Options{})
	testkit.Must(t, err)
	s.sink, err = smtpsink.Start(smtpsink.Config{Store: s.store})
	testkit.Must(t, err)
	s.keeper = &traces.Keeper{Store: s.store, Flights: func(context.Context) ([]inbox.Attempt, error) { return s.sink.InFlight(), nil }}
	t.Cleanup(func() { s.sink.Close(); s.store.Close() })
	return s.replica()
}

// replica is another page over the same store.
func (s site) replica() site {
	s.server = httptest.NewServer(New(Config{
		Store: s.store, SMTPAddr: s.sink.Addr(), API: s.api,
		Copies: s.keeper.Copies, Duplicates: s.keeper.Duplicates,
		Trace: func(ctx context.Context, id string) (*record.Record, error) { return s.keeper.Record(ctx, id, true) },
	}))
	s.Cleanup(s.server.Close)
	return s
}

// send delivers a message and returns its ID.
func (s site) send(raw string, to ...string) string {
	s.Helper()
	testkit.Must(s, smtp.SendMail(s.sink.Addr(), nil, "shop@example.test", to, []byte(raw)))
	m, err := s.store.Load(s.Context(), s.list().Items[0])
	testkit.Must(s, err)
	return m.ID
}

func (s site) list() store.Page {
	s.Helper()
	page, err := s.store.List(s.Context(), store.Selection{}, 0, 1)
	testkit.Must(s, err)
	return page
}

func (s site) do(method, path string, status int) (http.Header, string) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.server.URL+path, nil)
	testkit.Must(s, err)
	response, err := s.server.Client().Do(request)
	testkit.Must(s, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Must(s, err)
	if response.StatusCode != status {
		s.Fatalf("%s %s: status %d, want %d\n%s", method, path, response.StatusCode, status, body)
	}
	return response.Header, string(body)
}

func (s site) open(path string, status int) *goquery.Document {
	s.Helper()
	return s.page(http.MethodGet, path, status)
}

func (s site) page(method, path string, status int) *goquery.Document {
	s.Helper()
	_, body := s.do(method, path, status)
	page, err := goquery.NewDocumentFromReader(strings.NewReader(body))
	testkit.Must(s, err)
	return page
}

func (s site) shows(page *goquery.Document, selector string, texts ...string) {
	s.Helper()
	got := strings.Join(strings.Fields(page.Find(selector).Text()), " ")
	for _, text := range texts {
		if !strings.Contains(got, text) {
			s.Errorf("%s lacks %q: %s", selector, text, got)
		}
	}
}

func (s site) counts(page *goquery.Document, selector string, want int) {
	s.Helper()
	if got := page.Find(selector).Length(); got != want {
		s.Errorf("%d of %s, want %d", got, selector, want)
	}
}

func order(n int) string {
	return fmt.Sprintf("Subject: Order %d\r\n\r\nOrder %d has arrived.\r\n", n, n)
}

func TestTheEmptyInboxSaysHowToSend(t *testing.T) {
	s := newSite(t)
	s.shows(s.open("/", 200), "#first-mail", "smtp://"+s.sink.Addr())
	s.send(order(1), "ana@example.test")
	s.counts(s.open("/", 200), ".welcome", 0)
}

func TestListPagesAndSearches(t *testing.T) {
	s := newSite(t)
	for n := range pageSize + 1 {
		s.send(order(n), fmt.Sprintf("u%d@example.test", n%2))
	}
	first := s.open("/", 200)
	s.counts(first, ".row.unread", pageSize)
	s.shows(first, "#rows li:first-child", "Order 50", "u0@example.test")
	for _, path := range []string{first.Find("a[rel=next]").AttrOr("href", ""), "/ui/list?page=99999999999"} {
		s.shows(s.open(path, 200), "#list", "Order 0 has", "51 to 51 of 51")
	}

	found := s.open("/?q="+url.QueryEscape("rcpt:u1@example.test"), 200)
	s.counts(found, ".row", pageSize/2)
	opened := s.open(found.Find(".row").AttrOr("href", ""), 200)
	s.counts(opened, ".row", pageSize/2)
	s.counts(opened, ".row[aria-current]:not(.unread)", 1)
	s.shows(s.open("/?q=nothing", 200), "#list", "Nothing matches")
	s.shows(s.open("/?q=is:odd", 400), "[role=alert]", "odd")
}

func TestDuplicatesAreMarked(t *testing.T) {
	s := newSite(t)
	s.send(order(1), "ana@example.test")
	for n := range pageSize { // the first copy is on the next page
		s.send(order(n+2), "ana@example.test")
	}
	s.send(order(1), "ben@example.test")
	id := s.send(order(1), "ana@example.test")

	page := s.open(messagePath(id), 200)
	s.counts(page, ".row .side_effect", 1)
	s.shows(page, ".row[aria-current]", "2 copies")
	s.shows(page, ".copies", "ana@example.test got 2 copies")
}

func TestCopiesAreLookedForOnlyAmongNeighbours(t *testing.T) {
	s := newSite(t)
	for n := range 100 + 1 {
		s.send(order(n), "ana@example.test")
	}
	s.counts(s.open(messagePath(s.send(order(0), "ana@example.test")), 200), ".copies", 0)
}

const richMail = "From: Shop <shop@example.test>\r\nTo: ana@example.test\r\nSubject: <script>x()</script>\r\nX-Trace-ID: a/b?c\r\n" +
	"Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: multipart/alternative; boundary=a\r\n\r\n" +
	"--a\r\n\r\nHello {{name}} <script>x()</script>\r\n--a\r\nContent-Type: text/html\r\n\r\n" +
	`<p>Hello {{name}}<script>x()</script><img src="http://127.0.0.1:1/pixel"><a href="http://127.0.0.1:1/go?token=abc">Confirm</a>` +
	`<a href="javascript:x()">Run</a>` + "\r\n--a--\r\n" +
	"--b\r\nContent-Type: text/html\r\nContent-Disposition: attachment; filename=\"../p\\\"age.html\"\r\n\r\n<script>x()</script>\r\n--b--\r\n"

func TestEveryTabShowsItsPartAsText(t *testing.T) {
	s := newSite(t)
	id := s.send(richMail, "ana@example.test", "hidden@example.test")
	for tab, texts := range map[string][]string{
		"text":        {"Hello {{name}} <script>"},
		"source":      {"boundary=b", "<script>x()"},
		"headers":     {"X-Trace-ID", "<script>x()"},
		"envelope":    {"Not in To or Cchidden@example.test", "127.0.0.1"},
		"attachments": {`age.html`},
		"links":       {"call to action", "Confirm", "token=abc"},
		"findings":    {"{{name}}"},
		"transcript":  {"RCPT TO:<hidden@example.test>"},
	} {
		page := s.open(messagePath(id)+"?tab="+tab, 200)
		s.shows(page, ".panel", texts...)
		s.shows(page, "h1", "<script>x()</script>")
		s.counts(page, `script:not([src]), [href^=javascript], img`, 0)
	}
}

func TestHTMLIsSandboxedAndLoadsNothingUnlessAsked(t *testing.T) {
	s := newSite(t)
	page := s.open(messagePath(s.send(richMail, "ana@example.test")), 200)
	for _, remote := range []bool{false, true} {
		s.counts(page, `iframe[sandbox]:not([sandbox*=scripts]):not([sandbox*=origin])`, 1)
		header, body := s.do(http.MethodGet, page.Find("iframe").AttrOr("src", ""), 200)
		policy := header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "sandbox") || strings.Contains(body, "x()") ||
			strings.Contains(policy, "http:") != remote || strings.Contains(body, "/pixel") != remote {
			t.Errorf("remote %v: %s\n%s", remote, policy, body)
		}
		page = s.open(page.Find(".notice a").AttrOr("href", ""), 200)
	}
}

func TestAttachmentsAndTheSourceDownload(t *testing.T) {
	s := newSite(t)
	id := s.send(richMail, "ana@example.test")
	header, body := s.do(http.MethodGet, "/ui/part/"+id+"/0", 200)
	if got := header.Get("Content-Disposition"); got != `attachment; filename=".._p\"age.html"` ||
		header.Get("Content-Type") != "application/octet-stream" || body != "<script>x()</script>" {
		t.Errorf("%v\n%s", header, body)
	}
	if _, raw := s.do(http.MethodGet, "/ui/raw/"+id, 200); raw != richMail {
		t.Errorf("source: %q", raw)
	}
	for _, path := range []string{"/ui/part/" + id + "/1", "/ui/part/" + id + "/-1", "/ui/raw/none", "/message/none", "/trace/none"} {
		s.do(http.MethodGet, path, 404)
	}
}

func TestALongSourceIsCut(t *testing.T) {
	s := newSite(t)
	id := s.send(order(1)+strings.Repeat("a line of text\r\n", maxSource/16)+"the end\r\n", "ana@example.test")
	if text := s.open(messagePath(id)+"?tab=source", 200).Find(".panel").Text(); strings.Contains(text, "the end") || !strings.Contains(text, "the beginning") {
		t.Errorf("%d bytes are shown", len(text))
	}
}

func TestTraceShowsTheEvidenceWithoutSecrets(t *testing.T) {
	s := newSite(t)
	_, err := s.keeper.AddLog(t.Context(), []byte(`{"evidence":"decision","trace_id":"a/b?c","action":"greet","input":{"password":"hunter2"}}`))
	testkit.Must(t, err)
	s.send(richMail, "ana@example.test")
	message := s.open(messagePath(s.send(richMail, "ana@example.test")), 200)

	page := s.open(message.Find(".trace-link").AttrOr("href", ""), 200)
	s.shows(page, ".trace h1", "side effect", "a/b?c")
	s.counts(page, ".piece", 4)
	s.shows(page, ".chain", "greet", `"password": "***`)
	s.shows(page, ".trace .duplicate", "got 2 copies")
	if html, _ := page.Find(".trace").Html(); strings.Contains(html, "hunter2") || strings.Contains(html, "token=abc") {
		t.Error("the trace shows a secret")
	}
}

func TestAWaitEndsWithTheNextChange(t *testing.T) {
	s := newSite(t)
	wait := func() <-chan int {
		since, status := s.open("/", 200).Find("#list").AttrOr("data-version", ""), make(chan int, 1)
		go func() {
			defer close(status)
			if response, err := s.server.Client().Get(s.server.URL + "/ui/changed?since=" + url.QueryEscape(since)); err == nil {
				response.Body.Close()
				status <- response.StatusCode
			}
		}()
		return status
	}
	status := wait()
	s.send(order(1), "ana@example.test")
	if got := <-status; got != http.StatusOK {
		t.Errorf("after a mail: %d", got)
	}
	status = wait()
	testkit.Must(t, s.store.Close())
	if got := <-status; got != http.StatusInternalServerError {
		t.Errorf("after the store closed: %d", got)
	}
}
