package phrase

import (
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestOf(t *testing.T) {
	for text, want := range map[string]Text{
		"":                         "  ",
		"— ! —":                    "  ",
		"Don’t STOP,\nnow!":        " don t stop now ",
		"Cafe\u0301-Straße":        " café strasse ",
		"un\u00adsub\u200bscribe.": " unsubscribe ",
		"验证码：7712":                 " 验证码 7712 ",
	} {
		testkit.Equal(t, text, Of(text), want)
	}
}

func TestListsMatchStemsAndWholeWords(t *testing.T) {
	list := NewList("verif|pay |sign in|验证|")
	for text, want := range map[string]bool{
		"Verification": true, "Please pay!": true, "Sign-in": true, "请验证邮箱": true,
		"unverified": false, "payload": false, "design in": false, "": false,
	} {
		testkit.Equal(t, text, list.In(Of(text)), want)
	}
}

func TestSentences(t *testing.T) {
	const text = "One a.b\nline. Two。Three\n\nfour"
	testkit.Equal(t, "sentences", []string{FirstSentence(text), LastSentence(text), LastSentence("a。b"), LastSentence("a.b")},
		[]string{"One a.b\nline", "\nfour", "b", "a.b"})
}
