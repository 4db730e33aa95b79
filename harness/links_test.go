package harness_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
)

func TestClick(t *testing.T) {
	clicks := func(name string, want record.State, says string, click harness.Click) trial {
		return trial{name, want, says, none, func(s shop) { s.page(`<h1>Hello</h1><p hidden>secret</p><script>"unseen"</script>`).Click(click) }}
	}
	answers := func(name string, want record.State, says string, handler http.HandlerFunc) trial {
		return trial{name, want, says, none, func(s shop) { s.mailTo(s.serve(handler) + "/a").Click(harness.Click{}) }}
	}
	tryAll(t, []trial{
		clicks("all holds", record.Complete, "", harness.Click{Selector: "p a", Status: 200, LandsOn: "/start", Sees: "hello", NotSees: "secret"}),
		clicks("status", record.Partial, "status 404", harness.Click{Status: 404}),
		clicks("lands on", record.Partial, "to land on /sta", harness.Click{LandsOn: "/sta"}),
		clicks("sees", record.Partial, "only a click in a browser", harness.Click{Sees: "unseen"}),
		clicks("not sees", record.Partial, "does not show", harness.Click{NotSees: "Hello"}),
		clicks("no such link", record.Partial, `it has "Confirm"`, harness.Click{Text: "Pay"}),
		clicks("no browser", record.Unverified, "Options.Browser", harness.Click{Browser: true}),
		answers("an error page", record.Partial, "status 500", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }),
		answers("a loop", record.Partial, "20", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/a", http.StatusFound) }),
		answers("an endless page", record.Unverified, "16 MiB", func(w http.ResponseWriter, _ *http.Request) { w.Write(make([]byte, 17<<20)) }),
		answers("a redirect to a host that is not allowed", record.Unverified, "allow the host app.invalid", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://app.invalid/", http.StatusFound)
		}),
		{"a scanner spends a link that then leads to the same path", record.Unverified, "the person to", none, func(s shop) {
			query := ""
			s.mailTo(s.serve(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/a" {
					http.Redirect(w, r, "/home"+query, http.StatusFound)
					query = "?error=spent"
				}
			}) + "/a").Click(harness.Click{Scanner: true, LandsOn: "/home"})
		}},
		{"an ambiguous link", record.Partial, `candidate "Open B"`, none, func(s shop) {
			s.send(s.ana, "Hi", `<a href="http://127.0.0.1:1/a">Open A</a> <a href="http://127.0.0.1:1/b">Open B</a>`)
			s.ExpectMail(harness.Mail{}).Click(harness.Click{Text: "Open"})
		}},
		{"no answer in time", record.Unverified, "may still have had its effect", none, func(s shop) {
			s.mailTo(s.serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }) + "/a").Click(harness.Click{Within: brief})
		}},
		{"links and images", record.Partial, "/gone: status 404", none, func(s shop) {
			base := s.serve(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/confirm" || r.URL.Path == "/unsubscribe" {
					panic("a link that can be spent was requested")
				}
				http.NotFound(w, r)
			})
			s.send(s.ana, "Hi", strings.ReplaceAll(`<p><a href="@/confirm">Confirm</a></p><img src="@/gone"><a href="@/unsubscribe">Unsubscribe</a>`, "@", base))
			s.ExpectMail(harness.Mail{}).CheckLinks(harness.CheckLinks{})
		}},
		{"no link that may be checked", record.Unverified, "not checked", none, func(s shop) { s.mailTo("https://app.invalid/a").CheckLinks(harness.CheckLinks{CTA: true}) }},
	})
}

