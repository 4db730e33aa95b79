package webhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

const svixPrefix = "whsec_"

// resend signs as Svix does.
type resend struct {
	nothingToClose
	key     []byte
	publish func(path, contentType string, body []byte) (string, error)
}

func newResend(config Config) (Provider, error) {
	r := &resend{key: random(24), publish: config.Publish}
	if config.Secret != "" {
		var err error
		if r.key, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(config.Secret, svixPrefix)); err != nil {
			return nil, errors.New("resend's secret must be " + svixPrefix + " and then base64")
		}
	}
	return r, nil
}

func (r *resend) Secret() string { return svixPrefix + base64.StdEncoding.EncodeToString(r.key) }

func resendEvent[T any](r *resend, kind string, at time.Time, data T) Webhook {
	type event struct {
		Type      string `json:"type"`
		CreatedAt string `json:"created_at"`
		Data      T      `json:"data"`
	}
	id, body := "msg_"+rand.Text(), encode(event{kind, isoTime(at), data})
	return func(now time.Time) (Request, error) {
		timestamp := strconv.FormatInt(now.Unix(), 10)
		header := jsonHeader("Svix-Webhooks/1")
		header.Set("Svix-Id", id)
		header.Set("Svix-Timestamp", timestamp)
		header.Set("Svix-Signature", "v1,"+base64.StdEncoding.EncodeToString(sign(r.key, id+"."+timestamp+"."+string(body))))
		return Request{header, body}, nil
	}
}

// resendMail is what every document about a mail has.
type resendMail struct {
	CreatedAt string   `json:"created_at"`
	MessageID string   `json:"message_id"`
	From      string   `json:"from"`
	To        []string `json:"to"`
	Subject   string   `json:"subject"`
}

type resendBounce struct {
	Type    string `json:"type"`
	SubType string `json:"subType"`
	Message string `json:"message"`
}

func (r *resend) Event(e Event) Webhook {
	type data struct {
		EmailID string `json:"email_id"`
		resendMail
		Tags   map[string]string `json:"tags,omitempty"`
		Bounce *resendBounce     `json:"bounce,omitempty"`
	}
	mail := sentOf(e.Original)
	about := data{EmailID: mail.id, Tags: mail.metadata, resendMail: resendMail{
		CreatedAt: isoTime(cmp.Or(e.Received, e.Time)), MessageID: bracketed(e.Message),
		From: mail.header.Get("From"), To: []string{e.Recipient}, Subject: mail.header.Get("Subject"),
	}}
	switch e.Kind {
	case record.SentComplaint:
		return resendEvent(r, "email.complained", e.Time, about)
	case record.SentDelivered:
		return resendEvent(r, "email.delivered", e.Time, about)
	default:
		kind, subKind := bounceTypes(e.Refusal())
		about.Bounce = &resendBounce{kind, subKind, e.Refusal().String()}
		return resendEvent(r, "email.bounced", e.Time, about)
	}
}

type resendFile struct {
	ID          string  `json:"id"`
	Filename    string  `json:"filename"`
	Size        int     `json:"size"`
	ContentType string  `json:"content_type"`
	Disposition string  `json:"content_disposition"`
	ContentID   *string `json:"content_id"`
}

type resendDownload struct {
	URL       string `json:"download_url"`
	ExpiresAt string `json:"expires_at"`
}

type resendReceived struct {
	resendMail
	Cc          []string     `json:"cc"`
	Bcc         []string     `json:"bcc"`
	ReceivedFor []string     `json:"received_for"`
	Attachments []resendFile `json:"attachments"`
}

// Inbound only names the mail. The application fetches its content from the API.
func (r *resend) Inbound(letter answer.Letter, now time.Time) (Webhook, error) {
	mail, id := receive(letter), newUUID()
	summary := resendReceived{
		resendMail: resendMail{isoTime(now), mail.messageID, mail.Content.From, mail.addresses("To"), mail.Subject},
		Cc:         mail.addresses("Cc"), Bcc: mail.addresses("Bcc"), ReceivedFor: letter.To, Attachments: []resendFile{},
	}
	for _, file := range mail.Attachments {
		about := resendFile{newUUID(), file.Filename, len(file.Data), file.ContentType, "attachment", orNull(file.ContentID)}
		if file.Inline {
			about.Disposition = "inline"
		}
		summary.Attachments = append(summary.Attachments, about)
	}
	if err := r.serve(id, mail, summary, now); err != nil {
		return nil, fmt.Errorf("resend's API cannot serve the mail: %w", err)
	}
	type data struct {
		EmailID string `json:"email_id"`
		resendReceived
	}
	return resendEvent(r, "email.received", now, data{id, summary}), nil
}

// serve publishes the mail, its attachments, and what they are downloaded from.
func (r *resend) serve(id string, mail received, summary resendReceived, now time.Time) (failure error) {
	type attachment struct {
		resendFile
		resendDownload
	}
	type list struct {
		Object  string       `json:"object"`
		HasMore bool         `json:"has_more"`
		Data    []attachment `json:"data"`
	}
	type email struct {
		Object string `json:"object"`
		ID     string `json:"id"`
		resendReceived
		ReplyTo []string          `json:"reply_to"`
		Text    *string           `json:"text"`
		HTML    *string           `json:"html"`
		Headers map[string]string `json:"headers"`
		Raw     resendDownload    `json:"raw"`
	}
	publish := func(path, contentType string, body []byte) resendDownload {
		url, err := r.publish("/emails/receiving/"+id+path, contentType, body)
		failure = cmp.Or(failure, err)
		return resendDownload{url, isoTime(now.Add(time.Hour))}
	}
	files := list{Object: "list", Data: []attachment{}}
	for i, about := range summary.Attachments {
		path := "/attachments/" + about.ID
		file := attachment{about, publish(path+"/download", "application/octet-stream", mail.Attachments[i].Data)}
		publish(path, "application/json", encode(file))
		files.Data = append(files.Data, file)
	}
	publish("/attachments", "application/json", encode(files))
	headers := map[string]string{}
	for _, field := range mail.header {
		headers[strings.ToLower(field.Name)] = field.Value
	}
	raw := publish("/raw", "application/octet-stream", mail.Raw)
	publish("", "application/json", encode(email{"email", id, summary, mail.addresses("Reply-To"), orNull(mail.Text), orNull(mail.HTML), headers, raw}))
	return failure
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
