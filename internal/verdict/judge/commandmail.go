package judge

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/text/wording"
)

func (c *trial) checkCopies(g *graph) []record.Check {
	r := rule{name: "each command reached its recipients, and only them", want: "one copy for each recipient, and none for anyone else"}
	for _, j := range g.jobs {
		command := j.commands[0]
		if len(j.commands) == 1 && len(command.led(record.KindRefusal)) > 0 && len(command.mail) == 0 {
			continue
		}
		named := map[string]bool{}
		for _, to := range distinct(command.Recipients) {
			named[to] = true
			c.checkRecipient(&r, j, to)
		}
		for _, to := range slices.Sorted(maps.Keys(j.mail)) {
			if !named[to] {
				breach := r.sideEffect("%s names %s, but its mail went to %s", command, listOr(command.Recipients, "nobody"), to)
				breach.Extra, breach.Next = []string{j.mail[to][0].String()}, "send to the command's recipients and nobody else"
			}
		}
	}
	return r.checks()
}

func (c *trial) checkRecipient(r *rule, j *job, to string) {
	const tieThem = "log a send line with the message_id of each mail, and the command's id as its parent"
	command, mail := j.commands[0], j.mail[to]
	_, refused := c.refusedForGood(to)
	switch {
	case j.unclear[to]:
		c.pending = true
		r.unknown("several commands name %s, so it is not known which mail is that of %s", to, command).Next = tieThem
	case len(mail) == 1:
		r.pass("one copy for %s", to)
	case len(mail) > 1 && j.guessed[to] && !slices.ContainsFunc(mail, func(d *delivery) bool { return !c.claimed[d.Delivery] }):
		c.pending = true
		r.unknown("%s got %d mails, and it is not known which is that of %s", to, len(mail), command).Next = tieThem
	case len(mail) > 1:
		r.sideEffect("%s got %d copies of the mail of %s", to, len(mail), command).Next = "send a command's mail once"
	case refused && c.expectsSilence(to):
		r.pass("none for %s, who was refused and expected to get none", to)
	case command.NotBefore.After(c.rec.Closed) && c.expectsSilence(to):
		r.pass("none yet for %s, as it is not due", to)
	default:
		// Accepted mail may be on its way to a mailbox, so that alone does not end the wait.
		c.pending = c.pending || !refused && !c.drainedAfter(len(c.rec.Steps))
		breach := r.unknown("no mail of %s has reached %s", command, to)
		breach.Notes, breach.Next = c.refusalNotes(to), "see whether the sender still has it queued"
		if why := c.confirmedAbsent(to, len(c.rec.Steps), len(c.to[to])); why != "" {
			breach.Status, breach.Got, breach.Missing = record.Fail, breach.Got+", and "+why, []string{"mail to " + to}
			breach.Next = "send it to this recipient alone, once the cause is mended"
		}
	}
}

func (c *trial) checkWindows(g *graph) []record.Check {
	r := rule{name: "each mail came inside its time window", want: "mail between the command's not_before and not_after"}
	for _, command := range g.of[record.KindCommand] {
		if command.NotBefore.IsZero() && command.NotAfter.IsZero() {
			continue
		}
		for _, d := range command.mail {
			const next = "check the window when the mail is sent, not only when it is decided"
			received, earliest := d.message.Received, command.NotBefore
			if d.message.Via == inbox.ViaIMAP {
				earliest = earliest.Truncate(time.Second) // a mailbox keeps whole seconds
			}
			switch {
			case d.message.Provider != nil && d.message.Provider.Scheduled != "":
				r.unknown("%s, is scheduled at the provider for %s", d, d.message.Provider.Scheduled)
			case received.IsZero():
				r.unknown("%s, has no time of arrival", d)
			case received.Before(earliest):
				r.sideEffect("%s, came %s before %s", d, wording.Duration(earliest.Sub(received)), clock(command.NotBefore)).Next = next
			case !command.NotAfter.IsZero() && received.After(command.NotAfter):
				r.sideEffect("%s, came %s after %s", d, wording.Duration(received.Sub(command.NotAfter)), clock(command.NotAfter)).Next = next
			default:
				r.pass("inside it")
			}
		}
	}
	return r.checks()
}

