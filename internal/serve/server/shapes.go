package server

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/serve/search"
)

// Keys that are written as their field's name are Mailpit's. Those in snake
// case are ours, and are the ones that "sentproof inspect" uses.

// head is what a message and its summary share.
type head struct {
	ID, MessageID        string
	From                 mail.Address
	To, Cc, Bcc, ReplyTo []mail.Address
	Subject, Username    string
	Tags                 []string
	Size                 int

	Cursor   inbox.Cursor   `json:"cursor"`
	Envelope inbox.Envelope `json:"envelope"`
	TraceID  string         `json:"trace_id"`
	TraceIDs []string       `json:"trace_ids"`
}

type summary struct {
	head
	Read        bool
	Created     time.Time
	Attachments int
	Snippet     string
}

type message struct {
	head
	ReturnPath          string
	Date                time.Time
	ListUnsubscribe     listUnsubscribe
	Text, HTML          string
	Inline, Attachments []attachment

	Received    time.Time       `json:"received"`
	Links       []inbox.Link    `json:"links"`
	CTA         *string         `json:"cta"`
	Unsubscribe *string         `json:"unsubscribe"`
	Codes       []string        `json:"codes"`
	Findings    []inbox.Finding `json:"findings"`
	Provider    *inbox.Provider `json:"provider,omitempty"`
}

type listUnsubscribe struct {
	Header             string
	Links              []string
	Errors, HeaderPost string
}

type attachment struct {
	PartID, FileName, ContentType, ContentID string
	Size                                     int
	Checksums                                struct{ MD5, SHA1, SHA256 string }
}

func (s *Server) head(m *search.Mail) head {
	h := head{
		ID: m.ID, MessageID: m.MessageID(), Subject: m.Fields().First("Subject").Text(), Tags: inOrder(slices.Values(m.Tags)), Size: len(m.Raw),
		From: first(m.Addresses("From")), To: m.Addresses("To"), Cc: m.Addresses("Cc"), Bcc: m.Addresses("Bcc"), ReplyTo: m.Addresses("Reply-To"),
		Cursor: m.Cursor, Envelope: inbox.Envelope{From: m.Envelope.From, To: orEmpty(m.Envelope.To)}, TraceIDs: orEmpty(m.Traces()),
	}
	h.TraceID, h.Username = first(h.TraceIDs), m.User

	return h
}

func (s *Server) summary(m *search.Mail) summary {
	return summary{head: s.head(m), Read: m.Read(), Created: m.Received, Attachments: m.CountAttachments(false), Snippet: m.Snippet()}
}

func (s *Server) message(m *search.Mail) message {
	content := m.Decode()
	text, html := bodies(m.Raw, content)
	doc := message{
		head: s.head(m), ReturnPath: m.Envelope.From, Date: cmp.Or(content.Date, m.Received), ListUnsubscribe: describeUnsubscribe(m, content),
		Text: text, HTML: html, Inline: []attachment{}, Attachments: []attachment{},
		Received: m.Received, Links: orEmpty(content.Links), Codes: orEmpty(content.Codes), Findings: orEmpty(content.Findings), Provider: m.Provider,
	}
	if content.CTA != nil {
		doc.CTA = &content.CTA.URL
	}
	if url := cmp.Or(content.Unsubscribe.Header, content.Unsubscribe.Link); url != "" {
		doc.Unsubscribe = &url
	}
	for _, a := range content.Attachments {
		if a.Inline {
			doc.Inline = append(doc.Inline, describeAttachment(a))
		} else {
			doc.Attachments = append(doc.Attachments, describeAttachment(a))
		}
	}
	return doc
}

var bracketed = regexp.MustCompile(`<([^<>]+)>`)

func describeUnsubscribe(m *search.Mail, content inbox.Content) listUnsubscribe {
	list := listUnsubscribe{
		Header: m.Fields().First("List-Unsubscribe").Text(), HeaderPost: m.Fields().First("List-Unsubscribe-Post").Text(), Links: []string{},
	}
	for _, match := range bracketed.FindAllStringSubmatch(list.Header, -1) {
		list.Links = append(list.Links, strings.Join(strings.Fields(match[1]), ""))
	}
	if i := slices.IndexFunc(content.Findings, func(f inbox.Finding) bool { return f.Rule == string(finding.UnsubscribeInvalid) }); i >= 0 {
		list.Errors = content.Findings[i].Message
	}
	return list
}

func describeAttachment(a inbox.Attachment) attachment {
	doc := attachment{PartID: partID(a), FileName: a.Filename, ContentType: a.ContentType, ContentID: a.ContentID, Size: len(a.Data)}
	doc.Checksums.MD5 = fmt.Sprintf("%x", md5.Sum(a.Data))
	doc.Checksums.SHA1 = fmt.Sprintf("%x", sha1.Sum(a.Data))
	doc.Checksums.SHA256 = fmt.Sprintf("%x", sha256.Sum256(a.Data))
	return doc
}

// partID numbers parts as Mailpit and IMAP do, without the message itself as a first level.
func partID(a inbox.Attachment) string { return strings.TrimPrefix(a.Part, "1.") }

func first[T any](list []T) (item T) {
	if len(list) > 0 {
		return list[0]
	}
	return item
}
