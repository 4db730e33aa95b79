package maillink

import (
	"cmp"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// Span is the place of a URL in a plain text, in bytes.
type Span struct {
	Start, End int
	// URL is where a click leads, with any wrapper left on.
	URL string
}

// Locate finds the URLs of a plain text that a mail client would make clickable, in order.
func Locate(text string) []Span {
	var spans []Span
	for _, link := range fromText(text, new(finding.List)) {
		spans = append(spans, Span{link.start, link.end, cmp.Or(link.Wrapped, link.URL)})
	}
	return spans
}
