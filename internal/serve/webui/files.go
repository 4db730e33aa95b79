package webui

import (
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// file is an attachment as a page shows it.
type file struct {
	inbox.Attachment
	Name, Href string
	// Thumbnail is the path of a small picture, if the attachment is an image.
	Thumbnail string
}

func filesOf(id string, attachments []inbox.Attachment) []file {
	files := make([]file, len(attachments))
	for i, a := range attachments {
		files[i] = file{Attachment: a, Name: fileName(a), Href: fmt.Sprintf("/ui/part/%s/%d", url.PathEscape(id), i)}
		if slices.Contains([]string{"image/png", "image/jpeg", "image/gif"}, a.ContentType) {
			files[i].Thumbnail = apiPath(id, "part/"+strings.TrimPrefix(a.Part, "1.")+"/thumb")
		}
	}
	return files
}

// fileName gives an attachment that came without a name the extension that opens it.
func fileName(a inbox.Attachment) string {
	name := wording.Shorten(term.Line(view.AttachmentName(a)), maxLabel)
	switch kind, subtype, _ := strings.Cut(a.ContentType, "/"); {
	case a.Filename != "":
		return name
	case a.ContentType == "message/rfc822", a.ContentType == "message/global":
		return name + ".eml"
	case a.ContentType == "text/calendar":
		return name + ".ics"
	case kind == "image", a.ContentType == "application/pdf":
		return name + "." + strings.TrimSuffix(subtype, "+xml")
	case kind == "text", kind == "message":
		return name + ".txt"
	default:
		return name
	}
}

func (p *inboxPage) raw(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err == nil {
		download(w, stored.ID+".eml", stored.Raw)
	}
	return err
}

func (p *inboxPage) part(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.load(r)
	if err != nil {
		return err
	}
	parts := stored.Decode().Attachments
	index, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || index < 0 || index >= len(parts) {
		return fmt.Errorf("that attachment is %w", store.ErrNotFound)
	}
	download(w, fileName(parts[index]), parts[index].Data)
	return nil
}

// download sends bytes that a browser saves and never shows, whatever the mail calls them.
func download(w http.ResponseWriter, name string, data []byte) {
	name = strings.NewReplacer("/", "_", `\`, "_").Replace(name)
	h := w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox allow-downloads")
	h.Set("Content-Length", strconv.Itoa(len(data)))
	w.Write(data)
}
