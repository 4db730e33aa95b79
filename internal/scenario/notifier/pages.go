package notifier

import (
	"fmt"
	"html"
	"net/http"
	"strconv"
)

func writePage(w http.ResponseWriter, heading, body string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, "<!doctype html>\n<html lang=\"en\"><title>Example Shop</title>\n<h1>%s</h1>\n%s\n</html>\n",
		html.EscapeString(heading), body)
}

// form posts back to the page's own URL, token and all.
func form(button string) string {
	return `<form method="post"><input type="hidden" name="confirm" value="yes"><button>` + button + `</button></form>`
}

// callToAction returns the link that the request came by, or answers 404.
func (n *Notifier) callToAction(w http.ResponseWriter, r *http.Request, action string) (link, bool) {
	l, ok := n.state.link(action, r.URL.Query().Get("token"))
	if !ok || strconv.Itoa(l.order) != r.PathValue("order") || n.has(DeadLink) {
		http.NotFound(w, r)
		return link{}, false
	}
	return l, true
}

func (n *Notifier) serveReview(w http.ResponseWriter, r *http.Request) {
	l, ok := n.callToAction(w, r, actionReviewRequest)
	if !ok {
		return
	}
	if r.Method == http.MethodGet && !n.has(InertLink) {
		n.state.update(l.email, func(c *Customer) { c.Reviews[l.order] = "opened" })
		n.evidence("effect", l.trace, "name", "review", "value", "opened")
	}
	writePage(w, fmt.Sprintf("Review order %d", l.order), "<p>Thank you for taking the time.</p>")
}

// servePayment acts only on a POST, because link scanners GET every link before the person does.
func (n *Notifier) servePayment(w http.ResponseWriter, r *http.Request) {
	l, ok := n.callToAction(w, r, actionRetryNotice)
	if !ok {
		return
	}
	acts := r.Method == http.MethodPost || n.has(ScannerSpendsToken)
	var spent, retried bool
	n.state.update(l.email, func(c *Customer) {
		payment := c.Payments[l.order]
		spent = payment.Retries > 0 && !n.has(ReusableLink)
		if retried = acts && !spent && !n.has(InertLink); retried {
			c.Payments[l.order] = Payment{State: "retried", Retries: payment.Retries + 1}
		}
	})
	if retried {
		n.evidence("effect", l.trace, "name", "payment", "value", "retried")
	}
	switch {
	case spent:
		writePage(w, "This link has already been used", "")
	case acts:
		writePage(w, "Payment retried", "")
	default:
		writePage(w, fmt.Sprintf("Pay for order %d", l.order), form("Retry payment"))
	}
}

// serveUnsubscribe serves the body's link and RFC 8058 alike: the URL alone
// says who it is, only a POST acts, and nothing redirects.
func (n *Notifier) serveUnsubscribe(w http.ResponseWriter, r *http.Request) {
	l, ok := n.state.link(purposeUnsubscribe, r.PathValue("token"))
	if !ok {
		http.NotFound(w, r)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, 1<<16)
	oneClick := r.PostFormValue("List-Unsubscribe") == "One-Click"
	switch {
	case r.Method != http.MethodPost:
		if n.has(UnsubscribeOnGet) {
			n.unsubscribe(l)
		}
		writePage(w, "Stop these emails?", form("Unsubscribe"))
	case oneClick && n.has(OneClickRedirects):
		http.Redirect(w, r, r.URL.Path, http.StatusSeeOther)
	case oneClick || r.PostFormValue("confirm") == "yes":
		if !n.has(UnsubscribeIgnored) {
			n.unsubscribe(l)
		}
		writePage(w, "You are unsubscribed", "")
	default:
		http.Error(w, "the body must be List-Unsubscribe=One-Click", http.StatusBadRequest)
	}
}

func (n *Notifier) unsubscribe(l link) {
	n.state.update(l.email, func(c *Customer) { c.Subscribed = false })
	n.evidence("effect", l.trace, "name", "subscribed", "value", false)
}
