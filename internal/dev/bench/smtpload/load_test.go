package smtpload

import (
	"bufio"
	"bytes"
	"io"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"strings"
	"testing"
)

// validate opens no socket, so these addresses are only ever parsed.
func TestOnlyLoopbackIsAccepted(t *testing.T) {
	for addr, ok := range map[string]bool{
		"127.0.0.1:2525": true, "[::1]:2525": true,
		"": false, ":2525": false, "0.0.0.0:2525": false, "192.0.2.1:25": false, "mail.example.test:25": false,
	} {
		err := Load{Addr: addr, Run: "a", Messages: 1, Connections: 1}.validate()
		if (err == nil) != ok {
			t.Errorf("%q: got %v, want accepted=%v", addr, err, ok)
		}
	}
}

func TestMessageIsValidMIMEWithItsOwnTrace(t *testing.T) {
	run := strings.Repeat("f", 16) // the longest allowed
	m, trace := newMessage(TraceID(run, 0), 10_000), TraceID(run, 42)
	m.setTrace(trace)
	if n := len(m.wire); n < 9_500 || n > 10_500 {
		t.Errorf("message has %d bytes, want about 10000", n)
	}
	msg, err := mail.ReadMessage(textproto.NewReader(bufio.NewReader(bytes.NewReader(m.wire))).DotReader())
	if err != nil {
		t.Fatal(err)
	}
	if got := msg.Header.Get("X-Trace-ID"); got != trace {
		t.Errorf("X-Trace-ID = %q, want %q", got, trace)
	}
	parts := multipart.NewReader(msg.Body, "=_alt")
	for _, name := range []string{"text", "HTML"} {
		part, err := parts.NextPart()
		if err != nil {
			t.Fatal(err)
		}
		if body, err := io.ReadAll(part); err != nil || !bytes.Contains(body, []byte("/confirm/"+trace)) {
			t.Errorf("%s part lacks its confirmation link (read error: %v)", name, err)
		}
	}
}
