package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/web"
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

// fetch makes a request once. If it gets no page, it makes a point of why.
func (a *act) fetch(ctx context.Context, by *visitor, req web.Request, want pageWant) (*visit, bool) {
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

func (a *act) recordPage(page *web.Page) {
	kept := page.Page
	kept.Text = wording.Shorten(kept.Text, maxRecordedText)
	if kept.Hops == nil {
		kept.Hops = []record.Hop{}
	}
	a.Step.Pages = append(a.Step.Pages, kept)
}

func (a *act) noPage(ctx context.Context, url string, within time.Duration, err error) {
	want := "an answer from " + url
	notAllowed, refused := errors.AsType[*web.NotAllowedError](err)
	blocked, isBlocked := errors.AsType[*web.BlockedError](err)
	switch {
	case isBlocked:
		a.notSent(blocked, err)
	case ctx.Err() != nil:
		a.unknown(want, errInterrupted.Error())
	case refused:
		a.unknown(want, notAllowed.Error()).Next = fmt.Sprintf("allow the host %s, or map it to a test server", notAllowed.Host)
	case errors.Is(err, context.DeadlineExceeded):
		a.unknown(want, "none within "+wording.Duration(within)).Next = "the request may still have had its effect: look before you repeat it"
	case errors.Is(err, web.ErrTooLarge):
		a.unknown(want, err.Error())
	case a.Step.Kind == record.StepHTTP:
		a.unknown(want, err.Error()).Next = "check that the application is up, and whether the request had its effect"
	default:
		a.fail(want, err.Error()).Next = "mend the link, or the server that it leads to"
	}
}

// holds says whether a page passes the checks.
func (w pageWant) holds(page *web.Page) bool {
	var trial act
	trial.checkPage(page, w)
	return trial.ok()
}

func (a *act) checkPage(page *web.Page, w pageWant) {
	expect := func(holds bool, want, passed, failed string) {
		if holds {
			a.pass(want, passed)
		} else {
			a.fail(want, failed).Next = "compare the page with what the step wants"
		}
	}
	status := fmt.Sprintf("status %d", page.Status)
	failed := fmt.Sprintf("%s %s, showing %s", status, http.StatusText(page.Status), excerpt(page.Text))
	if w.status == 0 {
		expect(page.Status/100 == 2, "status 2xx", status, failed)
	} else {
		expect(page.Status == w.status, fmt.Sprintf("status %d", w.status), status, failed)
	}
	// An error page has been shown already, and says nothing more about the rest.
	statusHeld := a.points[len(a.points)-1].Status == record.Pass
	if w.landsOn != "" && statusHeld {
		expect(page.IsAt(w.landsOn), "to land on "+w.landsOn, "landed on "+page.URL, "landed on "+page.URL)
	}
	if w.sees != "" && statusHeld {
		expect(page.Shows(w.sees), fmt.Sprintf("the page shows %q", w.sees), "it does", "it shows "+excerpt(page.Text))
	}
	if w.notSees != "" && statusHeld {
		expect(!page.Shows(w.notSees), fmt.Sprintf("the page does not show %q", w.notSees), "it does not", "it shows "+excerpt(page.Text))
	}
}

// land makes a page the step's result, and checks it.
func (a *act) land(v *visit, w pageWant) {
	a.page, a.Body = v, v.Body
	a.checkPage(v.Page, w)
	a.Step.Proves = w.sees != "" && w.holds(v.Page)
	if !w.holds(v.Page) {
		a.remark(web.Route(v.Hops))
		a.remark(v.Console...)
		if v.tab == nil && w.sees != "" && v.HasScripts() && !v.Shows(w.sees) {
			a.remark("the page has scripts, which only a click in a browser runs")
		}
	}
}
