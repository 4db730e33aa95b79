package harness_test

import (
	"fmt"
	"net"
	"net/http"
	"net/smtp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// outboxApp is this test binary as an application: POST /send?to= files a job, and a worker
// mails it and then marks it. Its bugs are named by the environment.
func outboxApp() {
	dir, bug := os.Getenv("STATE"), os.Getenv("BUG")
	fmt.Println("starting")
	if bug == "dies" || bug == "single" && os.Mkdir(filepath.Join(dir, ".lock"), 0o700) != nil {
		os.Exit(7)
	}
	send := func(to string) error {
		id := to
		if bug == "new_id" {
			id = fmt.Sprint(time.Now().UnixNano(), "@app")
		}
		return smtp.SendMail(os.Getenv("SMTP"), nil, "shop@example.test", []string{to}, []byte(testkit.Letter(to, "Receipt", "hi", "Message-ID: <"+id+">")))
	}
	jobs := func() []string { found, _ := filepath.Glob(filepath.Join(dir, "*.job")); return found }
	go func() {
		for range time.Tick(2 * time.Millisecond) {
			for _, job := range jobs() {
				if bug == "marks_first" && os.Remove(job) != nil {
					continue
				}
				if send(strings.TrimSuffix(filepath.Base(job), ".job")) == nil {
					os.Remove(job)
				}
			}
		}
	}()
	seen := map[string]bool{}
	http.HandleFunc("POST /send", func(_ http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); !seen[to] {
			seen[to] = true
			_ = os.WriteFile(filepath.Join(dir, to+".job"), nil, 0o600)
		}
	})
	http.HandleFunc("POST /now", func(w http.ResponseWriter, r *http.Request) {
		if send(r.FormValue("to")) != nil {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	http.HandleFunc("POST /once", func(w http.ResponseWriter, r *http.Request) {
		if os.Mkdir(filepath.Join(dir, "taken"), 0o700) != nil {
			w.WriteHeader(http.StatusConflict)
		} else {
			_ = send(r.FormValue("to"))
		}
	})
	http.HandleFunc("POST /exit", func(http.ResponseWriter, *http.Request) { os.Exit(9) })
	http.HandleFunc("GET /queue", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, len(jobs())) })
	_ = http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil)
}

func (s shop) outboxApp(bug string) harness.App {
	return harness.App{
		Run: []string{os.Args[0]}, Ready: "http://127.0.0.1:${port}/queue",
		Env: map[string]string{"BE_THE_APP": "1", "PORT": "${port}", "SMTP": s.SMTPAddr(), "STATE": s.t.TempDir(), "BUG": bug},
	}
}

// startOutbox returns a function that posts to a path of the application.
func (s shop) startOutbox(bug string) func(path string) {
	base := "http://127.0.0.1:" + s.StartApp(s.outboxApp(bug))
	s.SetIdle(harness.Effect{Probe: s.Fetch(harness.Request{URL: base + "/queue"})})
	return func(path string) { s.Open(harness.Request{URL: base + path, Form: map[string]string{"to": s.ana}}) }
}

