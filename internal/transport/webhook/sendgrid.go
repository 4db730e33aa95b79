package webhook

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

type sendGrid struct {
	nothingToClose
	key    *ecdsa.PrivateKey
	public string
}

func newSendGrid(config Config) (Provider, error) {
	key, err := privateKey(config.Secret, x509.ParseECPrivateKey, func() (*ecdsa.PrivateKey, error) {
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	})
	if err != nil {
		return nil, fmt.Errorf("sendgrid's secret must be an ECDSA private key in PEM: %w", err)
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	return &sendGrid{key: key, public: base64.StdEncoding.EncodeToString(public)}, err
}

// privateKey reads a key in PKCS #8 or in its kind's own format, or makes one if there is no text.
func privateKey[K any](text string, parseOwn func([]byte) (*K, error), generate func() (*K, error)) (*K, error) {
	if text == "" {
		return generate()
	}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // another format is tried next
		if key, ok := parsed.(*K); ok {
			return key, nil
		}
		if key, err := parseOwn(block.Bytes); err == nil {
			return key, nil
		}
	}
	return nil, errors.New("it holds none")
}

func (s *sendGrid) Secret() string { return s.public }

func (s *sendGrid) signed(request Request) Webhook {
	return func(now time.Time) (Request, error) {
		timestamp := strconv.FormatInt(now.Unix(), 10)
		digest := sha256.Sum256(append([]byte(timestamp), request.Body...))
		signature, err := ecdsa.SignASN1(rand.Reader, s.key, digest[:])
		header := request.Header.Clone()
		header.Set("X-Twilio-Email-Event-Webhook-Timestamp", timestamp)
		header.Set("X-Twilio-Email-Event-Webhook-Signature", base64.StdEncoding.EncodeToString(signature))
		return Request{header, request.Body}, err
	}
}

type sendGridEvent struct {
	Email          string   `json:"email"`
	Event          string   `json:"event"`
	Timestamp      int64    `json:"timestamp"`
	EventID        string   `json:"sg_event_id"`
	MessageID      string   `json:"sg_message_id"`
	SMTPID         string   `json:"smtp-id,omitempty"`
	Category       []string `json:"category,omitempty"`
	Type           string   `json:"type,omitempty"`
	Status         string   `json:"status,omitempty"`
	Reason         string   `json:"reason,omitempty"`
	Classification string   `json:"bounce_classification,omitempty"`
	Response       string   `json:"response,omitempty"`
}

func (s *sendGrid) Event(e Event) Webhook {
	mail := sentOf(e.Original)
	event := sendGridEvent{
		Email: e.Recipient, Timestamp: e.Time.Unix(), EventID: base64.RawURLEncoding.EncodeToString(random(16)),
		// The API's X-Message-Id is only the part before the first dot.
		MessageID: mail.id + ".recvd-sentproof-1.0", SMTPID: bracketed(e.Message), Category: mail.tags,
	}
	switch e.Kind {
	case record.SentComplaint:
		event.Event = "spamreport"
	case record.SentDelivered:
		event.Event, event.Response = "delivered", accepted
	case record.SentSoftBounce:
		event.Type, event.Classification = "blocked", "Mailbox Unavailable"
	default:
		event.Type, event.Classification = "bounce", "Invalid Address"
	}
	if event.Type != "" {
		event.Event, event.Status, event.Reason = "bounce", e.Refusal().Status, e.Refusal().String()
	}
	// Custom arguments stand beside the event's own fields.
	fields, own := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for name, value := range mail.metadata {
		fields[name] = encode(value)
	}
	_ = json.Unmarshal(encode(event), &own) // it is an object
	maps.Copy(fields, own)
	// The final line end is signed too, which a verifier of parsed JSON misses.
	return s.signed(Request{jsonHeader("SendGrid Event API"), fmt.Appendf(nil, "[%s]\r\n", encode(fields))})
}

// Inbound is Inbound Parse in its default form, which takes the mail apart.
func (s *sendGrid) Inbound(letter answer.Letter, _ time.Time) (Webhook, error) {
	type envelope struct {
		To   []string `json:"to"`
		From string   `json:"from"`
	}
	type fileInfo struct {
		Filename  string `json:"filename"`
		Name      string `json:"name"`
		Type      string `json:"type"`
		ContentID string `json:"content-id,omitempty"`
	}
	r := receive(letter)
	header, _, _ := bytes.Cut(r.Raw, []byte("\r\n\r\n"))
	var f form
	f.add("headers", string(header)+"\r\n")
	charsets := map[string]string{}
	for _, field := range [][2]string{
		{"from", r.header.Get("From")}, {"to", r.header.Get("To")}, {"cc", r.header.Get("Cc")},
		{"subject", r.Subject}, {"text", r.Text}, {"html", r.HTML},
	} {
		if field[1] != "" {
			f.add(field[0], field[1])
			charsets[field[0]] = "UTF-8"
		}
	}
	f.add("charsets", string(encode(charsets)))
	f.add("envelope", string(encode(envelope{letter.To, letter.From})))
	f.add("sender_ip", answer.SourceIP)
	f.add("SPF", "pass")
	f.add("dkim", "none")
	f.add("attachments", strconv.Itoa(len(r.Attachments)))
	info, contentIDs := map[string]fileInfo{}, map[string]string{}
	for i, file := range r.Attachments {
		field := fmt.Sprint("attachment", i+1)
		f.files = append(f.files, upload{field, file})
		if info[field] = (fileInfo{file.Filename, file.Filename, file.ContentType, file.ContentID}); file.ContentID != "" {
			contentIDs[file.ContentID] = field
		}
	}
	if len(info) > 0 {
		f.add("attachment-info", string(encode(info)))
	}
	if len(contentIDs) > 0 {
		f.add("content-ids", string(encode(contentIDs)))
	}
	return s.signed(f.multipart("Sendlib/1.0")), nil
}
