package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sentproof/sentproof/internal/message/otp"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/diagnose/gather"
)

type diagnoseCmd struct {
	Mail        []string      `arg:"" help:"An .eml or .emlx file, a folder, an mbox, a Maildir, a zip or tar of these, - for standard input, an imap(s):// URL or the URL of a serve."`
	Log         []string      `placeholder:"FILE" sep:"none" help:"A log with evidence lines or OTLP JSON, plain or gzipped, or - for standard input. Repeat it for several."`
	Tool        []string      `placeholder:"NAME" help:"A tool of the agent that sends mail, as its OpenTelemetry spans name it. Repeat it for several."`
	Trace       string        `placeholder:"ID" help:"Show only this trace, and the copies of its mail."`
	JSON        bool          `name:"json" help:"Print one JSON document."`
	Window      time.Duration `default:"24h" placeholder:"TIME" help:"How far apart copies that match by content alone may be (default ${default}); 0 is any time."`
	TraceHeader []string      `placeholder:"NAME" help:"A further mail header that carries a trace ID."`
}

func (*diagnoseCmd) Help() string {
	return `Examples:

  sentproof diagnose inbox.mbox
  sentproof diagnose Maildir --log app.log --log app.log.1.gz
  sentproof diagnose inbox.zip --log spans.jsonl --tool send_review_request
  sentproof diagnose http://127.0.0.1:8025 --trace 4bf92f3577b34da6a3ce929d0e0e4736

The exit status is 4 if there are duplicates, and 3 if some may have gone unseen.`
}

func (c *diagnoseCmd) Run(ctx context.Context, con console) error {
	if c.Window < 0 {
		return errors.New("--window cannot be negative")
	}
	budgetMemory()
	result := gather.Job{
		Sources: c.Mail, Logs: c.Log, Stdin: con.in, Trace: c.Trace, Window: c.Window, TraceHeaders: c.TraceHeader, Tools: c.Tool,
		Progress: func(messages, lines int) {
			term.Status(con.err, fmt.Sprintf("read %d messages and %d evidence lines", messages, lines))
		},
		Analyzing: func() { term.Status(con.err, "looking for copies") },
	}.Run(ctx)
	term.Status(con.err, "")
	masker := mask.New()
	masker.Keep(c.Trace)
	for _, group := range result.Duplicates {
		// A server's IDs look like tokens in the URL that says where a copy is.
		masker.Keep(group.Messages...)
		masker.Keep(group.TraceID)
		for _, code := range otp.Find(group.Subject, "") {
			masker.Add(code)
		}
	}
	if c.JSON {
		text, err := saved.Marshal(mask.Value(masker, result))
		if err != nil {
			return err
		}
		fmt.Fprintf(con.out, "%s", text)
	} else if result.Messages+result.Evidence > 0 {
		fmt.Fprint(con.out, masker.Text(result.String()))
	}
	for _, problem := range result.Problems {
		fmt.Fprintln(con.err, "sentproof:", term.Line(problem))
	}
	if result.Err != nil && len(result.Duplicates) == 0 {
		return statusOf(result.Err)
	}
	return exitWith(result.State())
}
