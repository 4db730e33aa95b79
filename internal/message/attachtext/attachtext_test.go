package attachtext

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"os"
	"strings"
	"testing"
)

var producers = []string{"chromium", "pdfkit", "pdfkit-owner-password", "jspdf", "pdf-lib-form", "reportlab", "cairo", "ghostscript"}

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".pdf")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func outcome(text Text, phrase string) string {
	switch found, doubt := text.Search(phrase); {
	case found:
		return "found"
	case doubt != "":
		return "unknown: " + doubt
	default:
		return "absent"
	}
}

func TestPDFsOfRealProducers(t *testing.T) {
	for _, name := range producers {
		text := Read(File{ContentType: "application/pdf", Data: fixture(t, name)})
		for phrase, want := range map[string]string{
			"invoice": "found", "Order 48213": "found", "ana@example.test": "found", "Office waffle iron": "found",
			"Total: 1,250.50 EUR, payable to Müller within thirty days": "found",
			"Order 48214": "absent", "DRAFT": "absent", "leir": "absent", "iron 42": "unknown",
		} {
			if got := outcome(text, phrase); !strings.HasPrefix(got, want) {
				t.Errorf("%s: %q is %s, want %s in %q", name, phrase, got, want, text.Text)
			}
		}
		if !strings.Contains(text.Text, "ana@example.test") {
			t.Errorf("%s: the address is split in %q", name, text.Text)
		}
	}
}

// handmade returns a PDF with no index, whose page draws the content.
func handmade(content string, more ...string) []byte {
	return []byte("%PDF-2.0\n1 0 obj <</Pages 2 0 R>> endobj\n2 0 obj <</Kids [3 0 R]>> endobj\n" +
		"3 0 obj <</Contents 4 0 R /Resources <</XObject <</X 6 0 R>> /Font <</F 5 0 R>> >> >> endobj\n" +
		stream(4, "", content) + "5 0 obj <</Subtype /Type1 /BaseFont /Helvetica>> endobj\n" +
		strings.Join(more, "\n") + "\ntrailer <</Root 1 0 R>>\n%%EOF\n")
}

func stream(id int, keys, data string) string {
	return fmt.Sprintf("%d 0 obj <</Length %d %s>>\nstream\n%s\nendstream endobj\n", id, len(data), keys, data)
}

func deflated(data []byte) string {
	var b bytes.Buffer
	w := zlib.NewWriter(&b)
	_, _ = w.Write(data)
	w.Close()
	return b.String()
}

