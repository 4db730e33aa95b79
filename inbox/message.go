// Package inbox holds captured email: a message with its envelope, what a
// reader finds in it, the attempts that brought it, and the sources that
// messages come from.
//
// A [Message] is plain data and is never edited. [Message.Decode] reads it as
// a mail client would.
package inbox

import (
	"encoding/json"
	"time"
)

// Via says how a message or an attempt reached us.
type Via string

// The ways in.
const (
	ViaSMTP Via = "smtp"
	ViaAPI  Via = "api" // an HTTP API; Provider says whose
	ViaIMAP Via = "imap"
	ViaFile Via = "file"
)

// Envelope is whom a message was really sent from and to, whatever its headers say.
type Envelope struct {
	From string   `json:"from"`
	To   []string `json:"to"`
}

// Message is one captured email. Its slices are shared and must not be changed.
type Message struct {
	// ID is unique within the message's source. It is not the Message-ID header.
	ID string `json:"id"`
	// Cursor is the message's place in its source, which sets it.
	Cursor Cursor `json:"cursor,omitempty"`
	// Raw is the bytes as they were sent.
	Raw []byte `json:"raw,omitempty"`
	// Envelope holds the accepted recipients. It is empty for mail read from a mailbox or a file.
	Envelope Envelope `json:"envelope,omitzero"`
	// Received is when the message was stored, if that is known.
	Received time.Time `json:"received,omitzero"`
	Via      Via       `json:"via"`
	// Location is the file, or the IMAP folder and UID, that the message was read from.
	Location string `json:"location,omitempty"`
	// Junk says that the mailbox filed the message as spam.
	Junk bool `json:"junk,omitempty"`
	// Attempt is the ID of the [Attempt] that delivered the message.
	Attempt string `json:"attempt,omitempty"`
	// User is whom the sender logged in as.
	User string `json:"user,omitempty"`
	// Provider is set for mail that came through an HTTP API, or whose header had a provider's relay merge or schedule it.
	Provider *Provider `json:"provider,omitempty"`
}

// Provider is what an email provider's API was told beside the message itself.
type Provider struct {
	Name string `json:"name"`
	// MessageID is the ID that the API answered with.
	MessageID string `json:"message_id,omitempty"`
	// TraceID is the trace_id in the provider's metadata.
	TraceID        string `json:"trace_id,omitempty"`
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	// Metadata, Tags and Stream are what the provider repeats in its events: the request's named values,
	// its categories, and its message stream or configuration set.
	Metadata map[string]string `json:"metadata,omitempty"`
	Tags     []string          `json:"tags,omitempty"`
	Stream   string            `json:"stream,omitempty"`
	// Composed says that sentproof wrote the MIME from the request's fields, or filled in a recipient's values.
	Composed bool `json:"composed,omitempty"`
	// Scheduled is when the provider was asked to deliver the message, as the request wrote it.
	Scheduled string `json:"scheduled,omitempty"`
	// Due is the time that Scheduled stands for, if it could be read.
	Due time.Time `json:"due,omitzero"`
	// Unsubscribes says that the request asked the provider to add its own unsubscribe link,
	// and UnsubscribeTag is the text that it was to put the link in place of.
	Unsubscribes   bool   `json:"unsubscribes,omitempty"`
	UnsubscribeTag string `json:"unsubscribe_tag,omitempty"`
	// Template names a template hosted by the provider. The message's content is then unknown.
	Template     string          `json:"template,omitempty"`
	TemplateData json.RawMessage `json:"template_data,omitempty"`
}
