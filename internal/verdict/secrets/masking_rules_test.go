package secrets

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func letter(body string, headers ...string) []byte {
	return []byte(testkit.Letter("ana@example.test", "Welcome", body, headers...))
}

func mailed(body string, headers ...string) *record.Record {
	return &record.Record{Messages: []inbox.Message{{ID: "m", Raw: letter(body, headers...)}}}
}

func TestASecretIsMaskedWhereverTheRunShowedIt(t *testing.T) {
	const secret = "Xk3pq9Lmz"
	probed := func(path string) *record.Record {
		want := &record.Expectation{Value: &record.ValueExpectation{Path: path}}
		return &record.Record{Steps: []record.Step{{}, {Expect: &record.Expectation{}}, {Expect: want, Value: json.RawMessage(`"` + secret + `"`)}}}
	}
	parts := "--b\nContent-Type: text/plain\n\nPassword: " + secret + "\n--b\nContent-Type: text/html\n\n<p>Hello</p>\n--b--"
	for name, c := range map[string]struct {
		rec    *record.Record
		masked bool
	}{
		"in a link":              {mailed("https://app.test/reset?token=" + secret), true},
		"after a label":          {mailed("Password: " + secret), true},
		"in the text part alone": {mailed(parts, "Content-Type: multipart/alternative; boundary=b"), true},
		"in a refused mail":      {&record.Record{Attempts: []inbox.Attempt{{}, {Body: letter("Password: " + secret)}}}, true},
		"on a page":              {&record.Record{Steps: []record.Step{{Pages: []record.Page{{Text: "Password: " + secret}}}}}, true},
		"in a probe":             {probed("user.pin"), true},
		"in a probe's top level": {probed("password"), true},
		"a probe of no secret":   {probed("password.hint"), false},
		"with no label":          {mailed("Your order " + secret), false},
		"with no record":         {nil, false},
	} {
		testkit.Equal(t, name, !strings.Contains(Of(c.rec, nil).Text("it was "+secret), secret), c.masked)
	}
}

func TestACodeIsMaskedInEqualGroups(t *testing.T) {
	m := Of(mailed("Your verification code is 48291375."), nil)
	for text, masked := range map[string]bool{
		"48291375": true, "4829 1375": true, "48-29-13-75": true, "4\t8\t2\t9\t1\t3\t7\t5": true, "482 913 75": false, "4829 1376": false,
	} {
		testkit.Equal(t, text, m.Text(text) != text, masked)
	}
}
