//go:build interop

package interop

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// TestInboxFlows runs one flow at a time, since a tab that is not in front gets no news.
func TestInboxFlows(t *testing.T) {
	t.Parallel()
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stop := chromedp.NewExecAllocator(t.Context(), flags...)
	defer stop()
	tab, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	for _, flow := range []struct {
		name string
		run  func(inboxTab)
	}{
		{"first mail", inboxTab.firstMail}, {"place", inboxTab.keepsThePlace}, {"live", inboxTab.staysLive},
		{"keys", inboxTab.keys}, {"previews", inboxTab.previews}, {"phone", inboxTab.phone},
		{"checks", inboxTab.checks}, {"faults", inboxTab.faults}, {"answers", inboxTab.answers},
	} {
		t.Run(flow.name, func(t *testing.T) {
			b := inboxTab{t, serve(t), tab}
			b.do(chromedp.EmulateViewport(1280, 720))
			flow.run(b)
		})
	}
}

func (b inboxTab) firstMail() {
	b.open("/")
	for range 2 { // the second time, the inbox is empty because all was deleted
		b.holds(`$("#first-mail")`)
		command, err := eval[string](b, `$("#first-mail").innerText`)
		testkit.Must(b, err)
		mustRun(b.T, nil, "sh", "-c", command)
		b.next(func() { b.click(".row") })
		b.holds(`!$(".worst")`)
		b.pressToLeave("t")
		b.shows(".trace h1", "complete")
		b.holds(`window.confirm = () => true`)
		b.next(func() { b.click("#delete-all button") })
	}
}

func (b inboxTab) keepsThePlace() {
	for n := range 40 {
		b.send(fmt.Sprintf("Order %d.", n), fmt.Sprintf("Order %d has arrived.", n))
	}
	b.open("/?q=order")
	b.holds(`window.row = $$(".row")[25], row.focus(), sessionStorage.y = row.getBoundingClientRect().top, $("#rows").scrollTop`)
	inPlace := func(subject string) {
		b.Helper()
		b.holds(`document.activeElement.matches(".row") && document.activeElement.innerText.includes("` + subject + `")`)
		b.holds(`Math.abs(document.activeElement.getBoundingClientRect().top - sessionStorage.y) < 2`)
	}
	b.pressToLeave(kb.Enter)
	b.send("Order 100.", "A late order.")
	b.pressToLeave("u")
	inPlace("Order 14.")
	b.do(chromedp.Reload())
	inPlace("Order 14.")
	b.pressToLeave(kb.Enter)
	b.next(func() { b.holds(`history.back(), true`) })
	inPlace("Order 14.")

	b.pressToLeave(kb.Enter)
	b.pressToLeave("U")
	inPlace("Order 14.")
	b.holds(`document.activeElement.matches(".unread")`)
	b.pressToLeave(kb.Enter)
	b.pressToLeave("#")
	inPlace("Order 13.")
	b.pressToLeave("z")
	b.shows("h1", "Order 14.")
	b.pressToLeave("n")
	b.shows("h1", "Order 13.")

	b.open("/?q=late")
	b.holds(`window.confirm = () => true`)
	b.next(func() { b.click("#delete-found button") })
	b.shows("#list", "0 of 40 messages")
}

func (b inboxTab) staysLive() {
	b.open("/trace/t-1")
	b.shows("#detail", "It will show here")
	b.holds(`window.same = true`)
	b.send("Hello", "<p>Hello there</p>", "X-Trace-ID: t-1")
	b.shows(".trace h1", "t-1")
	b.holds(`window.folds = $$(".trace details"), folds.forEach(d => d.open = true), folds.at(-1).open = false, folds.length > 2`)
	b.api(http.MethodPost, "evidence", `{"evidence":"decision","trace_id":"t-1","action":"greet_warmly"}`)
	b.shows(".trace", "greet_warmly")
	b.holds(`same && (kept => kept.length > 2 && kept.every(d => d.open == (d != folds.at(-1))))(folds.filter(d => d.isConnected))`)

	b.openNewest()
	b.holds(`window.frame = $("iframe"), frame.onload = () => window.reloaded = true`)
	b.fill("#add-tag input", "seen")
	b.holds(`$("#add-tag").requestSubmit(), true`)
	b.shows("#own-tags", "seen")
	b.fill("#add-tag input", "half typed")
	b.send("Hello", "<p>Hello there</p>", "X-Trace-ID: t-1")
	b.shows(".copies", "got 2 copies")
	b.holds(`frame.isConnected && !window.reloaded && $("#add-tag input").value == "half typed"`)
	b.api(http.MethodDelete, "messages", "")
	b.shows("#detail", "was deleted")
}

