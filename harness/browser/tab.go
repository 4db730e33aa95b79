package browser

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"slices"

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
		if _, err := chromedp.Call(own, network.SetCookie, network.SetCookieParams{Name: cookie.Name, Value: cookie.Value, URL: to.String(), Path: "/"}); err != nil {
			return err
		}
	}
	return nil
}

func (t *tab) Submit(ctx context.Context, form *web.Form) error {
	own, cancel := bounded(ctx, t.own)
	defer cancel()
	t.traffic.touch()
	call := fmt.Sprintf("(%s)(%s, %s)", submitScript, jsonmatch.Encode(web.Controls), jsonmatch.Encode(form))
	refusal, err := chromedp.Run(own, chromedp.Evaluate[string](call))
	if refusal != "" {
		return errors.New("the browser does not send the form: " + refusal)
	}
	return cmp.Or(ctx.Err(), err, t.traffic.awaitQuiet(ctx))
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