func (c *trial) checkContent(g *graph) []record.Check {
	r := rule{name: "each mail is what its command says", want: "the command's subject, call to action and template version"}
	for _, command := range g.of[record.KindCommand] {
		done := map[*mail]bool{}
		for _, d := range command.mail {
			if done[d.mail] {
				continue
			}
			done[d.mail] = true
			if d.hosted() && (command.Subject != "" || command.CTAURL != "") {
				r.unknown("%s, has the template %s, which the provider hosts", d, d.message.Provider.Template).Next =
					"render the mail in the application, or leave subject and cta_url out of the command"
				continue
			}
			r.pass("they agree")
			for _, wrong := range c.mismatches(command, d) {
				breach := r.fail("the mail to %s has %s", d.Recipient, wrong.got)
				breach.Want, breach.Next = fmt.Sprintf("%s, as in %s", wrong.want, command), "render the mail from the command alone"
			}
		}
	}
	return r.checks()
}

type mismatch struct{ want, got string }

func (c *trial) mismatches(command *link, d *delivery) []mismatch {
	var found []mismatch
	header := d.message.Header()
	for _, version := range header.Values("X-Template-Version") {
		if command.TemplateVersion != "" && version != command.TemplateVersion {
			found = append(found, mismatch{"template version " + command.TemplateVersion, "template version " + version})
		}
	}
	if subject := header.Get("Subject"); command.Subject != "" && htmltext.Fold(subject) != htmltext.Fold(command.Subject) {
		found = append(found, mismatch{fmt.Sprintf("subject %q", command.Subject), fmt.Sprintf("subject %q", subject)})
	}
	if command.CTAURL != "" && !c.leadsTo(d.content(), command.CTAURL) {
		var links []string
		for _, link := range ReadersLinks(d.content()) {
			links = append(links, link.URL)
		}
		found = append(found, mismatch{"a link to " + command.CTAURL, "links to " + listOr(distinct(links), "nothing")})
	}
	return found
}

// leadsTo says whether a reader has a link to the target, if only through a redirect that a click has seen.
func (c *trial) leadsTo(content inbox.Content, target string) bool {
	for _, link := range ReadersLinks(content) {
		if SameURL(link.URL, target) || SameURL(link.Wrapped, target) {
			return true
		}
		for _, step := range c.rec.Steps {
			for _, page := range step.Pages {
				if len(page.Hops) > 0 && SameURL(page.Hops[0].URL, link.URL) &&
					slices.ContainsFunc(page.Hops, func(hop record.Hop) bool { return SameURL(hop.URL, target) }) {
					return true
				}
			}
		}
	}
	return false
}

// ReadersLinks returns the links that a reader can see: the HTML's, or the text's if the HTML has none.
func ReadersLinks(content inbox.Content) []inbox.Link {
	shown := where(content.Links, func(link inbox.Link) bool { return link.Role != inbox.RoleHidden && link.Source != inbox.SourceHeader })
	return narrow(shown, func(link inbox.Link) bool { return link.Source == inbox.SourceHTML })
}

// SameURL overlooks how a URL is escaped, the order of its parameters, and those added for analytics.
func SameURL(a, b string) bool { return a == b || a != "" && normalURL(a) == normalURL(b) }

func normalURL(link string) string {
	u, err := url.Parse(strings.TrimSpace(link))
	if err != nil || u.Host == "" {
		return link
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return link
	}
	maps.DeleteFunc(query, func(name string, _ []string) bool { return strings.HasPrefix(name, "utm_") })
	return fmt.Sprintf("%s://%s/%s?%s#%s", u.Scheme, strings.ToLower(u.Host), strings.TrimPrefix(u.Path, "/"), query.Encode(), u.Fragment)
}