func TestSearch(t *testing.T) {
	const hello = "BT /F 9 Tf (hello) Tj ET "
	pdf := func(data []byte) File { return File{Name: "a.pdf", Data: data} }
	whole := fixture(t, "reportlab")
	for _, c := range []struct {
		name         string
		file         File
		phrase, want string
	}{
		{"text", File{ContentType: "text/plain", Data: []byte("Order\r\n  42")}, "order 42", "found"},
		{"text keeps its spaces", File{ContentType: "text/plain", Data: []byte("Or der")}, "order", "absent"},
		{"a charset", File{ContentType: "text/csv", Charset: "shift_jis", Data: []byte("\x92\x8d\x95\xb6")}, "注文", "found"},
		{"Windows text", File{ContentType: "text/csv", Data: []byte("M\xfcller")}, "Müller", "found"},
		{"UTF-16", File{Name: "a.CSV", Data: []byte("\xff\xfe4\x002\x00")}, "42", "found"},
		{"a quoted cell", File{ContentType: "text/csv", Data: []byte(`1,"a ""big"" one"`)}, `a "big" one`, "found"},
		{"a folded calendar", File{ContentType: "text/calendar", Data: []byte("SUMMARY:M\xc3\r\n \xbcller\\, Ana")}, "Müller, Ana", "found"},
		{"HTML", File{ContentType: "text/html", Data: []byte("<p>Order <b>42</b>")}, "Order 42", "found"},
		{"a picture", File{ContentType: "image/png", Data: []byte("DRAFT")}, "draft", "unknown: the text of image/png"},
		{"binary", File{ContentType: "text/plain", Data: []byte("PK\x03\x04\x00")}, "draft", "unknown: it holds binary"},
		{"too large", File{ContentType: "text/plain", Data: make([]byte, MaxSize+1)}, "draft", "unknown: it is larger"},

		{"a form", pdf(handmade(hello+"/X Do", stream(6, "/Subtype /Form", "BT 0 50 Td (DRAFT) Tj ET"))), "draft", "found"},
		{"an inline image", pdf(handmade("BI /W 1 ID \x00)<( EI " + hello)), "hello", "found"},
		{"escapes", pdf(handmade(`BT /F 9 Tf (\(a\) \200\061) Tj <2032 3> Tj`)), "(a) €1 20", "found"},
		{"a later revision", pdf(handmade("BT /F 9 Tf (DRAFT) Tj", stream(4, "", hello))), "draft", "absent"},
		{"a page of drawing", pdf(fixture(t, "picture")), "draft", "unknown: page 2 of the PDF is a picture"},
		{"the text beside it", pdf(fixture(t, "picture")), "order 48213", "found"},
		{"a password", pdf(fixture(t, "locked")), "draft", "unknown: the PDF cannot be read: it is encrypted"},
		{"no text", pdf(handmade("")), "draft", "unknown: the PDF has no text"},
		{"no PDF", pdf([]byte("<h1>500</h1>")), "draft", "unknown: the PDF cannot be read: it does not start"},
		{"cut short", pdf(whole[:len(whole)/2]), "draft", "unknown: the PDF cannot be read: its end"},
		{"shapes without letters", pdf(handmade(hello, "5 0 obj <</Subtype /Type0 /Encoding /Identity-H>> endobj")), "draft", "unknown: page 1 of the PDF has a font"},
		{"an open string", pdf(handmade(hello + "<41")), "hello", "found"},
		{"an open string in an object stream", pdf(handmade(hello, stream(7, "/Type /ObjStm /N 999999999999 /First 4", "5 0 <41"))), "draft", "unknown"},
		{"a page inside itself", pdf(handmade(hello, "2 0 obj <</Kids [2 0 R 2 0 R]>> endobj")), "draft", "unknown"},
		{"a form inside itself", pdf(handmade("/X Do", stream(6, "/Subtype /Form", "/X Do /X Do"))), "draft", "unknown"},
		{"a huge index", pdf(handmade(hello, "999999999 0 obj 1 endobj")), "draft", "unknown: the PDF cannot be read: it has more than"},
		{"a bomb", pdf(handmade("", stream(4, "/Filter /FlateDecode", deflated(make([]byte, maxStream+1))))), "draft", "unknown: the PDF cannot be read: it takes too much"},
		{"endless work", pdf(handmade(strings.Repeat("/X Do ", 1e5), stream(6, "/Subtype /Form", hello))), "draft", "unknown: the PDF cannot be read: it takes too much"},
	} {
		text := Read(c.file)
		if got := outcome(text, c.phrase); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: %q is %s, want %s in %.80q", c.name, c.phrase, got, c.want, text.Text)
		}
	}
}

func FuzzPDF(f *testing.F) {
	f.Add(handmade("BT /F 9 Tf [(a) -300 <62>] TJ /X Do", stream(6, "/Subtype /Form", "(c) '")))
	f.Add(fixture(f, "jspdf"))
	f.Add(fixture(f, "pdf-lib-form"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text := readPDF(data); text.Text == "" && text.Unread == "" {
			t.Error("no text, and no reason")
		}
	})
}

func BenchmarkPDF(b *testing.B) {
	data := fixture(b, "chromium")
	for b.Loop() {
		readPDF(data)
	}
}
