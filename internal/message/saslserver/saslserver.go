// Package saslserver holds the server's side of the SASL mechanisms that the mail servers share.
package saslserver

import (
	"errors"
	"strings"

	"github.com/emersion/go-sasl"
)

// XOAuth2 is the mechanism of Google and Microsoft that OAUTHBEARER (RFC 7628) grew from.
const XOAuth2 = "XOAUTH2"

// Mechanisms returns the names that [New] knows.
func Mechanisms() []string { return []string{sasl.Plain, sasl.Login, XOAuth2, sasl.OAuthBearer} }

// New returns a server for one login, or nil for an unknown mechanism. The
// secret is a password or a bearer token. A login fails with check's error.
func New(mechanism string, check func(user, secret string) error) sasl.Server {
	switch strings.ToUpper(mechanism) {
	case sasl.Plain:
		return sasl.NewPlainServer(func(_, user, password string) error { return check(user, password) })
	case sasl.Login:
		return Prompt([]string{"Username:", "Password:"}, func(answers []string) error { return check(answers[0], answers[1]) })
	case XOAuth2:
		return &bearer{check: check, refusal: `{"status":"401","schemes":"bearer"}`}
	case sasl.OAuthBearer:
		return &bearer{check: check, refusal: `{"status":"invalid_token","schemes":"bearer"}`}
	}
	return nil
}

// Prompt returns a mechanism that asks a fixed list of things. An initial response answers the first.
func Prompt(prompts []string, check func(answers []string) error) sasl.Server {
	return &prompter{prompts: prompts, check: check}
}

type prompter struct {
	prompts, answers []string
	check            func(answers []string) error
}

func (p *prompter) Next(response []byte) (challenge []byte, done bool, err error) {
	if response != nil {
		p.answers = append(p.answers, string(response))
	}
	if len(p.answers) < len(p.prompts) {
		return []byte(p.prompts[len(p.answers)]), false, nil
	}
	return nil, true, p.check(p.answers)
}

// bearer serves XOAUTH2 and OAUTHBEARER. go-sasl's server for the second
// panics on an empty answer to its refusal, and refuses keys that RFC 7628 says to ignore.
type bearer struct {
	check func(user, token string) error
	// refusal is sent as a challenge. The failure follows whatever the client answers.
	refusal string
	failure error
}

func (b *bearer) Next(response []byte) (challenge []byte, done bool, err error) {
	switch {
	case b.failure != nil:
		return nil, true, b.failure
	case response == nil:
		return []byte{}, false, nil
	}
	user, token := readBearer(string(response))
	if token == "" {
		return nil, true, errors.New("the response has no auth=Bearer token")
	}
	if b.failure = b.check(user, token); b.failure != nil {
		return []byte(b.refusal), false, nil
	}
	return nil, true, nil
}

// readBearer reads "user=U^Aauth=Bearer T^A^A", or the same with the GS2 header "n,a=U," for the user.
func readBearer(response string) (user, token string) {
	for field := range strings.SplitSeq(response, "\x01") {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "user":
			user = value
		case "n,a", "y,a":
			user = strings.NewReplacer("=2C", ",", "=3D", "=").Replace(strings.TrimSuffix(value, ","))
		case "auth":
			if scheme, credentials, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
				token = strings.TrimSpace(credentials)
			}
		}
	}
	return user, token
}
