// Package term keeps text from mail and logs harmless on a terminal.
package term

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	xterm "golang.org/x/term"
)

// Line writes control characters, line ends and direction overrides as escapes.
func Line(s string) string { return escape(s, "") }

// Block is like [Line], but keeps newlines and tabs.
func Block(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// IsTerminal says whether w can show live progress.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && xterm.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// HasColor says whether w should get colours.
func HasColor(w io.Writer) bool { return IsTerminal(w) && os.Getenv("NO_COLOR") == "" }
