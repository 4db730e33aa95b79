package scenario

import (
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/http/httpguts"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/scenario/yamltree"
	"github.com/sentproof/sentproof/internal/transport/web"
)

const aStep = "a step"

func (*Step) check(at *site) {
	kinds := slices.DeleteFunc(stepKinds(), func(kind string) bool { return !at.has(kind) })
	if len(kinds) == 0 {
		at.lacks("a step needs one of %s", strings.Join(stepKinds(), ", "))
	} else if len(kinds) > 1 {
		at.mistake(at.given[kinds[1]].Key.Position, `a step does one thing, and this has %q and %q; start each with its own "- "`, kinds[0], kinds[1])
	}
}

func (p *PageChecks) check(at *site) {
	if p.Status != web.AnyStatus && (p.Status < 100 || p.Status > 599) {
		at.must("status", fmt.Errorf("status must be from 100 to 599, not %d", p.Status))
	}
}

func (h *HTTP) check(at *site) {
	h.PageChecks.check(at)
	at.atMostOne("json", "form", "body")
	at.must("url", at.reachable(h.URL))
	if !httpguts.ValidHeaderFieldName(h.Method) {
		at.must("method", fmt.Errorf("%q is not an HTTP method", h.Method))
	}
	h.Method = strings.ToUpper(h.Method)
	checkHeaders(at, "headers", h.Headers)
	h.Repetition.check(at)
	checkAgain(at, h.Again, "status", "lands_on", "sees", "not_sees", "times", "together", "save")
}

func checkHeaders(at *site, key string, headers map[string]string) {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			at.must(key, fmt.Errorf("the header %q cannot be sent: its name or value has a character that HTTP forbids", name))
		}
	}
}

// maxTimes is how often one step may be sent.
const maxTimes = 100

func (r *Repetition) check(at *site) {
	if r.Times > maxTimes {
		at.must("times", fmt.Errorf("times is past the limit of %d", maxTimes))
	} else if r.Together && r.Times == 1 {
		at.must("times", errors.New("together needs times of 2 or more"))
	}
}

// checkAgain refuses the keys that need an answer, which a repeat is free not to give.
func checkAgain(at *site, again bool, excluded ...string) {
	for _, key := range excluded {
		if again {
			at.atMostOne("again", key)
		}
	}
}

// reachable returns nil if the run may request the URL.
func (b *Binding) reachable(rawURL string) error {
	u, err := url.Parse(rawURL)
	if err != nil {
		return fmt.Errorf("this is not a URL such as http://127.0.0.1:8080/path: %w", errors.Unwrap(err))
	}
	err = b.network.Permits(u)
	if refused, ok := errors.AsType[*web.NotAllowedError](err); ok {
		return fmt.Errorf("the host %s is not loopback; add it to allow_hosts or map_hosts", refused.Host)
	}
	return err
}

func (r *Run) check(at *site) {
	r.checkRunning(at, "args", r.Args)
	checkAgain(at, r.Again, "save")
	r.Repetition.check(at)
	if status, err := strconv.Atoi(r.Exit); r.Exit != "any" && (err != nil || status < 0) {
		at.must("exit", fmt.Errorf("exit must be a status such as 0, or any, not %q", r.Exit))
	}
}

func (c *Call) check(at *site) {
	if !at.atMostOne("http", "run") {
		at.lacks(`%s needs "http" or "run"`, at.name)
	}
	c.checkOnce(at)
}

func (c *Call) checkOnce(at *site) {
	if c.HTTP != nil && (c.HTTP.Repetition != Repetition{} || c.HTTP.Again) || c.Run != nil && (c.Run.Repetition != Repetition{} || c.Run.Again) {
		at.lacks(`"times", "together" and "again" are for a step of its own, not for a call inside %s`, at.name)
	}
}

func checkAddresses(at *site, key string, addresses ...string) {
	for _, address := range addresses {
		if parsed, err := mail.ParseAddress(address); err == nil && strings.HasSuffix(address, ">") {
			at.must(key, fmt.Errorf("%s takes a bare address; did you mean %q?", key, parsed.Address))
		} else if !strings.Contains(address, "@") || strings.Contains(address, ",") {
			at.must(key, fmt.Errorf("%s takes whole addresses, one by one, such as ${address.ana} or ana@example.test, not %q", key, address))
		}
	}
}

func (c *Command) check(at *site) { checkAddresses(at, "recipients", c.Recipients...) }

func (n *NoMail) check(at *site) { checkAddresses(at, "to", n.To) }

func (m *Mail) check(at *site) {
	checkAddresses(at, "to", m.To)
	checkAddresses(at, "from", m.From)
	checkAddresses(at, "also", m.Also...)
	checkAddresses(at, "bcc", m.Bcc...)
	at.must("matches", harness.Mail{Matches: m.Matches}.Validate())
	if at.has("attachments") && at.given["attachments"].Value.Kind == yamltree.Null {
		at.lacks("attachments is empty; write [] for none, or leave the key out")
	}
	parts := []string{"code", "link", "unsubscribe", "subject", "link.TEXT", "header.NAME"}
	for _, name := range slices.Sorted(maps.Keys(m.Save)) {
		if m.Save[name] == "" {
			m.Save[name] = name
		}
		part, which, _ := strings.Cut(m.Save[name], ".")
		if which == "" && !slices.Contains(parts, part) || which != "" && part != "link" && part != "header" {
			at.must("save", fmt.Errorf("a mail has no part %q to save%s", m.Save[name], suggest(m.Save[name], "write NAME: PART, with one of", parts)))
		}
	}
}

