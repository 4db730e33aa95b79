// Package dkimkey reads the DKIM key records that users supply.
package dkimkey

import (
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// minRSABits is the least that a verifier may accept (RFC 8301, section 3.2).
const minRSABits = 1024

// ErrRevoked is what is wrong with a record whose owner has withdrawn the key.
var ErrRevoked = errors.New("its p= is empty, which means that the key is revoked")

// Lookup returns a lookup of the given records by name, which falls back on other if that is set.
func Lookup(records map[string]string, other func(string) ([]string, error)) func(string) ([]string, error) {
	return func(name string) ([]string, error) {
		for known, text := range records {
			if strings.EqualFold(strings.TrimSuffix(known, "."), name) {
				return []string{text}, nil
			}
		}
		if other != nil {
			return other(name)
		}
		return nil, fmt.Errorf("no key was given for %s", name)
	}
}

// Check returns an error for the first record that could verify no message.
func Check(records map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(records)) {
		selector, domain, _ := strings.Cut(strings.ToLower(name), "._domainkey.")
		if selector == "" || domain == "" {
			return fmt.Errorf("the DKIM key %q is not named selector._domainkey.domain", name)
		}
		if _, err := Read(records[name]); err != nil {
			return fmt.Errorf("the DKIM key of %s cannot be used: %w", name, err)
		}
	}
	return nil
}

// Read returns a record as DNS would give it, and says what is wrong with it. The text may also be
// as dig, host or nslookup print it, or as a zone file has it: in quoted pieces, among other words.
func Read(text string) (record string, err error) {
	record = unquote(text)
	tags := map[string]string{}
	for pair := range strings.SplitSeq(record, ";") {
		name, value, assigned := strings.Cut(strings.Join(strings.Fields(pair), ""), "=")
		switch {
		case strings.HasPrefix(name, "-----BEGIN"):
			return record, errors.New(`it is a PEM file; give the DNS record, such as "v=DKIM1; k=rsa; p=MIIB..."`)
		case !assigned && name != "":
			return record, errors.New(`it is not a list of tags, such as "v=DKIM1; k=rsa; p=MIIB..."`)
		}
		tags[name] = value
	}
	key, hasKey := tags["p"]
	switch version, hasVersion := tags["v"]; {
	case hasVersion && version != "DKIM1":
		return record, errors.New("its v= is not DKIM1")
	case !hasKey:
		return record, errors.New(`it has no p= with the public key, as in "v=DKIM1; k=rsa; p=MIIB..."`)
	case key == "":
		return record, ErrRevoked
	}
	return record, checkKey(tags["k"], key)
}

var (
	// A comment runs from a semicolon outside quotes to the end of the line.
	piece  = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"|;.*`)
	escape = regexp.MustCompile(`\\(\d{3}|.)`)
)

// unquote joins the strings of a TXT record in the format of RFC 1035, section 5.1.
func unquote(text string) string {
	var joined strings.Builder
	for _, match := range piece.FindAllStringSubmatch(text, -1) {
		joined.WriteString(match[1])
	}
	if joined.Len() > 0 {
		text = joined.String()
	} else { // a shell or an editor may have taken the outer quotes off
		text = strings.ReplaceAll(text, `"`, "")
	}
	text = escape.ReplaceAllStringFunc(text, func(escaped string) string {
		if code, err := strconv.ParseUint(escaped[1:], 10, 8); err == nil && len(escaped) == len(`\000`) {
			return string(rune(code))
		}
		return escaped[1:]
	})
	return strings.Join(strings.Fields(text), " ")
}

func checkKey(kind, encoded string) error {
	der, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case err != nil:
		return errors.New("its p= is not whole base64; a long key comes in several quoted pieces, and all are needed")
	case kind == "ed25519" && len(der) != ed25519.PublicKeySize:
		return fmt.Errorf("its p= has %d bytes, and an Ed25519 key has %d", len(der), ed25519.PublicKeySize)
	case kind == "ed25519":
		return nil
	case kind != "" && kind != "rsa":
		return errors.New("its k= is neither rsa nor ed25519")
	}
	parsed, _ := x509.ParsePKIXPublicKey(der)
	key, ok := parsed.(*rsa.PublicKey)
	if !ok {
		if key, err = x509.ParsePKCS1PublicKey(der); err != nil {
			return errors.New("its p= is not a whole RSA public key")
		}
	}
	if bits := key.N.BitLen(); bits < minRSABits {
		return fmt.Errorf("the key has %d bits, and receivers want at least %d", bits, minRSABits)
	}
	return nil
}
