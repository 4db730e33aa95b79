package notifier

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	actionReviewRequest = "send_review_request"
	actionRetryNotice   = "send_retry_notice"
	actionReminder      = "send_reminder"
	actionReceipt       = "send_receipt"
	actionNone          = "none"
)

// Agent decides what to do about an event. It may be a language model, so its
// answer is not trusted: it must fit [DecisionSchema], and then pass the tool.
type Agent interface {
	Decide(ctx context.Context, event Event) (json.RawMessage, error)
}

// DecisionSchema is the JSON Schema of an agent's answer.
const DecisionSchema = `{
	"type": "object",
	"properties": {
		"action": {"enum": ["send_review_request", "send_retry_notice", "send_reminder", "send_receipt", "none"]},
		"recipients": {"type": "array", "items": {"type": "string"}}
	},
	"required": ["action"],
	"additionalProperties": false
}`

func decisionSchema() (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(DecisionSchema), &schema); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}

type answer struct {
	Action     string   `json:"action"`
	Recipients []string `json:"recipients,omitempty"`
}

// rules is the default agent.
type rules struct{}

func (rules) Decide(_ context.Context, event Event) (json.RawMessage, error) {
	switch event.Type {
	case "order.delivered":
		return json.Marshal(answer{actionReviewRequest, event.contacts()})
	case "payment.failed":
		return json.Marshal(answer{actionRetryNotice, event.contacts()})
	case eventPaymentOverdue:
		return json.Marshal(answer{actionReminder, []string{event.Email}})
	case "order.paid":
		return json.Marshal(answer{actionReceipt, event.contacts()})
	default:
		return json.Marshal(answer{Action: actionNone})
	}
}

type decision struct {
	answer
	id, trace string
	event     Event
	// invalid says why the answer cannot be used.
	invalid error
}

// decide asks the agent, and logs its answer beside all that it was told.
func (n *Notifier) decide(ctx context.Context, trace string, event Event) decision {
	d := decision{id: newID("dec"), trace: trace, event: event}
	d.answer, d.invalid = n.ask(ctx, event)
	d.Action = cmp.Or(d.Action, "invalid")
	n.evidence("decision", trace, "id", d.id, "parent", event.ID, "action", d.Action, "input", event)
	return d
}

func (n *Notifier) ask(ctx context.Context, event Event) (a answer, err error) {
	raw, err := n.config.Agent.Decide(ctx, event)
	if err != nil {
		return a, fmt.Errorf("the agent failed: %w", err)
	}
	var value any
	if err = json.Unmarshal(raw, &a); err == nil {
		err = json.Unmarshal(raw, &value)
	}
	if err == nil {
		err = n.decisions.Validate(value)
	}
	if err != nil {
		return a, fmt.Errorf("the agent's answer does not fit the schema: %w", err)
	}
	return a, nil
}
