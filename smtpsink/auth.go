package smtpsink

import (
	"crypto/hmac"
	"crypto/md5"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/sentproof/sentproof/internal/message/saslserver"
)

const cramMD5 = "CRAM-MD5"

func (s *Sink) requiresLogin() bool { return s.config.User != "" || s.config.Password != "" }

func (s session) AuthMechanisms() []string {
	if s.sink.config.TLS == StartTLSRequired && !s.identity.TLS {
		return nil
	}
	return slices.Insert(saslserver.Mechanisms(), 2, cramMD5) // some senders take the first that they know
}

func (s session) Auth(mechanism string) (sasl.Server, error) {
	password := s.sink.config.Password
	if mechanism == cramMD5 {
		challenge := "<" + s.sink.newID() + "@sentproof>"
		return saslserver.Prompt([]string{challenge}, func(answers []string) error {
			digest := hmac.New(md5.New, []byte(password))
			digest.Write([]byte(challenge))
			space := strings.LastIndexByte(answers[0], ' ')
			return s.logIn(answers[0][:max(space, 0)], answers[0][space+1:], hex.EncodeToString(digest.Sum(nil)))
		}), nil
	}
	server := saslserver.New(mechanism, func(user, secret string) error { return s.logIn(user, secret, password) })
	if server == nil {
		return nil, smtp.ErrAuthUnknownMechanism
	}
	return server, nil
}

// logIn checks a user, and its proof against the one that the right password gives.
func (c *conn) logIn(user, proof, want string) error {
	c.attempt.User = clipLine(user)
	if c.sink.requiresLogin() && (user != c.sink.config.User || !hmac.Equal([]byte(proof), []byte(want))) {
		return smtp.ErrAuthFailed
	}
	c.identity.User, c.loggedIn = c.attempt.User, true
	return nil
}
