//go:build unix

package explore_test

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/smtp"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const roleVariable = "BE_THE_MAILER"

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) == "" {
		os.Setenv(roleVariable, "1")
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		os.Exit(m.Run())
	}
	app := &mailer{dir: os.Getenv("STATE"), traits: strings.Fields(os.Getenv("TRAITS"))}
	if port := os.Getenv("DATABASE"); port != "" {
		// Setup notes the database's port, and each start insists on it.
		if len(os.Args) > 1 {
			_ = os.WriteFile(filepath.Join(app.dir, port), nil, 0o600)
			return
		} else if _, err := os.Stat(filepath.Join(app.dir, port)); err != nil {
			os.Exit(1)
		}
	}
	if len(os.Args) == 1 {
		app.serve()
	} else if app.accept(os.Args[1], os.Args[2:]); app.flush() != nil {
		os.Exit(1)
	}
}

// mailer is this test binary as an application, or with arguments as a job. Its outbox is a folder.
// It is sound, unless one of its traits is a bug.
type mailer struct {
	dir    string
	traits []string
	offset atomic.Int64
}

func (m *mailer) is(trait string) bool { return slices.Contains(m.traits, trait) }

func (m *mailer) now() time.Time { return time.Now().Add(time.Duration(m.offset.Load())) }

