package answer

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

// Refusal is what a recipient's mail server said.
type Refusal struct {
	Code int
	// Status is the enhanced code (RFC 3463).
	Status, Text string
}

// The refusals behind a hard and a soft bounce.
var (
	UnknownUser = Refusal{550, "5.1.1", "User unknown"}
	MailboxFull = Refusal{452, "4.2.2", "Mailbox full"}
)

func (r Refusal) String() string { return fmt.Sprintf("%d %s %s", r.Code, r.Status, r.Text) }

// Permanent says whether trying again is of no use.
func (r Refusal) Permanent() bool { return r.Code >= 500 }

// The servers that reports name. The address is one that is set aside for examples.
const (
	ReportingMTA = "mx.sentproof.invalid"
	SourceIP     = "192.0.2.1"
)

// Sender returns where the mail's bounces go, or "" if it asked for none.
func (o Original) Sender() string {
	if o.Envelope.From != "" || o.Via == inbox.ViaSMTP {
		return o.Envelope.From
	}
	if known := slices.Concat(Addresses(o.Raw, "Return-Path"), Addresses(o.Raw, "From")); len(known) > 0 {
		return known[0].Address
	}
	return ""
}

// Bounce writes a delivery status notification (RFC 3464) to the envelope's sender.
// A temporary refusal is reported as a delay, since readers disagree on a failure with a 4.x.x status.
func (w Writer) Bounce(o Original, refusal Refusal) (Letter, error) {
	action, subject, outcome := "failed", "Undelivered Mail Returned to Sender", "could not be delivered"
	if !refusal.Permanent() {
		action, subject, outcome = "delayed", "Delayed Mail (still being retried)", "has not yet been delivered"
	}
	status := [][]compose.Field{{
		{Name: "Reporting-MTA", Value: "dns; " + ReportingMTA},
		{Name: "Arrival-Date", Value: cmp.Or(o.Received, w.Now).Format(time.RFC1123Z)},
	}, {
		{Name: "Final-Recipient", Value: "rfc822; " + o.Recipient},
		{Name: "Original-Recipient", Value: "rfc822; " + o.Recipient},
		{Name: "Action", Value: action},
		{Name: "Status", Value: refusal.Status},
		{Name: "Remote-MTA", Value: "dns; " + Domain(o.Recipient)},
		{Name: "Diagnostic-Code", Value: "smtp; " + refusal.String()},
	}}
	letter, err := w.report(o, compose.Message{
		From: []*mail.Address{{Name: "Mail Delivery System", Address: "MAILER-DAEMON@" + ReportingMTA}}, Subject: subject,
		Fields: []compose.Field{{Name: "Auto-Submitted", Value: "auto-replied"}},
	}, fmt.Sprintf("Your message %s to this address:\n\n<%s>: %s\n", outcome, o.Recipient, refusal), "delivery-status", status)
	letter.From = ""
	return letter, err
}

// Complaint writes an abuse report (RFC 5965), as a mailbox provider's feedback loop sends it.
func (w Writer) Complaint(o Original) (Letter, error) {
	feedback := [][]compose.Field{{
		{Name: "Feedback-Type", Value: "abuse"},
		{Name: "User-Agent", Value: "sentproof/1"},
		{Name: "Version", Value: "1"},
		{Name: "Original-Mail-From", Value: "<" + o.Sender() + ">"},
		{Name: "Original-Rcpt-To", Value: "<" + o.Recipient + ">"},
		{Name: "Arrival-Date", Value: cmp.Or(o.Received, w.Now).Format(time.RFC1123Z)},
		{Name: "Source-IP", Value: SourceIP},
		{Name: "Reported-Domain", Value: Domain(o.Sender())},
	}}
	return w.report(o, compose.Message{
		From:    []*mail.Address{{Name: "Feedback Loop", Address: "feedback@" + ReportingMTA}},
		Subject: "FW: " + o.Header().Get("Subject"),
		Fields:  []compose.Field{{Name: "Auto-Submitted", Value: "auto-generated"}},
	}, "This is an email abuse report: a recipient has marked the attached message as spam.\n", "feedback-report", feedback)
}

func (w Writer) report(o Original, m compose.Message, text, reportType string, blocks [][]compose.Field) (Letter, error) {
	if o.Sender() == "" {
		return Letter{}, errors.New("the mail's envelope has no sender, so no report can go back")
	}
	var fields []byte
	for _, block := range blocks {
		written, err := compose.FieldBlock(block...)
		if err != nil {
			return Letter{}, err
		}
		fields = append(fields, written...)
	}
	m.To, m.Bodies = []*mail.Address{{Address: o.Sender()}}, []compose.Part{compose.Text(text)}
	m.Report = &compose.Report{Type: reportType, Parts: []compose.Part{
		{MediaType: "message/" + reportType, Content: fields[:len(fields)-len("\r\n")]},
		{MediaType: "message/rfc822", Content: WithCRLF(o.Raw)},
	}}
	return w.write(m, text)
}
