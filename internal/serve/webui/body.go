package webui

import (
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/maillink"
	"github.com/sentproof/sentproof/internal/report/view"
)

// piece is a stretch of plain text, and where it leads if it is a link.
type piece struct{ Text, URL string }

// linked cuts a plain text at its web links.
func linked(text string) []piece {
	var pieces []piece
	done := 0
	for _, span := range maillink.Locate(text) {
		if view.IsWebURL(span.URL) {
			pieces = append(pieces, piece{Text: text[done:span.Start]}, piece{text[span.Start:span.End], span.URL})
			done = span.End
		}
	}
	return append(pieces, piece{Text: text[done:]})
}

// remoteSource reads what [view.SafeHTML] writes, where every attribute is in double quotes and no other quote is bare.
var remoteSource = regexp.MustCompile(
	`(?i)(?: src="| background="|(?:url\(|image-set\(|@import)\s*(?:["']|&#3[49];)?\s*)(?:https?:)?//`)

// preview is what the page must know of a mail's HTML to frame it.
type preview struct {
	// HasRemote says that there is something to load from other hosts, and Remote that the user asked for it.
	HasRemote, Remote bool
	HasDark           bool
	Sandbox           string
}

func previewOf(html string, remote bool) *preview {
	loading := view.SafeHTML(inbox.Content{HTML: html}, view.MailOptions{Remote: true})
	return &preview{
		HasRemote: remoteSource.MatchString(loading), Remote: remote,
		HasDark: schemeQuery.MatchString(html) || darkOffer.MatchString(html), Sandbox: view.MailSandbox,
	}
}

var (
	styleElement = regexp.MustCompile(`<style>[^<]*</style>`)
	schemeQuery  = regexp.MustCompile(`(?i)\(\s*prefers-color-scheme\s*:\s*(dark|light)\s*\)`)
	// darkOffer finds the meta tag or the property by which a mail asks for a dark canvas and light text.
	darkOffer = regexp.MustCompile(`(?i)<meta\b[^>]*(?:color-scheme[^>]*\bdark|\bdark\b[^>]*color-scheme)|[^-]color-scheme\s*:[a-z ]*\bdark`)
)

// inScheme settles a mail's media queries for light or dark. Not every browser lets a page do that for its frame.
func inScheme(safeHTML, scheme string) string {
	return styleElement.ReplaceAllStringFunc(safeHTML, func(style string) string {
		return schemeQuery.ReplaceAllStringFunc(style, func(query string) string {
			if strings.EqualFold(schemeQuery.FindStringSubmatch(query)[1], scheme) {
				return "(min-width: 0)"
			}
			return "(max-width: 0)"
		})
	})
}

// html serves a mail's HTML. Its policy sandboxes it even when it is opened outside its frame.
func (p *inboxPage) html(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	remote, content := r.FormValue("remote") == "1", stored.Decode()
	scheme, canvas := "light", "light"
	if r.FormValue("scheme") == "dark" {
		if scheme = "dark"; darkOffer.MatchString(content.HTML) {
			canvas = "dark"
		}
	}
	w.Header().Set("Content-Security-Policy", view.MailPolicy(remote))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	io.WriteString(w, inScheme(view.SafeHTML(content, view.MailOptions{Remote: remote}), scheme))
	io.WriteString(w, "<style>:root { color-scheme: "+canvas+" !important }</style>")
	return nil
}
