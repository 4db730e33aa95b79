package harness

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/text/weburl"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
)

const noMailYet = "there is no mail yet: a mail step must come first"

// hasMail adds a subcheck if the step has no mail whose content is known.
func (a *stepRun) hasMail() bool {
	switch {
	case a.mail == nil:
		a.misused(noMailYet)
	case a.mail.hosted():
		a.unknown("the mail's links", "the provider hosts its template "+a.mail.Provider.Template+", so they are not known").Next =
			"render the mail in the application"
	}
	return a.ok()
}

func (Click) kind() record.StepKind { return record.StepClick }

func (c Click) do(ctx context.Context, a *stepRun) {
	a.Step.Name = "click " + c.describe()
	if !a.hasMail() {
		return
	}
	link, ok := a.chooseLink(c)
	if !ok {
		return
	}
	want := pageWant{c.Status, c.LandsOn, c.Sees, c.NotSees, c.Within}
	var head, scanned *web.Page
	if c.Scanner {
		a.leavesAlone(ctx, "a link scanner", c.Watch, func() { head, scanned = a.scan(ctx, link.URL, want) })
		if !a.ok() {
			return
		}
	}
	by := a.clicks
	if c.Fresh {
		by = a.newVisitor()
	}
	if c.Browser {
		a.clickInBrowser(ctx, by, link.URL, want)
	} else if page, ok := a.fetch(ctx, by, web.Open(link.URL), want); ok {
		a.land(page, want)
	}
	switch {
	case !c.Scanner:
	case !a.ok():
		a.remark(fmt.Sprintf("a link scanner went first, and got status %d with %s", scanned.Status, excerpt(scanned.Text)),
			"if the click passes without the scanner, the scanner has spent the link: act only on a POST")
	case c.Sees != "" || c.NotSees != "" || c.Browser:
	case c.LandsOn == "" && a.page.Text != scanned.Text:
		// Spent links answer 200 too.
		a.Step.Unproved = true
		a.remark(fmt.Sprintf("the scanner saw %s, and the person %s", excerpt(scanned.Text), excerpt(a.page.Text)))
	default:
		// They may also lead to the usual page, with an error in its query.
		for _, first := range []*web.Page{head, scanned} {
			if len(first.Hops) > 1 && !sameRoute(first.URL, a.page.URL) {
				a.Step.Unproved = true
				a.remark(fmt.Sprintf("the scanner was led to %s, and the person to %s", first.URL, a.page.URL))
				break
			}
		}
	}
}

// sameRoute leaves out the query's values, which may differ with each visit.
func sameRoute(a, b string) bool {
	x, errX := url.Parse(a)
	y, errY := url.Parse(b)
	return errX == nil && errY == nil && x.Path == y.Path && maps.EqualFunc(x.Query(), y.Query(), func(_, _ []string) bool { return true })
}

// scan does what a link scanner does. What it is answered is its own affair.
func (a *stepRun) scan(ctx context.Context, link string, want pageWant) (head, get *web.Page) {
	first, ok := a.fetch(ctx, a.newVisitor(), web.Request{Method: http.MethodHead, URL: link}, pageWant{within: want.within})
	if !ok {
		return nil, nil
	}
	second, _ := a.fetch(ctx, a.newVisitor(), web.Request{URL: link}, pageWant{within: want.within})
	return first.Page, second.Page
}

func (c Click) describe() string {
	var parts []string
	if c.Text != "" {
		parts = append(parts, fmt.Sprintf("labelled %q", c.Text))
	}
	if c.URL != "" {
		parts = append(parts, fmt.Sprintf("with %q in its URL", c.URL))
	}
	if c.Selector != "" {
		parts = append(parts, "at "+c.Selector)
	}
	if parts == nil {
		return "the call to action"
	}
	return "the link " + strings.Join(parts, " and ")
}

