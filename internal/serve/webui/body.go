package webui

import (
	"io"
	"net/http"
	"regexp"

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

var (
	// remoteSource reads what [view.SafeHTML] writes, where every attribute is in double quotes and no other quote is bare.
	remoteSource = regexp.MustCompile(`(?i)(?: src="| background="|(?:url\(|image-set\(|@import)\s*(?:["']|&#3[49];)?\s*)(?:https?:)?//`)
	darkRule     = regexp.MustCompile(`(?i)prefers-color-scheme|color-scheme\s*:[^;}"]*dark`)
	darkMeta     = regexp.MustCompile(`(?i)<meta\b[^>]*(?:color-schemes?\b[^>]*\bdark|\bdark\b[^>]*color-scheme)`)
)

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
		HasDark: darkRule.MatchString(html) || darkMeta.MatchString(html), Sandbox: view.MailSandbox,
	}
}

// html serves a mail's HTML. Its policy sandboxes it even when it is opened outside its frame.
func (p *inboxPage) html(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	remote, content := r.FormValue("remote") == "1", stored.Decode()
	w.Header().Set("Content-Security-Policy", view.MailPolicy(remote))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	io.WriteString(w, view.SafeHTML(content, view.MailOptions{Remote: remote}))
	if darkMeta.MatchString(content.HTML) {
		// The mail's own meta tags are dropped, and this one gives it a dark canvas.
		io.WriteString(w, `<style>:where(:root) { color-scheme: light dark }</style>`)
	}
	return nil
}
