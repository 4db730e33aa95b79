//go:build interop

package interop

import (
	"bytes"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/browser"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// scriptedApp has a landing page that is empty without JavaScript. It counts its requests.
func scriptedApp(t *testing.T) (url string, requests func() string) {
	var mu sync.Mutex
	var seen []string
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/favicon.ico" {
			seen = append(seen, strings.Join(strings.Fields(r.Method+" "+r.URL.Path+" "+r.Header.Get("Cookie")+" "+string(body)), " "))
		}
		switch r.URL.Path {
		case "/confirm":
			http.SetCookie(w, &http.Cookie{Name: "person", Value: "1"})
			http.Redirect(w, r, "/app", http.StatusFound)
		case "/away":
			http.Redirect(w, r, "http://elsewhere.invalid/", http.StatusFound)
		case "/app":
			io.WriteString(w, `<!doctype html><body><noscript><input name=none></noscript><script>
document.body.insertAdjacentHTML("beforeend", "<h1>Choose a password</h1><form><input name=pw><input type=checkbox name=ok><button>Save</button></form>");
document.forms[0].onsubmit = async e => {
  e.preventDefault();
  await fetch("/save", {method: "POST", body: new URLSearchParams(new FormData(e.target))});
  document.body.textContent = "Password " + "saved";
};
new Image().src = "https://tracker.invalid/pixel";
console.error("a handled fault");
missing();
</script>`)
		case "/save":
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(app.Close)
	return app.URL, func() string { mu.Lock(); defer mu.Unlock(); return strings.Join(seen, ", ") }
}

func TestClicksInChromium(t *testing.T) {
	chromium, err := browser.New(browser.Config{})
	testkit.Must(t, err)
	defer chromium.Close()
	try := func(path string, steps ...harness.Step) (*record.Record, string, string) {
		url, requests := scriptedApp(t)
		run, err := harness.Start(t.Context(), harness.Options{Within: patience, Browser: chromium, MapHosts: map[string]string{"app.example.test": url}})
		testkit.Must(t, err)
		body := `<p><a href="https://app.example.test` + path + `">Confirm</a><img src="` + url + `/opened"></p>`
		testkit.Must(t, testkit.Send(run.SMTPAddr(), testkit.Letter(run.Address("ana"), "Hi", body), run.Address("ana")))
		_, text := judged(t, run, append([]harness.Step{harness.Mail{}}, steps...)...)
		rec, _ := run.Close(t.Context())
		return rec, text, requests()
	}
	rec, text, requests := try("/confirm",
		harness.Click{Browser: true, LandsOn: "https://app.example.test/app", Sees: "Choose a password"},
		harness.Submit{Fields: map[string]string{"pw": `a"b`, "ok": "true"}, Sees: "Password saved", NotSees: "Choose"},
		harness.Click{}, harness.Click{Browser: true, Fresh: true})
	testkit.Contains(t, text, "complete: ")
	testkit.Equal(t, "requests", requests, "GET /confirm, GET /app person=1, POST /save person=1 pw=a%22b&ok=on, GET /confirm person=1, GET /app person=1, GET /confirm, GET /app person=1")
	testkit.Contains(t, strings.Join(rec.Steps[1].Pages[0].Console, "\n"), "a handled fault", "missing is not defined", "tracker.invalid is not allowed")
	for _, shot := range rec.Steps[1].Screenshots[:2] {
		_, err := png.Decode(bytes.NewReader(shot.PNG))
		testkit.Must(t, err)
	}

	_, text, _ = try("/gone", harness.Click{Browser: true, Within: 3 * time.Second})
	testkit.Contains(t, text, "partial: ", "status 404")
	_, text, _ = try("/away", harness.Click{Browser: true, Within: 3 * time.Second})
	testkit.Contains(t, text, "unverified: ", "allow the host elsewhere.invalid")
}

func TestScenarioInChromium(t *testing.T) {
	url, _ := scriptedApp(t)
	text := `steps:
  - http:
      url: ${provider.url}/emails
      json: {from: a@example.test, to: "${address.ana}", subject: Hi, html: '<a href="` + url + `/confirm">Confirm</a>'}
  - mail:
  - click: {browser: true, sees: Choose a password}
  - submit: {fields: {pw: s3cret}, sees: Password saved}
`
	dir := t.TempDir()
	mustRun(t, nil, binary(t), "run", writeFile(t, "a.yaml", text), "--within", patience.String(), "--report", dir)
	page, err := os.ReadFile(filepath.Join(dir, "index.html"))
	testkit.Must(t, err)
	testkit.Equal(t, "screenshots in the report", bytes.Count(page, []byte("data:image/png")), 3)
	stdout, _, exit := runProgram(t, nil, binary(t), "run", writeFile(t, "b.yaml", strings.Replace(text, "browser: true, ", "", 1)))
	testkit.Equal(t, "exit status without the browser", exit, 1)
	testkit.Contains(t, stdout, "only a click in a browser")
}

func TestWebInboxInChromium(t *testing.T) {
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stop := chromedp.NewExecAllocator(t.Context(), flags...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	holds := func(script string) {
		t.Helper()
		eventually(t, func() bool {
			done, _ := chromedp.Run(ctx, chromedp.Evaluate[bool]("!!("+script+")")) // it fails between pages
			return done
		})
	}
	click := func(selector string) {
		t.Helper()
		holds(`(link => link && (link.click(), true))(document.querySelector('` + selector + `'))`)
	}
	s := serve(t)
	spy, requests := scriptedApp(t)
	testkit.Must(t, chromedp.Do(ctx, chromedp.Navigate(s.URL)))
	holds(`(window.unchanged = true) && document.body.innerText.includes("` + s.SMTP + `")`)

	hostile := strings.ReplaceAll(`<h1>Hello</h1><script>fetch("@/script"); top.document.title = "taken"</script><img src="@/image" onerror="fetch('@/onerror')">
<link rel="stylesheet" href="@/style"><link rel="prefetch" href="@/prefetch"><style>@import "@/import"; h1{background:url(@/background)}</style><iframe src="@/frame"></iframe>
<meta http-equiv="refresh" content="0;url=@/refresh"><object data="@/object"></object><video poster="@/poster"></video><svg><image href="@/svg"/></svg>`, "@/", spy+"/")
	testkit.Must(t, testkit.Send(s.SMTP, testkit.Letter("ana@example.test", `Live <img src=`+spy+`/subject>`, hostile, "X-Trace-ID: trace-1"), "ana@example.test"))
	holds(`window.unchanged && document.body.innerText.includes("Live <img")`)
	click(`a[href^="/message/"]`)
	holds(`document.querySelector("iframe") && document.readyState == "complete"`)
	click(`a[href^="/trace/"]`)
	holds(`location.pathname == "/trace/trace-1" && document.readyState == "complete" && /decision/i.test(document.body.innerText) && document.title != "taken"`)
	testkit.Must(t, chromedp.Do(ctx, chromedp.Navigate(s.URL+"/view/latest.html")))
	holds(`document.body.innerText.includes("Hello") && document.title != "taken"`)
	testkit.Equal(t, "requests that the mail made", requests(), "")
}
