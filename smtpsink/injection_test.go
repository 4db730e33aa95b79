package smtpsink

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/smtp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/memnet"
)

// jumpingClock runs ahead of the real one.
type jumpingClock struct{ ahead atomic.Int64 }

func (c *jumpingClock) Now() time.Time       { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *jumpingClock) jump(d time.Duration) { c.ahead.Add(int64(d)) }

// eachWayIn runs a test for SMTP and every API. Send mails ana and bob over a real socket.
func eachWayIn(t *testing.T, test func(t *testing.T, s *Sink, send func() error)) {
	ways := maps.Clone(requests)
	ways["smtp"] = ""
	for path, body := range ways {
		t.Run(path, func(t *testing.T) {
			s := started(t, Config{})
			server := httptest.NewServer(s.ProviderHandler())
			defer server.Close()
			defer s.Close()
			test(t, s, func() error {
				if path == "smtp" {
					return testkit.Send(s.Addr(), "hi", ana, bob)
				}
				request := newRequest(http.MethodPost, server.URL+path, body)
				request.RequestURI = ""
				response, err := server.Client().Do(request)
				if err != nil {
					return err
				}
				defer response.Body.Close()
				if response.StatusCode >= 300 {
					return errors.New(response.Status)
				}
				return nil
			})
		})
	}
}

func TestStallIsABreakpoint(t *testing.T) {
	for stage, held := range map[inbox.Stage]int{inbox.StageData: 0, inbox.StageAck: 1} {
		eachWayIn(t, func(t *testing.T, s *Sink, send func() error) {
			injection := inject(t, s, Fault{At: stage, Do: "stall", To: ana, Times: 2})
			sent := make(chan error)
			go func() { sent <- send() }()
			testkit.Must(t, injection.Await(t.Context(), 1))
			testkit.Equal(t, "messages while held", len(stored(t, s).Messages), held)
			testkit.Must(t, injection.Drop(t.Context()))
			batch := stored(t, s)
			testkit.Equal(t, "messages after the drop", len(batch.Messages), held)
			if f := batch.Attempts[0].Failures; <-sent == nil || len(f) != 1 || !f[0].Unheard || f[0].At != stage {
				t.Errorf("at %s the sender heard of success, or the failures are %+v", stage, f)
			}

			go func() { sent <- send() }()
			testkit.Must(t, injection.Await(t.Context(), 2))
			injection.Release()
			testkit.Must(t, <-sent)
			testkit.Equal(t, "messages after the release", len(stored(t, s).Messages), held+1)
		})
	}
}

func TestFaultsForOneRecipientFitEveryWayIn(t *testing.T) {
	eachWayIn(t, func(t *testing.T, s *Sink, send func() error) {
		inject(t, s, Fault{At: inbox.StageBody, Do: "451", To: "other@example.test", Always: true})
		for _, f := range []Fault{{At: "body", Do: "451"}, {At: "body", Do: "429"}, {At: "body", Do: "500"}, {At: "ack", Do: "drop"}} {
			f.To = bob
			injection := inject(t, s, f)
			if send() == nil {
				t.Errorf("%+v went unnoticed", f)
			}
			testkit.Must(t, injection.Await(t.Context(), 1))
		}
		testkit.Equal(t, "messages", len(stored(t, s).Messages), 1)
	})
}

func TestAddressThatIsAlwaysRefusedSparesTheOthers(t *testing.T) {
	for path, body := range requests {
		s := started(t, Config{})
		inject(t, s, Fault{At: inbox.StageRcpt, Do: "550", To: bob, Always: true})
		for i := range 3 {
			response := post(s, path, body)
			batch := stored(t, s)
			testkit.Equal(t, path, batch.Messages[i].Envelope.To, []string{ana})
			told := strings.Contains(response.Body.String(), "inactive addresses: "+bob)
			if f := batch.Attempts[i].Failures[0]; f.Recipient != bob || !f.Permanent || f.Unheard == told {
				t.Errorf("%s: told %v, recorded %+v", path, told, f)
			}
		}
		inject(t, s, Fault{At: inbox.StageBody, Do: "550", To: ana, Always: true})
		if response := post(s, path, body); response.Code < 400 && !strings.Contains(response.Body.String(), `"ErrorCode":406`) {
			t.Errorf("%s with nobody left: %d %s", path, response.Code, response.Body)
		}
		testkit.Equal(t, "messages", len(stored(t, s).Messages), 3)
	}
}

