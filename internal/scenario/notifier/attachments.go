package notifier

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"
)

type file struct {
	name, contentType string
	data              []byte
}

// attachments returns a receipt's invoice, and an invitation if the delivery has a time.
func (n *Notifier) attachments(c command, to string) (files []file) {
	if c.Action != actionReceipt {
		return nil
	}
	addressees := []string{to}
	if n.has(AttachmentCarried) {
		addressees = c.Recipients[:slices.Index(c.Recipients, to)+1]
	}
	for _, addressee := range addressees {
		data := pdf("Invoice for "+addressee, fmt.Sprint("Order ", c.Event.Order), "Total: "+money(c.Event.TotalCents))
		if n.has(AttachmentEncodedTwice) {
			data = base64.StdEncoding.AppendEncode(nil, data)
		}
		if !n.has(InvoiceMissing) {
			files = append(files, file{fmt.Sprintf("invoice-%d.pdf", c.Event.Order), "application/pdf", data})
		}
	}
	if !c.Event.DeliveryAt.IsZero() {
		files = append(files, file{"delivery.ics", "text/calendar; charset=utf-8; method=PUBLISH", n.invitation(c)})
	}
	return files
}

func (n *Notifier) invitation(c command) []byte {
	stamp := func(t time.Time) string { return t.UTC().Format("20060102T150405Z") }
	start, end := c.Event.DeliveryAt, c.Event.DeliveryAt.Add(2*time.Hour)
	if n.has(InvitationEndsFirst) {
		start, end = end, start
	}
	return []byte(strings.Join([]string{
		"BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Example Shop//Notifier//EN", "METHOD:PUBLISH",
		"BEGIN:VEVENT", fmt.Sprintf("UID:order-%d@shop.example.test", c.Event.Order), "DTSTAMP:" + stamp(c.NotBefore),
		"DTSTART:" + stamp(start), "DTEND:" + stamp(end), "ORGANIZER:mailto:" + sender,
		fmt.Sprint("SUMMARY:Delivery of order ", c.Event.Order), "END:VEVENT", "END:VCALENDAR", "",
	}, "\r\n"))
}

// pdf writes lines of ASCII on one page.
func pdf(lines ...string) []byte {
	content := "BT /F1 12 Tf 16 TL 72 770 Td"
	for _, line := range lines {
		content += fmt.Sprintf(" <%x> '", line)
	}
	content += " ET"
	objects := []string{
		"<</Type /Catalog /Pages 2 0 R>>",
		"<</Type /Pages /Kids [3 0 R] /Count 1>>",
		"<</Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources <</Font <</F1 5 0 R>> >> >>",
		fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content),
		"<</Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding>>",
	}
	data, index := []byte("%PDF-1.4\n"), fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index += fmt.Sprintf("%010d 00000 n \n", len(data))
		data = fmt.Appendf(data, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(data, "%strailer\n<</Size %d /Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", index, len(objects)+1, len(data))
}
