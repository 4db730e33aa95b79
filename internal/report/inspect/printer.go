package inspect

import (
	"bytes"
	"fmt"
	"io"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Printer prints messages as they come, so that a large mailbox needs no memory.
type Printer struct {
	Out  io.Writer
	JSON bool

	count, broken int
}

// Print prints one message.
func (p *Printer) Print(m Message) error {
	if p.count++; m.State() == record.Partial {
		p.broken++
	}
	if !p.JSON {
		_, err := fmt.Fprintln(p.Out, m)
		return err
	}
	lead := ",\n"
	if p.count == 1 {
		lead = "{\"messages\": [\n"
	}
	text, err := saved.Marshal(m)
	if err == nil {
		_, err = fmt.Fprintf(p.Out, "%s%s", lead, bytes.TrimSpace(text))
	}
	return err
}

// Close ends the output. The problems are what could not be read.
func (p *Printer) Close(problems []string) error {
	if !p.JSON {
		_, err := fmt.Fprintf(p.Out, "%s, %d with errors\n", wording.Plural(p.count, "message"), p.broken)
		return err
	}
	lead := "\n"
	if p.count == 0 {
		lead = `{"messages": [`
	}
	_, err := fmt.Fprintf(p.Out, "%s], \"problems\": %s}\n", lead, jsonmatch.Encode(append([]string{}, problems...)))
	return err
}
