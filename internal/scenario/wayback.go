package scenario

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/transport/wayback"
)

// maxSentFile bounds a file that a step sends.
const maxSentFile = 25 << 20

// Inbound says how the application gets mail.
type Inbound struct {
	SMTP     string `key:"smtp" doc:"The host and port of its own SMTP listener."`
	LMTP     string `key:"lmtp" doc:"The host and port of its own LMTP listener."`
	Mailbox  string `key:"mailbox" doc:"Its address, or *@domain. The run serves that mailbox at ${imap.port} and ${pop3.port}."`
	Provider string `key:"provider" enum:"sendgrid,ses,resend,postmark,mailgun" doc:"The provider whose inbound webhook it takes."`
	URL      string `key:"url" doc:"Where it takes that webhook."`
	Secret   string `key:"secret" doc:"A fixed secret to sign with, for an application that cannot be given ${webhook.secret}."`
}

// Webhooks says where the application gets a provider's events.
type Webhooks struct {
	Provider string `key:"provider,required" enum:"sendgrid,ses,resend,postmark,mailgun" doc:"The provider whose events it takes."`
	URL      string `key:"url,required" doc:"Where it takes them."`
	Secret   string `key:"secret" doc:"A fixed secret to sign with, for an application that cannot be given ${webhook.secret}."`
}

// Redelivery is what the steps that send the application a mail or an event have in common.
type Redelivery struct {
	Repetition
	Again bool `key:"again" doc:"Deliver once more, with the same IDs, what the latest step of this kind sent."`
	Deadline
}

// Letter is the body of a mail to send.
type Letter struct {
	Text        string `key:"text,short" doc:"The plain text."`
	HTML        string `key:"html" doc:"The HTML."`
	Attachments []File `key:"attachments" doc:"Files to attach."`
}

// File is an attachment to send.
type File struct {
	Path        string `key:"file,short" doc:"The path of a file."`
	Text        string `key:"text" doc:"Its text, in place of a file."`
	Base64      string `key:"base64" doc:"Its bytes, in place of a file."`
	Filename    string `key:"filename" doc:"Its name in the mail. The default is the file's."`
	ContentType string `key:"content_type" doc:"The default is the one that its name suggests."`
	Data        []byte `key:"-"`
}

// Reply answers a mail.
type Reply struct {
	becomes[harness.Reply]
	Letter
	All  bool `key:"all" doc:"Answer the mail's other recipients too."`
	Auto bool `key:"auto" doc:"An out-of-office reply."`
	Redelivery
}

// Bounce says that a mail did not arrive.
type Bounce struct {
	becomes[harness.Bounce]
	Kind string `key:"kind,short" enum:"hard,soft" doc:"The default is hard."`
	Redelivery
}

// Complain says that a mail was marked as spam.
type Complain struct {
	becomes[harness.Complain]
	Redelivery
}

// Delivered says that a mail arrived.
type Delivered struct {
	becomes[harness.Delivered]
	Redelivery
}

// SendMail is a new mail to the application.
type SendMail struct {
	becomes[harness.SendMail]
	From    string   `key:"from" doc:"The default is ${address.sender}."`
	To      []string `key:"to,filled" doc:"The default is the inbound mailbox."`
	Subject string   `key:"subject" doc:"The subject."`
	Letter
	Path string `key:"file" doc:"A whole saved mail, in place of subject, text, html and attachments."`
	Raw  []byte `key:"-"`
	Redelivery
}

func (in *Inbound) check(at *site) {
	at.secrets.Add(in.Secret)
	if err := (*wayback.Inbound)(in).Check(); err != nil && at.allSure() {
		at.lacks("%v", err)
	}
}

func (w *Webhooks) check(at *site) {
	at.secrets.Add(w.Secret)
	if err := (*wayback.Webhooks)(w).Check(); err != nil && at.sure("provider") && at.sure("url") {
		at.lacks("%v", err)
	}
}

// checkWayBack holds the application's addresses to the host rules, which are known only after all settings are.
func (d *decoder) checkWayBack() {
	check := func(setting, key, address string) {
		n := d.scenario.root.Find(setting).Value.Find(key).Value
		if n == nil || len(d.mistakes) > 0 {
			return
		}
		if err := d.reachable(address); err != nil {
			d.mistake(n.Position, "%v", err)
		}
	}
	if in := d.settings.Inbound; in != nil {
		check("inbound", "smtp", "http://"+in.SMTP)
		check("inbound", "lmtp", "http://"+in.LMTP)
		check("inbound", "url", in.URL)
	}
	if hooks := d.settings.Webhooks; hooks != nil {
		check("webhooks", "url", hooks.URL)
	}
}

func needsInbound(at *site, what string) {
	if at.settings.Inbound == nil {
		at.lacks(`%s needs the setting "inbound", which says how the application gets mail`, what)
	}
}

func (r *Redelivery) checkReport(at *site) {
	r.check(at)
	if at.settings.Inbound == nil && at.settings.Webhooks == nil {
		at.lacks(`%s needs the setting "webhooks" for an event, or "inbound" for a mail`, at.name)
	}
}

func (b *Bounce) check(at *site)   { b.checkReport(at) }
func (c *Complain) check(at *site) { c.checkReport(at) }

func (d *Delivered) check(at *site) {
	d.Repetition.check(at)
	if at.settings.Webhooks == nil {
		at.lacks(`delivered is an event, so it needs the setting "webhooks"`)
	}
}

func (r *Reply) check(at *site) {
	r.Repetition.check(at)
	needsInbound(at, "reply")
}

func (m *SendMail) check(at *site) {
	m.Repetition.check(at)
	needsInbound(at, "send_mail")
	for _, key := range []string{"subject", "text", "html", "attachments"} {
		at.atMostOne("file", key)
	}
	m.Raw = readToSend(at, m.Path)
}

func (f *File) check(at *site) {
	if !at.atMostOne("file", "text", "base64") {
		at.lacks(`an attachment needs "file", "text" or "base64"`)
	} else if !at.has("file") && !at.has("filename") {
		at.lacks(`an attachment that is no file needs "filename"`)
	}
	switch {
	case at.has("file"):
		f.Filename, f.Data = cmp.Or(f.Filename, filepath.Base(f.Path)), readToSend(at, f.Path)
	case at.has("text"):
		f.Data = []byte(f.Text)
	default:
		var err error
		f.Data, err = base64.StdEncoding.DecodeString(f.Base64)
		at.must("base64", err)
	}
}

// readToSend reads the file of the key "file". A preflight only sees that it could.
func readToSend(at *site, path string) (data []byte) {
	if !at.sure("file") {
		return nil
	}
	path = at.scenario.path(path)
	if err := at.scenario.loader.Limits.PermitPath(path); err != nil {
		at.must("file", err)
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		err = fmt.Errorf("there is no file %s", path)
	case err != nil:
	case !info.Mode().IsRegular() || info.Size() == 0:
		err = fmt.Errorf("%s is empty, or is not a plain file", path)
	case info.Size() > maxSentFile:
		err = fmt.Errorf("%s is past the limit of %d MiB", path, maxSentFile>>20)
	case at.run != nil:
		data, err = os.ReadFile(path)
	}
	at.must("file", err)
	return data
}
