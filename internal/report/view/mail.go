package view

import (
	"encoding/base64"
	"fmt"
	"html/template"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Mail is a message as a page shows it.
type Mail struct {
	inbox.Content
	ID         string
	Envelope   inbox.Envelope
	Recipients []string
	Header     inbox.Header
	Size       int
	// Href leads to the whole message: its file, or its page in the inbox.
	Href string
	// Anchor is the ID of its card.
	Anchor string
	// Copy says that the message is one of a group of duplicates, and Tolerated that the guarantee excuses it as a copy.
	Copy, Tolerated bool
	// Failed says that a check found fault with it, and Unfolded that the page opens with it.
	Failed, Unfolded bool
	// Frame is the document for a sandboxed frame. It is empty if the HTML is not to be shown.
	Frame string
	// NoFrame says why the HTML is not shown, if the mail has any.
	NoFrame string
	// Deferred says that the page's script loads the frame once it is unfolded.
	Deferred bool
	// Download, if set, is the message as a data URL.
	Download *Download
	// Live says that the page may link to the mail's URLs.
	Live bool
}

// Download is a message that a page holds.
type Download struct {
	URL  template.URL
	Name string
	// Masked says that these are not the bytes that were sent.
	Masked bool
	// Without names the attachments that were left out.
	Without []string
}

// NewMail decodes a message for a page.
func NewMail(m inbox.Message) Mail { return newMail(lineage.NewMail(m)) }

func newMail(decoded *lineage.Mail) Mail {
	m := decoded.Message
	return Mail{Content: decoded.Content(), ID: m.ID, Envelope: m.Envelope, Recipients: m.Recipients(), Header: decoded.Header(), Size: len(m.Raw)}
}

// hide masks the secrets in all that the templates show of a mail, but for its frame.
func (m *Mail) hide(masker *mask.Masker) {
	source := m.HTML
	m.HTML = ""
	m.Content, m.Header, m.Recipients = mask.Value(masker, m.Content), mask.Value(masker, m.Header), mask.Value(masker, m.Recipients)
	m.HTML = source
}

func (b *builder) mails(verdict record.Verdict, href func(int) string) []Mail {
	copies, tolerated, failed := map[string]bool{}, map[string]bool{}, b.failedMail(verdict)
	for _, group := range verdict.Duplicates {
		for _, id := range group.Messages {
			copies[id] = true
		}
	}
	for delivery := range judge.Tolerated(b.rec, b.cache) {
		tolerated[delivery.Message] = true
	}
	asked := map[int]bool{}
	for i, step := range b.rec.Steps {
		if step.Kind == record.StepReview {
			asked[ReviewedMail(b.rec, i)] = true
		}
	}
	picked := first(maxMails, len(b.rec.Messages),
		func(i int) bool { return failed[b.rec.Messages[i].ID] },
		func(i int) bool { return asked[i] || copies[b.rec.Messages[i].ID] || tolerated[b.rec.Messages[i].ID] })
	unfolded := slices.IndexFunc(picked, func(i int) bool { return failed[b.rec.Messages[i].ID] })
	if unfolded < 0 {
		unfolded = max(0, slices.IndexFunc(picked, func(i int) bool { return asked[i] }))
	}
	var mails []Mail
	for place, i := range picked {
		mail := b.mail(i, href(i))
		id := b.rec.Messages[i].ID
		mail.Copy, mail.Tolerated, mail.Failed, mail.Unfolded = copies[id], tolerated[id], failed[id], place == unfolded
		mail.Deferred = b.page.Scripted && (b.page.Folded || !mail.Unfolded)
		mails = append(mails, mail)
	}
	return mails
}

// MailAnchor returns the ID of the card of a record's message.
func MailAnchor(rec *record.Record, index int) string {
	return fmt.Sprintf("mail-%.8s-%d", rec.TraceID, index+1)
}

func (b *builder) mail(index int, href string) Mail {
	decoded := b.cache.Mail(b.rec.Messages[index])
	mail := newMail(decoded)
	mail.Href, mail.Anchor = href, MailAnchor(b.rec, index)
	mail.hide(b.masker)
	if mail.HTML != "" {
		mail.Frame, mail.NoFrame = b.frame(decoded.Content())
	}
	if path.Ext(href) == ".eml" && mail.Size <= maxDownload {
		if raw, download := shareable(decoded, mail, b.masker); b.page.fits(len(raw)) {
			download.URL, download.Name = template.URL("data:message/rfc822;base64,"+base64.StdEncoding.EncodeToString(raw)), path.Base(href)
			mail.Download = &download
		}
	}
	return mail
}

// frame returns a mail's masked HTML, or else the reason why the page has none.
func (b *builder) frame(content inbox.Content) (frame, whyNot string) {
	const full = "the page is full"
	if b.page.Frames <= 0 {
		return "", full
	}
	frame = SafeHTML(content, MailOptions{Inert: true, Hide: b.masker.Text})
	switch {
	case showsAny(frame, b.masker.Found(content.Visible)):
		return "", "its tags split a secret, which cannot be masked there"
	case !b.page.fits(len(frame)):
		return "", full
	}
	b.page.Frames--
	return frame, ""
}

// showsAny finds a secret that tags have split, as a code with each digit in a cell, so that masking missed it.
func showsAny(frame string, secrets []string) bool {
	if len(secrets) == 0 {
		return false
	}
	var text strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(frame))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			text.Write(tokens.Text())
		}
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	shown := squeeze(text.String())
	return slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(shown, squeeze(secret)) })
}

// ReviewedMail returns the index of the message that a review step is about, which is the last that was claimed before it, or -1.
func ReviewedMail(rec *record.Record, step int) int {
	for _, earlier := range slices.Backward(rec.Steps[:step]) {
		if n := len(earlier.Claims); n > 0 {
			return slices.IndexFunc(rec.Messages, func(m inbox.Message) bool { return m.ID == earlier.Claims[n-1].Message })
		}
	}
	return -1
}
