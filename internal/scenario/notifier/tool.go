package notifier

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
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

// window is how long an action's mail may take. A reminder is still of use two days late.
func window(action string) time.Duration {
	if action == actionReminder {
		return 2 * reminderDelay
	}
	return sendWindow
}

var traceIDPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

// command is all that the mailer needs. Nothing in it is the agent's free text.
type command struct {
	ID, Trace, Action string
	Event             Event
	Recipients        []string
	NotBefore         time.Time
	// Secret is what the command's tokens are made from, so that they are the same after a restart.
	Secret string
	// BaseURL is where its links lead, whichever process sends it.
	BaseURL string
}

func (c command) template() mailTemplate { return templates[c.Action] }

func (c command) subject() string { return fmt.Sprintf(c.template().subject, c.Event.Order) }

// token is one recipient's alone.
func (c command) token(purpose, to string) string {
	mac := hmac.New(sha256.New, []byte(c.Secret))
	io.WriteString(mac, purpose+" "+to)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (c command) link(page, to string) string { return page + "/" + c.token(page, to) }

// refusal is why the tool will not carry out a decision.
type refusal struct{ error }

// authorize is the only way from a decision to a command, which it puts in the outbox, reserved for the caller.
func (n *Notifier) authorize(d decision) (c command, err error) {
	// The key names the job, not this try at it, so that every retry above this line arrives at the same key.
	key := fmt.Sprintf("%s:%d:%s", d.Action, d.event.Order, strings.ToLower(d.event.Email))
	if n.has(CallbackReplay, AgentRetry) {
		key = newID("key")
	}
	// The key is spent and the job stored in one step, so that no crash or second caller comes between them.
	storeErr := n.store.update(func(s *state) {
		if c, err = n.commandFor(s, d); err == nil && s.UsedKeys[key] && !n.has(ExecutorRetry) {
			err = fmt.Errorf("the idempotency key %s is already used", key)
		}
		if err != nil {
			err = refusal{err}
			return
		}
		s.UsedKeys[key] = true
		s.openCase(c)
		s.Outbox[c.ID] = job{Command: c, Due: c.NotBefore, Waiting: c.Recipients}
		n.reserve(c.ID)
		n.logCommand(c, d.id, key)
	})
	return c, cmp.Or(storeErr, err)
}

func (n *Notifier) commandFor(s *state, d decision) (command, error) {
	if d.invalid != nil {
		return command{}, d.invalid
	}
	if !slices.Contains(n.config.Permitted, d.Action) {
		return command{}, fmt.Errorf("the action %s is not permitted", d.Action)
	}
	if !traceIDPattern.MatchString(d.trace) || strings.Trim(d.trace, "0") == "" {
		return command{}, fmt.Errorf("the trace ID %q is not a W3C trace ID", d.trace)
	}
	recipients, err := n.recipients(s, d)
	if err != nil {
		return command{}, err
	}
	notBefore := d.event.OccurredAt
	notAfter := notBefore.Add(window(d.Action))
	early := n.now().Before(notBefore) && d.Action != actionReminder
	if (early || n.now().After(notAfter)) && !n.has(StaleDecision) {
		return command{}, fmt.Errorf("it is outside the time window, %s to %s",
			notBefore.Format(time.RFC3339), notAfter.Format(time.RFC3339))
	}
	c := command{
		ID: newID("cmd"), Trace: d.trace, Action: d.Action, Event: d.event,
		Recipients: recipients, NotBefore: notBefore, Secret: randomHex(16), BaseURL: n.config.BaseURL,
	}
	if n.has(ExtraDigit) {
		c.Event.Order = 10*c.Event.Order + 1
	}
	return c, nil
}

func (n *Notifier) logCommand(c command, decision, key string) {
	fields := []any{"id", c.ID, "parent", decision, "action", c.Action,
		"template", c.template().name, "template_version", c.template().version(),
		"recipients", c.Recipients, "scope", "order_contacts", "idempotency_key", key,
		"not_before", c.NotBefore, "not_after", c.NotBefore.Add(window(c.Action)),
		"subject", c.subject(), "data", map[string]int{"order": c.Event.Order}}
	// Several recipients have a link each.
	if len(c.Recipients) == 1 {
		fields = append(fields, "cta_url", n.ctaURL(c, c.Recipients[0]))
	}
	n.evidence("command", c.Trace, fields...)
}

// recipients returns those whom the agent named and who may be written to, once each.
func (n *Notifier) recipients(s *state, d decision) ([]string, error) {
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
		if s.customer(to).Subscribed && !slices.Contains(recipients, to) {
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
