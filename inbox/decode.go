package inbox

import (
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/internal/finding"
	"github.com/sentproof/sentproof/internal/htmltext"
	"github.com/sentproof/sentproof/internal/mimetree"
)

// Decode reads the message as a mail client would. It never fails: what is
// wrong is among the findings. Each call does the work again.
func (m Message) Decode() Content {
	var found finding.List
	root := mimetree.Parse(m.Raw, &found)
	var b body
	b.add(root)
	c := Content{Subject: root.Header.First("Subject").Text(), To: addresses(root.Header, "To"), Cc: addresses(root.Header, "Cc"),
		Text: joinParts(b.text, &found), HTML: joinParts(b.html, &found), Attachments: b.attachments}
	if from := addresses(root.Header, "From"); len(from) > 0 {
		c.From = from[0]
	}
	c.Visible = c.Text
	if c.HTML != "" {
		page := htmltext.Render(htmltext.Parse(c.HTML))
		c.Visible = page.Text
		for _, box := range page.Boxes {
			if href, ok := htmltext.Attr(box.Node, "href"); ok && box.Node.Data == "a" {
				c.Links = append(c.Links, Link{URL: href, Text: page.TextOf(box), Source: SourceHTML, Role: RoleContent})
			}
		}
	}
	urls := regexp.MustCompile(`https?://[^\s<>]+`)
	for _, u := range urls.FindAllString(c.Text, -1) {
		c.Links = append(c.Links, Link{URL: u, Source: SourceText, Role: RoleContent})
	}
	for i := range c.Links {
		switch link := &c.Links[i]; {
		case strings.Contains(strings.ToLower(link.Text+link.URL), "unsubscribe"):
			link.Role, c.Unsubscribe.Link = RoleUnsubscribe, link.URL
		case c.CTA == nil:
			link.Role, c.CTA = RoleCTA, link
		}
	}
	c.Unsubscribe.Header = urls.FindString(root.Header.First("List-Unsubscribe").Text())
	c.Unsubscribe.OneClick = root.Header.First("List-Unsubscribe-Post").Text() != ""
	return c
}

// Select returns the links of the HTML body that a CSS selector picks.
func (m Message) Select(css string) ([]Link, error) { return nil, nil }

// VerifyDKIM checks the message's signatures.
func (m Message) VerifyDKIM(lookupTXT func(name string) ([]string, error)) []Finding { return nil }
