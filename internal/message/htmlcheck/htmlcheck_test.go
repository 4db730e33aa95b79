package htmlcheck

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestDetects(t *testing.T) {
	for source, want := range map[string]string{
		"text with display:flex and <!-- <video> -->": "html-comments",
		`<!doctype html><body><h2 align=left>`:        "html-align html-body html-doctype html-h1-h6",
		`<b style="Border-Top-Left-Radius:1REM;margin-top:calc(1% + 2px)!important">`: "css-border-radius css-important css-margin " +
			"css-unit-calc css-unit-percent css-unit-px css-unit-rem",
		`<b style="display:inline-flex;flex-direction:row;content:'display:grid /*'">`: "css-display css-display-flex",
		`<img src="a.WEBP?v=1.png"><b style="background:url('data:image/svg+xml,x')">`: "css-background html-img image-base64 image-svg image-webp",
		`<a href="#a"></a><input type=radio><button>`:                                  "html-anchor-links html-button-submit html-input-radio",
		`<style>@media (prefers-color-scheme:dark){.a > b:hover::after{color:var(--x)}}</style>`: "css-at-media css-at-media-prefers-color-scheme " +
			"css-pseudo-class-hover css-pseudo-element-after css-selector-child css-selector-class css-selector-type css-variables html-style",
		`<style>/**/@font-face{font-weight:400} #a,[b]{* *{top:0}}</style>`: "css-at-font-face css-comments css-left-right-top-bottom css-nesting " +
			"css-selector-attribute css-selector-descendant css-selector-grouping css-selector-id css-selector-universal html-style",
	} {
		uses, _ := detect(source)
		testkit.Equal(t, source, strings.Join(slices.Sorted(maps.Keys(uses)), " "), want)
	}
}

func TestEverySlugIsInTheData(t *testing.T) {
	for _, table := range []map[string]string{aliases, functions, keywords, selectorMarks} {
		for _, slug := range table {
			testkit.Equal(t, slug, data().bySlug[slug] != nil, true)
		}
	}
}

const rounded = `<b style="border-radius:0;border-top-left-radius:0">a</b><b style="border-radius:0">b</b><b>c</b><b>d</b>`

func TestByClient(t *testing.T) {
	r := Check(rounded)
	testkit.Equal(t, "features", r.Features, []Feature{{"css-border-radius", "border-radius", "https://www.caniemail.com/features/css-border-radius/", 2}})
	lacks := func(name string) []string {
		return r.Clients[slices.IndexFunc(r.Clients, func(c Client) bool { return c.Name == name })].Unsupported
	}
	testkit.Equal(t, "Outlook", lacks("Outlook Windows"), []string{"css-border-radius"})
	testkit.Equal(t, "Apple Mail", lacks("Apple Mail iOS"), nil)
	testkit.Equal(t, "plain markup", Check("<b>a</b>").Features, nil)
}

func TestMailpitsShape(t *testing.T) {
	m := Check(rounded).Mailpit()
	score := m.Warnings[0].Score
	testkit.Equal(t, "half of the elements", m.Total.Shares, Shares{100 - score.Unsupported/2 - score.Partial/2, score.Partial / 2, score.Unsupported / 2})
	text, err := json.Marshal(m)
	testkit.Must(t, err)
	testkit.Contains(t, string(text), `{"Warnings":[{"Slug":"css-border-radius"`, `"Score":{"Found":2,"Supported":`, `"Nodes":4,"Supported":`,
		`{"Name":"Outlook Windows (2019)","Platform":"windows","Family":"outlook","Version":"2019","Support":"no","NoteNumber":"1"}`,
		`"Platforms":{"android":["`)
	testkit.Equal(t, "a note", asHTML("Not on `<b>` <i>"), "Not on <code>&lt;b&gt;</code> &lt;i&gt;")
}

func FuzzCheck(f *testing.F) {
	f.Add(`<style>@media (a){.a:b::c,d>e{--f:url(data:image/g);h:1i j(2%)}}</style><img src="data:image/" style="display:none">`)
	f.Fuzz(func(t *testing.T, source string) {
		if total := Check(source).Mailpit().Total; total.Supported < 0 || total.Supported > 100 {
			t.Errorf("%+v", total)
		}
	})
}