func (m *mailer) lock() (unlock func()) {
	file, _ := os.OpenFile(filepath.Join(m.dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	return func() { file.Close() }
}

func (m *mailer) schedule(job string, due time.Time) {
	_ = os.WriteFile(job+".new", []byte(due.Format(time.RFC3339Nano)), 0o600)
	_ = os.Rename(job+".new", job)
}

// accept says whether the event is new.
func (m *mailer) accept(event string, to []string) bool {
	defer m.lock()()
	if m.is("no_dedupe") {
		event = rand.Text()
	}
	if os.Mkdir(filepath.Join(m.dir, event), 0o700) != nil {
		return false
	}
	for _, one := range to {
		m.schedule(filepath.Join(m.dir, event, one+".job"), m.now())
	}
	if m.is("nudges") {
		_ = os.Mkdir(filepath.Join(m.dir, "nudge"), 0o700)
		m.schedule(filepath.Join(m.dir, "nudge", to[0]+".job"), m.now().Add(30*time.Minute))
	}
	return true
}

func (m *mailer) due(ahead time.Duration) []string {
	jobs, _ := filepath.Glob(filepath.Join(m.dir, "*", "*.job"))
	return slices.DeleteFunc(jobs, func(job string) bool {
		text, _ := os.ReadFile(job)
		due, err := time.Parse(time.RFC3339Nano, string(text))
		return err != nil || due.After(m.now().Add(ahead))
	})
}

func (m *mailer) flush() (failed error) {
	defer m.lock()()
	size := 1
	if m.is("one_message") {
		size = 10
	}
	for jobs := range slices.Chunk(m.due(0), size) {
		var to []string
		for _, job := range jobs {
			to = append(to, strings.TrimSuffix(filepath.Base(job), ".job"))
		}
		send := m.overSMTP
		for name := range providers {
			if m.is(name) {
				send = func(event string, to []string) []error { return m.overAPI(name, event, to) }
			}
		}
		event := filepath.Base(filepath.Dir(jobs[0]))
		errs := send(event, to)
		if errs[0] != nil && m.is("tries_twice") {
			errs = send(event, to)
		}
		for i, err := range errs {
			reply, answered := errors.AsType[*textproto.Error](err)
			if answered && m.is("tells_ops") {
				send("alert", []string{"ops@example.test"})
			}
			switch failed = cmp.Or(failed, err); {
			case err == nil, answered && (m.is("gives_up") || reply.Code >= 500 && !m.is("retries_refusal")):
				os.Remove(jobs[i])
			case m.is("slow"):
				m.schedule(jobs[i], m.now().Add(5*time.Minute))
			}
		}
	}
	return failed
}

func (m *mailer) overSMTP(event string, to []string) []error {
	errs := make([]error, len(to))
	err := func() error {
		client, err := smtp.Dial(os.Getenv("SMTP"))
		if err != nil {
			return err
		}
		defer client.Close()
		_ = client.Mail("shop@example.test")
		for i := range to {
			errs[i] = client.Rcpt(to[i])
		}
		if !slices.Contains(errs, nil) {
			return nil
		}
		body, err := client.Data()
		if err != nil {
			return err
		}
		fmt.Fprint(body, testkit.Letter("team@example.test", m.subject(event), "hi", "Message-ID: <"+event+"@example.test>"))
		return body.Close()
	}()
	for i := range errs {
		errs[i] = cmp.Or(errs[i], err)
	}
	return errs
}

func (m *mailer) subject(event string) string {
	if event == "nudge" {
		return "Still there?"
	}
	return "Receipt"
}

// providers holds each one's path, its request with the subject and the recipients left open, and how it writes a recipient.
var providers = map[string]struct{ path, request, recipient string }{
	"sendgrid": {"/v3/mail/send", `{"from":{"email":"shop@example.test"},"subject":%q,"personalizations":[{"to":[%s]}],"content":[{"type":"text/plain","value":"hi"}]}`, `{"email":%q}`},
	"ses":      {"/v2/email/outbound-emails", `{"FromEmailAddress":"shop@example.test","Content":{"Simple":{"Subject":{"Data":%q},"Body":{"Text":{"Data":"hi"}}}},"Destination":{"ToAddresses":[%s]}}`, "%q"},
	"resend":   {"/emails", `{"from":"shop@example.test","subject":%q,"to":[%s],"text":"hi"}`, "%q"},
	"postmark": {"/email", `{"From":"shop@example.test","Subject":%q,"To":"%s","TextBody":"hi"}`, "%s"},
	"mailgun":  {"/v3/example.test/messages", "from=shop@example.test&subject=%s&to=%s&text=hi", "%s"},
}

func (m *mailer) overAPI(name, event string, to []string) []error {
	api, mediaType := providers[name], "application/json"
	var recipients []string
	for _, address := range to {
		recipients = append(recipients, fmt.Sprintf(api.recipient, address))
	}
	body := fmt.Sprintf(api.request, m.subject(event), strings.Join(recipients, ","))
	if name == "mailgun" {
		mediaType, body = "application/x-www-form-urlencoded", strings.ReplaceAll(body, "+", "%2B")
	}
	response, err := http.Post(os.Getenv("API")+api.path, mediaType, strings.NewReader(body))
	if err == nil {
		response.Body.Close()
		if status := response.StatusCode; status == http.StatusTooManyRequests || status >= 500 {
			err = &textproto.Error{Code: 451}
		} else if status >= 400 {
			err = &textproto.Error{Code: 550}
		}
	}
	return slices.Repeat([]error{err}, len(to))
}

func (m *mailer) serve() {
	http.HandleFunc("POST /events", func(w http.ResponseWriter, r *http.Request) {
		isNew := m.accept(r.FormValue("id"), strings.Fields(r.FormValue("to")))
		switch {
		case m.is("inline") && m.flush() != nil:
			w.WriteHeader(http.StatusBadGateway)
		case !isNew && !m.is("inline"):
			w.WriteHeader(http.StatusConflict)
		}
	})
	http.HandleFunc("POST /bounces", func(http.ResponseWriter, *http.Request) { m.accept("bounce", []string{"ops@example.test"}) })
	http.HandleFunc("POST /clock", func(_ http.ResponseWriter, r *http.Request) {
		seconds, _ := strconv.ParseFloat(r.FormValue("offset"), 64)
		m.offset.Store(int64(seconds * float64(time.Second)))
	})
	http.HandleFunc("GET /queue", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, len(m.due(time.Minute))) })
	// Only a second start finds the folder there.
	if m.is("forgets_opt_out") && os.Mkdir(filepath.Join(m.dir, "started"), 0o700) != nil {
		m.accept("nudge", []string{"left@example.test"})
	}
	if !m.is("inline") {
		go func() {
			for range time.Tick(20 * time.Millisecond) {
				_ = m.flush()
			}
		}()
	}
	_ = http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil)
}
