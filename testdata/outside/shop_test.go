// Package outside is a user's module. The manual's Go examples are put beside this file and run.
package outside

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/smtp"
	"sync"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
)

// shop is an application that knows nothing of sentproof.
type shop struct {
	URL, PublicURL, SMTPAddr string

	log  *slog.Logger
	dial func(ctx context.Context, network, addr string) (net.Conn, error)
	// state holds the reset tokens, the review and who has unsubscribed.
	state  sync.Map
	issues int
	server *http.Server
}

func startApp(t *testing.T, smtpAddr string) *shop {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return startAppOn(t, listener, new(net.Dialer).DialContext, smtpAddr)
}

func startAppOn(t *testing.T, listener net.Listener, dial func(context.Context, string, string) (net.Conn, error), smtpAddr string) *shop {
	s := &shop{URL: "http://" + listener.Addr().String(), SMTPAddr: smtpAddr, log: slog.New(slog.DiscardHandler), dial: dial}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /forgot", func(_ http.ResponseWriter, r *http.Request) { s.ForgotPassword(r.FormValue("email")) })
	mux.HandleFunc("GET /queue", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"pending": 0}`) })
	mux.HandleFunc("/reset/{token}", s.reset)
	mux.HandleFunc("GET /reviews/42", func(http.ResponseWriter, *http.Request) { s.state.Store("review", "opened") })
	mux.HandleFunc("POST /unsubscribe/{who}", func(_ http.ResponseWriter, r *http.Request) { s.state.Store(r.PathValue("who"), "out") })
	mux.HandleFunc("GET /unsubscribe/{who}", func(http.ResponseWriter, *http.Request) {})
	s.server = &http.Server{Handler: mux}
	go s.server.Serve(listener)
	t.Cleanup(s.Stop)
	return s
}

func (s *shop) Stop() { s.server.Close() }

func (s *shop) LogTo(log *slog.Logger) { s.log = log }

func (s *shop) send(to, subject, headers, path string) {
	headers += fmt.Sprintf("Date: %s\r\nMessage-ID: <%s@shop.example.test>\r\nMIME-Version: 1.0\r\n", time.Now().Format(time.RFC1123Z), rand.Text())
	message := fmt.Sprintf("From: shop@example.test\r\nTo: %s\r\nSubject: %s\r\n%sContent-Type: text/html\r\n\r\n<a href=\"%s\">Continue</a>\r\n",
		to, subject, headers, cmp.Or(s.PublicURL, s.URL)+path)
	if err := s.submit(to, message); err != nil {
		s.log.Error("not sent", "error", err)
	}
}

func (s *shop) submit(to, message string) error {
	conn, err := s.dial(context.Background(), "tcp", s.SMTPAddr)
	if err != nil {
		return err
	}
	defer conn.Close()
	client, err := smtp.NewClient(conn, "localhost")
	if err != nil {
		return err
	}
	if err := errors.Join(client.Mail("shop@example.test"), client.Rcpt(to)); err != nil {
		return err
	}
	body, err := client.Data()
	if err != nil {
		return err
	}
	fmt.Fprint(body, message)
	return errors.Join(body.Close(), client.Quit())
}

// RemindTomorrow is a timer of the application's own.
func (s *shop) RemindTomorrow(to string) {
	time.AfterFunc(24*time.Hour, func() { s.send(to, "Reminder", "", "/reviews/42") })
}

func (s *shop) ForgotPassword(to string) {
	token := rand.Text()
	s.state.Store(token, to)
	s.send(to, "Password reset", "", "/reset/"+token)
}

func (s *shop) reset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch _, valid := s.state.Load(r.PathValue("token")); {
	case !valid:
		fmt.Fprint(w, "This link is invalid")
	case r.PostFormValue("password") == "":
		fmt.Fprint(w, `<form method="post"><label>New password <input name="password"></label><button>Save</button></form>`)
	default:
		s.state.Delete(r.PathValue("token"))
		fmt.Fprint(w, "Done")
	}
}

func (s *shop) OrderDelivered(trace, to string, order int) {
	logDecision(s.log, trace)
	s.log.Info("authorized", "evidence", "command", "trace_id", trace, "action", "send_review_request",
		"template", "review_request", "template_version", "v3", "recipients", []string{to})
	s.state.Store("review", "pending")
	s.send(to, "How was your order?", "X-Trace-ID: "+trace+"\r\n", fmt.Sprint("/reviews/", order))
}

func (s *shop) ReviewState(context.Context) (string, error) {
	state, _ := s.state.Load("review")
	return fmt.Sprint(state), nil
}

func (s *shop) Newsletter(recipients ...string) {
	s.issues++
	for _, to := range recipients {
		if _, out := s.state.Load(to); !out {
			headers := "List-Unsubscribe: <" + s.URL + "/unsubscribe/" + to + ">\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n"
			s.send(to, fmt.Sprint("Issue ", s.issues), headers, "/news")
		}
	}
}

// TestASecondCopy must fail. Only the test of that runs it.
func TestASecondCopy(t *testing.T) {
	h := harness.New(t)
	app := startApp(t, h.SMTPAddr())
	app.ForgotPassword(h.Address("ana"))
	app.ForgotPassword(h.Address("ana"))
	h.ExpectMail(harness.Mail{To: h.Address("ana")})
	h.Drained()
}
