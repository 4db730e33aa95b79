package harness_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestFormsThatABrowserWouldNotSend(t *testing.T) {
	submits := func(name string, want record.State, says, page string) trial {
		return trial{name, want, says, none, func(s shop) {
			s.page(page).Click(harness.Click{}).Submit(harness.Submit{Sees: "POST"})
		}}
	}
	const form = `<form method=post action=/echo>`
	protected := func(name string, want record.State, says string, protect func(http.Handler) http.Handler) trial {
		return trial{name, want, says, none, func(s shop) {
			page := protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Referrer-Policy", "no-referrer")
				io.WriteString(w, "<html><form method=post></form>"+r.Method)
			}))
			s.mailTo(s.serve(page.ServeHTTP) + "/a").Click(harness.Click{}).Submit(harness.Submit{Sees: "POST"})
		}}
	}
	tryAll(t, []trial{
		submits("a box that a script would tick", record.Partial, "the browser option", form+`<input type=checkbox name=terms required>`),
		submits("a ticked box", record.Complete, "", form+`<input type=checkbox name=terms required checked>`),
		submits("a dialog", record.Partial, "only closes a dialog", `<form method=dialog action=/echo>`),
		submits("a policy", record.Partial, `has "form-action 'none'"`, `<meta http-equiv=content-security-policy content="form-action 'none'">`+form),
		protected("a check of Origin", record.Partial, "status 403", func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Origin") == "null" {
					w.WriteHeader(http.StatusForbidden)
				}
				next.ServeHTTP(w, r)
			})
		}),
		protected("a check of Sec-Fetch-Site", record.Complete, "", http.NewCrossOriginProtection().Handler),
	})
}

// played does steps in a run, and returns its record and what each step found.
func played(t *testing.T, options harness.Options, steps func(*harness.Run) []harness.Step) (*record.Record, []record.Check) {
	t.Helper()
	options.Within, options.Settle = patient, brief
	run, err := harness.Start(t.Context(), options)
	testkit.Must(t, err)
	var checks []record.Check
	for _, step := range steps(run) {
		checks = append(checks, run.Do(t.Context(), harness.Label{}, step).Step.Checks[0])
	}
	rec, _ := run.Close(t.Context())
	return rec, checks
}

func mailed(t *testing.T, run *harness.Run, html string, headers ...string) harness.Mail {
	ana := run.Address("ana")
	testkit.Must(t, testkit.Send(run.SMTPAddr(), testkit.Letter(ana, "Hi", html, headers...), ana))
	return harness.Mail{To: ana}
}

func TestWhatWasSentIsRecordedAndShownMasked(t *testing.T) {
	t.Parallel()
	app := shop{t: t}.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		io.WriteString(w, `<html><form method=post><input type=hidden name=id value=77><input name=sum><input type=password name=pw></form>`)
	})
	rec, checks := played(t, harness.Options{}, func(*harness.Run) []harness.Step {
		return []harness.Step{
			harness.Request{URL: app, Headers: map[string]string{"Authorization": "Bearer hunter2"}, JSON: map[string]any{"order": 421, "password": "hunter2"}},
			harness.Submit{Fields: map[string]string{"sum": "1,250.50 €", "pw": "hunter2"}},
			harness.Request{URL: app, Form: map[string]string{"to": "ana@example.test"}, Status: 422},
		}
	})
	testkit.Contains(t, rec.Steps[0].Input, "POST "+app, `"order":421`)
	testkit.Equal(t, "the form's input", rec.Steps[1].Input, "sum: 1,250.50 €\npw: ***")
	testkit.Contains(t, rec.Steps[2].Input, "to: ana@example.test")
	shown := strings.Join(append(checks[0].Notes, checks[1].Notes...), "\n")
	testkit.Contains(t, shown, "sent: POST "+app, `"order":421`, "id: 77 | sum: 1,250.50 € | pw: ***")
	testkit.Equal(t, "a secret is shown", strings.Contains(shown, "hunter2"), false)
	testkit.Equal(t, "notes on a request that passed", checks[2].Notes, nil)
}

func TestHTTPHeadersGoWithRequestsAndProbesOnly(t *testing.T) {
	t.Parallel()
	var seen []string
	app := shop{t: t}.serve(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.URL.Path+":"+r.Header.Get("X-Key"))
		if r.URL.Path == "/away" {
			http.Redirect(w, r, "http://other.test/there", http.StatusFound)
		}
		io.WriteString(w, `<html><form method=post action=/form></form>`)
	})
	options := harness.Options{HTTPHeaders: map[string]string{"x-key": "k"}, MapHosts: map[string]string{"other.test": app}}
	played(t, options, func(run *harness.Run) []harness.Step {
		return []harness.Step{
			harness.Request{URL: app + "/request"}, harness.Submit{},
			harness.Request{URL: app + "/own", Headers: map[string]string{"X-Key": "own"}},
			harness.Request{URL: app + "/away"}, harness.Submit{},
			harness.Effect{Probe: run.Fetch(harness.Request{URL: app + "/probe"})},
			mailed(t, run, `<a href="`+app+`/click">Confirm</a>`), harness.Click{}, harness.Submit{},
		}
	})
	testkit.Equal(t, "requests", strings.Join(seen[:9], " "), "/request:k /form:k /own:own /away:k /there: /form: /probe:k /click: /form:")
}

func TestWhatWasNotCheckedIsACaveat(t *testing.T) {
	t.Parallel()
	app := shop{t: t}.serve(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `<html><form><input name=twice pattern="(.)\1" value=ab></form>`)
	})
	_, checks := played(t, harness.Options{}, func(run *harness.Run) []harness.Step {
		mail := mailed(t, run, `<a data-cta href="`+app+`/a">Confirm</a> <a href="https://foreign.invalid/help">Help</a>`)
		return []harness.Step{mail, harness.CheckLinks{CTA: true}, harness.Click{}, harness.Submit{}}
	})
	for step, says := range map[int]string{1: "https://foreign.invalid/help", 3: `the pattern of field "twice"`} {
		testkit.Equal(t, "status", checks[step].Status, record.Pass)
		testkit.Equal(t, "kind", checks[step].Caveats[0].Kind, record.CaveatNotChecked)
		testkit.Contains(t, checks[step].Caveats[0].Text, says)
	}
}

func TestSendAgainIsRecorded(t *testing.T) {
	t.Parallel()
	app := shop{t: t}.serve(func(http.ResponseWriter, *http.Request) {})
	rec, _ := played(t, harness.Options{}, func(run *harness.Run) []harness.Step {
		again := func(ctx context.Context) error {
			_, _ = run.Fetch(harness.Request{URL: app, Body: "order 4711"})(ctx)
			return io.EOF
		}
		mail := mailed(t, run, `<a href="`+app+`/unsubscribe">Unsubscribe</a>`)
		return []harness.Step{mail, harness.Unsubscribe{SendAgain: again, Control: run.Address("bob")}}
	})
	testkit.Contains(t, rec.Steps[1].Input, "order 4711")
}
