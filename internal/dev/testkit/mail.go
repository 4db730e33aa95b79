package testkit

import (
	"math/rand/v2"
	"net/smtp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Letter returns a message with CRLF line ends. A body that starts with < is HTML.
func Letter(to, subject, body string, headers ...string) string {
	lines := append([]string{"From: shop@example.test", "To: " + to, "Subject: " + subject}, headers...)
	if strings.HasPrefix(body, "<") {
		lines = append(lines, "Content-Type: text/html; charset=utf-8")
	}
	return CRLF(strings.Join(lines, "\n") + "\n\n" + body + "\n")
}

// CRLF turns LF line ends into CRLF.
func CRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// Send sends a message over SMTP.
func Send(addr, raw string, to ...string) error {
	return smtp.SendMail(addr, nil, "shop@example.test", to, []byte(raw))
}

// Contains fails the test unless the text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// Refused fails the test unless there is an error that says all the parts.
func Refused(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}

// Equal fails the test unless the values are the same. Nil and empty lists are.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Seeded returns a source of random numbers that is the same in every run.
func Seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }
