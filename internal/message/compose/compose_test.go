package compose

import (
	"bytes"
	"io"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset"
	"github.com/google/go-cmp/cmp"
)

// outline returns each part's type, with its content if it is a leaf.
func outline(t *testing.T, m Message) (parts []string, header mail.Header) {
	t.Helper()
	raw, err := m.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	root, err := message.Read(bytes.NewReader(raw))
	if err == nil {
		err = root.Walk(func(_ []int, e *message.Entity, err error) error {
			mediaType, _, _ := e.Header.ContentType()
			if !strings.HasPrefix(mediaType, "multipart/") {
				content, _ := io.ReadAll(e.Body)
				mediaType += " " + string(content)
			}
			parts = append(parts, mediaType)
			return err
		})
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, raw)
	}
	return parts, root.Header.Map()
}

func TestStructure(t *testing.T) {
	got, header := outline(t, Message{
		InReplyTo: "a@x", References: []string{"<0@x>", "a@x"}, Subject: "old", Fields: []Field{{"subject", "new"}, {"Bcc", "b@x"}},
		Bodies: []Part{Text("Grüße"), HTML("<p>hi</p>")},
		Attachments: []Part{
			{MediaType: "text/csv; charset=iso-8859-1", Content: []byte("\xfc")},
			{Filename: "logo.png", Inline: true, ContentID: "logo", Content: []byte("png")},
		},
	})
	want := []string{"multipart/mixed", "multipart/related", "multipart/alternative", "text/plain Grüße", "text/html <p>hi</p>", "image/png png", "text/csv ü"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	fields := slices.Concat(header["In-Reply-To"], header["References"], header["Subject"], header["Bcc"])
	if diff := cmp.Diff([]string{"<a@x>", "<0@x> <a@x>", "new"}, fields); diff != "" {
		t.Error(diff)
	}
}

func TestReport(t *testing.T) {
	status, _ := FieldBlock(Field{"Action", "failed"}, Field{"Status", "5.1.1\r\nX: y"})
	got, header := outline(t, Message{
		Bodies: []Part{Text("sorry")},
		Report: &Report{Type: "delivery-status", Parts: []Part{{MediaType: "message/delivery-status", Content: status}}},
	})
	want := []string{"multipart/report", "text/plain sorry", "message/delivery-status Action: failed\r\nStatus: =?utf-8?q?5.1.1=0D=0AX:_y?=\r\n\r\n"}
	if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(header.Get("Content-Type"), "report-type=delivery-status") {
		t.Error(diff, header)
	}
}

func TestLongURLIsNotBroken(t *testing.T) {
	link := "<https://shop.example.test/u?t=" + strings.Repeat("a", 1200) + ">"
	if _, header := outline(t, Message{Fields: []Field{{"List-Unsubscribe", link}}}); header.Get("List-Unsubscribe") != link {
		t.Error(header)
	}
}

func FuzzTextAddsNoField(f *testing.F) {
	f.Add("a\r\nX-Evil: 1")
	f.Add("a@b\n\nbody")
	f.Fuzz(func(t *testing.T, text string) {
		who := []*mail.Address{{Name: text, Address: text}, {Address: "a@" + text}}
		parts, header := outline(t, Message{
			From: who, To: who, Subject: "s" + text, MessageID: "m" + text, References: []string{"r" + text},
			Fields:      []Field{{"X-Kind", text}, {"Cc", text}},
			Bodies:      []Part{Text(text)},
			Attachments: []Part{{Filename: text, ContentID: text, Location: text, MediaType: "image/png"}},
		})
		if len(header) != 9 || len(parts) != 3 {
			t.Errorf("%q, %q", header, parts)
		}
	})
}
