package prose

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/message/finding"
)

// The file has a text a line, under headings that give its kind and the rule that it breaks, or "sound".
func TestTexts(t *testing.T) {
	file, err := os.ReadFile("testdata/texts.txt")
	testkit.Must(t, err)
	var kind Kind
	var want string
	for line := range strings.Lines(string(file)) {
		line = strings.TrimSuffix(line, "\n")
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			where, rule, _ := strings.Cut(heading, " ")
			kind, want = map[string]Kind{"subject": Subject, "plain": Plain, "html": HTML}[where], rule
			continue
		} else if line == "" {
			continue
		}
		var found finding.List
		Check(line, kind, "text", &found)
		got := found.Sorted()
		if len(got) == 0 && want != "sound" || len(got) > 0 && string(got[0].Rule) != want {
			t.Errorf("%s: want %s, got %v", line, want, got)
		}
	}
}

func TestACellIsReadWithItsLabel(t *testing.T) {
	for label, want := range map[string]int{"Tracking number": 1, "Discount": 0} {
		var found finding.List
		Check("Your order\n"+label+"\n None\n", HTML, "html", &found)
		testkit.Equal(t, label, len(found.Sorted()), want)
	}
}

func TestAFindingQuotesItsSentence(t *testing.T) {
	var found finding.List
	Check("Hello Ana,\nYour order undefined has shipped.\nBye", Plain, "text", &found)
	testkit.Equal(t, "message", found.Sorted()[0].Message, `"undefined" stands in place of a value, in "Your order undefined has shipped."`)
}

func FuzzCheck(f *testing.F) {
	f.Add("Hi null, $user.name emails.a.subject &amp; <br> Ã©t 1970-01-01 a.B@1a2b3c4d [None] x_undefined.pdf")
	f.Fuzz(func(t *testing.T, text string) {
		var found finding.List
		Check(strings.ToValidUTF8(text, ""), HTML, "html", &found)
		for _, f := range found.Sorted() {
			if f.Severity != finding.Warning || !utf8.ValidString(f.Message) {
				t.Errorf("%+v", f)
			}
		}
	})
}
