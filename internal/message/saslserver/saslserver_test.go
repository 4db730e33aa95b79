package saslserver

import (
	"errors"
	"testing"
)

var errWrong = errors.New("wrong")

func check(user, secret string) error {
	if user != "a,b" || secret != "token" {
		return errWrong
	}
	return nil
}

func TestBearerLogins(t *testing.T) {
	for mechanism, head := range map[string]string{"xoauth2": "user=a,b\x01", "OAUTHBEARER": "n,a=a=2Cb,\x01host=h\x01new=key\x01"} {
		server := New(mechanism, check)
		if challenge, done, err := server.Next(nil); len(challenge) > 0 || done || err != nil {
			t.Errorf("%s with no initial response: %q, %v, %v", mechanism, challenge, done, err)
		}
		if _, done, err := server.Next([]byte(head + "auth=Bearer token\x01\x01")); !done || err != nil {
			t.Errorf("%s with the right token: %v, %v", mechanism, done, err)
		}
		server = New(mechanism, check)
		if challenge, done, _ := server.Next([]byte(head + "auth=Bearer old\x01\x01")); len(challenge) == 0 || done {
			t.Errorf("%s with a wrong token: %q, %v", mechanism, challenge, done)
		}
		if _, done, err := server.Next([]byte{}); !done || !errors.Is(err, errWrong) {
			t.Errorf("%s after its refusal: %v, %v", mechanism, done, err)
		}
	}
}

func FuzzLogin(f *testing.F) {
	f.Add([]byte("n,a=x,\x01auth=Bearer t\x01\x01"), []byte{})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, mechanism := range Mechanisms() {
			server := New(mechanism, func(string, string) error { return errWrong })
			for _, response := range [][]byte{first, second} {
				if _, done, err := server.Next(response); done && err == nil {
					t.Errorf("%s let %q and %q in", mechanism, first, second)
				} else if done {
					break
				}
			}
		}
	})
}
