package smtpload

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"mime/quotedprintable"
	"strings"
)

// terminator ends the DATA of an SMTP transaction.
const terminator = ".\r\n"

// maxHTML caps the HTML part; a larger message is filled up with an attachment.
const maxHTML = 100_000

// message is one message as it goes on the wire: dot-stuffed and terminated.
// It is rendered once; only the fixed-width trace ID changes between sends.
type message struct {
	wire  []byte
	slots []int // offsets of the trace ID in wire
}

func (m message) clone() message { return message{bytes.Clone(m.wire), m.slots} }

func (m message) setTrace(trace string) {
	for _, at := range m.slots {
		copy(m.wire[at:], trace)
	}
}

// newMessage renders an order confirmation of about size bytes (at least about
// 1.2 KB): a text part and a quoted-printable HTML part with links.
func newMessage(trace string, size int) message {
	src := rand.NewChaCha8([32]byte{}) // fixed seed: every run sends the same body
	rng := rand.New(src)
	var b bytes.Buffer
	write := func(s string) { b.WriteString(strings.ReplaceAll(s, "\n", "\r\n")) }

	write(fmt.Sprintf(`From: Example Shop <noreply@shop.example.test>
To: <%[1]s@example.test>
Subject: Confirm your order %[1]s
Date: Mon, 05 Jan 2026 10:00:00 +0000
Message-ID: <%[1]s@shop.example.test>
X-Trace-ID: %[1]s
List-Unsubscribe: <https://shop.example.test/unsubscribe/%[1]s>
MIME-Version: 1.0
`, trace))
	attach := size > maxHTML
	if attach {
		write("Content-Type: multipart/mixed; boundary=\"=_mixed\"\n\n--=_mixed\n")
	}
	write(fmt.Sprintf(`Content-Type: multipart/alternative; boundary="=_alt"

--=_alt
Content-Type: text/plain; charset=utf-8

Thanks for your order. Your code is 482913, or confirm it here:
https://shop.example.test/confirm/%[1]s

--=_alt
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: quoted-printable

`, trace))

	// The line with the trace ID is short, so no soft line break splits the ID.
	qp := quotedprintable.NewWriter(&b)
	fmt.Fprintf(qp, `<!doctype html><html><body style="margin:0;font-family:Helvetica,Arial,sans-serif">
<h1>Thanks for your order — it’s nearly ready</h1><p>Your code is <b>482913</b>.</p>
<a href="https://shop.example.test/confirm/%s">
Confirm</a><table width="600" cellpadding="0" cellspacing="0">
`, trace)
	words := strings.Fields("café organic cotton blend shirt ships from our warehouse within two days " +
		"with free returns lightweight durable handmade ceramic mug limited edition winter colour size")
	for b.Len() < min(size, maxHTML)-400 {
		fmt.Fprintf(qp, `<tr><td style="padding:12px 24px;border-bottom:1px solid #e5e7eb;color:#111827">`+
			`<a href="https://shop.example.test/p/%016x?utm_source=email&amp;utm_medium=order">View item</a><p>`, rng.Uint64())
		for range 60 {
			fmt.Fprint(qp, words[rng.IntN(len(words))], " ")
		}
		fmt.Fprintf(qp, "</p></td><td align=\"right\">€%d.99</td></tr>\n", rng.IntN(90))
	}
	fmt.Fprint(qp, "</table></body></html>")
	qp.Close() // writes to a bytes.Buffer cannot fail
	write("\n--=_alt--\n")

	if attach {
		write("--=_mixed\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n" +
			"Content-Disposition: attachment; filename=\"invoice.bin\"\n\n")
		line := make([]byte, 57) // 76 characters once encoded
		for b.Len() < size {
			_, _ = src.Read(line)
			write(base64.StdEncoding.EncodeToString(line) + "\n")
		}
		write("--=_mixed--\n")
	}

	m := message{wire: append(bytes.ReplaceAll(b.Bytes(), []byte("\r\n."), []byte("\r\n..")), terminator...)}
	for at := 0; ; at += len(trace) {
		i := bytes.Index(m.wire[at:], []byte(trace))
		if i < 0 {
			return m
		}
		at += i
		m.slots = append(m.slots, at)
	}
}
