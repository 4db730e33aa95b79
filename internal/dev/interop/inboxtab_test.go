//go:build interop

package interop

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// inboxTab is a browser's tab on the inbox of one server.
type inboxTab struct {
	*testing.T
	served
	tab context.Context
}

func (b inboxTab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	testkit.Must(b, chromedp.Do(b.tab, actions...))
}

func (b inboxTab) open(path string) { b.do(chromedp.Navigate(b.URL + path)) }

// eval gives its script $ and $$, and gives up on a page that is still loading.
func eval[T any](b inboxTab, script string) (T, error) {
	return chromedp.Run(b.tab, chromedp.Evaluate[T](`{
		const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)];
		if (document.readyState != "complete") throw "loading";`+script+`}`))
}

func (b inboxTab) holds(script string) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		done, err := eval[bool](b, "!!("+script+")")
		if done {
			return
		}
		if time.Now().After(deadline) {
			text, _ := eval[string](b, `location.href + "\n" + document.activeElement.outerHTML.slice(0, 200) + "\n" + $("#detail").innerText`)
			b.Fatalf("never held: %s (%v)\n%s", script, err, text)
		}
	}
}

func (b inboxTab) shows(selector, text string) {
	b.Helper()
	b.holds(fmt.Sprintf(`$(%q).innerText.includes(%q)`, selector, text))
}

func (b inboxTab) click(selector string) {
	b.Helper()
	b.holds(fmt.Sprintf(`($(%q).click(), true)`, selector))
}

func (b inboxTab) fill(selector, text string) {
	b.Helper()
	b.holds(fmt.Sprintf(`$(%q).value = %q`, selector, text))
}

func (b inboxTab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// next does something that loads a page, and waits for that page.
func (b inboxTab) next(action func()) {
	b.Helper()
	b.holds(`window.left = true`)
	action()
	b.holds(`!window.left`)
}

func (b inboxTab) pressToLeave(key string) {
	b.Helper()
	b.next(func() { b.press(key) })
}

func (b inboxTab) send(subject, body string, headers ...string) {
	b.Helper()
	testkit.Must(b, testkit.Send(b.SMTP, testkit.Letter("ana@example.test", subject, body, headers...), "ana@example.test"))
}

func (b inboxTab) openNewest() {
	b.Helper()
	b.open("/")
	b.next(func() { b.click(".row") })
}

// api is another client of the server.
func (b inboxTab) api(method, path, body string) string {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), method, b.URL+"/api/v1/"+path, strings.NewReader(body))
	testkit.Must(b, err)
	response, err := http.DefaultClient.Do(request)
	testkit.Must(b, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testkit.Must(b, err)
	return string(answer)
}
