package inbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/maillink"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/message/otp"
)

// maxTags bounds the HTML that is laid out. No mail client shows nearly as much.
const maxTags = 200_000

// reading is a message on its way to becoming a [Content].
type reading struct {
	Content
	message      Message
	root         *mimetree.Part
	dom          *html.Node
	page         *htmltext.Page
	links        maillink.Result
	found        finding.List
	standardDate bool
	// attached has the part of each attachment.
	attached []*mimetree.Part
}

// Decode reads the message as a mail client would. It never fails: what is
// wrong is among the findings. Each call does the work again.
func (m Message) Decode() Content {
	r := m.read()
	r.checkHeader()
	r.checkLines()
	r.checkBody()
	r.checkEnvelope()
	r.checkThread()
	r.checkAttachments()
	r.checkWords()
	r.Findings = publish(&r.found)
	return r.Content
}

func (m Message) read() *reading {
	r := &reading{message: m}
	r.found.Excused = m.ProviderTags()
	r.root = mimetree.Parse(m.Raw, &r.found)
	header := r.root.Header
	r.Subject, r.To, r.Cc = header.First("Subject").Text(), addresses(header, "To"), addresses(header, "Cc")
	if from := addresses(header, "From"); len(from) > 0 {
		r.From = from[0]
	}
	date := mimetree.ReadDate(header.First("Date").Raw())
	r.Date, r.standardDate = date.Time, date.Standard

	var b body
	b.add(r.root)
	r.Text, r.HTML, r.Attachments = joinParts(b.text, &r.found), joinParts(b.html, &r.found), b.attachments()
	r.attached = b.attached
	shown := r.withinLimit(r.HTML)
	r.dom = htmltext.Parse(shown)
	r.page = htmltext.Render(r.dom)
	if r.page.Partial {
		r.found.AddIf(false, finding.LimitExceeded, "html", "the style sheets are too big to apply whole, so hidden text may count as shown")
	}
	if r.Visible = r.page.Text; strings.TrimSpace(r.HTML) == "" {
		r.Visible = r.Text
	}
	r.Codes = otp.Find(r.Subject, r.Visible)

	r.links = maillink.Read(maillink.Message{
		Header: header, Subject: r.Subject, Text: r.Text, HTML: shown, Page: r.page, HasCode: len(r.Codes) > 0,
		Published: r.isPublished(), ProviderTags: r.found.Excused,
	}, &r.found)
	r.Links, r.CTACandidates, r.Images = publishLinks(r.links.Links), publishLinks(r.links.Candidates), r.links.Images
	r.Unsubscribe = Unsubscribe{Header: r.links.Header, OneClick: r.links.OneClick, Mailto: r.links.Mailto, Link: r.links.Link}
	if r.links.CTA != nil {
		r.CTA = new(publishLink(r.links.CTA))
	}
	return r
}

// isPublished says whether a relay has carried the message to a real person at another domain. Test mail is not.
func (r *reading) isPublished() bool {
	if r.root.Header.First("Received").Raw() == "" || len(r.message.Envelope.To) > 0 {
		return false
	}
	home := strings.ToLower(r.From[strings.LastIndexByte(r.From, '@')+1:])
	return slices.ContainsFunc(r.To, func(to string) bool {
		return maillink.IsPublic(to) && !strings.HasSuffix(strings.ToLower(to), home)
	})
}

func (r *reading) withinLimit(source string) string {
	if len(source) <= maxTags {
		return source
	}
	rest := source
	for range maxTags {
		var more bool
		if _, rest, more = strings.Cut(rest, "<"); !more {
			return source
		}
	}
	if end := strings.IndexByte(rest, '<'); end >= 0 {
		r.found.Add(finding.LimitExceeded, "html", "there are more than %d tags; the later ones were not read", maxTags)
		return source[:len(source)-len(rest)+end]
	}
	return source
}

func publishLink(l *maillink.Link) Link {
	return Link{URL: l.URL, Wrapped: l.Wrapped, Text: l.Text, Source: LinkSource(l.Source), Role: Role(l.Role)}
}

// publishLinks lists each link once.
func publishLinks(found []*maillink.Link) []Link {
	links, seen := make([]Link, 0, len(found)), make(map[Link]bool, len(found))
	for _, l := range found {
		if link := publishLink(l); !seen[link] {
			links, seen[link] = append(links, link), true
		}
	}
	return links
}

// Select returns the links of the HTML body that a CSS selector picks: those
// that it matches, and those inside or around an element that it matches.
// Hidden links are among them, with [RoleHidden].
func (m Message) Select(css string) ([]Link, error) {
	selector, err := cascadia.ParseGroup(css)
	if err != nil {
		return nil, fmt.Errorf("%q is not a CSS selector: %w", css, err)
	}
	r := m.read()
	inside, around := map[*html.Node]bool{}, map[*html.Node]bool{}
	for n := range r.dom.Descendants() {
		matched := n.Type == html.ElementNode && selector.Match(n)
		inside[n] = matched || inside[n.Parent]
		for outer := n.Parent; matched && outer != nil && !around[outer]; outer = outer.Parent {
			around[outer] = true
		}
	}
	var picked []*maillink.Link
	for _, link := range r.links.Links {
		if inside[link.Node] || around[link.Node] {
			picked = append(picked, link)
		}
	}
	return publishLinks(picked), nil
}
