// Package credentials keeps known secret values out of what a run leaves behind.
// Package mask finds secrets by the keys beside them; these are found wherever they stand.
package credentials

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/text/mask"
)

const (
	// distinct is the length from which a value is hidden inside longer words too.
	distinct = 8
)

var (
	secretName = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|apikey|authorization|` +
		`(^|[_.-])(pass|pwd|pw|key|auth|pat|dsn|jwt|bearer|cookie|session|salt|private|signature|pin|otp)\d*($|[_.-])`)
	// aboutName says that a value only tells where or how a secret is used.
	aboutName   = regexp.MustCompile(`(?i)[_.-](host|port|url|file|path|dir|user|username|email|ttl|timeout|enabled|type|method|header|name)$|idempotency`)
	secretValue = regexp.MustCompile(`^(Bearer |Basic |-----BEGIN .*PRIVATE|eyJ[\w-]+\.[\w-]+\.|[sr]k[_-]\w{2}|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|SG\.)\S*`)
)

// Set holds secrets, in the spellings that they take on their way into a record.
type Set struct {
	// spellings gives each its stand-in, which tells one secret from another.
	spellings map[string]string
	secrets   int
}

// Consider adds a named value, or the parts of it, that look like credentials.
func (s *Set) Consider(name, value string) {
	if secretName.MatchString(name) && !aboutName.MatchString(name) || secretValue.MatchString(value) {
		s.Add(value)
		s.Add(strings.TrimPrefix(strings.TrimPrefix(value, "Bearer "), "Basic "))
	}
	s.Add(mask.Find(value)...)
}

// Add adds values that are known to be secret.
func (s *Set) Add(secrets ...string) {
	if s.spellings == nil {
		s.spellings = map[string]string{}
	}
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) < mask.Shortest || s.spellings[secret] != "" {
			continue
		}
		s.secrets++
		for _, spelling := range append(mask.Spellings(secret), strings.Split(secret, "\n")...) {
			if len(spelling) >= mask.Shortest && s.spellings[spelling] == "" {
				s.spellings[spelling] = fmt.Sprintf("%s~e%d", mask.Hidden, s.secrets)
			}
		}
	}
}

// Hide returns the text without the secrets.
func (s *Set) Hide(text string) string { return s.hider()(text) }

func (s *Set) hider() func(string) string {
	if len(s.spellings) == 0 {
		return func(text string) string { return text }
	}
	longestFirst := slices.SortedFunc(maps.Keys(s.spellings), func(a, b string) int { return len(b) - len(a) })
	return func(text string) string {
		for _, spelling := range longestFirst {
			if len(spelling) >= distinct {
				text = strings.ReplaceAll(text, spelling, s.spellings[spelling])
			} else {
				text = hideWord(text, spelling, s.spellings[spelling])
			}
		}
		return text
	}
}

// hideWord leaves longer words and host names whole, so a password such as "test" spoils no address.
func hideWord(text, word, standIn string) string {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] >= '0' && text[i] <= '9')
	}
	var out strings.Builder
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return out.String() + text[from:]
		}
		at += from
		end := at + len(word)
		if inWord(at-1) || inWord(end) || at > 0 && text[at-1] == '.' && inWord(at-2) {
			out.WriteString(text[from:end])
		} else {
			out.WriteString(text[from:at] + standIn)
		}
		from = end
	}
}

// Scrub returns a copy of plain data without the secrets. Named string types, such as statuses, stay as they are.
func Scrub[T any](s *Set, data T) T {
	if len(s.spellings) > 0 {
		return ScrubWith(s.hider(), data)
	}
	return data
}

// ScrubWith is like [Scrub], with a function that hides the secrets of a text.
func ScrubWith[T any](hide func(string) string, data T) T {
	return mask.Rewrite(data, mask.Rewriter{
		Text: func(_ mask.Place, text string) string { return hide(text) },
		JSON: func(_ mask.Place, value json.RawMessage) json.RawMessage {
			if text := string(value); hide(text) == text {
				return value
			}
			return scrubJSON(value, hide)
		},
		Bytes: func(at mask.Place, data []byte) []byte {
			if at.Field == "PNG" {
				return data
			}
			return []byte(hide(string(data)))
		},
	})
}

// jsonToken is a string or a number of valid JSON.
var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

func scrubJSON(value json.RawMessage, hide func(string) string) json.RawMessage {
	return jsonToken.ReplaceAllFunc(value, func(token []byte) []byte {
		text := string(token)
		if token[0] == '"' {
			_ = json.Unmarshal(token, &text) // it is a string
		}
		if hidden := hide(text); hidden != text {
			return jsonmatch.Encode(hidden)
		}
		return token
	})
}
