package browser

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/transport/web"
)

var (
	//go:embed look.js
	lookScript string
	//go:embed submit.js
	submitScript string
)

type tab struct {
	*session
	own     context.Context
	traffic *traffic
}

func (t *tab) Visit(ctx context.Context, link string) error {
	own, cancel := bounded(ctx, t.own)
	defer cancel()
	to, err := url.Parse(link)
	if err == nil {
		err = t.gate.network.Permits(to)
	}
	if err != nil {
		return err
	}
	if err := t.bringCookies(own, to); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	result, err := chromedp.Call(own, page.Navigate, page.NavigateParams{URL: link})
	if err = cmp.Or(ctx.Err(), err, t.traffic.awaitQuiet(ctx)); err == nil && result.ErrorText != "" && !t.traffic.hasPage() {
		return errors.New(result.ErrorText)
	}
	return err
}

var sameSite = map[http.SameSite]network.CookieSameSite{
	http.SameSiteStrictMode: network.CookieSameSiteStrict,
	http.SameSiteLaxMode:    network.CookieSameSiteLax,
	http.SameSiteNoneMode:   network.CookieSameSiteNone,
}

// bringCookies gives the browser those that the person got without it.
func (t *tab) bringCookies(own context.Context, to *url.URL) error {
	has, err := chromedp.Call(own, network.GetCookies, network.GetCookiesParams{URLs: []string{to.String()}})
	if err != nil {
		return err
	}
	for _, cookie := range t.jar.Cookies(to) {
		if slices.ContainsFunc(has.Cookies, func(c *network.Cookie) bool { return c.Name == cookie.Name && c.Value == cookie.Value }) {
			continue
		}
		params := network.SetCookieParams{
			Name: cookie.Name, Value: cookie.Value, URL: to.String(), Path: cookie.Path,
			Secure: &cookie.Secure, HTTPOnly: &cookie.HttpOnly, SameSite: sameSite[cookie.SameSite],
		}
		if cookie.Domain != "" {
			params.Domain = "." + cookie.Domain
		}
		if _, err := chromedp.Call(own, network.SetCookie, params); err != nil {
			return err
		}
	}
	return nil
}

func (t *tab) Submit(ctx context.Context, form *web.Form) error {
	own, cancel := bounded(ctx, t.own)
	defer cancel()
	t.traffic.begin()
	for _, edit := range form.Edits {
		if err := typeIn(own, edit); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	call := fmt.Sprintf("(%s)(%s, %s)", submitScript, jsonmatch.Encode(web.Controls), jsonmatch.Encode(form))
	refusal, err := chromedp.Run(own, chromedp.Evaluate[string](call, chromedp.EvalAwaitPromise))
	if refusal != "" {
		return &web.BlockedError{Reason: refusal, Remedy: "give each field a value that it takes"}
	}
	return cmp.Or(ctx.Err(), err, t.traffic.awaitQuiet(ctx), t.traffic.blockedForm())
}

// typeIn enters a value as the keyboard does, if the edit needs that and the field can be focused.
func typeIn(own context.Context, edit web.Edit) error {
	if !edit.Typed {
		return nil
	}
	const focus = `(c => (c.focus(), c.select(), document.activeElement === c))(document.querySelectorAll(%q)[%d])`
	focused, err := chromedp.Run(own, chromedp.Evaluate[bool](fmt.Sprintf(focus, web.Controls, edit.Control)))
	if focused {
		_, err = chromedp.Call(own, input.InsertText, input.InsertTextParams{Text: edit.Values[0]})
	}
	return err
}

func (t *tab) Look(ctx context.Context) (*web.Page, error) {
	own, cancel := bounded(ctx, t.own)
	defer cancel()
	type sight struct{ URL, HTML, Text string }
	seen, err := chromedp.Run(own, chromedp.Evaluate[sight]("("+lookScript+")()"))
	result, failure := t.traffic.page()
	if err = cmp.Or(failure, ctx.Err(), err); err != nil {
		return nil, err
	}
	if err := result.Load([]byte(seen.HTML), "text/html; charset=utf-8"); err != nil {
		return nil, err
	}
	result.URL, result.Text = seen.URL, seen.Text
	return result, nil
}

func (t *tab) Screenshot(ctx context.Context) ([]byte, error) {
	own, cancel := bounded(ctx, t.own)
	defer cancel()
	return chromedp.Run(own, chromedp.CaptureScreenshot())
}
