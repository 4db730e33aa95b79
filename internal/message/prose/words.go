package prose

import (
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// checkWords looks at each run of letters, digits and joining marks.
func (c *checker) checkWords() {
	text := c.text
	for i, suspects := 0, 0; i < len(text) && suspects < maxSuspects; i++ {
		start := i
		for i < len(text) && isAlphanumeric(text[i]) {
			i++
		}
		// Most words are plain at a glance.
		if i == start || i < len(text) && text[i] == ' ' && start > 0 && text[start-1] == ' ' && !mayBeNothing(text[start]) {
			continue
		}
		if word := text[start:i]; isNothing(word) {
			suspects++
			c.checkNothing(start, i)
		} else if end := identifierEnd(text, i); end > i && isLetter(word[0]) && !joinsNothing(text[i:end]) {
			suspects++
			c.checkIdentifier(start, end)
			i = end
		} else if start > 0 && isLetter(word[0]) && isSigil(text[start-1]) {
			suspects++
			c.checkIdentifier(start, i)
		} else if end := c.loneWordEnd(start); end > 0 {
			c.checkIdentifier(start, end)
		}
	}
}

// loneWordEnd returns the end of a word in small letters, humps and hyphens that is a whole line, or else 0.
func (c *checker) loneWordEnd(start int) int {
	if c.text[start] < 'a' || start > 0 && c.text[start-1] != '\n' {
		return 0
	}
	end := start
	for end < len(c.text) && (isLetter(c.text[end]) || c.text[end] == '-') {
		end++
	}
	if end < len(c.text) && c.text[end] != '\n' {
		return 0
	}
	return end
}

func isSigil(c byte) bool { return c == '$' || c == ':' || c == '%' || c == '_' || c == '!' }

// identifierEnd returns the end of a name such as "mail::welcome.button_text", given the end of its first word.
func identifierEnd(text string, end int) int {
	for end < len(text) && (text[end] == '.' || text[end] == '_' || text[end] == ':') {
		next := end + 1
		if strings.HasPrefix(text[end:], "::") || strings.HasPrefix(text[end:], "__") {
			next++
		}
		if next >= len(text) || !isAlphanumeric(text[next]) {
			break
		}
		for end = next; end < len(text) && (isAlphanumeric(text[end]) || text[end] == '-'); {
			end++
		}
	}
	return end
}

// joinsNothing finds the likes of "invoice_undefined.pdf", whose words are then read one by one.
func joinsNothing(rest string) bool {
	return len(rest) < reach && (strings.Contains(rest, "undefined") || strings.Contains(rest, "NaN") || strings.Contains(rest, "_None"))
}

// javaHash is what follows the name of a class in Object.toString. No address ends so.
var javaHash = regexp.MustCompile(`^@[0-9a-f]{6,8}(?:$|[^\w.-]|\.(?:$|\s))`)

func (c *checker) checkIdentifier(start, end int) {
	before, after := c.around(start, end)
	word := c.text[start:end]
	switch {
	case strings.HasPrefix(after, "@") && strings.Contains(word, ".") && javaHash.MatchString(after):
		c.report(finding.ValueDebris, start, end+len(strings.TrimRight(javaHash.FindString(after), " .,!)")), dumped)
	case c.inAddress(start, end):
	case isVariable(before, word, after):
		c.report(finding.Placeholder, start-1, end, unfilled)
	case c.kind != FileName && len(word) < reach && isKey(before, word, after, c.kind):
		c.report(finding.TranslationMissing, start, end, "looks like the key of a text that was not translated")
	}
}

// variables are the usual names of a template's values, without underscores.
var variables = setOf(`name firstname lastname fullname username user customer customername email url link code token count amount
	total date order orderid ordernumber app appname attribute minutes actiontext`)

// isVariable knows Velocity's and PHP's $name, Laravel's :name, Symfony's %name% and the older __name__.
func isVariable(before, word, after string) bool {
	lead := strings.TrimRight(before, "$:%_!")
	if lead != "" && !strings.ContainsAny(lead[len(lead)-1:], " \t(#\"") {
		return false
	}
	root, _, _ := strings.Cut(word, ".")
	usual := variables[strings.ToLower(strings.ReplaceAll(root, "_", ""))]
	switch before[len(lead):] {
	case "$", "$!":
		return usual && word[0] >= 'a' // shells have $USER, and shares have $APP
	case ":":
		return usual && !strings.HasPrefix(after, ":") // :email: is an emoji
	case "%":
		return word[0] >= 'a' && word == root && !strings.Contains(word, "_") && strings.HasPrefix(after, "%")
	case "__":
		return usual && word != "name" && strings.HasPrefix(after, "__")
	}
	return false
}
