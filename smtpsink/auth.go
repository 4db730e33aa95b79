package smtpsink

import (
	"crypto/hmac"
	"crypto/md5"
	"encoding/hex"
	"strings"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

const cramMD5 = "CRAM-MD5"

func (s *Sink) requiresLogin() bool { return s.config.User != "" || s.config.Password != "" }

func (s session) AuthMechanisms() []string {
	if s.sink.config.TLS == StartTLSRequired && !s.identity.TLS {
		return nil
	}
	return []string{sasl.Plain, sasl.Login, cramMD5}
}

func (s session) Auth(mechanism string) (sasl.Server, error) {
	password := s.sink.config.Password
	switch mechanism {
	case sasl.Plain:
		return sasl.NewPlainServer(func(_, user, given string) error { return s.logIn(user, given, password) }), nil
	case sasl.Login:
		return &questions{prompts: []string{"Username:", "Password:"}, check: func(answers []string) error {
			return s.logIn(answers[0], answers[1], password)
		}}, nil
	case cramMD5:
		challenge := "<" + s.sink.newID() + "@sentproof>"
		return &questions{prompts: []string{challenge}, check: func(answers []string) error {
			digest := hmac.New(md5.New, []byte(password))
			digest.Write([]byte(challenge))
			space := strings.LastIndexByte(answers[0], ' ')
			return s.logIn(answers[0][:max(space, 0)], answers[0][space+1:], hex.EncodeToString(digest.Sum(nil)))
		}}, nil
	}
	return nil, smtp.ErrAuthUnknownMechanism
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

// questions is a mechanism that asks a fixed list of things. An initial response answers the first.
type questions struct {
	prompts, answers []string
	check            func(answers []string) error
}

func (q *questions) Next(response []byte) (challenge []byte, done bool, err error) {
	if response != nil {
		q.answers = append(q.answers, string(response))
	}
	if len(q.answers) < len(q.prompts) {
		return []byte(q.prompts[len(q.answers)]), false, nil
	}
	return nil, true, q.check(q.answers)
}
