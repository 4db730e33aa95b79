package mimetree

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset"
	"github.com/emersion/go-message/mail"
	"pgregory.net/rapid"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/message/finding"
)

// reading is what a parser makes of a message.
type reading struct {
	Subject string
	To      []string
	Leaves  []leaf
}

// leaf is a part that holds no others. The content of a text is UTF-8 with LF line ends.
type leaf struct{ Type, Filename, Content string }

func isText(contentType string) bool { return strings.HasPrefix(contentType, "text/") }

func ours(raw []byte) (reading, []finding.Finding) {
	var found finding.List
	root := Parse(raw, &found)
	r := reading{Subject: root.Header.First("Subject").Text(), To: root.Header.First("To").Addresses()}
	var walk func(*Part)
	walk = func(p *Part) {
		switch {
		case p.IsMultipart():
			for _, child := range p.Children {
				walk(child)
			}
		case isText(p.Type):
			delete(p.Params, "format") // go-message joins no flowed lines
			r.Leaves = append(r.Leaves, leaf{p.Type, p.Filename, p.Text(&found)})
		default:
			r.Leaves = append(r.Leaves, leaf{p.Type, p.Filename, string(p.Data())})
		}
	}
	walk(root)
	return r, found.Sorted()
}

func theirs(raw []byte) (r reading, err error) {
	root, err := message.Read(bytes.NewReader(raw))
	if err != nil {
		return r, err
	}
	header := mail.Header{Header: root.Header}
	if r.Subject, err = header.Subject(); err != nil {
		return r, err
	}
	r.Subject = strings.TrimSpace(r.Subject)
	to, err := header.AddressList("To")
	if err != nil {
		return r, err
	}
	for _, a := range to {
		r.To = append(r.To, a.Address)
	}
	err = root.Walk(func(_ []int, part *message.Entity, err error) error {
		if err != nil {
			return err
		}
		contentType, _, err := part.Header.ContentType()
		if err != nil || strings.HasPrefix(contentType, "multipart/") {
			return err
		}
		name, _ := (&mail.AttachmentHeader{Header: part.Header}).Filename() // a part need not have one
		data, err := io.ReadAll(part.Body)
		content := string(data)
		if isText(contentType) {
			content = strings.ReplaceAll(strings.TrimPrefix(content, byteOrderMark), "\r\n", "\n")
		}
		r.Leaves = append(r.Leaves, leaf{contentType, name, content})
		return err
	})
	return r, err
}

var (
	words = rapid.StringMatching(`[a-zé验😀_=?"(;%']{1,30}( [a-zÄ я\\,:.]{0,20}[a-z]){0,5}`)
	lines = rapid.StringMatching(`((--|\.|From | )?[a-zé验😀=_ \t]{0,120}\n){0,4}[a-z=]{1,5}`)
)

// describe gives a part its header, and returns what writes its body.
func describe(t *rapid.T, header *message.Header, depth int, want *reading) func(*message.Writer) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	if depth < 3 && rapid.Bool().Draw(t, "multipart") {
		// The outer boundary is no prefix of the inner, but they share one.
		boundary := fmt.Sprintf("=_b (%d)", depth)
		header.SetContentType("multipart/"+rapid.SampledFrom([]string{"mixed", "alternative", "related"}).Draw(t, "kind"), map[string]string{"boundary": boundary})
		return func(w *message.Writer) {
			for range rapid.IntRange(1, 3).Draw(t, "parts") {
				var child message.Header
				write := describe(t, &child, depth+1, want)
				part, err := w.CreatePart(child)
				check(err)
				write(part)
				check(part.Close())
			}
		}
	}
	l := leaf{Type: rapid.SampledFrom([]string{"text/plain", "text/html", "image/png"}).Draw(t, "type")}
	header.SetContentType(l.Type, nil)
	header.Set("Content-Transfer-Encoding", "base64")
	sent := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	if l.Content = sent; isText(l.Type) {
		l.Content = lines.Draw(t, "text")
		sent = testkit.CRLF(l.Content)
		header.SetContentType(l.Type, map[string]string{"charset": "utf-8"})
		header.Set("Content-Transfer-Encoding", rapid.SampledFrom([]string{"base64", "quoted-printable", "8bit"}).Draw(t, "encoding"))
	}
	if rapid.Bool().Draw(t, "named") {
		l.Filename = words.Draw(t, "name")
		header.SetContentDisposition("attachment", map[string]string{"filename": l.Filename})
	}
	want.Leaves = append(want.Leaves, l)
	return func(w *message.Writer) {
		_, err := io.WriteString(w, sent)
		check(err)
	}
}

func TestReadsWhatGoMessageWrites(t *testing.T) {
	testkit.SeedRapid(t)
	rapid.Check(t, func(rt *rapid.T) {
		want := reading{Subject: words.Draw(rt, "subject")}
		var header mail.Header
		header.SetSubject(want.Subject)
		var to []*mail.Address
		for i := range rapid.IntRange(1, 4).Draw(rt, "recipients") {
			to = append(to, &mail.Address{Name: words.Draw(rt, "person"), Address: fmt.Sprintf("o'n+%d@example.test", i)})
			want.To = append(want.To, to[i].Address)
		}
		header.SetAddressList("To", to)
		write := describe(rt, &header.Header, 0, &want)
		var raw bytes.Buffer
		w, err := message.CreateWriter(&raw, header.Header)
		testkit.Must(t, err)
		write(w)
		testkit.Must(t, w.Close())

		// Where the writer has lost something, its own reader shows that.
		oracle, err := theirs(raw.Bytes())
		if err != nil || !sameReading(oracle, want) {
			rt.Skip()
		}
		if got, findings := ours(raw.Bytes()); !sameReading(got, want) || len(findings) > 0 {
			rt.Fatalf("got  %q\nwant %q\nfindings %v\n%s", got, want, findings, raw.Bytes())
		}
	})
}

func sameReading(a, b reading) bool { return fmt.Sprintf("%q", a) == fmt.Sprintf("%q", b) }
