// Package view holds what the HTML report and the web inbox share: the
// templates and styles of a run and of a mail, and the safe rendering of a mail.
package view

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

//go:embed templates/*.html
var templates embed.FS

// Style is the style sheet of the shared templates.
//
//go:embed templates/style.css
var Style string

// maxShown is the most characters of one text that a page shows.
const maxShown = 20000

// Templates returns the shared templates together with a page's own. They
// are part of the program, so a mistake in them is a panic.
func Templates(own fs.FS, pattern string, funcs template.FuncMap) *template.Template {
	t := template.New("").Funcs(template.FuncMap{
		"words":      func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"join":       func(items []string) string { return strings.Join(items, ", ") },
		"short":      func(s string) string { return wording.Shorten(s, maxShown) },
		"plain":      term.Line,
		"sentence":   sentence,
		"duration":   duration,
		"size":       size,
		"plural":     wording.Plural,
		"json":       indented,
		"isWebURL":   IsWebURL,
		"stamp":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
		"clock":      clock,
		"attachment": AttachmentName,
	}).Funcs(funcs)
	return template.Must(template.Must(t.ParseFS(templates, "templates/*.html")).ParseFS(own, pattern))
}

// sentence capitalises a text that begins with a plain word, and not with an address or a name from code.
func sentence(s string) string {
	first, _, _ := strings.Cut(s, " ")
	if first == "" || strings.Trim(strings.TrimRight(first, ",:;"), "abcdefghijklmnopqrstuvwxyz") != "" {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

func size(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprintf("%d B", n)
	case n < 1000*1000:
		return fmt.Sprintf("%.1f kB", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}

func indented(value json.RawMessage) string {
	var text bytes.Buffer
	if len(value) > maxShown || json.Indent(&text, value, "", "  ") != nil {
		return wording.Shorten(string(value), maxShown)
	}
	return wording.Shorten(text.String(), maxShown)
}
