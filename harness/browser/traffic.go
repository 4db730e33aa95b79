package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/web"
)

const (
	// quiet is how long a tab must make no request before it counts as done.
	quiet = 150 * time.Millisecond
	// longPoll is the age at which a request by a script is taken to stay open on purpose.
	longPoll = 2 * time.Second
	// maxConsole is how many errors a page keeps.
	maxConsole = 20
)

// blocksForm matches what Chromium logs when a policy stops a form.
var blocksForm = regexp.MustCompile(`^(Sending form data to .* has been blocked|Refused to send form data|Blocked form submission)`)

// traffic follows a tab's requests and console.
type traffic struct {
	gate *gate
	own  context.Context
	// frame is the ID of the tab's main frame.
	frame string

	mu      sync.Mutex
	last    time.Time
	pending map[network.RequestID]request
	hops    []record.Hop
	console []string
	failure error
	// blocked is why the browser did not send the latest form.
	blocked error
}

type request struct {
	url string
	// main says that it is for the main frame's page.
	main bool
}

func newTraffic(own context.Context, gate *gate) *traffic {
	return &traffic{gate: gate, own: own, frame: string(chromedp.FromContext(own).Target.TargetID), pending: map[network.RequestID]request{}}
}

// begin is called before a form is sent.
func (t *traffic) begin() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last, t.blocked = time.Now(), nil
}

func (t *traffic) blockedForm() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.blocked
}

// note must not block: the tab's messages wait for it.
func (t *traffic) note(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		main := e.Type == network.ResourceTypeDocument && string(e.FrameID) == t.frame
		t.last, t.pending[e.RequestID] = time.Now(), request{e.Request.URL, main}
		if main && e.RedirectResponse != nil && len(t.hops) > 0 {
			t.hops[len(t.hops)-1].Status = int(e.RedirectResponse.Status)
		}
		if main {
			t.hops, t.failure = append(t.hops, record.Hop{Method: e.Request.Method, URL: e.Request.URL}), nil
		}
	case *network.EventResponseReceived:
		t.answered(e)
	case *network.EventLoadingFinished:
		t.last = time.Now()
		delete(t.pending, e.RequestID)
	case *network.EventLoadingFailed:
		t.failed(t.pending[e.RequestID], e)
		t.last = time.Now()
		delete(t.pending, e.RequestID)
	case *runtime.EventExceptionThrown:
		t.log("uncaught: " + cmp.Or(describe(e.ExceptionDetails.Exception), e.ExceptionDetails.Text))
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" {
			t.log("console error: " + describe(e.Args...))
		}
	case *log.EventEntryAdded:
		if blocksForm.MatchString(e.Entry.Text) {
			t.blocked = &web.BlockedError{Reason: strings.TrimSpace(e.Entry.Text), Remedy: "allow the form in the page's Content-Security-Policy"}
		}
	case *page.EventJavascriptDialogOpening:
		go chromedp.Call(t.own, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) //nolint:errcheck // it fails only if the tab is gone
	}
}

func (t *traffic) answered(e *network.EventResponseReceived) {
	ticket, _ := e.Response.Headers[refusalHeader].(string)
	refusal := t.gate.refusal(ticket)
	switch {
	case t.pending[e.RequestID].main:
		t.hops[len(t.hops)-1].Status, t.failure = int(e.Response.Status), refusal
	case refusal != nil:
		t.log(fmt.Sprintf("%s: %v", e.Response.URL, refusal))
	case e.Response.Status >= http.StatusBadRequest && !strings.HasSuffix(e.Response.URL, "/favicon.ico"):
		t.log(fmt.Sprintf("%s: status %d", e.Response.URL, e.Response.Status))
	}
}

// failed also gets the refusals that the browser keeps from a page of another origin.
func (t *traffic) failed(r request, e *network.EventLoadingFailed) {
	to, err := url.Parse(r.url)
	if err != nil {
		return
	}
	if r.main {
		if !e.Canceled && t.hops[len(t.hops)-1].Status == 0 {
			t.failure = errors.New(e.ErrorText)
		}
		return
	}
	if refusal := t.gate.network.Permits(to); to.Host != "" && refusal != nil {
		t.log(fmt.Sprintf("%s: %v", r.url, refusal))
	} else if !e.Canceled {
		t.log(r.url + ": " + e.ErrorText)
	}
}

func (t *traffic) isLoading() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.pending)), func(r request) bool { return r.main })
}

func describe(objects ...*runtime.RemoteObject) string {
	var words []string
	for _, object := range objects {
		if object != nil {
			words = append(words, cmp.Or(object.Description, strings.Trim(string(object.Value), `"`)))
		}
	}
	return strings.Join(words, " ")
}

func (t *traffic) log(line string) {
	if line = wording.Shorten(line, 500); len(t.console) < maxConsole && !slices.Contains(t.console, line) {
		t.console = append(t.console, line)
	}
}

// awaitQuiet waits for the page and for what it asks for in turn. Only the page itself must come in time.
func (t *traffic) awaitQuiet(ctx context.Context) error {
	began := time.Now()
	for {
		t.mu.Lock()
		loading := t.isLoading()
		idle := len(t.pending) == 0 && time.Since(t.last) > quiet
		t.mu.Unlock()
		switch {
		case !loading && (idle || time.Since(began) > longPoll || ctx.Err() != nil):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		}
		time.Sleep(quiet / 10)
	}
}

func (t *traffic) hasPage() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.hops) > 0
}

// page returns what the traffic says of the page that the tab is on.
func (t *traffic) page() (*web.Page, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.failure != nil:
		return nil, t.failure
	case len(t.hops) == 0 || t.hops[len(t.hops)-1].Status == 0 && t.isLoading():
		return nil, fmt.Errorf("the page is still loading: %w", context.DeadlineExceeded)
	}
	// A navigation that was given up leaves the tab where it was.
	hops := slices.DeleteFunc(slices.Clone(t.hops), func(hop record.Hop) bool { return hop.Status == 0 })
	if len(hops) == 0 {
		return nil, errors.New("the browser did not open the link")
	}
	return &web.Page{Page: record.Page{Status: hops[len(hops)-1].Status, Hops: hops, Console: slices.Clone(t.console)}}, nil
}
