package web

import (
	"net/url"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func FuzzPage(f *testing.F) {
	f.Add(`<base href=/a/><meta http-equiv=refresh content="0;url=b"><table><form method=post enctype=multipart/form-data><tr><td><input name=a><select name=b multiple><option selected>1</select><button formaction=c>Go</table>`, "a", "1")
	f.Fuzz(func(t *testing.T, html, field, value string) {
		page := &Page{Page: record.Page{URL: "http://127.0.0.1/", Status: 200}}
		if page.Load([]byte(html), "text/html") != nil {
			return
		}
		page.redirect()
		page.OptOut()
		if form, err := page.Fill(Input{Fields: map[string]string{field: value}}); err == nil {
			if request, err := form.Request(); err == nil && request.URL == "" {
				t.Error("a request without a URL")
			}
		}
	})
}

func TestHostRules(t *testing.T) {
	n, err := NewNetwork(Rules{Allow: []string{"*.shop.invalid", "api.invalid:8443"}, Map: map[string]string{"app.invalid": "127.0.0.1:1"}})
	testkit.Must(t, err)
	for link, allowed := range map[string]bool{
		"http://127.0.0.1:9/": true, "http://[::1]/": true, "http://a.localhost/": true, "https://a.b.SHOP.invalid./": true, "https://api.invalid:8443/": true, "https://app.invalid/": true,
		"https://api.invalid/": false, "https://evilshop.invalid/": false, "http://127.0.0.1.invalid/": false, "http://127.0.0.1@other.invalid/": false, "file:///tmp": false,
	} {
		u, err := url.Parse(link)
		testkit.Must(t, err)
		testkit.Equal(t, link, n.Permits(u) == nil, allowed)
	}
}
