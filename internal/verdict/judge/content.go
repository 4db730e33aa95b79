package judge

import (
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/weburl"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

func checkContent(g *chain) []record.Check {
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
			for _, wrong := range g.mismatches(command, d) {
				breach := r.fail("the mail to %s has %s", d.Recipient, wrong.got)
				breach.Want, breach.Next = fmt.Sprintf("%s, as in %s", wrong.want, command), "render the mail from the command alone"
			}
		}
	}
	return r.checks()
}

type mismatch struct{ want, got string }

func (g *chain) mismatches(command *logLine, d *delivery) []mismatch {
	var found []mismatch
	header := d.header()
	for _, version := range header.Values("X-Template-Version") {
		if command.TemplateVersion != "" && version != command.TemplateVersion {
			found = append(found, mismatch{"template version " + command.TemplateVersion, "template version " + version})
		}
	}
	if subject := d.ref.Subject; !lineage.SameSubject(command.Line, subject) {
		found = append(found, mismatch{fmt.Sprintf("subject %q", command.Subject), fmt.Sprintf("subject %q", subject)})
	}
	if command.CTAURL != "" && !g.leadsTo(d.content(), command.CTAURL) {
		var links []string
		for _, link := range ReadersLinks(d.content()) {
			links = append(links, link.URL)
		}
		found = append(found, mismatch{"a link to " + command.CTAURL, "links to " + listOr(distinct(links), "nothing")})
	}
	return found
}

// leadsTo says whether a reader has a link to the target, if only through a redirect that a click has seen.
func (g *chain) leadsTo(content inbox.Content, target string) bool {
	target = weburl.Key(target)
	return slices.ContainsFunc(ReadersLinks(content), func(link inbox.Link) bool {
		own := weburl.Key(link.URL)
		return own == target || weburl.Key(link.Wrapped) == target || g.redirects[redirect{own, target}]
	})
}

// redirect leads from the first URL of a request to a later one, both as keys.
type redirect struct{ from, to string }

func redirectsOf(steps []record.Step) map[redirect]bool {
	redirects := map[redirect]bool{}
	for _, step := range steps {
		for _, page := range step.Pages {
			for i := 1; i < len(page.Hops); i++ {
				redirects[redirect{weburl.Key(page.Hops[0].URL), weburl.Key(page.Hops[i].URL)}] = true
			}
		}
	}
	return redirects
}

// ReadersLinks returns the links that a reader can see: the HTML's, or the text's if the HTML has none.
func ReadersLinks(content inbox.Content) []inbox.Link {
	shown := where(content.Links, func(link inbox.Link) bool { return link.Role != inbox.RoleHidden && link.Source != inbox.SourceHeader })
	return lineage.Prefer(shown, func(link inbox.Link) bool { return link.Source == inbox.SourceHTML })
}
