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
	// secretIfRandom is for a key or a code, which may as well name a template or a country.
	secretIfRandom
	// secretText is for a plural, whose number is a count: "tokens": 512.
	secretText
	secret
	password
	// secretLine is for a header whose value has spaces in it.
	secretLine
)

// covers says whether a value under a key of this kind is a secret, outside a URL.
func (kind secrecy) covers(value string, number bool) bool {
	switch kind {
	case secretIfRandom:
		return opaque(value) && !strings.ContainsAny(value, " :@") || isDigits(value) && len(value) >= 6 && len(value) <= 8
	case secretText:
		return !number
	default:
		return kind >= secret
	}
}

func (kind secrecy) reach() reach {
	if kind == password {
		return wordValue
	}
	return distinctValue
}

// IsSecretKey says whether the values of a key may be secrets.
func IsSecretKey(key string) bool { return secrecyOf(key) >= secretIfRandom }

// maxKey is the most of a key's end that is looked at.
const maxKey = 64

// secrecyOf goes by a key's last words, so that "reset_token" is secret and
// "token_count" and "idempotency_key" are not.
func secrecyOf(key string) secrecy {
	if key == "" {
		return public
	}
	parts := keyWords(key[max(0, len(key)-maxKey):])
	for len(parts) > 1 && isQualifier(parts[len(parts)-1]) {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		return public
	}
	last := parts[len(parts)-1]
	if len(parts) > 1 && (last == "key" || last == "keys" || last == "id" || last == "code" || last == "codes") {
		last = parts[len(parts)-2] + last
	}
	switch last {
	case "authorization", "cookie":
		return secretLine
	case "pass", "pwd", "pw":
		return password
	case "otp", "totp", "pin", "verificationcode", "confirmationcode", "logincode", "resetcode", "authcode", "authorizationcode",
		"securitycode", "otpcode", "smscode", "accesscode", "activationcode", "timecode", "recoverycode", "backupcode", "pincode", "mfacode":
		return password
	case "jwt", "csrf", "xsrf":
		return secret
	case "sig", "signature", "auth", "nonce", "hmac":
		return secretInURL
	case "cookies", "recoverycodes", "backupcodes":
		return secretText
	case "code", "key", "session", "sid":
		return secretIfRandom
	case "idempotencykey", "dedupkey", "dedupekey", "deduplicationkey", "publickey", "publishablekey", "cachekey", "partitionkey",
		"routingkey", "primarykey", "sortkey", "templatekey":
		return public
	}
	for _, end := range []string{"password", "passwd", "passphrase", "passcode"} {
		if strings.HasSuffix(last, end) {
			return password
		}
	}
	for _, end := range []string{
		"password", "secret", "token", "credential", "sessionid",
		"apikey", "accesskey", "privatekey", "secretkey", "signingkey", "encryptionkey", "authkey", "sessionkey",
	} {
		switch {
		case strings.HasSuffix(last, end):
			return secret
		case strings.HasSuffix(last, end+"s"):
			return secretText
		}
	}
	switch {
	case parts[len(parts)-1] != "key":
		return public
	case key == strings.ToUpper(key): // a variable of the environment
		return secret
	}
	return secretIfRandom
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
