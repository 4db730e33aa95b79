package inbox

import (
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/maillink"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// body is a message's parts, sorted into what is shown and what is attached.
type body struct {
	text, html []*mimetree.Part
	attached   []*mimetree.Part
}

func (b *body) add(part *mimetree.Part) {
	switch {
	case part.Type == "multipart/alternative":
		// Of two alternatives of one type, the later is shown.
		var shown body
		for _, child := range part.Children {
			var alternative body
			alternative.add(child)
			if len(alternative.text) > 0 && (len(shown.text) == 0 || len(alternative.html) == 0) {
				shown.text = alternative.text
			}
			if len(alternative.html) > 0 {
				shown.html = alternative.html
			}
			b.attached = append(b.attached, alternative.attached...)
		}
		b.text, b.html = append(b.text, shown.text...), append(b.html, shown.html...)
	case part.IsMultipart():
		for _, child := range part.Children {
			b.add(child)
		}
	case part.Type == "text/plain" && isShown(part, b.text):
		b.text = append(b.text, part)
		b.attachNamed(part)
	case part.Type == "text/html" && isShown(part, b.html):
		b.html = append(b.html, part)
		b.attachNamed(part)
	default:
		b.attach(part)
		for _, message := range part.Children {
			b.attachNamed(message)
		}
	}
}

// isShown takes a named part for the body only if it is inline and the first of its type.
func isShown(part *mimetree.Part, earlier []*mimetree.Part) bool {
	return part.Disposition != "attachment" && (part.Filename == "" || len(earlier) == 0 && (part.Disposition == "inline" || part.Path == "1"))
}

func (b *body) attach(part *mimetree.Part) { b.attached = append(b.attached, part) }

func (b *body) attachments() []Attachment {
	list := make([]Attachment, len(b.attached))
	for i, part := range b.attached {
		list[i] = Attachment{
			Part: part.Path, Filename: part.Filename, ContentType: part.Type, Charset: part.Params["charset"],
			ContentID: part.ContentID(), Data: part.Data(),
			Inline: part.Disposition == "inline" || part.Disposition == "" && part.ContentID() != "",
		}
	}
	return list
}

// attachNamed attaches the parts of a tree that have a file name.
func (b *body) attachNamed(part *mimetree.Part) {
	if part.Filename != "" && !part.IsMultipart() {
		b.attach(part)
	}
	for _, child := range part.Children {
		b.attachNamed(child)
	}
}

func joinParts(parts []*mimetree.Part, found *finding.List) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text(found)
		maillink.CheckQuoted(part, found)
	}
	return strings.Join(texts, "\n")
}
