// Package outside is a user's module. The manual's Go examples are put beside this file and run.
package outside

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/smtp"
	"sync"
	"testing"

	"github.com/sentproof/sentproof/harness"
)

// shop is an application that knows nothing of sentproof.
type shop struct {
	URL, PublicURL, SMTPAddr string

	log *slog.Logger
	// state holds the reset tokens, the review and who has unsubscribed.
	state  sync.Map
	issues int
}

func startApp(t *testing.T, smtpAddr string) *shop {
	s := &shop{SMTPAddr: smtpAddr, log: slog.New(slog.DiscardHandler)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /forgot", func(_ http.ResponseWriter, r *http.Request) { s.ForgotPassword(r.FormValue("email")) })
	mux.HandleFunc("GET /queue", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"pending": 0}`) })
	mux.HandleFunc("/reset/{token}", s.reset)
	mux.HandleFunc("GET /reviews/42", func(http.ResponseWriter, *http.Request) { s.state.Store("review", "opened") })
	mux.HandleFunc("POST /unsubscribe/{who}", func(_ http.ResponseWriter, r *http.Request) { s.state.Store(r.PathValue("who"), "out") })
	mux.HandleFunc("GET /unsubscribe/{who}", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *shop) LogTo(log *slog.Logger) { s.log = log }

func (s *shop) send(to, subject, headers, path string) {
	message := fmt.Sprintf("From: shop@example.test\r\nTo: %s\r\nSubject: %s\r\n%sContent-Type: text/html\r\n\r\n<a href=\"%s\">Continue</a>\r\n",
		to, subject, headers, cmp.Or(s.PublicURL, s.URL)+path)
	if err := smtp.SendMail(s.SMTPAddr, nil, "shop@example.test", []string{to}, []byte(message)); err != nil {
		s.log.Error("not sent", "error", err)
	}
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
}
