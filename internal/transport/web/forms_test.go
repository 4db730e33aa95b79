package web_test

import (
	"testing"

	"github.com/sentproof/sentproof/internal/dev/formpages"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// The interop tests hold Chromium itself to the same transcript.
func TestFormsAreSentAsChromiumSendsThem(t *testing.T) {
	formpages.Compare(t, func(network *web.Network, c formpages.Case) {
		client := network.NewClient()
		page, err := client.Do(t.Context(), web.Open(c.URL()))
		testkit.Must(t, err)
		form, err := page.Fill(c.Input)
		if err != nil {
			return
		}
		if request, err := form.Request(); err == nil {
			_, _ = client.Do(t.Context(), request) // the transcript shows how far it got
		}
	})
}
