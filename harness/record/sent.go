package record

import (
	"encoding/json"
	"time"
)

// SentKind says what a run sent to the application.
type SentKind string

// The kinds of thing that a run sends.
const (
	SentReply       SentKind = "reply"
	SentAutoReply   SentKind = "automatic_reply"
	SentHardBounce  SentKind = "hard_bounce"
	SentSoftBounce  SentKind = "soft_bounce"
	SentComplaint   SentKind = "complaint"
	SentDelivered   SentKind = "delivered"
	SentUnsubscribe SentKind = "unsubscribe"
	SentMail        SentKind = "mail"
)

// Sent is a mail or an event that a run sent to the application. It is never a delivery.
// What is sent several times has an entry for each.
type Sent struct {
	Kind SentKind `json:"kind"`
	// Step counts from 1.
	Step int       `json:"step,omitempty"`
	Time time.Time `json:"time"`
	// Via is "smtp", "lmtp", "mailbox" or a provider's name, and Target the address or URL.
	Via    string `json:"via"`
	Target string `json:"target"`
	// Person is in whose name it was sent, and About the ID of the message that it answers.
	Person string `json:"person"`
	About  string `json:"about,omitempty"`

	// From, To, Subject and Raw are a mail's, and Event is the body of an event webhook.
	From    string          `json:"from,omitempty"`
	To      []string        `json:"to,omitempty"`
	Subject string          `json:"subject,omitempty"`
	Raw     []byte          `json:"raw,omitempty"`
	Event   json.RawMessage `json:"event,omitempty"`

	// Taken is when the application accepted it, or read it from its mailbox. It is zero if it never did.
	Taken time.Time `json:"taken,omitzero"`
	// Answer is what the application said, or why it did not take it.
	Answer string `json:"answer"`
}
