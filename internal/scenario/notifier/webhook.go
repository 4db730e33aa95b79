package notifier

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"
)

const (
	maxWebhookBody = 1 << 20
	// eventPaymentOverdue is the notifier's own event, which it dates ahead by reminderDelay.
	eventPaymentOverdue = "payment.overdue"
	reminderDelay       = 24 * time.Hour
)

// Event is what the agent is told. Whatever else a webhook carries is dropped
// in decoding, so it reaches neither the agent nor the log.
type Event struct {
	// ID is the webhook's own, so a replay repeats it.
	ID    string `json:"id"`
	Type  string `json:"type"`
	Order int    `json:"order"`
	// Email is the customer's address, and Also those of the order's other contacts.
	Email      string    `json:"email"`
	Also       []string  `json:"also,omitempty"`
	Name       string    `json:"name,omitempty"`
	OccurredAt time.Time `json:"occurred_at"`
	// Remind asks for a reminder of a failed payment.
	Remind bool `json:"remind,omitempty"`
	// TotalCents and DeliveryAt are a paid order's.
	TotalCents uint      `json:"total_cents,omitempty"`
	DeliveryAt time.Time `json:"delivery_at,omitzero"`
}

func (e Event) contacts() []string { return append([]string{e.Email}, e.Also...) }

// Outcome is what the notifier made of an event.
type Outcome struct {
	TraceID string `json:"trace_id"`
	Action  string `json:"action"`
	// Refused is the tool's reason, if it stopped the decision.
	Refused string `json:"refused,omitempty"`
}

// OrderDelivered asks for a review, and returns once nothing is left to send.
func (n *Notifier) OrderDelivered(trace, to string, order int, also ...string) Outcome {
	return n.Notify(trace, Event{Type: "order.delivered", Order: order, Email: to, Also: also})
}

// PaymentFailed sends a retry notice, and returns once nothing is left to send.
func (n *Notifier) PaymentFailed(trace, to string, order int, also ...string) Outcome {
	return n.Notify(trace, Event{Type: "payment.failed", Order: order, Email: to, Also: also})
}

// Notify handles an event, and returns once nothing is left to send.
func (n *Notifier) Notify(trace string, event Event) Outcome {
	outcome, sent, err := n.receive(n.jobsCtx, trace, event)
	if err != nil {
		outcome.Refused = err.Error()
	}
	<-sent
	return outcome
}

func (n *Notifier) serveWebhook(w http.ResponseWriter, r *http.Request) {
	var event Event
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxWebhookBody)).Decode(&event); err != nil {
		http.Error(w, "the body is not an event: "+err.Error(), http.StatusBadRequest)
		return
	}
	if event.Type == "" || event.Email == "" {
		http.Error(w, `an event needs "type" and "email"`, http.StatusBadRequest)
		return
	}
	if outcome, _, err := n.receive(r.Context(), traceOf(r), event); !failed(w, err) {
		writeJSON(w, http.StatusAccepted, outcome)
	}
}

func traceOf(r *http.Request) string {
	if trace := r.Header.Get("X-Trace-ID"); trace != "" {
		return trace
	}
	if parts := strings.Split(r.Header.Get("Traceparent"), "-"); len(parts) >= 4 {
		return parts[1]
	}
	return randomHex(16)
}

// receive takes an event through the agent and the tool, and queues the mail.
// A replayed event needs no care here: its idempotency key stops it in the tool.
func (n *Notifier) receive(ctx context.Context, trace string, event Event) (outcome Outcome, sent <-chan struct{}, err error) {
	event.ID = cmp.Or(event.ID, newID("evt"))
	if event.OccurredAt.IsZero() {
		event.OccurredAt = n.now().Truncate(time.Second)
	}
	if n.has(StaleDecision) {
		event.OccurredAt = event.OccurredAt.Add(-2 * sendWindow) // it sat in a backlog
	}

	outcome, jobs, err := n.act(ctx, trace, event)
	if event.Remind && outcome.Action == actionRetryNotice && err == nil {
		overdue := event
		overdue.ID, overdue.Type, overdue.OccurredAt = event.ID+"/overdue", eventPaymentOverdue, event.OccurredAt.Add(reminderDelay)
		var reminders []string
		_, reminders, err = n.act(ctx, trace, overdue)
		jobs = append(jobs, reminders...)
	}
	return outcome, n.start(jobs...), err
}

// act returns the IDs of the jobs that an event led to.
func (n *Notifier) act(ctx context.Context, trace string, event Event) (outcome Outcome, jobs []string, err error) {
	outcome.TraceID = trace
	for range n.times(CallbackReplay) {
		n.evidence("event", trace, "id", event.ID, "source", "shop", "data", event)
		for range n.times(AgentRetry) {
			d := n.decide(ctx, trace, event)
			outcome.Action = d.Action
			if d.Action == actionNone && d.invalid == nil {
				continue
			}
			for range n.times(ExecutorRetry) {
				switch c, err := n.authorize(d); {
				case errors.As(err, new(refusal)):
					outcome.Refused = err.Error()
					n.evidence("refusal", trace, "parent", d.id, "reason", outcome.Refused)
				case err != nil:
					return outcome, jobs, err
				default:
					jobs = append(jobs, c.ID)
				}
			}
		}
	}
	return outcome, jobs, nil
}
