package mask

import (
	"strings"
	"unicode"
)

// secrecy is what a key says of its value.
type secrecy int

const (
	public secrecy = iota
	// secretInURL is for a signature, which elsewhere is the end of a mail.
	secretInURL
	// secretText is for a plural, whose number is a count: "tokens": 512.
	secretText
	secret
	// secretLine is for a header whose value has spaces in it.
	secretLine
)

// maxKey is the most of a key's end that is looked at.
const maxKey = 64

// secrecyOf goes by a key's last words, so that "reset_token" is secret and
// "token_count" and "idempotency_key" are not.
func secrecyOf(key string) secrecy {
	parts := keyWords(key[max(0, len(key)-maxKey):])
	for len(parts) > 1 && isQualifier(parts[len(parts)-1]) {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		return public
	}
	last := parts[len(parts)-1]
	if len(parts) > 1 && (last == "key" || last == "keys" || last == "id") {
		last = parts[len(parts)-2] + last
	}
	switch last {
	case "authorization", "cookie":
		return secretLine
	case "pass", "pwd", "otp", "jwt":
		return secret
	case "sig", "signature":
		return secretInURL
	case "cookies":
		return secretText
	}
	for _, end := range []string{
		"password", "passwd", "passphrase", "passcode", "secret", "token", "credential", "sessionid",
		"apikey", "accesskey", "privatekey", "secretkey", "signingkey", "encryptionkey", "authkey", "sessionkey",
	} {
		switch {
		case strings.HasSuffix(last, end):
			return secret
		case strings.HasSuffix(last, end+"s"):
			return secretText
		}
	}
	return public
}

func isQualifier(word string) bool {
	switch word {
	case "confirm", "confirmation", "again", "repeat", "hash", "digest", "value", "base", "new", "old":
		return true
	}
	return false
}

// keyWords splits snake_case, kebab-case and camelCase, and drops digits.
func keyWords(key string) []string {
	var spaced strings.Builder
	var before rune
	for _, r := range key {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(before) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		before = r
	}
	return strings.Fields(spaced.String())
}
