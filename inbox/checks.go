package inbox

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/internal/message/attachment"
	"github.com/sentproof/sentproof/internal/message/calendar"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/message/otp"
	"github.com/sentproof/sentproof/internal/message/placeholder"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	maxLineBytes = 998 // RFC 5321, section 4.5.3.1.6
	gmailClipsAt = 102 << 10
)

// checkLines blames the sender for line ends only where they are known to be the sender's.
func (r *reading) checkLines() {
	raw, onWire := mimetree.Clean(r.message.Raw), r.message.Via == ViaSMTP
	if onWire && len(raw) < len(r.message.Raw) {
		r.found.Add(finding.HeaderMalformed, "part 1", "a byte order mark, an mbox line or stray CRs were sent; they were passed over")
	}
	var previous []byte
	n, longest, longestAt, bare := 0, 0, 0, 0
	for line := range bytes.Lines(raw) {
		n++
		if len(line) > max(longest, maxLineBytes) {
			if length := len(bytes.TrimRight(line, "\r\n")); length > longest {
				longest, longestAt = length, n
			}
		}
		afterBare := onWire && n > 1 && !bytes.HasSuffix(previous, []byte("\r\n"))
		if afterBare {
			bare++
		}
		if len(line) > 2 && line[0] == '.' && line[1] == '.' && line[2] > '.' &&
			(afterBare || bytes.HasSuffix(bytes.TrimRight(previous, "\r\n"), []byte("="))) {
			r.found.Add(finding.DotStuffing, "message", "line %d starts with two dots, and one was probably meant", n)
		}
		previous = line
	}
	if longest > maxLineBytes {
		r.found.Add(finding.LineTooLong, "message", "line %d has %d bytes, and SMTP allows %d", longestAt, longest, maxLineBytes)
	}
	if bare > 0 {
		r.found.Add(finding.BareLineFeed, "message", "%d of the lines end in LF without CR", bare)
	}
}

func (r *reading) checkBody() {
	text := strings.TrimSpace(r.Text)
	hosted := r.message.Provider != nil && r.message.Provider.Template != ""
	if text == "" && !slices.ContainsFunc(r.page.Boxes, func(b *htmltext.Box) bool { return b.Seen }) && r.page.Text == "" && len(r.Attachments) == 0 && !hosted {
		r.found.Add(finding.BodyEmpty, "message", "there is nothing to read")
	}
	if r.isHTMLAsText() {
		r.found.Add(finding.HTMLAsText, "text", "the plain text is HTML, which clients will show as source")
	}
	if len(r.HTML) > gmailClipsAt {
		r.found.Add(finding.HTMLClipped, "html", "the HTML has %d KB, and Gmail hides what comes after %d KB", len(r.HTML)>>10, gmailClipsAt>>10)
	}
	if r.HTML != "" && text != "" && len(r.Codes) > 0 {
		if inText := otp.Find(r.Subject, text); len(inText) > 0 && !slices.Contains(inText, r.Codes[len(r.Codes)-1]) && !strings.Contains(text, r.Codes[0]) {
			r.found.Add(finding.PartsDiffer, "text", "the HTML and the text give different one-time codes")
		}
	}
	r.checkImages()
}

func (r *reading) isHTMLAsText() bool {
	text := strings.TrimSpace(r.Text)
	start := strings.ToLower(text[:min(len(text), 16)])
	return r.HTML == "" && (strings.HasPrefix(start, "<!doctype html") || strings.HasPrefix(start, "<html"))
}

// checkAttachments leaves out the files of an attached message, whose faults are not its carrier's.
func (r *reading) checkAttachments() {
	var forwarded string
	for _, part := range r.attached {
		if forwarded != "" && strings.HasPrefix(part.Path, forwarded) {
			continue
		}
		if len(part.Children) > 0 {
			forwarded = part.Path + "."
		}
		place, isCalendar := "part "+part.Path, calendar.Is(part.Type, part.Filename)
		if part.Filename == "" && part.Disposition != "attachment" && part.ContentID() == "" && !isCalendar {
			continue
		}
		r.checkFileName(part.Filename, place)
		opens := attachment.Check(attachment.File{Name: part.Filename, ContentType: part.Type, Data: part.Data()}, place, &r.found)
		if opens && isCalendar {
			calendar.Check(calendar.Part{Text: part.Text(nil), Method: part.Params["method"], Named: part.Filename != ""}, place, &r.found)
		}
	}
}

func (r *reading) checkImages() {
	parts := map[string]bool{}
	for _, a := range r.Attachments {
		parts["cid:"+strings.ToLower(a.ContentID)] = true
	}
	for _, box := range r.page.Boxes {
		if box.Node.DataAtom != atom.Img || !box.Seen {
			continue
		}
		src := strings.TrimSpace(htmltext.Value(box.Node, "src"))
		if strings.HasPrefix(src, "data:") {
			continue
		}
		shown, lower := wording.Shorten(src, 200), strings.ReplaceAll(strings.ToLower(src), "%40", "@")
		switch m, unrendered := placeholder.InURL(src); {
		case unrendered:
			r.found.AddIf(m.Certain && strings.ContainsAny(m.Text, "{%<|#"), finding.Placeholder, "html image", "the URL %s has %s in place of a value", shown, m.Text)
		case strings.HasPrefix(lower, "cid:") && !parts[lower]:
			r.found.Add(finding.ImageSource, "html image", "no part has the Content-ID of %s", shown)
		case !strings.Contains(src, ":"):
			r.found.Add(finding.ImageSource, "html image", "%q is not an absolute URL", shown)
		}
	}
}