func TestCookiesRedirectsAndMappedHosts(t *testing.T) {
	var requests []string
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests = append(requests, r.Host+r.URL.Path+" "+r.Header.Get("Cookie")+r.Header.Get("X-Trace-ID"))
		switch r.URL.Path {
		case "/trigger":
			http.SetCookie(w, &http.Cookie{Name: "admin", Value: "1"})
		case "/a":
			http.SetCookie(w, &http.Cookie{Name: "person", Value: "1", Secure: true})
			http.Redirect(w, r, "/b", http.StatusFound)
		case "/b":
			io.WriteString(w, `<html><meta http-equiv="refresh" content="0; url=/c"></html>`)
		}
	}))
	defer app.Close()
	h := harness.New(t, harness.Options{Within: patient, MapHosts: map[string]string{"app.example.test": app.URL}})
	h.Open(harness.Request{URL: "https://app.example.test/trigger"})
	mail := shop{h, t, h.Address("ana")}.mailTo("https://app.example.test/a")
	for _, fresh := range []bool{false, false, true} {
		mail.Click(harness.Click{LandsOn: "/c", Fresh: fresh})
	}
	h.Drained()
	testkit.Equal(t, "requests", strings.ReplaceAll(strings.Join(requests, ","), "app.example.test", ""), "/trigger "+h.TraceID()+
		",/a ,/b person=1,/c person=1,/a person=1,/b person=1,/c person=1,/a ,/b person=1,/c person=1")
}

func TestSubmit(t *testing.T) {
	const page = `<form action="/echo" id="search"><input name="q"></form>
<form method="post" action="/echo"><input type="hidden" name="csrf" value="t"><label>New password <input type="password" name="pw"></label>
<select name="plan"><option value="1">Free<option value="2">Pro</select><input type="checkbox" name="news" checked><input type="checkbox" name="terms" value="yes">
<input type="radio" name="size" value="s" checked><input type="radio" name="size" value="l"><input name="off" disabled value="x"><textarea name="note">n</textarea>
<button name="do" value="save">Save</button><button name="do" value="drop">Delete</button></form>`
	submits := func(name string, want record.State, says string, submit harness.Submit) trial {
		return trial{name, want, says, none, func(s shop) { s.page(page).Click(harness.Click{}).Submit(submit) }}
	}
	type fields = map[string]string
	tryAll(t, []trial{
		submits("defaults", record.Complete, "", harness.Submit{Fields: fields{"pw": "x"}, Sees: "POST [csrf=t do=save news=on note=n plan=1 pw=x size=s]"}),
		submits("every control", record.Complete, "", harness.Submit{
			Fields: fields{"New password": "x", "plan": "Pro", "news": "false", "terms": "true", "size": "l"}, Button: "Delete",
			Sees: "POST [csrf=t do=drop note=n plan=2 pw=x size=l terms=yes]",
		}),
		submits("by selector", record.Complete, "", harness.Submit{Form: "#search", Sees: "GET [q=]"}),
		submits("an unknown field", record.Partial, "pw, plan", harness.Submit{Fields: fields{"password": "x"}}),
		submits("an unknown option", record.Partial, "plan", harness.Submit{Fields: fields{"plan": "Gold"}}),
		submits("two forms", record.Partial, "2 forms fit", harness.Submit{}),
	})
}

