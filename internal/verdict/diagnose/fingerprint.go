package diagnose

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sentproof/sentproof/inbox"
)

// fingerprints are checksums of a message's content. Copies share the first; the others say how they differ.
type fingerprints struct {
	content                               sum
	wording, origins, links, codes, files sum
	// unstamped is the content without the times that tell when it was written, if it has any.
	unstamped sum
	// labelled says that words such as "generated at" introduce each of those times.
	labelled bool
}

func fingerprintsOf(c inbox.Content, provider *inbox.Provider, traces []string) fingerprints {
	mask := masker{codes: c.Codes, traces: traces}
	// Replicas often send as one user at their own hosts.
	sender, _, _ := strings.Cut(strings.ToLower(c.From), "@")
	sender, _, _ = strings.Cut(sender, "+")
	wording := []string{mask.text(c.Subject), mask.text(c.Visible)}
	if c.Text != c.Visible {
		wording = append(wording, mask.text(c.Text))
	}
	if provider != nil && provider.Template != "" {
		wording = append(wording, provider.Template, mask.text(string(provider.TemplateData)))
	}
	var targets, origins, links, files []string
	for _, link := range c.Links {
		origin, rest := splitOrigin(link.URL)
		origins, links = append(origins, origin), append(links, rest)
		// These often number the send itself.
		if link.Source != inbox.SourceHeader && link.Role != inbox.RoleUnsubscribe && link.Role != inbox.RoleWebView {
			targets = append(targets, mask.url(link.URL))
		}
	}
	if strings.TrimSpace(c.Visible) == "" {
		for _, image := range c.Images {
			targets = append(targets, mask.url(image))
		}
	}
	for _, file := range c.Attachments {
		files = append(files, mask.text(file.Filename), string(file.Data))
	}
	p := fingerprints{
		wording: sumOf(wording...), origins: sumOf(sortedSet(origins)...), links: sumOf(links...),
		codes: sumOf(c.Codes...), files: sumOf(files...),
	}
	p.content = sumOf(slices.Concat([]string{mask.text(sender)}, wording, targets)...) ^ p.files
	return p
}

const maxGreeted = 50

// greeted returns the addresses whose owners the text seems to call by name.
func greeted(audience []string, c inbox.Content) []string {
	if len(audience) > maxGreeted {
		return nil
	}
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	opening := strings.FieldsFunc(strings.ToLower(c.Subject+" "+c.Visible[:min(len(c.Visible), 200)]), notLetter)
	var named []string
	for _, address := range audience {
		if name := address[:max(0, strings.IndexFunc(address, notLetter))]; len(name) >= 2 && slices.Contains(opening, name) {
			named = append(named, address)
		}
	}
	return named
}