func checkSelector(at *site, key, selector string) {
	if _, err := cascadia.ParseGroup(selector); err != nil {
		at.must(key, fmt.Errorf("%s must be a CSS selector: %w", key, err))
	}
}

func (c *Click) check(at *site) {
	c.PageChecks.check(at)
	checkSelector(at, "selector", c.Selector)
	if find := at.scenario.loader.FindBrowser; c.Browser && find != nil {
		at.must("browser", find())
	}
}

func (s *Submit) check(at *site) {
	s.PageChecks.check(at)
	s.Repetition.check(at)
	checkSelector(at, "form", s.Form.Form)
}

func (u *Unsubscribe) check(at *site) {
	checkSelector(at, "form", u.Form.Form)
	checkAddresses(at, "control", u.Control)
	u.Repetition.check(at)
	if u.Via == "mailto" {
		needsInbound(at, "via: mailto")
	} else if u.Repetition != (Repetition{}) {
		at.lacks(`"times" and "together" go only with via: mailto`)
	}
	if at.has("send_again") != at.has("control") {
		at.lacks(`"send_again" and "control" go together: control is who must still get the mail`)
	}
	if u.Effect != nil && !u.Effect.expects() {
		at.must("effect", errors.New(`this effect must say what holds afterwards, as with "want"`))
	}
}

func (r *Reading) checkIDs(at *site) {
	if at.has("ids") && r.IDs[0] != '[' {
		at.must("ids", errors.New("ids must be a list, such as [1, 2, 3]"))
	} else if at.has("ids") && slices.ContainsFunc(at.given["ids"].Value.Items, func(n *yamltree.Node) bool { return n.Kind == yamltree.Null || n.Kind == yamltree.List }) {
		at.wrong("ids", "each item of ids must be an ID")
	}
}

func (e *Effect) check(at *site) {
	e.checkIDs(at)
	e.checkOnce(at)
	if !at.atMostOne("http", "run", "name") {
		at.lacks(`effect needs a probe, "http" or "run", or the "name" of a logged effect`)
	} else if !e.expects() && !at.has("unchanged") && !at.has("save") && (e.HTTP == nil || e.HTTP.Save == nil) && (e.Run == nil || e.Run.Save == nil) {
		at.lacks(`this effect checks nothing; give it "want", "ids", "forbid", "unchanged" or "save"`)
	}
}

func (e *Effect) expects() bool {
	return e.Want != nil || e.IDs != nil || e.Forbid != nil || e.Unchanged != nil || e.Name != "" ||
		e.HTTP != nil && e.HTTP.expects()
}

// OnlyChecksPage says that all that the effect wants is in the page checks of its request.
func (e *Effect) OnlyChecksPage() bool {
	return e.HTTP != nil && e.HTTP.expects() && e.Want == nil && e.IDs == nil && e.Forbid == nil && e.Unchanged == nil && e.Path == ""
}

func (d *Drained) check(at *site) {
	if d.checkIDs(at); len(at.given) > 0 {
		d.Call.check(at)
	}
}

func (f *Fault) check(at *site) {
	if !at.allSure() || !at.has("do") {
		return
	}
	fault := harness.Fault{At: inbox.Stage(f.At), Do: f.Do, To: f.To, Times: f.Times, After: f.After, For: f.For, Always: f.Always}
	switch err := fault.Validate(); {
	case err != nil:
		at.lacks("%v", err)
	case at.settings.Mailbox.URL != "":
		at.lacks("a fault needs a sink, and this run reads a mailbox")
	case at.settings.Server != "" && f.To == "":
		at.lacks(`on a server that others use too, a fault needs "to"`)
	case f.Do == "crash" || f.Do == "replica":
		needsApp(at, f.Do)
	}
}

func (*Restart) check(at *site) { needsApp(at, "restart") }

func (a *Advance) check(at *site) {
	const most = 10 * 365 * 24 * time.Hour
	if at.scenario.root.Find("clock").Key == nil {
		at.lacks(`advance needs the setting "clock", which says how the application follows: faketime, provider, {http: ...} or {run: ...}`)
	} else if a.By > most {
		at.must("by", errors.New("the clock moves by at most 10 years"))
	}
}

func (a *Attempts) check(at *site) {
	checkAddresses(at, "to", a.To)
	if at.settings.Mailbox.URL != "" {
		at.lacks("attempts needs a sink, and this run reads a mailbox")
	}
}

func (a *Attachment) check(at *site) {
	if err := (harness.Mail{Attachments: []harness.Attachment{harness.Attachment(*a)}}).Validate(); err != nil && at.allSure() {
		at.lacks("%v", err)
	}
}
