package webhook

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/answer"
	"github.com/sentproof/sentproof/internal/transport/web"
)

const mailgunAgent = "mailgun/treq"

type mailgun struct {
	nothingToClose
	key string
}

func newMailgun(config Config) Provider {
	return &mailgun{key: cmp.Or(config.Secret, hex.EncodeToString(random(16)))}
}

func (m *mailgun) Secret() string { return m.key }

type mailgunSignature struct {
	Timestamp string `json:"timestamp"`
	Token     string `json:"token"`
	Signature string `json:"signature"`
}

// signer keeps its token in a redelivery, since applications take it for the event's ID.
func (m *mailgun) signer() func(time.Time) mailgunSignature {
	token := hex.EncodeToString(random(25))
	return func(now time.Time) mailgunSignature {
		timestamp := strconv.FormatInt(now.Unix(), 10)
		return mailgunSignature{timestamp, token, hex.EncodeToString(sign([]byte(m.key), timestamp+token))}
	}
}

type mailgunEvent struct {
	ID              string            `json:"id"`
	Event           string            `json:"event"`
	Timestamp       float64           `json:"timestamp"`
	LogLevel        string            `json:"log-level"`
	Severity        string            `json:"severity,omitempty"`
	Reason          string            `json:"reason,omitempty"`
	Recipient       string            `json:"recipient"`
	RecipientDomain string            `json:"recipient-domain"`
	Tags            []string          `json:"tags"`
	Variables       map[string]string `json:"user-variables"`
	Envelope        map[string]string `json:"envelope"`
	Message         struct {
		Headers map[string]string `json:"headers"`
		Size    int               `json:"size"`
	} `json:"message"`
	Status *mailgunStatus `json:"delivery-status,omitempty"`
}

type mailgunStatus struct {
	Code         int    `json:"code"`
	EnhancedCode string `json:"enhanced-code,omitempty"`
	Message      string `json:"message"`
	Description  string `json:"description"`
	Attempt      int    `json:"attempt-no"`
}

func (m *mailgun) Event(e Event) Webhook {
	mail := sentOf(e.Original)
	event := mailgunEvent{
		ID: base64.RawURLEncoding.EncodeToString(random(16)), Timestamp: float64(e.Time.UnixMilli()) / 1000,
		Recipient: e.Recipient, RecipientDomain: answer.Domain(e.Recipient), Tags: mail.tags, Variables: mail.metadata,
		Envelope: map[string]string{"sender": e.Sender(), "targets": e.Recipient, "transport": "smtp"},
	}
	id := cmp.Or(e.MessageID(), mail.id)
	if e.Provider != nil {
		id = strings.Trim(mail.id, "<>")
	}
	event.Message.Size = len(e.Raw)
	event.Message.Headers = map[string]string{
		"message-id": id, "from": mail.header.Get("From"), "to": mail.header.Get("To"), "subject": mail.header.Get("Subject"),
	}
	refusal := e.Refusal()
	failure := &mailgunStatus{refusal.Code, refusal.Status, refusal.Status + " " + refusal.Text, "", 1}
	switch e.Kind {
	case record.SentComplaint:
		event.Event, event.LogLevel = "complained", "warn"
	case record.SentDelivered:
		event.Event, event.LogLevel = "delivered", "info"
		event.Status = &mailgunStatus{Code: 250, Message: "OK", Attempt: 1}
	case record.SentSoftBounce:
		event.Event, event.LogLevel = "failed", "warn"
		event.Severity, event.Reason, event.Status = "temporary", "generic", failure
	default:
		event.Event, event.LogLevel = "failed", "error"
		event.Severity, event.Reason, event.Status = "permanent", "bounce", failure
	}
	signer := m.signer()
	return func(now time.Time) (Request, error) {
		type body struct {
			Signature mailgunSignature `json:"signature"`
			Event     mailgunEvent     `json:"event-data"`
		}
		return Request{jsonHeader(mailgunAgent), encode(body{signer(now), event})}, nil
	}
}

// Inbound is a route's forward action. It is a multipart form only if the mail has attachments.
func (m *mailgun) Inbound(letter answer.Letter, _ time.Time) (Webhook, error) {
	r := receive(letter)
	var f form
	var headers [][2]string
	for _, field := range r.header {
		headers = append(headers, [2]string{field.Name, field.Value})
		// Each is also a field of its own, and Mailgun's own names are all in lower case.
		f.add(textproto.CanonicalMIMEHeaderKey(field.Name), field.Value)
	}
	f.add("recipient", strings.Join(letter.To, ", "))
	f.add("sender", letter.From)
	f.add("from", r.header.Get("From"))
	f.add("subject", r.Subject)
	f.add("message-headers", string(encode(headers)))
	f.add("body-plain", cmp.Or(r.Text, r.Visible))
	f.add("stripped-text", r.Said)
	f.add("stripped-signature", "")
	if r.HTML != "" {
		f.add("body-html", r.HTML)
		f.add("stripped-html", answer.Unquoted(r.HTML))
	}
	contentIDs := map[string]string{}
	for i, file := range r.Attachments {
		field := fmt.Sprint("attachment-", i+1)
		if f.files = append(f.files, upload{field, file}); file.ContentID != "" {
			contentIDs["<"+file.ContentID+">"] = field
		}
	}
	if len(f.files) > 0 {
		f.add("attachment-count", strconv.Itoa(len(f.files)))
		f.add("content-id-map", string(encode(contentIDs)))
	}
	signer := m.signer()
	return func(now time.Time) (Request, error) {
		s := signer(now)
		signed := f.with([2]string{"timestamp", s.Timestamp}, [2]string{"token", s.Token}, [2]string{"signature", s.Signature})
		if len(f.files) > 0 {
			return signed.multipart(mailgunAgent), nil
		}
		var pairs []web.Pair
		for _, field := range signed.fields {
			pairs = append(pairs, web.Pair{Name: field[0], Value: field[1]})
		}
		post := web.Post("", web.URLEncoded, pairs...)
		post.Header.Set("User-Agent", mailgunAgent)
		return Request{post.Header, post.Body}, nil
	}, nil
}
