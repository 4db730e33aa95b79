package browser

import (
	"context"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/sentproof/sentproof/internal/transport/web"
)

// session is one person's browser.
type session struct {
	own  context.Context
	stop func()
	gate *gate
	jar  *web.Jar
}

func (s *session) NewTab(ctx context.Context) (web.Tab, error) {
	own, stop := chromedp.NewContext(s.own)
	if err := open(ctx, own, stop); err != nil {
		return nil, err
	}
	t := &tab{session: s, own: own, traffic: newTraffic(own, s.gate)}
	return t, chromedp.Listen(own, t.traffic.note)
}

func (s *session) Picture(ctx context.Context, html string) ([]byte, error) {
	own, stop := chromedp.NewContext(s.own)
	defer stop()
	if err := open(ctx, own, stop); err != nil {
		return nil, err
	}
	own, cancel := bounded(ctx, own)
	defer cancel()
	if _, err := chromedp.Call(own, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		return nil, err
	}
	if err := chromedp.Do(own, chromedp.Navigate(s.gate.show(html))); err != nil {
		return nil, err
	}
	return chromedp.Run(own, chromedp.FullScreenshot(100))
}

func (s *session) Close() {
	s.stop()
	s.gate.close()
}

// bounded returns a chromedp context that ends with the caller's.
func bounded(caller, own context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(own)
	unhook := context.AfterFunc(caller, cancel)
	return ctx, func() { unhook(); cancel() }
}