// pastes checks what the clipboard holds, by way of the search box.
func (b inboxTab) pastes(want string) {
	b.Helper()
	b.holds(`$("#search").value = "", $("#search").focus(), true`)
	b.do(chromedp.KeyEvent("v", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.holds(fmt.Sprintf(`$("#search").value.trim() == %q`, want))
	b.press(kb.Escape)
}

func (b inboxTab) keys() {
	for n := range 10 {
		b.send(fmt.Sprint("Order ", n), "It has arrived.")
	}
	b.send("Sign in", `<body style="margin:0"><p style="margin:0;font-size:60px">Welcome</p><p>Your code is 481516.</p>`)
	b.openNewest()
	b.holds(`document.activeElement.id == "detail"`)
	b.press("c")
	b.shows("#copied", "Copied")
	b.pastes("481516")
	b.holds(`$$("#list a, #list button").filter(e => e.tabIndex == 0).length < 8`)

	corner, err := eval[[]float64](b, `(r => [r.x, r.y])($("iframe").getBoundingClientRect())`)
	testkit.Must(b, err)
	eventually(b.T, func() bool { // the frame may not be drawn yet
		b.do(chromedp.MouseClickXY(corner[0]+40, corner[1]+30, chromedp.ClickCount(2)))
		taken, _ := eval[bool](b, `document.activeElement.matches(".stage")`)
		return taken
	})
	b.pressToLeave("]")
	b.shows(".tabs [aria-current]", "Text")
}

// frameIs reads the screen, since nothing else can see into the mail's frame.
func (b inboxTab) frameIs(want color.RGBA) {
	b.Helper()
	eventually(b.T, func() bool {
		at, _ := eval[[]int](b, `(r => [r.x + 20, r.y + 100].map(Math.round))($("iframe").getBoundingClientRect())`)
		shot, _ := chromedp.Run(b.tab, chromedp.CaptureScreenshot())
		screen, err := png.Decode(bytes.NewReader(shot))
		return err == nil && at != nil && color.RGBAModel.Convert(screen.At(at[0], at[1])) == want
	})
}

func (b inboxTab) previews() {
	for _, subject := range []string{"One", "Two"} {
		b.send(subject, `<style>html { background: #f00 } @media (max-width: 400px) { html { background: #0f0 } }
			@media (prefers-color-scheme: dark) { html { background: #00f } }</style><p>`+subject)
	}
	b.openNewest()
	b.frameIs(color.RGBA{R: 255, A: 255})
	b.click("[value=phone]")
	b.frameIs(color.RGBA{G: 255, A: 255})
	b.click("[value=dark]")
	b.frameIs(color.RGBA{B: 255, A: 255})
	b.pressToLeave("n")
	b.frameIs(color.RGBA{B: 255, A: 255})
	b.holds(`$("iframe").offsetWidth == 375 && !$(".notice")`)
}

func (b inboxTab) phone() {
	b.do(chromedp.EmulateViewport(375, 667))
	b.send("تم شحن طلبك!", "<p>Hello {{name}}, <a href=https://shop.example.test/"+strings.Repeat("long", 40)+">Track your order</a></p>")
	b.open("/")
	b.holds(`$(".subject:dir(rtl)") && $(".row .error")`)
	b.next(func() { b.click(".row") })
	b.holds(`$("h1:dir(rtl)") && $("#detail").scrollWidth <= innerWidth`)
	b.holds(`$$(".worst, .action .copy, .tabs a").map(e => e.getBoundingClientRect()).every(r => r.right <= innerWidth && r.bottom <= innerHeight)`)
	b.next(func() { b.click(".worst") })
	b.shows(".panel", "{{name}}")
}

func (b inboxTab) checks() {
	var requests atomic.Int32
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/gone" {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer app.Close()
	var picture bytes.Buffer
	testkit.Must(b, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	b.send("Links", "--b\nContent-Type: text/html\n\n<a href="+app.URL+"/here>Confirm your email</a><img src="+app.URL+"/gone>\n"+
		"--b\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n"+
		base64.StdEncoding.EncodeToString(picture.Bytes())+"\n--b--", "Content-Type: multipart/mixed; boundary=b")
	b.openNewest()
	b.next(func() { b.click(".tabs [href$=attachments]") })
	b.holds(`$(".files img").naturalWidth`)
	b.next(func() { b.click(".tabs [href$=links]") })
	testkit.Equal(b, "requests before the check", requests.Load(), 0)
	b.click("[data-result=checked] button")
	b.shows("#checked li:has(.fail)", "/gone")
	b.shows("#checked li:has(.unknown)", "may spend the call to action")
	b.click("[name=spend]")
	b.click("[data-result=checked] button")
	b.shows("#checked li:has(.pass)", "/here")
}

func (b inboxTab) faults() {
	b.open("/ui/faults")
	b.fill("#new-fault [name=do]", "200")
	b.click("#new-fault button")
	b.shows("#refused", "from 400 to 599")
	b.fill("#new-fault [name=do]", "550")
	b.click("#new-fault [name=always]")
	b.click("#new-fault button")
	b.shows("#armed", "every time")
	testkit.Refused(b, testkit.Send(b.SMTP, "Subject: No\r\n\r\nNo\r\n", "ana@example.test"), "550")
	b.shows("#armed", "Fired 1 time")
	b.click("#armed button")
	b.shows("#armed", "All mail is accepted")
	b.send("Yes", "Yes")
}

func (b inboxTab) answers() {
	app := b // a second server stands in for the application
	app.send("Hello", "Hello")
	app.openNewest()
	app.holds(`!$("#answer")`)

	b.served = serve(b.T, "--inbound-smtp", app.SMTP)
	b.send("Shall we?", "Say yes.")
	b.openNewest()
	b.press("r")
	b.holds(`document.activeElement.matches("textarea")`)
	b.press("#yes")
	b.click("#reply button")
	b.shows("#receipt", "The application took it")
	testkit.Contains(b, app.api(http.MethodGet, "message/latest", ""), "Re: Shall we?", "#yes")
	b.click("[value=away]")
	b.shows("#receipt", "Out of office")
	testkit.Contains(b, app.api(http.MethodGet, "message/latest/raw", ""), "auto-replied")
	b.click("[value=hard]")
	b.shows("#receipt", "Hard bounce")
	testkit.Contains(b, app.api(http.MethodGet, "message/latest/raw", ""), "5.1.1")
	app.kill()
	b.click("[value=complain]")
	b.shows("#receipt.fail", "did not take it")
}
