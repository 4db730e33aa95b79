package css

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// The cascade and the selectors are tested through package htmltext, against a browser.

func outline(rules []Rule) string {
	var out strings.Builder
	for _, r := range rules {
		fmt.Fprintf(&out, "%s[%s](", r.At, r.Prelude)
		for _, d := range r.Declarations {
			fmt.Fprintf(&out, "%s=%s,%t;", d.Name, d.Value.Folded(), d.Important)
		}
		out.WriteString(outline(r.Rules) + ")")
	}
	return out.String()
}

func TestParse(t *testing.T) {
	for sheet, want := range map[string]string{
		`A , b/**/ {COLOR : Red!important;;x}`: "[A , b](color=red,true;)",
		`@Import "a;b"; a{--X:{b;c};d:e}`:      `import["a;b"]()[a](--X={b;c},false;d=e,false;)`,
		`a{b:hover{c:d} e:f}`:                  "[a](e=f,false;[b:hover](c=d,false;))",
		"a{b:'open\n;c:d":                      "[a](c=d,false;)",
		`a{b:f(};c:d)} e`:                      "[a](b=f(};c:d),false;)",
	} {
		testkit.Equal(t, sheet, outline(Parse(sheet)), want)
	}
}

func TestSpecificity(t *testing.T) {
	for selector, want := range map[string]int{
		"*": 0, "a > b": 2 * tagWeight, "#a.b[c]:link": idWeight + 3*classWeight, ":not(a, #b)": idWeight, "a:where(#b)": tagWeight,
	} {
		parsed, valid := ParseSelectors(tokenize(selector), nil)
		if !valid || parsed[0].Specificity != want {
			t.Errorf("%s: got %+v, want %d", selector, parsed, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`@media (1px<width){a:is(b,[c="\7d"])>d{e:f(g)!important;&:hover{--h:{}}}}`)
	f.Fuzz(func(t *testing.T, sheet string) {
		for _, r := range Parse(sheet) {
			if selectors, valid := ParseSelectors(r.Prelude, nil); !r.Applies() && valid != (len(selectors) > 0) {
				t.Errorf("%q is valid with no selector, or the reverse", r.Prelude)
			}
		}
	})
}
