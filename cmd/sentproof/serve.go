package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/sentproof/sentproof/internal/serve/server"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/smtpsink"
)

type serveCmd struct {
	SMTP string `name:"smtp" env:"SENTPROOF_SMTP" default:"127.0.0.1:1025" placeholder:"ADDR" help:"Where to take mail (default ${default}). Port 0 is any free port."`
	IMAP string `name:"imap" env:"SENTPROOF_IMAP" default:"127.0.0.1:1143" placeholder:"ADDR" help:"Where to serve IMAP (default ${default}), or \"off\"."`
	POP3 string `name:"pop3" env:"SENTPROOF_POP3" placeholder:"ADDR" help:"Where to serve POP3, to the logins of IMAP. It is off by default."`
	HTTP string `name:"http" env:"SENTPROOF_HTTP" default:"127.0.0.1:8025" placeholder:"ADDR" help:"Where to serve the web page and the API (default ${default})."`
	JSON bool   `name:"json" env:"SENTPROOF_JSON" help:"Print the addresses as JSON."`

	Data        string      `group:"Storage" env:"SENTPROOF_DATA" placeholder:"DIR" help:"Keep mail in this folder, not in memory."`
	Database    string      `group:"Storage" env:"SENTPROOF_DATABASE" placeholder:"URL" help:"Keep mail in this PostgreSQL database, which replicas may share."`
	MaxSize     server.Size `group:"Storage" env:"SENTPROOF_MAX_SIZE" placeholder:"SIZE" help:"Drop the oldest mail past this size (default 1GiB in memory, otherwise none)."`
	MaxMessages int         `group:"Storage" env:"SENTPROOF_MAX_MESSAGES" placeholder:"N" help:"Drop the oldest mail past this count."`
	MaxAge      server.Age  `group:"Storage" env:"SENTPROOF_MAX_AGE" placeholder:"AGE" help:"Drop mail past this age, such as 12h or 7d."`
	TraceHeader []string    `group:"Storage" env:"SENTPROOF_TRACE_HEADER" placeholder:"NAME" help:"A further mail header that carries a trace ID."`
	Tool        []string    `group:"Storage" env:"SENTPROOF_TOOL" placeholder:"NAME" help:"A tool of an agent that sends mail, as its OpenTelemetry spans name it."`

	SMTPAuth             string   `group:"Access" name:"smtp-auth" env:"SENTPROOF_SMTP_AUTH" placeholder:"USER:PASSWORD" help:"Require these of senders. Without it, any credentials or none will do."`
	IMAPAuth             string   `group:"Access" name:"imap-auth" env:"SENTPROOF_IMAP_AUTH" placeholder:"USER:PASSWORD" help:"Require these over IMAP. An address may stand in for the user."`
	HTTPAuth             string   `group:"Access" name:"http-auth" env:"SENTPROOF_HTTP_AUTH" placeholder:"USER:PASSWORD" help:"Require these over HTTP."`
	AllowUnauthenticated bool     `group:"Access" env:"SENTPROOF_ALLOW_UNAUTHENTICATED" help:"Let HTTP and IMAP listen beyond loopback without credentials."`
	AllowHost            []string `group:"Access" env:"SENTPROOF_ALLOW_HOST" placeholder:"NAME" help:"A further name by which HTTP is reached, or *.domain."`
	AllowOrigin          []string `group:"Access" env:"SENTPROOF_ALLOW_ORIGIN" placeholder:"ORIGIN" help:"Another origin whose pages may call the API."`

	Replies replyFlags `embed:"" group:"Replies"`
	Checks  checkFlags `embed:"" group:"Checks on request"`

	SMTPTLS string `group:"TLS" name:"smtp-tls" env:"SENTPROOF_SMTP_TLS" enum:",starttls,starttls_required,implicit" default:"" placeholder:"MODE" help:"Offer TLS to senders: starttls, starttls_required or implicit."`
	TLSCert string `group:"TLS" name:"tls-cert" env:"SENTPROOF_TLS_CERT" placeholder:"FILE" help:"A PEM certificate for SMTP and IMAP, in place of a generated one."`
	TLSKey  string `group:"TLS" name:"tls-key" env:"SENTPROOF_TLS_KEY" placeholder:"FILE" help:"Its PEM key."`
	CAFile  string `group:"TLS" name:"ca-file" env:"SENTPROOF_CA_FILE" placeholder:"FILE" help:"Write the generated certificate that senders must trust to this file."`
}

func (*serveCmd) Help() string {
	return `Examples:

	sentproof serve
	sentproof serve --data ./mail --max-age 7d
	sentproof serve --database postgres://sentproof@db.internal/mail
	sentproof serve --smtp 127.0.0.1:0 --imap off --http 127.0.0.1:0 --json
	sentproof serve --smtp-tls starttls --ca-file ca.pem
	sentproof serve --smtp :1025 --http :8025 --http-auth qa:s3cret`
}

func (c *serveCmd) Run(ctx context.Context, con console) error {
	config := server.Config{
		SMTP: c.SMTP, IMAP: c.IMAP, POP3: c.POP3, HTTP: c.HTTP, Tools: c.Tool,
		AllowUnauthenticated: c.AllowUnauthenticated, Hosts: c.AllowHost, Origins: c.AllowOrigin,
		SMTPTLS: smtpsink.TLSMode(c.SMTPTLS), CertFile: c.TLSCert, KeyFile: c.TLSKey, CAFile: c.CAFile,
		Store: store.Options{
			Dir: c.Data, Database: c.Database,
			MaxBytes: int64(c.MaxSize), MaxMessages: c.MaxMessages, MaxAge: time.Duration(c.MaxAge), TraceHeaders: c.TraceHeader,
		},
		Replies: c.Replies.config(), Checks: c.Checks.config(), Version: version(), Log: slog.New(slog.NewTextHandler(con.err, nil)),
	}
	// Kong would repeat a faulty value, and so a password, in its error.
	err := cmp.Or(config.SMTPLogin.Set("smtp", c.SMTPAuth), config.IMAPLogin.Set("imap", c.IMAPAuth), config.HTTPLogin.Set("http", c.HTTPAuth))
	if err != nil {
		return err
	}
	limitGarbage(c.Data != "")
	s, err := server.Start(config)
	if err != nil {
		return err
	}
	at := s.Addresses()
	if c.JSON {
		_ = json.NewEncoder(con.out).Encode(at) // nobody reading is no reason to stop
	} else {
		fmt.Fprintf(con.out, "SMTP  %s\nIMAP  %s\n", at.SMTP, cmp.Or(at.IMAP, server.Off))
		if at.POP3 != "" {
			fmt.Fprintf(con.out, "POP3  %s\n", at.POP3)
		}
		fmt.Fprintf(con.out, "HTTP  %s\n\nOpen %s\n", at.HTTP, at.URL)
	}
	return s.Run(ctx)
}
