package view

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/attachtext"
	"github.com/sentproof/sentproof/internal/text/mask"
)

// AttachmentName returns what a page calls an attachment, which may have no file name.
func AttachmentName(a inbox.Attachment) string {
	switch {
	case a.Filename != "":
		return a.Filename
	case strings.HasPrefix(a.ContentType, "message/"):
		return "attached message"
	case a.ContentType == "text/calendar":
		return "calendar invitation"
	case strings.HasPrefix(a.ContentType, "image/"):
		return "image"
	}
	return "unnamed file"
}

// mayShowSecret looks at an attachment's bytes, whatever its type claims, and at its text as a program would open it.
func mayShowSecret(a inbox.Attachment, masker *mask.Masker) bool {
	// An attached message may encode its secrets.
	if strings.HasPrefix(a.ContentType, "message/") {
		return true
	}
	raw := string(a.Data)
	read := attachtext.Read(attachtext.File{Name: a.Filename, ContentType: a.ContentType, Charset: a.Charset, Data: a.Data}).Text
	texts := []string{a.Filename, read}
	if raw != read && (utf8.ValidString(raw) || strings.HasPrefix(a.ContentType, "text/")) {
		texts = append(texts, raw)
	}
	return len(masker.Found(raw)) > 0 || slices.ContainsFunc(texts, func(text string) bool {
		masker.LearnProse(text)
		return masker.Text(text) != text || hasSecretColumn(text, masker)
	})
}

// hasSecretColumn knows a table whose first line has the key of a secret below it.
func hasSecretColumn(text string, masker *mask.Masker) bool {
	head, _, _ := strings.Cut(text, "\n")
	at := strings.IndexAny(head, ",;\t")
	if at < 0 {
		return false
	}
	table := csv.NewReader(strings.NewReader(text))
	table.Comma, table.LazyQuotes, table.FieldsPerRecord = rune(head[at]), true, -1
	names, _ := table.Read() // what cannot be read has no names
	if !slices.ContainsFunc(names, mask.IsSecretKey) {
		return false
	}
	for row, err := table.Read(); err == nil; row, err = table.Read() {
		for i, cell := range row[:min(len(row), len(names))] {
			if cell != "" && masker.Field(names[i], cell) != cell {
				return true
			}
		}
	}
	return false
}
