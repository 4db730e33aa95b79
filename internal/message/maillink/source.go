package maillink

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// fromSource reads what parsing HTML loses: the links in Outlook's conditional
// comments, and whether the ampersands of a link were escaped.
func fromSource(source string, found *finding.List) []*Link {
	if !mayHaveOutlookLink(source) && !mayHaveEntityName(source) {
		return nil
	}
	var links []*Link
	for z := html.NewTokenizer(strings.NewReader(source)); ; {
		switch kind := z.Next(); kind {
		case html.ErrorToken:
			return links
		case html.CommentToken:
			// The comment's Data has had its entities decoded, by the rules for text.
			comment, conditional := strings.CutPrefix(string(z.Raw()), "<!--[if")
			if condition, markup, _ := strings.Cut(comment, "]>"); conditional && !strings.Contains(condition, "!mso") {
				links = appendOutlook(links, markup, found)
			}
		case html.StartTagToken:
			if raw := z.Raw(); len(raw) > len("<a ") && raw[1]|0x20 == 'a' && raw[2] <= ' ' {
				checkAmpersands(string(raw), found)
			}
		}
	}
}

// These two spare most HTML a second reading.

func mayHaveOutlookLink(source string) bool {
	for {
		i := strings.Index(source, "[if")
		if i < 0 {
			return false
		}
		comment, rest, _ := strings.Cut(source[i:], "-->")
		if containsAny(strings.ToLower(comment), "href", "v:roundrect") {
			return true
		}
		source = rest
	}
}

func mayHaveEntityName(source string) bool {
	for {
		_, rest, found := strings.Cut(source, "&")
		if !found {
			return false
		}
		source = strings.TrimLeftFunc(rest, isAlphanumeric)
		word := "&" + rest[:len(rest)-len(source)]
		if !strings.HasPrefix(source, ";") && html.UnescapeString(word) != word {
			return true
		}
	}
}

func appendOutlook(links []*Link, markup string, found *finding.List) []*Link {
	var open html.Token
	var label strings.Builder
	var href string
	var hasHref bool
	finish := func(closed bool) {
		text := wording.Shorten(strings.Join(strings.Fields(label.String()), " "), maxLabel)
		switch {
		case hasHref && hasRoom(links, found):
			link := newLink(sourceOutlook, href, text)
			if open.Data != "a" {
				link.look = "button"
			}
			links = append(links, link)
		case !hasHref && closed && text != "" && open.Data == "v:roundrect":
			found.Add(finding.OutlookLinkMissing, "outlook", "the button %q has no href, so it does nothing in Outlook", wording.Shorten(text, 40))
		}
		open, hasHref = html.Token{}, false
		label.Reset()
	}
	for z := html.NewTokenizer(strings.NewReader(markup)); z.Next() != html.ErrorToken; {
		switch token := z.Token(); token.Type {
		case html.StartTagToken, html.SelfClosingTagToken:
			value, linked := attribute(token, "href")
			if linked && (token.Data == "a" || strings.HasPrefix(token.Data, "v:")) || token.Data == "v:roundrect" && !hasHref {
				finish(false)
				open, href, hasHref = token, value, linked
			} else if alt, _ := attribute(token, "alt"); open.Data != "" {
				label.WriteString(alt)
			}
		case html.TextToken:
			if open.Data != "" {
				label.WriteString(token.Data)
			}
		case html.EndTagToken:
			if token.Data == open.Data {
				finish(true)
			}
		}
	}
	finish(false)
	return links
}

func attribute(token html.Token, name string) (string, bool) {
	for _, a := range token.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// checkAmpersands looks in an anchor's start tag for parameters such as
// "&copy=", whose names begin like a character reference.
func checkAmpersands(tag string, found *finding.List) {
	_, query, _ := strings.Cut(tag, "?")
	if end := strings.IndexAny(query, "\" >"); end >= 0 {
		query = query[:end]
	}
	_, query, _ = strings.Cut(query, "&")
	for pair := range strings.SplitSeq(query, "&") {
		name, _, assigned := strings.Cut(pair, "=")
		word := name[:len(name)-len(strings.TrimLeftFunc(name, isAlphanumeric))]
		if !assigned || strings.Contains(name, ";") || len(name) > 100 {
			continue
		}
		switch read := html.UnescapeString("&" + word); {
		case read == "&"+word || read == "&":
		case word != name && len([]rune(read)) == 1:
			found.Add(finding.LinkCorrupted, "html link", "every client reads the parameter &%s= as %s=", name, read+name[len(word):])
		default:
			found.Add(finding.LinkEntityName, "html link", "some clients read the parameter &%s= as %s=", name, read+name[len(word):])
		}
	}
}
