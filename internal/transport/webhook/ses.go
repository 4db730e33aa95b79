package webhook

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

// maxSESInbound is the largest mail that a receipt rule publishes to SNS.
const maxSESInbound = 150 << 10

type ses struct{ *sns }

func newSES(config Config) (Provider, error) {
	topic, err := newSNS(config)
	if err != nil {
		return nil, err
	}
	return ses{topic}, nil
}

type sesMail struct {
	Timestamp        string              `json:"timestamp"`
	MessageID        string              `json:"messageId"`
	Source           string              `json:"source"`
	Destination      []string            `json:"destination"`
	HeadersTruncated bool                `json:"headersTruncated"`
	Headers          inbox.Header        `json:"headers"`
	Common           sesCommonHeaders    `json:"commonHeaders"`
	Tags             map[string][]string `json:"tags,omitempty"`
}

type sesCommonHeaders struct {
	From      []string `json:"from"`
	To        []string `json:"to"`
	Date      string   `json:"date,omitempty"`
	MessageID string   `json:"messageId,omitempty"`
	Subject   string   `json:"subject"`
}

func newSESMail(m inbox.Message, id, source string, at time.Time) sesMail {
	header := m.Header()
	return sesMail{
		Timestamp: isoTime(at), MessageID: id, Source: source, Destination: m.Recipients(), Headers: header,
		Common: sesCommonHeaders{
			From: header.Values("From"), To: answer.Bare(answer.Addresses(m.Raw, "To")),
			Date: header.Get("Date"), MessageID: bracketed(m), Subject: header.Get("Subject"),
		},
	}
}

type sesRecipient struct {
	Address    string `json:"emailAddress"`
	Action     string `json:"action,omitempty"`
	Status     string `json:"status,omitempty"`
	Diagnostic string `json:"diagnosticCode,omitempty"`
}

// sesDetail has the fields of a bounce, a complaint and a delivery.
type sesDetail struct {
	Timestamp     string         `json:"timestamp"`
	FeedbackID    string         `json:"feedbackId,omitempty"`
	ReportingMTA  string         `json:"reportingMTA,omitempty"`
	BounceType    string         `json:"bounceType,omitempty"`
	BounceSubType string         `json:"bounceSubType,omitempty"`
	Bounced       []sesRecipient `json:"bouncedRecipients,omitempty"`
	FeedbackType  string         `json:"complaintFeedbackType,omitempty"`
	Complained    []sesRecipient `json:"complainedRecipients,omitempty"`
	Recipients    []string       `json:"recipients,omitempty"`
	SMTPResponse  string         `json:"smtpResponse,omitempty"`
}

// sesEvent names its type twice: a configuration set's events have the one key, and an identity's notifications the other.
type sesEvent struct {
	EventType        string     `json:"eventType"`
	NotificationType string     `json:"notificationType"`
	Bounce           *sesDetail `json:"bounce,omitempty"`
	Complaint        *sesDetail `json:"complaint,omitempty"`
	Delivery         *sesDetail `json:"delivery,omitempty"`
	Mail             sesMail    `json:"mail"`
}

// bounceTypes are SES's, which Resend passes on.
func bounceTypes(refusal answer.Refusal) (kind, subKind string) {
	if refusal.Permanent() {
		return "Permanent", "General"
	}
	return "Transient", "MailboxFull"
}

func (s ses) Event(e Event) Webhook {
	mail := sentOf(e.Original)
	event := sesEvent{Mail: newSESMail(e.Message, mail.id, e.Sender(), cmp.Or(e.Received, e.Time))}
	event.Mail.Tags = map[string][]string{}
	for name, value := range mail.metadata {
		event.Mail.Tags[name] = []string{value}
	}
	if mail.stream != "" {
		event.Mail.Tags["ses:configuration-set"] = []string{mail.stream}
	}
	detail := &sesDetail{Timestamp: isoTime(e.Time)}
	switch e.Kind {
	case record.SentComplaint:
		event.EventType, event.Complaint = "Complaint", detail
		detail.FeedbackID, detail.FeedbackType = newUUID(), "abuse"
		detail.Complained = []sesRecipient{{Address: e.Recipient}}
	case record.SentDelivered:
		event.EventType, event.Delivery = "Delivery", detail
		detail.Recipients, detail.SMTPResponse, detail.ReportingMTA = []string{e.Recipient}, accepted, answer.ReportingMTA
	default:
		event.EventType, event.Bounce = "Bounce", detail
		detail.FeedbackID, detail.ReportingMTA = newUUID(), "dns; "+answer.ReportingMTA
		detail.BounceType, detail.BounceSubType = bounceTypes(e.Refusal())
		detail.Bounced = []sesRecipient{{e.Recipient, "failed", e.Refusal().Status, "smtp; " + e.Refusal().String()}}
	}
	event.NotificationType = event.EventType
	return s.notify("Amazon SES Email Event Notification", encode(event), e.Time)
}

// Inbound is a receipt rule's SNS action, with the encoding Base64.
func (s ses) Inbound(letter answer.Letter, now time.Time) (Webhook, error) {
	type verdict struct {
		Status string `json:"status"`
	}
	type receipt struct {
		Timestamp  string            `json:"timestamp"`
		Recipients []string          `json:"recipients"`
		Spam       verdict           `json:"spamVerdict"`
		Virus      verdict           `json:"virusVerdict"`
		SPF        verdict           `json:"spfVerdict"`
		DKIM       verdict           `json:"dkimVerdict"`
		DMARC      verdict           `json:"dmarcVerdict"`
		Action     map[string]string `json:"action"`
	}
	type notification struct {
		Type    string  `json:"notificationType"`
		Mail    sesMail `json:"mail"`
		Receipt receipt `json:"receipt"`
		Content []byte  `json:"content"`
	}
	if len(letter.Raw) > maxSESInbound {
		return nil, fmt.Errorf("the mail has %d KB, and SES bounces what is over %d KB for an SNS action", len(letter.Raw)>>10, maxSESInbound>>10)
	}
	m := inbox.Message{Raw: letter.Raw, Envelope: inbox.Envelope{From: letter.From, To: letter.To}}
	pass := verdict{"PASS"}
	action := map[string]string{"type": "SNS", "topicArn": snsTopic, "encoding": "BASE64"}
	return s.notify("Amazon SES Email Receipt Notification", encode(notification{
		Type: "Received", Mail: newSESMail(m, hex.EncodeToString(random(20)), letter.From, now),
		Receipt: receipt{isoTime(now), letter.To, pass, pass, pass, pass, pass, action}, Content: letter.Raw,
	}), now), nil
}
