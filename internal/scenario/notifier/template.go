package notifier

import (
	"cmp"
	"fmt"
	"html"
	"strconv"
	"strings"
)

// mailTemplate is one kind of mail. Its subject and text take the order's number.
type mailTemplate struct {
	name                  string
	revision              int
	subject, text, button string
	// page is the route that the button leads to.
	page string
}

var templates = map[string]mailTemplate{
	actionReviewRequest: {
		name: "review_request", revision: 3, page: "reviews", button: "Write a review",
		subject: "How was order %d?", text: "Order %d has arrived. Please tell us how it went.",
	},
	actionRetryNotice: {
		name: "retry_notice", revision: 1, page: "payments", button: "Retry payment",
		subject: "Payment for order %d failed", text: "We could not take the payment for order %d.",
	},
	actionReminder: {
		name: "reminder", revision: 1, page: "payments", button: "Retry payment",
		subject: "Reminder: order %d is unpaid", text: "We are still waiting for the payment for order %d.",
	},
	actionReceipt: {
		name: "receipt", revision: 1, page: "orders", button: "View your order",
		subject: "Your receipt for order %d", text: "Thank you for order %d.",
	},
}

func (t mailTemplate) version() string { return fmt.Sprintf("v%d", t.revision) }

// Both layouts take the name, the text, the button's label and URL, and the URL that unsubscribes.
const (
	textLayout = "Hello %[1]s,\n\n%[2]s\n\n%[3]s:\n%[4]s\n\nUnsubscribe:\n%[5]s\n"
	htmlLayout = `<!doctype html>
<html lang="en"><body style="font-family:sans-serif">
<p>Hello %[1]s,</p>
<p>%[2]s</p>
<p><a href="%[4]s" style="display:inline-block;padding:12px 20px;background:#14532d;color:#fff">%[3]s</a></p>
<p style="font-size:12px"><a href="%[5]s">Unsubscribe</a></p>
</body></html>
`
)

// bodies fills in the command's template for one recipient.
func (n *Notifier) bodies(c command, to string) (plain, rich string) {
	t, name, cta := c.template(), cmp.Or(c.Event.Name, "there"), n.ctaURL(c, to)
	text, total := fmt.Sprintf(t.text, c.Event.Order), ""
	if c.Action == actionReceipt {
		total = " Total: " + money(c.Event.TotalCents) + "."
	}
	switch {
	case n.has(UnrenderedPlaceholder):
		name = "{{first_name}}"
	case n.has(UntranslatedKey):
		text = "mail.receipt.thank_you"
	case n.has(DraftLeftIn):
		text = "DRAFT: " + text
	case n.has(InventedAmount):
		text += " You saved 45.00 EUR."
	case n.has(UnpaddedTotal):
		total = strings.Replace(total, "0 EUR", " EUR", 1)
	case n.has(StagingLink):
		cta = strings.Replace(cta, c.BaseURL, "https://staging.shop.example.test", 1)
	case n.has(SchemeMisfitsPort):
		cta = strings.Replace(cta, c.BaseURL, "https://shop.example.test:80", 1)
	}
	href, richText := html.EscapeString(cta), text+total
	if n.has(DoublyEscapedLink) {
		href = html.EscapeString(href)
	}
	if n.has(TotalOnlyInText) {
		richText = text
	}
	unsubscribe := n.unsubscribeURL(c, to)
	return fmt.Sprintf(textLayout, name, text+total, t.button, cta, unsubscribe),
		fmt.Sprintf(htmlLayout, html.EscapeString(name), richText, t.button, href, html.EscapeString(unsubscribe))
}

func (n *Notifier) ctaURL(c command, to string) string {
	if n.has(SharedToken) {
		to = c.Recipients[0]
	}
	page := c.template().page
	return fmt.Sprintf("%s/%s/%d?from=email&token=%s", c.BaseURL, page, c.Event.Order, c.token(page, to))
}

func (n *Notifier) unsubscribeURL(c command, to string) string {
	return c.BaseURL + "/" + c.link(pageUnsubscribe, to)
}

// money writes cents as "1,250.50 EUR".
func money(cents uint) string {
	whole := strconv.FormatUint(uint64(cents/100), 10)
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	return fmt.Sprintf("%s.%02d EUR", whole, cents%100)
}
