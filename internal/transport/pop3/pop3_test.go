package pop3

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"net/textproto"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

type drop struct{ deleted []string }

var mails = map[string]string{"a": "Subject: A\r\n\r\n.one\r\ntwo\r\n", "b": "Subject: B\n\nno line end"}

func (*drop) List() ([]Message, error)       { return []Message{{"a", 25}, {"b", 23}}, nil }
func (*drop) Read(id string) ([]byte, error) { return []byte(mails[id]), nil }
func (d *drop) Delete(ids []string) error    { d.deleted = ids; return nil }

func (d *drop) login(_, secret string) (Maildrop, error) {
	if secret != "s3 cret" {
		return nil, errors.New("wrong\r\n+OK")
	}
	return d, nil
}

// script is a connection whose client says everything at once.
type script struct {
	net.Conn
	io.Reader
	answers strings.Builder
}

func (s *script) Read(b []byte) (int, error)  { return s.Reader.Read(b) }
func (s *script) Write(b []byte) (int, error) { return s.answers.Write(b) }

func say(commands string) (answers string, deleted []string) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	defer theirs.Close()
	d, conn := &drop{}, &script{Conn: ours, Reader: strings.NewReader(testkit.CRLF(commands + "\n"))}
	converse(conn, Config{Login: d.login})
	return strings.ReplaceAll(conn.answers.String(), "\r\n", "\n"), d.deleted
}

func TestConversations(t *testing.T) {
	const login = "USER a\nPASS s3 cret\n"
	for commands, want := range map[string]string{
		"RETR 1":                              "-ERR log in first",
		"USER a\nPASS x\nSTAT":                "-ERR [AUTH] wrong +OK\n-ERR log in first",
		"AUTH PLAIN AGEAczMgY3JldA==\nSTAT":   "+OK 2 48\n",
		"AUTH plain\nAGEAczMgY3JldA==\nSTAT":  "+ \n+OK logged in\n+OK 2 48\n",
		"AUTH PLAIN\n*\nSTAT":                 "cancelled",
		login + "retr 1":                      "Subject: A\n\n..one\ntwo\n.\n",
		login + "RETR 2":                      "no line end\n.\n",
		login + "TOP 1 1":                     "Subject: A\n\n..one\n.\n",
		login + "TOP 1 -1":                    "-ERR TOP needs",
		login + "DELE 1\nLIST\nUIDL 2\nSTAT":  "follows\n2 23\n.\n+OK 2 b\n+OK 1 23\n",
		login + "DELE 1\nDELE 2\nUIDL":        "follows\n.\n",
		login + "DELE 1\nRETR 1\nRETR 3":      "-ERR there is no such message\n-ERR there is no such message\n",
		strings.Repeat("x", maxLine) + "\nOK": "longer than the limit",
	} {
		got, _ := say(commands)
		testkit.Contains(t, got, want)
	}
	for commands, want := range map[string][]string{"DELE 2\nQUIT": {"b"}, "DELE 2": nil, "DELE 2\nRSET\nQUIT": nil} {
		_, deleted := say(login + commands)
		testkit.Equal(t, commands, deleted, want)
	}
}

func TestSTLSAndTheLimitOfConnections(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	server := Serve(listener, Config{Login: new(drop).login, TLS: &tls.Config{Certificates: certified.TLS.Certificates}, MaxConnections: 1})
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", server.Addr())
		testkit.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	expect := func(conn *textproto.Conn, lines ...string) {
		for _, want := range lines {
			line, err := conn.ReadLine()
			testkit.Must(t, err)
			testkit.Contains(t, line, want)
		}
	}
	first := dial()
	plain := textproto.NewConn(first)
	testkit.Must(t, plain.PrintfLine("STLS"))
	expect(plain, "ready", "begin TLS")
	secured := textproto.NewConn(tls.Client(first, &tls.Config{InsecureSkipVerify: true}))
	testkit.Must(t, secured.PrintfLine("USER a\r\nPASS s3 cret"))
	expect(secured, "+OK", "logged in")

	expect(textproto.NewConn(dial()), "limit of 1 connections")
	testkit.Must(t, server.Close())
	if _, err := secured.ReadLine(); err == nil {
		t.Error("the connection outlived the server")
	}
}

func FuzzSession(f *testing.F) {
	f.Add("USER a\nPASS s3 cret\nTOP 1 0\nDELE 2\nLIST 2\nQUIT")
	f.Add("CAPA\nAUTH LOGIN\nYQ==\n=")
	f.Fuzz(func(t *testing.T, commands string) {
		if answers, _ := say(commands); strings.Contains(answers, "Subject") && !strings.Contains(answers, "+OK logged in") {
			t.Errorf("mail without a login:\n%s", answers)
		}
	})
}