// chooseLink never guesses: it fails unless exactly one URL fits.
func (a *stepRun) chooseLink(c Click) (inbox.Link, bool) {
	content := a.mail.content()
	var links []inbox.Link
	switch {
	case c.Selector != "":
		var err error
		if links, err = a.mail.Select(c.Selector); err != nil {
			a.misused("%v", err)
			return inbox.Link{}, false
		}
	case c.Text != "" || c.URL != "":
		links = slices.DeleteFunc(slices.Clone(content.Links), func(l inbox.Link) bool { return l.Role == inbox.RoleHidden })
	default:
		links = a.callToAction(content)
	}
	links = slices.DeleteFunc(slices.Clone(links), func(l inbox.Link) bool {
		return !mailcheck.Shows(l.Text, c.Text) || !strings.Contains(l.URL, c.URL) && !strings.Contains(l.Wrapped, c.URL)
	})
	prefer := func(fits func(inbox.Link) bool) {
		if slices.ContainsFunc(links, fits) {
			links = slices.DeleteFunc(links, func(l inbox.Link) bool { return !fits(l) })
		}
	}
	prefer(func(l inbox.Link) bool { return l.Source == inbox.SourceHTML })
	prefer(func(l inbox.Link) bool { return l.Source != inbox.SourceHeader })
	prefer(func(l inbox.Link) bool { return c.Text != "" && htmltext.Fold(l.Text) == htmltext.Fold(c.Text) })
	prefer(func(l inbox.Link) bool { return l.URL == c.URL })

	const next = "pick a link by its text, URL or selector, or mark the call to action with data-cta"
	switch {
	case len(links) == 0:
		a.fail(c.describe(), "the mail has no such link").Next = next
		a.remark(describeLinks("it has", content.Links)...)
	case slices.ContainsFunc(links, func(l inbox.Link) bool { return !weburl.Same(l.URL, links[0].URL) }):
		a.fail(c.describe(), "it is ambiguous: several links fit").Next = next
		a.remark(describeLinks("candidate", links)...)
	default:
		return links[0], true
	}
	return inbox.Link{}, false
}

// callToAction lets a command's cta_url settle it, among the links that are really there.
func (a *stepRun) callToAction(content inbox.Content) []inbox.Link {
	lines := a.view.Look().Evidence
	named := slices.DeleteFunc(slices.Clone(judge.ReadersLinks(content)), func(l inbox.Link) bool {
		return !slices.ContainsFunc(lines, func(e record.Evidence) bool {
			return e.Kind == record.KindCommand && slices.Contains(e.Recipients, a.mail.recipient) && weburl.Same(e.CTAURL, l.URL)
		})
	})
	isCTA := func(l inbox.Link) bool { return content.CTA != nil && l.URL == content.CTA.URL }
	switch {
	case len(named) > 0 && !slices.ContainsFunc(named, isCTA):
		return named
	case content.CTA != nil:
		return []inbox.Link{*content.CTA}
	default:
		return content.CTACandidates
	}
}

func describeLinks(lead string, links []inbox.Link) []string {
	var notes []string
	seen := map[string]bool{}
	for _, link := range links {
		if !seen[link.URL] {
			seen[link.URL] = true
			notes = append(notes, fmt.Sprintf("%s %q %s", lead, link.Text, link.URL))
		}
	}
	return notes
}

func (CheckLinks) kind() record.StepKind { return record.StepCheckLinks }

func (c CheckLinks) do(ctx context.Context, a *stepRun) {
	const want = "every link and image works"
	a.Step.Name = "check the links"
	if !a.hasMail() {
		return
	}
	working := 0
	for _, result := range a.network.CheckLinks(ctx, a.mail.content(), web.LinkCheck{CTA: c.CTA, Unsubscribe: c.Unsubscribe, Timeout: a.within(c.Within)}) {
		if n := len(result.Hops); n > 0 {
			a.Step.Pages = append(a.Step.Pages, record.Page{URL: result.Hops[n-1].URL, Status: result.Hops[n-1].Status, Hops: result.Hops})
		}
		switch result.Outcome {
		case web.Works:
			working++
		case web.Broken:
			a.fail(want, result.String()).Next = "mend these links"
		case web.NoAnswer:
			a.unknown(want, result.String())
		case web.NotChecked:
			a.caveat(record.CaveatNotChecked, result.String())
		}
	}
	if working == 0 {
		a.unknown(want, "there was none to check").Next = "allow or map their hosts, or include the call to action"
	} else {
		a.pass(want, fmt.Sprintf("%d work, %d not checked", working, len(a.subs.Caveats)))
	}
}
