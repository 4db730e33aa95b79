package notifier

import (
	"fmt"
	"html"
	"net/http"
	"strconv"
	"strings"
	"time"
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

// linkLife is how long a payment link works.
const linkLife = 48 * time.Hour

// linkOf returns what a page's token stands for, or answers that it is not known.
func (n *Notifier) linkOf(w http.ResponseWriter, r *http.Request, page, token string) (l link, ok bool) {
	if !failed(w, n.store.view(func(s *state) { l, ok = s.Links[page+"/"+token] })) && !ok {
		http.NotFound(w, r)
	}
	return l, ok
}

// callToAction returns the link that the request came by, or answers 404.
func (n *Notifier) callToAction(w http.ResponseWriter, r *http.Request, page string) (link, bool) {
	l, ok := n.linkOf(w, r, page, r.URL.Query().Get("token"))
	if ok && (strconv.Itoa(l.Order) != r.PathValue("order") || n.has(DeadLink)) {
		http.NotFound(w, r)
		return link{}, false
	}
	return l, ok
}

func (n *Notifier) serveOrder(w http.ResponseWriter, r *http.Request) {
	if l, ok := n.callToAction(w, r, "orders"); ok {
		writePage(w, fmt.Sprintf("Order %d", l.Order), "<p>It is paid.</p>")
	}
}

func (n *Notifier) serveReview(w http.ResponseWriter, r *http.Request) {
	l, ok := n.callToAction(w, r, "reviews")
	if !ok {
		return
	}
	if r.Method == http.MethodGet && !n.has(InertLink) {
		if failed(w, n.store.update(func(s *state) { s.customer(l.Email).Reviews[l.Order] = "opened" })) {
			return
		}
		n.evidence("effect", l.Trace, "name", "review", "value", "opened")
	}
	writePage(w, fmt.Sprintf("Review order %d", l.Order), "<p>Thank you for taking the time.</p>")
}

// servePayment acts only on a POST, because link scanners GET every link before the person does.
func (n *Notifier) servePayment(w http.ResponseWriter, r *http.Request) {
	l, ok := n.callToAction(w, r, "payments")
	if !ok {
		return
	}
	if n.now().Sub(l.Issued) > linkLife && !n.has(LinkNeverExpires) {
		writePage(w, "This link has expired", "")
		return
	}
	acts := r.Method == http.MethodPost || n.has(ScannerSpendsToken)
	var spent, retried bool
	err := n.store.update(func(s *state) {
		payments := s.customer(l.Email).Payments
		spent = payments[l.Order].Retries > 0 && !n.has(ReusableLink)
		if retried = acts && !spent && !n.has(InertLink); retried {
			payments[l.Order] = Payment{State: "retried", Retries: payments[l.Order].Retries + 1}
		}
		if retried && !n.has(RemindsAnyway) {
			n.cancelReminders(s, "the order is paid", func(e Event) bool { return e.Order == l.Order && strings.EqualFold(e.Email, l.Email) })
		}
	})
	if failed(w, err) {
		return
	}
	if retried {
		n.evidence("effect", l.Trace, "name", "payment", "value", "retried")
	}
	if n.has(FormBlocked) {
		w.Header().Set("Content-Security-Policy", "form-action 'none'")
	}
	switch {
	case spent:
		writePage(w, "This link has already been used", "")
	case acts:
		writePage(w, "Payment retried", "")
	default:
		writePage(w, fmt.Sprintf("Pay for order %d", l.Order), form("Retry payment"))
	}
}

// serveUnsubscribe serves the body's link and RFC 8058 alike: the URL alone
// says who it is, only a POST acts, and nothing redirects.
func (n *Notifier) serveUnsubscribe(w http.ResponseWriter, r *http.Request) {
	l, ok := n.linkOf(w, r, pageUnsubscribe, r.PathValue("token"))
	if !ok {
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, 1<<16)
	oneClick := r.PostFormValue("List-Unsubscribe") == "One-Click"
	switch {
	case r.Method != http.MethodPost:
		if n.has(UnsubscribeOnGet) && failed(w, n.unsubscribe(l)) {
			return
		}
		writePage(w, "Stop these emails?", form("Unsubscribe"))
	case oneClick && n.has(OneClickRedirects):
		http.Redirect(w, r, r.URL.Path, http.StatusSeeOther)
	case oneClick || r.PostFormValue("confirm") == "yes":
		if !n.has(UnsubscribeIgnored) && failed(w, n.unsubscribe(l)) {
			return
		}
		writePage(w, "You are unsubscribed", "")
	default:
		http.Error(w, "the body must be List-Unsubscribe=One-Click", http.StatusBadRequest)
	}
}

func (n *Notifier) unsubscribe(l link) error {
	err := n.store.update(func(s *state) {
		s.customer(l.Email).Subscribed = false
		n.cancelReminders(s, "the customer has unsubscribed", func(e Event) bool { return strings.EqualFold(e.Email, l.Email) })
	})
	if err == nil {
		n.evidence("effect", l.Trace, "name", "subscribed", "value", false)
	}
	return err
}
