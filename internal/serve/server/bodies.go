package server

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// bodies returns the plain and the HTML body as Mailpit does: with the line ends that they were sent with.
func bodies(raw []byte, content inbox.Content) (text, html string) {
	text, html = content.Text, content.HTML
	// Most mail is spared a second reading.
	if !namesBase64(raw) && hasOnlyCRLF(raw) {
		text, html = withCRLF(text), withCRLF(html)
	} else {
		root := mimetree.Parse(raw, nil)
		text, html = withLineEndsOf(bodyPart(root, "text/plain"), text), withLineEndsOf(bodyPart(root, "text/html"), html)
	}
	if text == "" && html != "" {
		text = textOfHTML(content)
	}
	return text, html
}

func namesBase64(raw []byte) bool {
	for before, rest, found := bytes.Cut(raw, []byte("64")); found; before, rest, found = bytes.Cut(rest, []byte("64")) {
		if bytes.EqualFold(before[max(0, len(before)-len("base")):], []byte("base")) {
			return true
		}
	}
	return false
}

// hasOnlyCRLF says whether text that may be quoted-printable ends its lines as the wire does.
func hasOnlyCRLF(text []byte) bool {
	return bytes.Count(text, []byte("\n")) == bytes.Count(text, []byte("\r")) && !bytes.Contains(text, []byte("=0"))
}

func withCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// bodyPart returns the first part of a type that is not attached, or nil.
func bodyPart(p *mimetree.Part, mediaType string) *mimetree.Part {
	if p.Type == mediaType && p.Disposition != "attachment" {
		return p
	}
	for i := 0; p.IsMultipart() && i < len(p.Children); i++ {
		if found := bodyPart(p.Children[i], mediaType); found != nil {
			return found
		}
	}
	return nil
}

// withLineEndsOf gives each line of a body the end that it has in its part. Reading the message made them all LF.
func withLineEndsOf(part *mimetree.Part, body string) string {
	if part == nil || body == "" {
		return body
	}
	if part.Quoted != nil && hasOnlyCRLF(part.Quoted) {
		return withCRLF(body)
	}
	sent := part.Data()
	if bytes.IndexByte(sent, '\r') < 0 {
		return body
	}
	if strings.HasPrefix(strings.ToLower(part.Params["charset"]), "utf-16") {
		sent = []byte(mimetree.DecodeText(sent, part.Params["charset"]))
	}
	var out strings.Builder
	out.Grow(len(body) + strings.Count(body, "\n"))
	end := []byte("\r\n") // the lines of further parts end as the last did
	for line := range strings.Lines(body) {
		line, ended := strings.CutSuffix(line, "\n")
		if out.WriteString(line); !ended {
			break
		}
		if i := bytes.IndexAny(sent, "\r\n"); i >= 0 {
			if end = sent[i : i+1]; bytes.HasPrefix(sent[i:], []byte("\r\n")) {
				end = sent[i : i+2]
			}
			sent = sent[i+len(end):]
		}
		out.Write(end)
	}
	return out.String()
}

// textOfHTML includes the links, because suites look for theirs in Text.
func textOfHTML(content inbox.Content) string {
	lines := []string{content.Visible, ""}
	for _, link := range content.Links {
		if link.Source == inbox.SourceHTML {
			lines = append(lines, strings.TrimSpace(link.Text+" ( "+link.URL+" )"))
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// partReference is a cid: URL in an attribute or a style.
var partReference = regexp.MustCompile(`(?i)([=(]\s*["']?)cid:([^\s"'<>)]+)`)

// withPartURLs turns the references to a message's own parts into paths on this server.
func withPartURLs(html, id string, parts []inbox.Attachment) string {
	paths := map[string]string{}
	for _, part := range parts {
		if part.ContentID != "" {
			paths[strings.ToLower(part.ContentID)] = "/api/v1/message/" + id + "/part/" + partID(part)
		}
	}
	if len(paths) == 0 {
		return html
	}
	return partReference.ReplaceAllStringFunc(html, func(reference string) string {
		match := partReference.FindStringSubmatch(reference)
		plain, _ := url.PathUnescape(match[2])
		if path := cmp.Or(paths[strings.ToLower(match[2])], paths[strings.ToLower(plain)]); path != "" {
			return match[1] + path
		}
		return reference
	})
}
