package yamltree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestLongMappingsAreReadWhole(t *testing.T) {
	values := []string{" plain", "", " |\n      two\n      lines: here", " {a: 1,\n      b: 2}", "\n      - a: 1\n        b:", "\n      inner: 1 # note", " 'x'\n# note", "\n    - flush"}
	var text strings.Builder
	text.WriteString("top:\n  vars:\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "    v%d:%s\n", i, values[i*i%17%len(values)])
	}
	text.WriteString("  after: 1\nlast: 2\n")
	doc := Parse([]byte(text.String()))
	testkit.Equal(t, "problems", doc.Problems, nil)
	var want, got any
	testkit.Must(t, yaml.Unmarshal([]byte(text.String()), &want))
	testkit.Must(t, yaml.Unmarshal(Write(doc.Root), &got))
	testkit.Equal(t, "document", got, want)

	repeated := Parse([]byte(strings.Replace(text.String(), "v999:", "v0:", 1)))
	testkit.Contains(t, fmt.Sprint(repeated.Problems), `"v0" is already on line 3`)
}

func FuzzFromJSON(f *testing.F) {
	for _, text := range []string{`{"a": [1, -2.5e3, true, null, "007", {}], "": "\ud83d\ude00"}`, `{"a": 1, "a": 2}`, strings.Repeat("[", 99), `{"a"}`, "]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := FromJSON([]byte(text)); (n == nil) == (err == nil) {
			t.Errorf("got the node %v with the error %v", n, err)
		}
	})
}
