package provider

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

func mailgun() API {
	return API{
		Name: "mailgun", paths: []string{"/v3/{domain}/messages", "/v3/{domain}/messages.mime"}, maxRecipients: maxList,
		maxBytes: 25 << 20, queries: map[string]query{"DELETE /v3/{domain}/envelopes": mailgunClearQueue},
		read: readMailgun, success: mailgunSuccess, failure: mailgunFailure,
	}
}

func readMailgun(c *Call, r *http.Request, body []byte) *Refusal {
	fields, err := readForm(r, body)
	if err != nil {
		return &Refusal{Reason: Malformed, Text: "The request body is not a valid form: " + err.Error() + "."}
	}
	id := "<" + c.options.NewID() + "@" + url.PathEscape(r.PathValue("domain")) + ">"
	l := letter{
		from: contact{Email: fields.get("from")}, subject: fields.get("subject"),
		to: contacts(fields.all("to")...), cc: contacts(fields.all("cc")...), bcc: contacts(fields.all("bcc")...),
		about: inbox.Provider{MessageID: id, Metadata: mailgunVariables(fields), Tags: fields.all("o:tag"), Template: fields.get("template")},
	}
	at, variables := fields.get("o:deliverytime"), fields.get("recipient-variables")
	if mode := strings.ToLower(fields.get("o:testmode")); mode == "yes" || mode == "true" {
		c.DryRun = "o:testmode"
	}
	l.require("to", len(l.to) > 0)
	l.forbid(mailgunOptionBytes(fields) > 16<<10, "", "Together, the fields that start with o:, h: or v: have more than 16 kB.")
	if strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "/"), ".mime") {
		l.raw = []byte(fields.get("message")) // Mailgun asks for a file, but mailgun.js sends a string as a plain field
		l.require("message", len(l.raw) > 0)
		asked := readRelayFields(l.raw)
		at, variables = cmp.Or(at, asked.deliverBy), cmp.Or(variables, asked.recipientVariables)
	} else {
		l.addBody("text/plain", fields.get("text"))
		l.addBody("text/x-amp-html", fields.get("amp-html"))
		l.addBody("text/html", fields.get("html"))
		l.require("text or html", len(l.bodies) > 0 || l.hosted())
		l.forbid(l.hosted() && fields.get("html") != "", "template", `A request has "html" or "template", not both.`)
		addMailgunExtras(&l, fields)
	}
	if at != "" {
		l.queue = mailgunQueue(r.PathValue("domain"))
	}
	return addMailgun(c, l, at, variables)
}

func mailgunOptionBytes(fields form) (n int) {
	for _, f := range fields {
		if kind, _, ok := strings.Cut(f.name, ":"); ok && listed("o h v", kind) {
			n += len(f.Content)
		}
	}
	return n
}

func mailgunVariables(fields form) map[string]string {
	var variables []pair
	for _, f := range fields {
		if name, ok := strings.CutPrefix(f.name, "v:"); ok {
			variables = append(variables, pair{name, scalar(f.Content)})
		}
	}
	return metadata(variables)
}

// addMailgun adds a letter with its time of delivery and its recipients' variables, either of which may be empty.
func addMailgun(c *Call, l letter, at, variables string) *Refusal {
	if at != "" {
		due, err := mail.ParseDate(at)
		if seconds, notUnix := strconv.ParseFloat(at, 64); notUnix == nil && seconds >= 0 && seconds < maxUnix {
			due, err = time.Unix(int64(seconds), 0), nil
		}
		l.forbid(err != nil, "o:deliverytime", `The time of delivery is not an RFC 2822 date: %.200q.`, at)
		l.schedule("o:deliverytime", at, due, c.options.Now, 7*24*time.Hour) // three days on the smaller plans
	}
	if variables != "" && l.refusal == nil {
		return addMailgunBatch(c, l, variables)
	}
	c.add(l)
	return nil
}

func mailgunQueue(domain string) string { return "mailgun/" + strings.ToLower(domain) }

func mailgunClearQueue(c *Call, r *http.Request, _ []byte) (Response, *Refusal) {
	err := c.editQueue(mailgunQueue(r.PathValue("domain")), r, func(q *Queued) { q.State = Cancelled })
	return jsonResponse(http.StatusOK, map[string]string{"message": "done"}), unavailable(err)
}

// addMailgunExtras reads the fields that can come in any number.
func addMailgunExtras(l *letter, fields form) {
	for _, f := range fields {
		switch kind, name, _ := strings.Cut(f.name, ":"); kind {
		case "h":
			l.headers = append(l.headers, pair{name, scalar(f.Content)})
		case "inline":
			f.Inline, f.ContentID = true, f.Filename
			fallthrough
		case "attachment":
			l.attachments = append(l.attachments, f.Part)
		}
	}
	if own := slices.IndexFunc(l.headers, func(h pair) bool { return strings.EqualFold(h.Name, "Message-ID") }); own >= 0 {
		l.about.MessageID = string(l.headers[own].Value)
	} else {
		l.headers = append(l.headers, pair{"Message-ID", scalar(l.about.MessageID)})
	}
	l.about.TemplateData = templateData(cmp.Or(fields.get("t:variables"), fields.get("h:X-Mailgun-Variables")))
	if len(l.about.TemplateData) == 0 {
		l.about.TemplateData, _ = json.Marshal(merged(l.about.Metadata, nil))
	}
}

// addMailgunBatch adds a mail for each address in "to", with its own variables filled in.
func addMailgunBatch(c *Call, shared letter, variables string) *Refusal {
	var byRecipient map[string]object
	if err := json.Unmarshal([]byte(variables), &byRecipient); err != nil {
		return invalid("recipient-variables", `The "recipient-variables" field is not a JSON object with an object for each address.`)
	}
	recipients, refusal := parseContacts("to", shared.to...)
	if refusal = cmp.Or(refusal, batchSize(len(recipients), maxList)); refusal != nil {
		return refusal
	}
	if shared.raw != nil {
		shared.headers = []pair{{recipientVariablesField, ""}} // it holds everybody's values
	}
	for _, recipient := range recipients {
		l := shared
		l.to = []contact{{recipient.Address, recipient.Name}}
		values := []pair{{"%recipient%", scalar(recipient.Address)}, {"%recipient_email%", scalar(recipient.Address)}, {"%recipient_name%", scalar(recipient.Name)}}
		for _, value := range pairs(byRecipient[recipient.Address]) {
			values = append(values, pair{"%recipient." + value.Name + "%", value.Value})
		}
		c.personalize(&l, values)
		if c.add(l); c.stopped() {
			break
		}
	}
	return nil
}

func mailgunSuccess(c *Call) Response {
	return jsonResponse(http.StatusOK, map[string]string{"id": c.Mails[0].Provider.MessageID, "message": "Queued. Thank you."})
}

func mailgunFailure(r Refusal) Response {
	return jsonResponse(cmp.Or(r.Status, http.StatusBadRequest), map[string]string{"message": r.Text})
}
