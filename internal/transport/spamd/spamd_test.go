package spamd

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const answer = "SPAMD/1.1 0 EX_OK\r\nSpam: True ; 1001.3 / 5.0\r\n\r\n" + `Content preview:  a mail that quotes a table
---- ---------------------- ------
 9.9 QUOTED                 Not a rule

 pts rule name              description
---- ---------------------- ------
1000 GTUBE                  BODY: A test
-0.0 NO_RELAYS              Informational
 1.3 A_NAME_LONGER_THAN_ITS_COLUMN Goes on
                            2 more lines
                            [ana(at)example.test]
`

func TestAReportIsRead(t *testing.T) {
	report, err := parse([]byte(answer))
	testkit.Must(t, err)
	testkit.Equal(t, "report", report, Report{IsSpam: true, Score: 1001.3, Threshold: 5, Rules: []Rule{
		{1000, "GTUBE", "BODY: A test"}, {0, "NO_RELAYS", "Informational"},
		{1.3, "A_NAME_LONGER_THAN_ITS_COLUMN", "Goes on 2 more lines [ana(at)example.test]"},
	}})
	report, err = parse([]byte("SPAMD/1.1 0 EX_OK\r\nSpam: False ; -1.5 / 8.0\r\n\r\n"))
	testkit.Must(t, err)
	testkit.Equal(t, "sound mail", report, Report{Score: -1.5, Threshold: 8, Rules: []Rule{}})
}

func TestWhatIsNoReportIsNoScoreOfZero(t *testing.T) {
	for given, want := range map[string]string{
		"":                                 `answered ""`,
		"220 mail.example.test ESMTP\r\n":  "ESMTP",
		"SPAMD/1.0 76 Bad header line\r\n": "76 Bad header line",
		"SPAMD/1.1 0 EX_OK\r\n\r\n":        "gave no score",
	} {
		_, err := parse([]byte(given))
		testkit.Refused(t, err, want)
	}
	for _, addr := range []string{"localhost", "unix:", "http://localhost", "localhost:spam"} {
		_, err := NewClient(addr)
		testkit.Refused(t, err, "is no address")
	}
}

func TestACheckEndsWithItsContext(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	ctx, giveUp := context.WithCancel(t.Context())
	asked := make(chan string, 1)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			request, _ := io.ReadAll(conn)
			asked <- string(request)
			giveUp()
			<-t.Context().Done()
		}
	}()
	client, err := NewClient(listener.Addr().String())
	testkit.Must(t, err)
	_, err = client.Check(ctx, []byte("hi"))
	testkit.Refused(t, err, "did not answer", "canceled")
	testkit.Equal(t, "request", <-asked, "REPORT SPAMC/1.5\r\nContent-length: 2\r\n\r\nhi")
}

func FuzzParse(f *testing.F) {
	f.Add(answer)
	f.Fuzz(func(t *testing.T, given string) {
		report, err := parse([]byte(given))
		if _, unwritable := json.Marshal(report); unwritable != nil || err == nil && !strings.HasPrefix(given, "SPAMD/") {
			t.Errorf("%q gave %+v (%v)", given, report, unwritable)
		}
	})
}
