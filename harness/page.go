package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// maxRecordedText is how much of a page's text a record keeps.
const maxRecordedText = 4000

// visitor is one person at one computer, with their cookies.
type visitor struct {
	*web.Client
	// session is their real browser, once a click has asked for one.
	session web.Session
}

// visit is a page, with who is looking at it.
type visit struct {
	*web.Page
	by *visitor
	// tab is set if the page is in a real browser.
	tab web.Tab
	// host is the one that a request with Options.HTTPHeaders named. Its forms get them too.
	host string
}

// pageWant is the page checks of a step.
type pageWant struct {
	status                 int
	landsOn, sees, notSees string
	within                 time.Duration
}

func (r *Run) newVisitor() *visitor { return &visitor{Client: r.network.NewClient()} }

// fetch makes a request once. If it gets no page, a subcheck says why.
func (a *stepRun) fetch(ctx context.Context, by *visitor, req web.Request, want pageWant) (*visit, bool) {
	within := a.within(want.within)
	fetching, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	req.Stay = req.Stay || want.status/100 == 3
	page, err := by.Do(fetching, req)
	a.recordPage(page)
	if err != nil {
		a.noPage(ctx, page.URL, within, err)
	}
	return &visit{Page: page, by: by}, err == nil
}

func (a *stepRun) recordPage(page *web.Page) {
	kept := page.Page
	kept.Text = wording.Shorten(kept.Text, maxRecordedText)
	if kept.Hops == nil {
		kept.Hops = []record.Hop{}
	}
	a.Step.Pages = append(a.Step.Pages, kept)
}

func (a *stepRun) noPage(ctx context.Context, url string, within time.Duration, err error) {
	if blocked, ok := errors.AsType[*web.BlockedError](err); ok {
		a.notSent(blocked, err)
		return
	}
	a.noAnswer(ctx, "an answer from "+url, within, err)
}

func (a *stepRun) noAnswer(ctx context.Context, want string, within time.Duration, err error) {
	notAllowed, refused := errors.AsType[*web.NotAllowedError](err)
	switch {
	case ctx.Err() != nil:
		a.unknown(want, errInterrupted.Error())
	case refused:
		a.unknown(want, notAllowed.Error()).Next = fmt.Sprintf("allow the host %s, or map it to a test server", notAllowed.Host)
	case errors.Is(err, context.DeadlineExceeded):
		a.unknown(want, "none within "+wording.Duration(within)).Next = "the request may still have had its effect: look before you repeat it"
	case errors.Is(err, web.ErrTooLarge):
		a.unknown(want, err.Error())
	case steps.Of(a.Step.Kind).Triggers:
		a.unknown(want, err.Error()).Next = "check that the application is up, and whether the request had its effect"
	default:
		a.fail(want, err.Error()).Next = "mend the link, or the server that it leads to"
	}
}

func (w pageWant) expectation() record.PageExpectation {
	return record.PageExpectation{Status: w.status, LandsOn: w.landsOn, Sees: w.sees, NotSees: w.notSees}
}

// holds says whether a page passes the checks.
func (w pageWant) holds(page *web.Page) bool {
	var try stepRun
	try.checkPage(page, w)
	return try.ok()
}

func (a *stepRun) checkPage(page *web.Page, w pageWant) {
	judge.CheckPage(&a.subs, w.expectation(), page)
}

// land makes a page the step's result, and checks it.
func (a *stepRun) land(v *visit, w pageWant) {
	a.page, a.Body = v, v.Body
	a.checkPage(v.Page, w)
	// An unsubscribe step goes on past its pages.
	if a.Step.Kind != record.StepUnsubscribe {
		want := w.expectation()
		want.Cut = len(v.Glimpsed) > 0 || wording.Shorten(v.Text, maxRecordedText) != v.Text
		a.Step.Expect = &record.Expectation{Page: &want}
	}
	a.Step.Proves = w.sees != "" && w.holds(v.Page)
	if !w.holds(v.Page) {
		a.remark(web.Route(v.Hops))
		a.remark(v.Console...)
		if v.tab == nil && w.sees != "" && v.HasScripts() && !v.Shows(w.sees) {
			a.remark("the page has scripts, which only a click in a browser runs")
		}
	}
}
