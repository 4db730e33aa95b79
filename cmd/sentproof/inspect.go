package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/message/dkimkey"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/report/inspect"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
	"github.com/sentproof/sentproof/internal/transport/web"
)

type inspectCmd struct {
	Mail        []string `arg:"" help:"An .eml file, a folder, an mbox, a Maildir, - for standard input, an imap(s):// URL or the URL of a serve."`
	JSON        bool     `name:"json" help:"Print one JSON document."`
	Waive       []string `placeholder:"RULE" help:"Leave out the findings of a rule."`
	TraceHeader []string `placeholder:"NAME" help:"A further mail header that carries a trace ID."`
	NoHTMLCheck bool     `name:"no-html-check" help:"Leave out which mail clients lack what the HTML uses."`

	CheckLinks       bool          `group:"Links" help:"Request the links and images. Without it, nothing is requested."`
	CheckCTA         bool          `group:"Links" name:"check-cta" help:"Request the call to action too, which may spend it."`
	CheckUnsubscribe bool          `group:"Links" help:"Request the unsubscribe links too."`
	Within           time.Duration `group:"Links" default:"10s" placeholder:"TIME" help:"How long each link may take (default ${default})."`
	Hosts            hostFlags     `group:"Links" embed:""`

	DKIMKey map[string]string `group:"DKIM" name:"dkim-key" mapsep:"none" placeholder:"NAME=RECORD" help:"Verify signatures with this DNS record, named selector._domainkey.domain."`
	DKIMDNS bool              `group:"DKIM" name:"dkim-dns" help:"Verify signatures with keys from DNS."`
}

func (*inspectCmd) Help() string {
	return `Examples:

  sentproof inspect welcome.eml
  sentproof inspect inbox.mbox --json
  sentproof inspect welcome.eml --check-links --allow-host '*.example.com'
  SENTPROOF_IMAP_PASSWORD=... sentproof inspect imaps://qa@imap.example.com/INBOX

The exit status is 1 if a finding is an error or a link is broken.`
}

func (c *inspectCmd) options() (options inspect.Options, err error) {
	options = inspect.Options{Waive: c.Waive, TraceHeaders: c.TraceHeader, HTMLCheck: !c.NoHTMLCheck}
	if c.DKIMDNS {
		options.LookupTXT = dkimkey.Lookup(c.DKIMKey, net.LookupTXT)
	} else if len(c.DKIMKey) > 0 {
		options.LookupTXT = dkimkey.Lookup(c.DKIMKey, nil)
	}
	if c.CheckLinks {
		options.Links = web.LinkCheck{CTA: c.CheckCTA, Unsubscribe: c.CheckUnsubscribe, Timeout: c.Within}
		options.Network, err = c.Hosts.network()
	} else if c.CheckCTA || c.CheckUnsubscribe {
		err = errors.New("--check-cta and --check-unsubscribe go with --check-links")
	}
	return options, cmp.Or(err, finding.CheckNames(c.Waive), dkimkey.Check(c.DKIMKey))
}

func (c *inspectCmd) Run(ctx context.Context, con console) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	printer, state := inspect.Printer{Out: con.out, JSON: c.JSON}, record.Complete
	var problems []string
	var unread error
	for batch, err := range mailsource.Read(ctx, c.Mail, con.in) {
		if err != nil {
			problems, unread = append(problems, err.Error()), errors.Join(unread, err)
		}
		for _, m := range batch.Messages {
			inspected := inspect.Of(ctx, m, options)
			state = record.Worst(state, inspected.State())
			if err := printer.Print(inspected); err != nil {
				return err
			}
		}
	}
	return cmp.Or(printer.Close(problems), unread, ctx.Err(), exitWith(state))
}
