package harness

import (
	"context"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/transport/web"
)

const (
	// browserTime is allowed for the browser's own work, beside a step's deadline.
	browserTime = time.Minute
	// browserPoll is the time between looks at a page whose scripts may still change it.
	browserPoll = 50 * time.Millisecond
)

func (a *stepRun) clickInBrowser(ctx context.Context, by *visitor, url string, want pageWant) {
	if a.options.Browser == nil {
		a.misused("a click in a browser needs Options.Browser, from package browser")
		return
	}
	tab, err := a.openTab(ctx, by)
	if err != nil {
		a.unknown("a browser", err.Error())
		return
	}
	if content := a.mail.content(); content.HTML != "" {
		a.screenshot(ctx, "mail", func(ctx context.Context) ([]byte, error) {
			return by.session.Picture(ctx, view.SafeHTML(content, view.MailOptions{Inert: true}))
		})
	}
	a.driveTab(ctx, &visit{by: by, tab: tab}, url, want, func(ctx context.Context) error { return tab.Visit(ctx, url) })
}

func (a *stepRun) openTab(ctx context.Context, by *visitor) (web.Tab, error) {
	ctx, cancel := context.WithTimeout(ctx, browserTime)
	defer cancel()
	a.mu.Lock()
	defer a.mu.Unlock()
	if by.session == nil {
		session, err := a.options.Browser.NewSession(ctx, a.network, by.Jar)
		if err != nil {
			return nil, err
		}
		by.session, a.visitors = session, append(a.visitors, by)
	}
	return by.session.NewTab(ctx)
}

func (a *stepRun) submitInBrowser(ctx context.Context, input web.Input, want pageWant) {
	from := a.page
	var form *web.Form
	var unfit error
	page, err := a.watchTab(ctx, from.tab, a.within(want.within), func(page *web.Page) bool {
		form, unfit = page.Fill(input)
		return unfit == nil
	})
	switch {
	case err != nil:
		a.noPage(ctx, from.URL, a.within(want.within), err)
	case unfit != nil:
		a.noForm(page, unfit)
	default:
		a.addInput(form.Given())
		a.driveTab(ctx, &visit{by: from.by, tab: from.tab}, from.URL, want, func(ctx context.Context) error { return from.tab.Submit(ctx, form) })
	}
}

// driveTab acts once, and then looks until the page is as wanted.
func (a *stepRun) driveTab(ctx context.Context, v *visit, url string, want pageWant, action func(context.Context) error) {
	within := a.within(want.within)
	acting, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	err := action(acting)
	if err == nil {
		v.Page, err = a.watchTab(ctx, v.tab, within, want.holds)
	}
	// What must not be shown needs time not to show.
	if err == nil && want.notSees != "" && want.holds(v.Page) {
		v.Page, err = a.watchTab(ctx, v.tab, a.options.Settle, func(page *web.Page) bool { return !want.holds(page) })
	}
	if err != nil {
		a.noPage(ctx, url, within, err)
		return
	}
	a.recordPage(v.Page)
	a.land(v, want)
	a.screenshot(ctx, "page", v.tab.Screenshot)
}

func (a *stepRun) watchTab(ctx context.Context, tab web.Tab, within time.Duration, done func(*web.Page) bool) (*web.Page, error) {
	deadline := time.Now().Add(within)
	ctx, cancel := context.WithTimeout(ctx, within+browserTime)
	defer cancel()
	for {
		page, err := tab.Look(ctx)
		// A look fails while the tab is between two pages.
		if err == nil && done(page) || !time.Now().Before(deadline) {
			return page, err
		}
		if err := pause(ctx, browserPoll); err != nil {
			return nil, err
		}
	}
}

func (a *stepRun) screenshot(ctx context.Context, of string, take func(context.Context) ([]byte, error)) {
	ctx, cancel := context.WithTimeout(ctx, browserTime)
	defer cancel()
	if png, err := take(ctx); err != nil {
		a.remark("no screenshot of the " + of + ": " + err.Error())
	} else {
		a.Step.Screenshots = append(a.Step.Screenshots, record.Screenshot{Of: of, PNG: png})
	}
}

func (r *Run) closeBrowsers() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.visitors {
		v.session.Close()
	}
	r.visitors = nil
}
