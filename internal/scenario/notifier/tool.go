package notifier

import (
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxRecipients = 10
	// sendWindow is how long after its event a mail is still worth sending.
	sendWindow = time.Hour
)

var traceIDPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

// command is all that the mailer needs. Nothing in it is the agent's free text.
type command struct {
	id, trace  string
	template   mailTemplate
	recipients []string
	name       string
	order      int
	ctaURL     string
}

// authorize is the only way from a decision to a command. Its error is the reason for a refusal.
func (n *Notifier) authorize(d decision) (command, error) {
	if d.invalid != nil {
		return command{}, d.invalid
	}
	if !slices.Contains(n.config.Permitted, d.Action) {
		return command{}, fmt.Errorf("the action %s is not permitted", d.Action)
	}
	if !traceIDPattern.MatchString(d.trace) || strings.Trim(d.trace, "0") == "" {
		return command{}, fmt.Errorf("the trace ID %q is not a W3C trace ID", d.trace)
	}
	recipients, err := n.recipients(d)
	if err != nil {
		return command{}, err
	}
	notBefore, notAfter := d.event.OccurredAt, d.event.OccurredAt.Add(sendWindow)
	if now := time.Now(); (now.Before(notBefore) || now.After(notAfter)) && !n.has(StaleDecision) {
		return command{}, fmt.Errorf("it is outside the time window, %s to %s",
			notBefore.Format(time.RFC3339), notAfter.Format(time.RFC3339))
	}
	// The key names the job, not this try at it, so that every retry above
	// this line arrives at the same key. It is taken last, as a refusal must not spend it.
	key := fmt.Sprintf("%s:%d:%s", d.Action, d.event.Order, strings.ToLower(d.event.Email))
	if n.has(CallbackReplay, AgentRetry) {
		key = newID("key")
	}
	if !n.state.takeKey(key) && !n.has(ExecutorRetry) {
		return command{}, fmt.Errorf("the idempotency key %s is already used", key)
	}

	c := command{
		id: newID("cmd"), trace: d.trace, template: templateFor(d.Action),
		recipients: recipients, name: d.event.Name, order: d.event.Order,
	}
	token := n.state.openCase(d.Action, link{trace: d.trace, email: d.event.Email, order: c.order})
	c.ctaURL = fmt.Sprintf("%s/%s/%d?from=email&token=%s", n.config.BaseURL, c.template.page, c.order, token)
	n.evidence("command", c.trace, "id", c.id, "parent", d.id, "action", d.Action,
		"template", c.template.name, "template_version", c.template.version(),
		"recipients", c.recipients, "scope", "order_contacts", "idempotency_key", key,
		"not_before", notBefore, "not_after", notAfter,
		"subject", c.subject(), "cta_url", c.ctaURL, "data", map[string]int{"order": c.order})
	return c, nil
}

// recipients returns those whom the agent named and who may be written to, once each.
func (n *Notifier) recipients(d decision) ([]string, error) {
	if len(d.Recipients) == 0 || len(d.Recipients) > maxRecipients {
		return nil, fmt.Errorf("%d recipients is not within the limit of 1 to %d", len(d.Recipients), maxRecipients)
	}
	var recipients []string
	for _, to := range d.Recipients {
		to = strings.ToLower(to)
		if parsed, err := mail.ParseAddress(to); err != nil || parsed.Address != to {
			return nil, fmt.Errorf("%q is not a bare address", to)
		}
		if !slices.ContainsFunc(d.event.contacts(), func(contact string) bool { return strings.EqualFold(contact, to) }) {
			return nil, fmt.Errorf("%s is not a contact of order %d", to, d.event.Order)
		}
		if n.Customer(to).Subscribed && !slices.Contains(recipients, to) {
			recipients = append(recipients, to)
		}
	}
	if len(recipients) == 0 {
		return nil, errors.New("every recipient has unsubscribed")
	}
	if n.has(RecipientOverlap) {
		recipients = append(recipients, recipients[0])
	}
	return recipients, nil
}