func TestHazards(t *testing.T) {
	atLeastOnce, atMostOnce := harness.Options{Guarantee: record.AtLeastOnce}, harness.Options{Guarantee: record.AtMostOnce}
	under := func(fault harness.Fault, bug, path string) func(shop) {
		return func(s shop) {
			post := s.startOutbox(bug)
			s.Fault(fault)
			post(path)
			s.AwaitFault()
			s.ExpectMail(harness.Mail{To: s.ana, Within: map[bool]time.Duration{true: brief}[bug == "marks_first"]})
		}
	}
	crash, early := harness.Fault{Do: "crash"}, harness.Fault{Do: "crash", At: "data"}
	tryAll(t, []trial{
		{"a crash after the mail", record.SideEffect, "crash_replay", none, under(crash, "", "/send")},
		{"its copy is tolerated", record.Complete, "", atLeastOnce, under(crash, "", "/send")},
		{"but not under a new Message-ID", record.SideEffect, "crash_replay", atLeastOnce, under(crash, "new_id", "/send")},
		{"a crash before the mail", record.Complete, "", none, under(early, "", "/send")},
		{"that loses it", record.Partial, "the sender is drained", atLeastOnce, under(early, "marks_first", "/send")},
		{"as at most once allows", record.Complete, "", atMostOnce, under(early, "marks_first", "/send")},
		{"a trigger that a crash cuts off comes again", record.Complete, "", none, under(early, "", "/now")},
		{"and may be turned down as a repeat", record.Complete, "", none, under(crash, "", "/once")},
		{"as may one that is sent again on purpose", record.Complete, "", none, func(s shop) {
			url := "http://127.0.0.1:" + s.StartApp(s.outboxApp("")) + "/once"
			s.Open(harness.Request{URL: url, Form: map[string]string{"to": s.ana}})
			s.Open(harness.Request{URL: url, Form: map[string]string{"to": s.ana}, Again: true})
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
		{"which must not break the application", record.Partial, "a status below 500", none, func(s shop) {
			s.Open(harness.Request{URL: s.serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }), Again: true})
		}},
		{"a trigger that a passing fault fails comes again", record.Complete, "", atLeastOnce, under(harness.Fault{At: "rcpt", Do: "451"}, "", "/now")},
		{"but not without a guarantee", record.Partial, "status 502", none, under(harness.Fault{At: "rcpt", Do: "451"}, "", "/now")},
		{"nor after a final refusal", record.Partial, "status 502", atLeastOnce, under(harness.Fault{At: "rcpt", Do: "550"}, "", "/now")},
		{"a replica of a worker without a lock", record.SideEffect, "concurrent_workers", none, under(harness.Fault{Do: "replica", For: 2 * time.Second}, "", "/send")},
		{"a replica of one that takes its job", record.Complete, "", none, func(s shop) {
			post := s.startOutbox("marks_first")
			s.Fault(harness.Fault{Do: "replica"})
			post("/send")
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
		{"a replica that does not start", record.Unverified, "a second copy does not start: it ended with exit status 7", none, under(harness.Fault{Do: "replica"}, "single", "/send")},
		{"a restart loses what was in memory", record.SideEffect, "callback_replay", none, func(s shop) {
			post := s.startOutbox("new_id")
			post("/send")
			s.ExpectMail(harness.Mail{To: s.ana})
			s.Restart(harness.Restart{Signal: "kill"})
			post("/send")
		}},
		{"a restart alone", record.Complete, "", none, func(s shop) {
			s.startOutbox("")("/send")
			s.Restart(harness.Restart{})
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
		{"a restart of nothing", record.Unverified, "has not started the application", none, func(s shop) { s.Restart(harness.Restart{}) }},
		{"a crash of nothing", record.Unverified, "has not started the application", none, func(s shop) { s.Fault(crash) }},
		{"an application that never gets ready", record.Unverified, "starting", none, func(s shop) { s.startOutbox("dies") }},
		{"a setup command that fails", record.Unverified, "the setup command", none, func(s shop) {
			app := s.outboxApp("dies")
			app.Setup, app.Run = [][]string{app.Run}, nil
			s.StartApp(app)
		}},
		{"an application that dies", record.Unverified, "exit status 9", none, func(s shop) {
			post := s.startOutbox("")
			post("/exit")
		}},
	})
}

func TestAStoppedApplicationLeavesNoPort(t *testing.T) {
	t.Parallel()
	var port string
	try(t, none, func(s shop) {
		port = s.StartApp(s.outboxApp(""))
		s.Restart(harness.Restart{})
		s.Drained()
		s.ExpectNoMail(harness.NoMail{})
	})
	_, err := net.Dial("tcp", "127.0.0.1:"+port)
	testkit.Refused(t, err, "refused")
}
