package webhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

// postmark signs nothing. Its secret is the user and password of Basic authentication.
type postmark struct {
	nothingToClose
	login string
}

func newPostmark(config Config) (Provider, error) {
	login := cmp.Or(config.Secret, "postmark:"+rand.Text())
	if !strings.Contains(login, ":") {
		return nil, errors.New("postmark's secret must be written as user:password")
	}
	return &postmark{login: login}, nil
}

func (p *postmark) Secret() string { return p.login }

func (p *postmark) post(body []byte) Webhook {
	return func(time.Time) (Request, error) {
		header := jsonHeader("Postmark")
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(p.login)))
		return Request{header, body}, nil
	}
}

type postmarkEvent struct {
	RecordType, MessageStream, MessageID string
	ServerID                             int
	Tag                                  string `json:",omitempty"`
	Details                              string
	Metadata                             map[string]string
}

type postmarkDelivery struct {
	postmarkEvent
	Recipient, DeliveredAt string
}

type postmarkBounce struct {
	postmarkEvent
	postmarkType
	ID                                   uint32
	Email, From, Subject, BouncedAt      string
	DumpAvailable, Inactive, CanActivate bool
}

type postmarkType struct {
	Type              string
	TypeCode          int
	Name, Description string
}

var postmarkTypes = map[record.SentKind]postmarkType{
	record.SentHardBounce: {"HardBounce", 1, "Hard bounce", "The recipient's server refused the message for good."},
	record.SentSoftBounce: {"SoftBounce", 4096, "Soft bounce", "The recipient's server cannot take the message for now."},
	record.SentComplaint:  {"SpamComplaint", 100001, "Spam complaint", "The recipient marked the message as spam."},
}

func (p *postmark) Event(e Event) Webhook {
	mail := sentOf(e.Original)
	event := postmarkEvent{MessageStream: cmp.Or(mail.stream, "outbound"), MessageID: mail.id, ServerID: 1, Metadata: mail.metadata}
	if len(mail.tags) > 0 {
		event.Tag = mail.tags[0]
	}
	at := e.Time.UTC().Format(time.RFC3339)
	switch e.Kind {
	case record.SentDelivered:
		event.RecordType, event.Details = "Delivery", "smtp;"+accepted
		return p.post(encode(postmarkDelivery{event, e.Recipient, at}))
	case record.SentComplaint:
		event.RecordType = "SpamComplaint"
	default:
		event.RecordType, event.Details = "Bounce", "smtp;"+e.Refusal().String()
	}
	return p.post(encode(postmarkBounce{
		postmarkEvent: event, postmarkType: postmarkTypes[e.Kind], ID: binary.BigEndian.Uint32(random(4)),
		Email: e.Recipient, From: strings.Join(answer.Bare(answer.Addresses(e.Raw, "From")), ", "),
		Subject: mail.header.Get("Subject"), BouncedAt: at,
		Inactive: e.Kind != record.SentSoftBounce, CanActivate: e.Kind != record.SentComplaint,
	}))
}

type postmarkAddress struct{ Email, Name, MailboxHash string }

type postmarkFile struct {
	Name, ContentType, ContentID string
	Content                      []byte
	ContentLength                int
}

type postmarkHeader struct{ Name, Value string }

type postmarkInbound struct {
	From, FromName, To, Cc, Bcc, ReplyTo       string
	FromFull                                   postmarkAddress
	ToFull, CcFull, BccFull                    []postmarkAddress
	OriginalRecipient, MailboxHash             string
	Subject, Date, MessageID, MessageStream    string
	TextBody, HtmlBody, StrippedTextReply, Tag string //nolint:revive // the names are Postmark's
	Headers                                    []postmarkHeader
	Attachments                                []postmarkFile
}

// mailboxHash returns what follows the plus sign of an address.
func mailboxHash(address string) string {
	_, hash, _ := strings.Cut(strings.TrimSuffix(address, "@"+answer.Domain(address)), "+")
	return hash
}

func (p *postmark) Inbound(letter answer.Letter, _ time.Time) (Webhook, error) {
	r := receive(letter)
	full := func(name string) []postmarkAddress {
		list := []postmarkAddress{}
		for _, address := range answer.Addresses(r.Raw, name) {
			list = append(list, postmarkAddress{address.Address, address.Name, mailboxHash(address.Address)})
		}
		return list
	}
	mail := postmarkInbound{
		To: r.header.Get("To"), Cc: r.header.Get("Cc"), ReplyTo: r.header.Get("Reply-To"),
		ToFull: full("To"), CcFull: full("Cc"), BccFull: full("Bcc"),
		OriginalRecipient: letter.To[0], MailboxHash: mailboxHash(letter.To[0]),
		Subject: r.Subject, Date: r.header.Get("Date"), MessageID: newUUID(), MessageStream: "inbound",
		TextBody: r.Text, HtmlBody: r.HTML, Attachments: []postmarkFile{},
		Headers: []postmarkHeader{{"Return-Path", "<" + letter.From + ">"}},
	}
	if from := full("From"); len(from) > 0 {
		mail.From, mail.FromName, mail.FromFull = from[0].Email, from[0].Name, from[0]
	}
	if r.header.Get("In-Reply-To") != "" {
		mail.StrippedTextReply = r.Said
	}
	for _, field := range r.header {
		hasOwnKey := slices.Contains([]string{"from", "to", "cc", "bcc", "reply-to", "subject", "date"}, strings.ToLower(field.Name))
		if !hasOwnKey {
			mail.Headers = append(mail.Headers, postmarkHeader(field))
		}
	}
	for _, file := range r.Attachments {
		mail.Attachments = append(mail.Attachments, postmarkFile{file.Filename, file.ContentType, file.ContentID, file.Data, len(file.Data)})
	}
	return p.post(encode(mail)), nil
}
