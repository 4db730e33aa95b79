package term

import (
	"fmt"
	"io"
	"os"

	xterm "golang.org/x/term"

	"github.com/sentproof/sentproof/internal/text/wording"
)

// Status replaces the line that the cursor is on, if w is a terminal. The empty text clears it.
func Status(w io.Writer, text string) {
	if !IsTerminal(w) {
		return
	}
	// A line that wrapped could not be replaced.
	if width, _, err := xterm.GetSize(int(w.(*os.File).Fd())); err == nil && width > 2 {
		text = wording.Shorten(Line(text), width-2)
	}
	fmt.Fprint(w, "\r\x1b[K", Line(text))
}