func TestUnsubscribe(t *testing.T) {
	bySendingAgain := func(via string, bugs ...notifier.Bug) func(shop) {
		return func(s shop) {
			app, order := s.notifier(bugs...), 1
			app.OrderDelivered(s.TraceID(), s.ana, order)
			s.ExpectMail(harness.Mail{To: s.ana}).Unsubscribe(harness.Unsubscribe{
				Via: via, Control: s.Address("bob"),
				SendAgain: func(context.Context) error {
					order++
					app.OrderDelivered(s.TraceID(), s.Address("bob"), order, s.ana)
					return nil
				},
			})
			s.Drained()
		}
	}
	offers := func(name string, want record.State, says string, headers ...string) trial {
		return trial{name, want, says, none, func(s shop) { s.mailTo("http://127.0.0.1:1/a", headers...).Unsubscribe(harness.Unsubscribe{}) }}
	}
	const oneClick = "List-Unsubscribe-Post: List-Unsubscribe=One-Click"
	accepting := func(s shop) *harness.Delivery {
		url := s.serve(func(http.ResponseWriter, *http.Request) {})
		return s.mailTo(url+"/a", "List-Unsubscribe: <"+url+"/u>", oneClick)
	}
	thenSilence := func(trigger func(shop)) func(shop) {
		return func(s shop) {
			accepting(s).Unsubscribe(harness.Unsubscribe{})
			trigger(s)
			s.ExpectNoMail(harness.NoMail{To: s.ana})
		}
	}
	tryAll(t, []trial{
		{"one click", record.Complete, "", none, bySendingAgain("")},
		{"the link", record.Complete, "", none, bySendingAgain("link")},
		{"ignored", record.SideEffect, "no mail to ana", none, bySendingAgain("", notifier.UnsubscribeIgnored)},
		{"a redirect", record.Partial, "RFC 8058 forbids", none, bySendingAgain("", notifier.OneClickRedirects)},
		{"on GET", record.SideEffect, "changes nothing", harness.Options{Within: time.Second}, bySendingAgain("", notifier.UnsubscribeOnGet)},
		offers("nothing", record.Partial, "offers none"),
		offers("mailto", record.Unverified, "say via mailto", "List-Unsubscribe: <mailto:stop@example.test>"),
		offers("a header that clients ignore", record.Partial, "clients ignore", "List-Unsubscribe: https://app.invalid/u", oneClick),
		{"a link that the provider adds", record.Unverified, "the provider adds it", none, func(s shop) {
			s.Open(harness.Request{URL: s.ProviderURL() + "/v3/mail/send", JSON: json.RawMessage(`{"asm": {"group_id": 1}, "subject": "Hi",
"from": {"email": "shop@example.test"}, "personalizations": [{"to": [{"email": "` + s.ana + `"}]}],
"content": [{"type": "text/html", "value": "<a href=\"<%asm_group_unsubscribe_raw_url%>\">Unsubscribe</a>"}]}`)})
			s.ExpectMail(harness.Mail{}).Unsubscribe(harness.Unsubscribe{})
		}},
		offers("plain http", record.Partial, "an https URL", "List-Unsubscribe: <http://app.invalid/u>", oneClick),
		{"a 200 alone", record.Unverified, "200 proves nothing", none, func(s shop) {
			var requests []string
			url := s.serve(func(_ http.ResponseWriter, r *http.Request) {
				kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
				requests = append(requests, strings.TrimSpace(r.Method+" "+kind+" "+r.PostFormValue("List-Unsubscribe")))
			})
			s.mailTo(url+"/a", "List-Unsubscribe: <"+url+"/u>", oneClick).Unsubscribe(harness.Unsubscribe{})
			testkit.Equal(s.t, "requests", requests, []string{"GET", "POST multipart/form-data One-Click", "POST application/x-www-form-urlencoded One-Click"})
		}},
		{"silence without a trigger", record.Unverified, "for a control recipient too", none, thenSilence(func(shop) {})},
		{"silence beside mail to another", record.Complete, "", none, thenSilence(func(s shop) {
			s.send(s.Address("bob"), "News", "news")
			s.ExpectMail(harness.Mail{To: s.Address("bob")})
		})},
		{"silence after a decision", record.Complete, "", none, thenSilence(func(s shop) {
			s.log("decision", `"action":"none","time":%q`, time.Now().Format(time.RFC3339Nano))
		})},
		{"an effect that held before", record.Unverified, "held before", none, func(s shop) {
			effect := harness.Effect{Probe: value(0), Want: 0}
			accepting(s).Unsubscribe(harness.Unsubscribe{Effect: &effect})
			s.ExpectEffect(effect)
		}},
		{"a control that gets nothing", record.Unverified, "silence proves nothing", harness.Options{Within: 2 * time.Second}, func(s shop) {
			s.notifier().OrderDelivered(s.TraceID(), s.ana, 1)
			s.ExpectMail(harness.Mail{}).Unsubscribe(harness.Unsubscribe{Via: "link", Control: s.Address("bob"), SendAgain: func(context.Context) error { return nil }})
		}},
	})
}
