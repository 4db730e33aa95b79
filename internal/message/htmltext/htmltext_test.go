package htmltext

import (
	"os"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestWhatIsShown(t *testing.T) {
	text, err := os.ReadFile("testdata/pages.txt")
	testkit.Must(t, err)
	for line := range strings.Lines(string(text)) {
		want, page, ok := strings.Cut(strings.TrimSpace(line), " | ")
		if !ok {
			continue
		}
		// The second time, the CSS comes from the cache.
		for range 2 {
			testkit.Equal(t, page, strings.Join(strings.Fields(Visible(Parse(page+"<div>end</div>"))), " "), want)
		}
	}
}

func TestCostlySheetsAreCutShortAndSaySo(t *testing.T) {
	for name, page := range map[string]string{
		"siblings": "<style>i ~ b ~ b ~ b ~ b ~ b{display:none}</style>" + strings.Repeat("<b>x</b>", 2000),
		"has":      "<style>:has(~ :has(~ :has(~ i))){display:none}</style>" + strings.Repeat("<b>x</b>", 2000),
		"size":     "<style>/*" + strings.Repeat(" ", 5<<20) + "*/</style><b>x</b>",
	} {
		got := Render(Parse(page))
		testkit.Equal(t, name, []bool{got.Partial, strings.Contains(got.Text, "x")}, []bool{true, true})
	}
	deep := "<style>i" + strings.Repeat(" div", 40) + "{display:none}" + strings.Repeat("a{", 100_000) + "</style>" + strings.Repeat("<div>", 90) + "x"
	testkit.Equal(t, "a long chain of ancestors", Render(Parse(deep)).Partial, false)
}

func FuzzStyles(f *testing.F) {
	f.Add(`@layer a{p:not(.a,#b)>i~b{display:none!important;&:has(+ u){--x:0}}}`, `font:0/0 a;padding:1px 2px;opacity:var(--x,1)`)
	f.Add(`@media not (400px<=width<7em),print{[a="}"]:nth-child(2n){content:"\7b";background:url(/*)}}`, `d\69splay:none\9`)
	f.Fuzz(func(t *testing.T, sheet, inline string) {
		page := Render(Parse("<style>" + sheet + "</style><p class=a id=b style='" + inline + "'><i>x</i><b>y</b></p>"))
		for _, box := range page.Boxes {
			if box.Start > box.End || box.End > len(page.Text) {
				t.Errorf("%+v is outside %q", box, page.Text)
			}
		}
	})
}

func TestFoldingQuicklyChangesNothing(t *testing.T) {
	for r := range rune(0x10000) {
		if text := " A" + string(r) + "\t b" + string(r); Fold(text) != foldAny(text) {
			t.Errorf("%U: %q is not %q", r, Fold(text), foldAny(text))
		}
	}
}