func TestAwaitEndsWithTheFault(t *testing.T) {
	s := started(t, Config{})
	injection := inject(t, s, Fault{At: inbox.StageData, Do: "stall"})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Refused(t, injection.Await(ended, 1), "canceled")
	injection.Remove()
	testkit.Refused(t, injection.Await(t.Context(), 1), "removed")
	testkit.Refused(t, Fault{At: "data", Do: "drop", Always: true, Times: 2}.Validate(), "not both")
}

func TestClockStampsAndEndsGreylisting(t *testing.T) {
	clock := new(jumpingClock)
	s := started(t, Config{Clock: clock})
	inject(t, s, Fault{Do: "greylist", For: time.Hour})
	for range 2 {
		testkit.Refused(t, testkit.Send(s.Addr(), "hi", ana), "451")
	}
	clock.jump(25 * time.Hour)
	jumped := clock.Now()
	testkit.Must(t, testkit.Send(s.Addr(), "hi", ana))
	post(s, "/emails", strings.Replace(resendMail, bob, ana, 1))
	batch := stored(t, s)
	date, _ := time.Parse(time.RFC1123Z, batch.Messages[1].Header().Get("Date"))
	last := batch.Attempts[len(batch.Attempts)-1]
	for i, stamp := range []time.Time{batch.Messages[0].Received, batch.Messages[1].Received, date.Add(time.Second), last.Started, last.Transcript[0].Time} {
		if stamp.Before(jumped) {
			t.Errorf("time %d is %v", i, stamp)
		}
	}
}

func TestSinkRunsInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network memnet.Network
		listener, err := network.Listen("")
		testkit.Must(t, err)
		s := started(t, Config{Listener: listener, TLS: StartTLSRequired})
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(s.CA())
		for i := range 2 {
			conn, err := network.Dial(t.Context(), "tcp", s.Addr())
			testkit.Must(t, err)
			client, err := smtp.NewClient(conn, "127.0.0.1")
			testkit.Must(t, err)
			testkit.Must(t, errors.Join(client.StartTLS(&tls.Config{ServerName: "127.0.0.1", RootCAs: roots}), client.Mail(bob), client.Rcpt(ana)))
			data, err := client.Data()
			testkit.Must(t, err)
			_, err = io.WriteString(data, "Subject: hi\r\n\r\nhi\r\n")
			testkit.Must(t, errors.Join(err, data.Close(), client.Quit()))
			synctest.Wait()
			batch := stored(t, s)
			testkit.Equal(t, "failures", batch.Attempts[i].Failures, nil)
			testkit.Equal(t, "year", batch.Messages[i].Received.UTC().Year(), 2000+10*i)
			time.Sleep(3700 * 24 * time.Hour)
		}
	})
}

func TestBearerTokenStandsForThePassword(t *testing.T) {
	s := started(t, Config{User: "a", Password: "token"})
	for mechanism, head := range map[string]string{"XOAUTH2": "user=a\x01", "OAUTHBEARER": "n,a=a,\x01"} {
		auth := func(token string) string {
			return "AUTH " + mechanism + " " + base64.StdEncoding.EncodeToString([]byte(head+"auth=Bearer "+token+"\x01\x01")) + "\r\n"
		}
		c := greeted(t, s)
		c.say(auth("old"), 334)
		c.say("\r\n", 535)
		c.say(auth("token"), 235)
		c.data("hi\r\n", 250)
	}
	testkit.Equal(t, "user", stored(t, s).Messages[1].User, "a")
}
