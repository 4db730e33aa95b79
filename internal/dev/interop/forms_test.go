//go:build interop

package interop

import (
	"context"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/browser"
	"github.com/sentproof/sentproof/internal/dev/formpages"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// Package web holds our own client to the same transcript.
func TestFormsInChromium(t *testing.T) {
	t.Parallel()
	chromium, err := browser.New(browser.Config{})
	testkit.Must(t, err)
	defer chromium.Close()
	var session web.Session
	var tab web.Tab
	formpages.Compare(t, func(network *web.Network, c formpages.Case) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		if session == nil {
			session, err = chromium.NewSession(ctx, network, network.NewClient().Jar)
			testkit.Must(t, err)
			tab, err = session.NewTab(ctx)
			testkit.Must(t, err)
		}
		// Without its fragment the page is loaded anew, even if the tab is still on it.
		link, _, _ := strings.Cut(c.URL(), "#")
		testkit.Must(t, tab.Visit(ctx, link))
		if page, err := tab.Look(ctx); err == nil {
			if form, err := page.Fill(c.Input); err == nil {
				t.Logf("%s: %v", c.Name, tab.Submit(ctx, form))
			}
		}
		if strings.Contains(strings.ToLower(c.HTML+strings.Join(c.Header, "")), "cookie") {
			session.Close()
			session = nil
		}
	})
}
