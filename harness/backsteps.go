package harness

import "time"

// Inbound says how the application gets mail. Set one of SMTP, LMTP, Mailbox, and Provider with URL.
type Inbound struct {
	// SMTP or LMTP is the host and port of the application's own listener.
	SMTP, LMTP string
	// Mailbox is the application's address, or *@domain. The run serves that mailbox at
	// [Run.IMAPAddr] and [Run.POP3Addr], to any user and password.
	Mailbox string
	// Provider, URL and Secret send mail as that provider's inbound webhook, as in [Webhooks].
	Provider, URL, Secret string
}

// Webhooks says where the application gets a provider's events.
type Webhooks struct {
	// Provider is "sendgrid", "ses", "resend", "postmark" or "mailgun".
	Provider string
	URL      string
	// Secret is for an application that cannot be given [Run.WebhookSecret].
	// For sendgrid and ses it is a private key in PEM.
	Secret string
}

// File is an attachment to send.
type File struct {
	Filename string
	// ContentType defaults to the one that Filename suggests.
	ContentType string
	Data        []byte
}

// Reply answers a mail as its recipient would: to its Reply-To, in its thread, with the original quoted.
type Reply struct {
	Text, HTML  string
	Attachments []File
	// All answers the mail's other recipients too.
	All bool
	// Auto makes it an out-of-office reply.
	Auto bool

	// Times and Together send the same mail more than once, as in [Request].
	Times    int
	Together bool
	// Again sends nothing new: it delivers once more, with the same IDs, what the latest step of this kind sent.
	Again bool
	// Within is how long the application has to take it.
	Within time.Duration
}

// Bounce tells the application that a mail did not reach its recipient: by an event
// if [Options.Webhooks] is set, and otherwise by a DSN to the envelope's sender.
type Bounce struct {
	// Kind is "hard", which is the default, or "soft".
	Kind string

	// These are as in [Reply].
	Times           int
	Together, Again bool
	Within          time.Duration
}

// Complain tells the application that the recipient marked a mail as spam: by an
// event if [Options.Webhooks] is set, and otherwise by an ARF report.
type Complain struct {
	// These are as in [Reply].
	Times           int
	Together, Again bool
	Within          time.Duration
}

// Delivered tells the application that a mail reached its recipient, by an event.
type Delivered struct {
	// These are as in [Reply].
	Times           int
	Together, Again bool
	Within          time.Duration
}

// SendMail sends the application a new mail.
type SendMail struct {
	// From defaults to the run's address for the name "sender", and To to [Inbound.Mailbox].
	From                string
	To                  []string
	Subject, Text, HTML string
	Attachments         []File
	// Raw is a whole saved mail, in place of Subject, Text, HTML and Attachments.
	// From and To are then only its envelope, and default to its header's.
	Raw []byte

	// These are as in [Reply].
	Times           int
	Together, Again bool
	Within          time.Duration
}

// Reply answers the mail as its recipient.
func (d *Delivery) Reply(reply Reply) {
	d.h.t.Helper()
	d.h.do(&stepRun{mail: d.mail}, reply)
}

// Bounce tells the application that the mail did not reach its recipient.
func (d *Delivery) Bounce(bounce Bounce) {
	d.h.t.Helper()
	d.h.do(&stepRun{mail: d.mail}, bounce)
}

// Complain tells the application that the recipient marked the mail as spam.
func (d *Delivery) Complain(complain Complain) {
	d.h.t.Helper()
	d.h.do(&stepRun{mail: d.mail}, complain)
}

// Delivered tells the application that the mail reached its recipient.
func (d *Delivery) Delivered(delivered Delivered) {
	d.h.t.Helper()
	d.h.do(&stepRun{mail: d.mail}, delivered)
}

// SendMail sends the application a new mail.
func (h *Harness) SendMail(mail SendMail) {
	h.t.Helper()
	h.do(&stepRun{}, mail)
}

// IMAPAddr is [Run.IMAPAddr].
func (h *Harness) IMAPAddr() string { return h.run.IMAPAddr() }

// POP3Addr is [Run.POP3Addr].
func (h *Harness) POP3Addr() string { return h.run.POP3Addr() }

// WebhookSecret is [Run.WebhookSecret].
func (h *Harness) WebhookSecret() string { return h.run.WebhookSecret() }
