package record

import (
	"encoding/json"
	"time"
)

// Kind is the value of an evidence line's "evidence" key.
type Kind string

// The kinds of evidence, in the order of the chain.
const (
	KindEvent    Kind = "event"
	KindDecision Kind = "decision"
	KindCommand  Kind = "command"
	KindRefusal  Kind = "refusal"
	KindSend     Kind = "send"
	KindEffect   Kind = "effect"
)

// SendResult is what a sender believes became of a message.
type SendResult string

// The results of a send.
const (
	SendAccepted SendResult = "accepted"
	SendFailed   SendResult = "failed"
	SendUnknown  SendResult = "unknown"
)

// Evidence is one line that the application logged. Its kind says which fields it has.
type Evidence struct {
	Kind    Kind      `json:"evidence"`
	TraceID string    `json:"trace_id"`
	Time    time.Time `json:"time,omitzero"`
	// ID of an event is the webhook's or job's own, so a replay repeats it.
	ID string `json:"id,omitempty"`
	// Parent is the ID of the line that caused this one.
	Parent string `json:"parent,omitempty"`
	// Span is the ID of the [Span] that the line was inferred from. A line that the application wrote has none.
	Span string `json:"span,omitempty"`
	// Until is when the span of an inferred command ended. Time is when it began.
	Until time.Time `json:"until,omitzero"`

	// Source is an event's, and Data an event's or a command's.
	Source string          `json:"source,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`

	// Action is a decision's or a command's; "none" decides against mail.
	Action string `json:"action,omitempty"`
	// Input is the full context of a decision.
	Input json.RawMessage `json:"input,omitempty"`

	// These are a command's. A send has Recipients too, which are bare addresses in lower case.
	Template        string    `json:"template,omitempty"`
	TemplateVersion string    `json:"template_version,omitempty"`
	Recipients      []string  `json:"recipients,omitempty"`
	Scope           string    `json:"scope,omitempty"`
	IdempotencyKey  string    `json:"idempotency_key,omitempty"`
	NotBefore       time.Time `json:"not_before,omitzero"`
	NotAfter        time.Time `json:"not_after,omitzero"`
	Subject         string    `json:"subject,omitempty"`
	CTAURL          string    `json:"cta_url,omitempty"`

	// Reason is a refusal's.
	Reason string `json:"reason,omitempty"`

	// These are a send's. MessageID has no angle brackets.
	MessageID string     `json:"message_id,omitempty"`
	Attempt   int        `json:"attempt,omitempty"`
	Worker    string     `json:"worker,omitempty"`
	Result    SendResult `json:"result,omitempty"`

	// These are an effect's.
	Name  string          `json:"name,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}
