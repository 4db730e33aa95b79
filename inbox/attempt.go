package inbox

import "time"

// Stage is a point in the dialogue between a sender and the sink.
type Stage string

// The stages, in the order of a dialogue.
const (
	StageConnect Stage = "connect"
	StageEHLO    Stage = "ehlo"
	StageTLS     Stage = "tls"
	StageAuth    Stage = "auth"
	StageMail    Stage = "mail"
	StageRcpt    Stage = "rcpt"
	StageData    Stage = "data" // before the 354
	StageBody    Stage = "body" // during or after the body; nothing is delivered
	StageAck     Stage = "ack"  // delivered, but the sender was not told
	StageQuit    Stage = "quit"
	StageCommand Stage = "command" // any other command, or one that was not understood
)

// Attempt is one try at sending: an SMTP transaction, a connection that failed
// before it had one, or a request to a provider's API.
//
// An attempt is stored before the sender hears its outcome, and again under
// the same ID if more happens afterwards, such as a failed QUIT.
type Attempt struct {
	ID  string `json:"id"`
	Via Via    `json:"via"`
	// Connection is shared by the attempts made over one connection.
	Connection string    `json:"connection,omitempty"`
	Peer       string    `json:"peer,omitempty"`
	Helo       string    `json:"helo,omitempty"`
	User       string    `json:"user,omitempty"`
	TLS        bool      `json:"tls,omitempty"`
	Started    time.Time `json:"started"`
	Ended      time.Time `json:"ended,omitzero"`
	// Envelope holds every recipient that the sender named, refused ones too.
	Envelope Envelope `json:"envelope"`
	// Failures lists all that went wrong, in order.
	Failures []Failure `json:"failures,omitempty"`
	// Delivered holds the IDs of the messages that were stored.
	Delivered []string `json:"delivered,omitempty"`
	// Held lists the scheduled mail that the provider has accepted and holds until it is due.
	Held []HeldMail `json:"held,omitempty"`
	// Withdrawn holds the IDs of scheduled messages that the sender cancelled. One that is in
	// Delivered too was stored at once by a sink without a clock, and would never have arrived.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Unserved is the method and path of a request to a provider's API that the sink does
	// not serve. Whether the real provider would have sent mail for it is not known.
	Unserved string `json:"unserved,omitempty"`
	// Body is what was received of a message that was not delivered.
	Body []byte `json:"body,omitempty"`
	// Provider is set for a request to an HTTP API.
	Provider *Provider `json:"provider,omitempty"`
	// Suppressed says that the request repeated an idempotency key, so it was
	// answered like the first and delivered nothing.
	Suppressed bool `json:"suppressed,omitempty"`
	// Transcript is the dialogue, or the HTTP request and response, with credentials masked.
	Transcript []Line `json:"transcript,omitempty"`
}

// Accepted reports whether the attempt's mail, or some of it, was taken: now, for later, or by an earlier request.
func (a Attempt) Accepted() bool {
	return len(a.Delivered) > 0 || len(a.Held) > 0 || len(a.Withdrawn) > 0 || a.Suppressed
}

// HeldMail is a scheduled message that has not been delivered yet.
type HeldMail struct {
	// ID is the one that the message will have.
	ID  string    `json:"id"`
	To  []string  `json:"to"`
	Due time.Time `json:"due"`
}

// Failure is a refusal, or a reply that never reached the sender.
type Failure struct {
	At Stage `json:"at"`
	// Recipient is set when only that recipient was refused.
	Recipient string `json:"recipient,omitempty"`
	// Code is the SMTP reply or HTTP status, or 0 if the sender was told nothing.
	Code int `json:"code,omitempty"`
	// Text is the reply's text, or else what happened.
	Text string `json:"text"`
	// Permanent says that the reply told the sender not to try again.
	Permanent bool `json:"permanent,omitempty"`
	// Unheard says that the sender left before the reply, or that the provider's answer did not tell of the failure.
	Unheard bool `json:"unheard,omitempty"`
	// Scripted says that an injected fault caused the failure.
	Scripted bool `json:"scripted,omitempty"`
}

// Speaker says whose line of a transcript it is.
type Speaker string

// The speakers of a transcript.
const (
	Client Speaker = "client"
	Server Speaker = "server"
	Remark Speaker = "remark" // what happened without being said, such as a dropped connection
)

// Line is one line of a transcript.
type Line struct {
	Time    time.Time `json:"time"`
	Speaker Speaker   `json:"speaker"`
	Text    string    `json:"text"`
}
