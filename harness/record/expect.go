package record

import (
	"encoding/json"
	"time"
)

// Expectation is what a step looked for. The step's kind says which field is set.
type Expectation struct {
	Mail     *MailExpectation     `json:"mail,omitempty"`
	Line     *LineExpectation     `json:"line,omitempty"`
	Value    *ValueExpectation    `json:"value,omitempty"`
	Attempts *AttemptsExpectation `json:"attempts,omitempty"`
	Page     *PageExpectation     `json:"page,omitempty"`
}

// MailExpectation is what a mail step asked for. Addresses are bare and in lower case.
type MailExpectation struct {
	// These choose the mail.
	To       string            `json:"to,omitempty"`
	Also     []string          `json:"also,omitempty"`
	Bcc      []string          `json:"bcc,omitempty"`
	From     string            `json:"from,omitempty"`
	Subject  string            `json:"subject,omitempty"`
	Contains []string          `json:"contains,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Count    int               `json:"count,omitempty"`

	// These check the mail that was chosen.
	NotContains []string `json:"not_contains,omitempty"`
	Matches     []string `json:"matches,omitempty"`
	// Attachments are not checked if nil. If empty, there must be none.
	Attachments []AttachmentExpectation `json:"attachments,omitzero"`
}

// AttachmentExpectation is one attachment that a mail must have. The fields that are set must match.
type AttachmentExpectation struct {
	// Filename is a glob, such as "invoice-*.pdf".
	Filename    string   `json:"filename,omitempty"`
	ContentType string   `json:"content_type,omitempty"`
	SHA256      string   `json:"sha256,omitempty"`
	Contains    []string `json:"contains,omitempty"`
	NotContains []string `json:"not_contains,omitempty"`
}

// LineExpectation is the decision or command that a step asked for. The fields that are set must match.
type LineExpectation struct {
	ID              string          `json:"id,omitempty"`
	Parent          string          `json:"parent,omitempty"`
	Action          string          `json:"action,omitempty"`
	Input           json.RawMessage `json:"input,omitempty"`
	Template        string          `json:"template,omitempty"`
	TemplateVersion string          `json:"template_version,omitempty"`
	Recipients      []string        `json:"recipients,omitempty"`
	Scope           string          `json:"scope,omitempty"`
	IdempotencyKey  string          `json:"idempotency_key,omitempty"`
	NotBefore       time.Time       `json:"not_before,omitzero"`
	NotAfter        time.Time       `json:"not_after,omitzero"`
	Subject         string          `json:"subject,omitempty"`
	CTAURL          string          `json:"cta_url,omitempty"`
	Data            json.RawMessage `json:"data,omitempty"`
	// Scheduled asks for a command whose not_before was still ahead when the step ended.
	Scheduled bool `json:"scheduled,omitempty"`
}

// ValueExpectation is what an effect step asked of [Step.Value].
type ValueExpectation struct {
	// Path is where the value was in what the probe gave. Its last key says whether the value is a secret.
	Path      string          `json:"path,omitempty"`
	Want      json.RawMessage `json:"want,omitempty"`
	IDs       json.RawMessage `json:"ids,omitempty"`
	Forbid    json.RawMessage `json:"forbid,omitempty"`
	Unchanged json.RawMessage `json:"unchanged,omitempty"`
}

// AttemptsExpectation is how often the application must have tried to send, refused tries too.
type AttemptsExpectation struct {
	To    string `json:"to,omitempty"`
	Count int    `json:"count"`
}
