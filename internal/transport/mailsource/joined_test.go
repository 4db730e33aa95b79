package mailsource

import (
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestJoinedMessagesArePartedAndQuotedOnesAreNot(t *testing.T) {
	const (
		head  = "From: shop@example.test\nDate: Sun, 1 Mar 2026 12:00:00 +0000\nMessage-ID: <1@example.test>\n"
		plain = head + "\nHello\n"
		parts = head + "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: message/rfc822\n\n" + plain + "--b--\n"
	)
	rule := "\n" + strings.Repeat("-", 79) + "\n"
	rails := strings.ReplaceAll(plain+"\n\n", "\n", "\r\n")
	for name, c := range map[string]struct {
		content string
		want    []string
	}{
		"Django":           {plain + rule + parts + rule + plain + rule, []string{plain, parts, plain}},
		"Rails":            {rails + rails, []string{rails, rails}},
		"cat":              {parts + plain + plain, []string{parts, plain, plain}},
		"an attached mail": {content: parts},
		"one cut off":      {content: strings.TrimSuffix(parts, "--b--\n")},
		"a wrapped mail":   {content: head + "Content-Type: message/rfc822\n\n" + plain},
		"a bounce":         {content: strings.Replace(plain, "shop", "MAILER-DAEMON", 1) + "\n" + plain},
		"a forward":        {content: plain + "\nFrom: Ana\nDate: Monday\nSubject: Hi\n\nHello\n"},
		"a field twice":    {content: head + plain},
	} {
		if c.want == nil {
			c.want = []string{c.content}
		}
		_, raws := outcomes(t, "sent.log", c.content)
		testkit.Equal(t, name, raws, c.want)
	}
}
