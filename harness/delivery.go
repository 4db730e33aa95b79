package harness

import (
	"net/http"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

// Delivery is one message to one recipient, claimed by [Harness.ExpectMail]. The
// message gives its raw bytes, envelope and header, and the content its text,
// HTML, attachments, links and one-time codes.
type Delivery struct {
	inbox.Message
	inbox.Content
	Recipient string

	h    *Harness
	mail *claimedMail
}

// Click follows a link of the mail, and returns the page that it ends on.
func (d *Delivery) Click(click Click) *Page {
	d.h.t.Helper()
	return d.h.newPage(d.h.do(&stepRun{mail: d.mail}, click))
}

// CheckLinks expects the mail's links and images to work.
func (d *Delivery) CheckLinks(check CheckLinks) {
	d.h.t.Helper()
	d.h.do(&stepRun{mail: d.mail}, check)
}

// Unsubscribe opts the recipient out. What the mail offers for that is in d.Content.Unsubscribe.
func (d *Delivery) Unsubscribe(unsubscribe Unsubscribe) {
	d.h.t.Helper()
	d.h.do(&stepRun{mail: d.mail}, unsubscribe)
}

// Page is where a click, a form or a request ended up.
type Page struct {
	record.Page
	// Header is the response's. It is empty for a page in a browser.
	Header http.Header
	Body   []byte

	h     *Harness
	visit *visit
}

func (h *Harness) newPage(a *stepRun) *Page {
	return &Page{Page: a.page.Page.Page, Header: a.page.Header, Body: a.page.Body, h: h, visit: a.page}
}

// Submit fills in and sends a form of the page, and returns the page that it ends on.
func (p *Page) Submit(submit Submit) *Page {
	p.h.t.Helper()
	return p.h.newPage(p.h.do(&stepRun{page: p.visit}, submit))
}
