package report

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

var download = regexp.MustCompile(`data:message/rfc822;base64,([^"]*)`)

func downloads(t *testing.T, page string) (messages []inbox.Message) {
	t.Helper()
	for _, match := range download.FindAllStringSubmatch(page, -1) {
		raw, err := base64.StdEncoding.DecodeString(html.UnescapeString(match[1]))
		testkit.Must(t, err)
		messages = append(messages, inbox.Message{Raw: raw})
	}
	return messages
}

// outputs returns all that is shown or saved of a run, but for its .eml files.
func outputs(t *testing.T, rec *record.Record) map[string]string {
	t.Helper()
	suite := suiteOf(rec)
	dir := written(t, suite)
	var terminal strings.Builder
	suite.WriteRuns(&terminal)
	packed, err := saved.Pack(rec)
	testkit.Must(t, err)
	page := fileText(t, dir, PageFile)
	copied := downloads(t, page)[0].Decode()
	return map[string]string{
		"page": html.UnescapeString(html.UnescapeString(page)), "junit": html.UnescapeString(fileText(t, dir, junitFile)),
		"report.json": fileText(t, dir, documentFile), "run.json": fileText(t, dir, suite.Document().Runs[0].Folder, saved.RunFile),
		"terminal": terminal.String(), "Go test": judge.Explain(rec, suite.Runs[0].Verdict), "server": string(packed),
		"download": copied.Subject + copied.Text + copied.Visible + html.UnescapeString(copied.HTML),
	}
}

func TestNoOutputShowsASecret(t *testing.T) {
	for name, c := range map[string]struct {
		secret, body string
		step         record.Step
	}{
		"a password in bold": {secret: "Xk3#pq&9Lm", body: "<p>Password: <b>Xk3#pq&amp;9Lm</b>"},
		"two cells":          {secret: "Xk3#pq&9Lm", body: "<table><tr><td>Password</td><td>Xk3#pq&#38;9Lm</td></tr></table>"},
		"split by tags":      {secret: "Xk3pq9Lm", body: "<p>Password: <b>Xk3p</b><i>q9Lm</i>"},
		"a path":             {secret: "9f86d081884c7d659a2f", body: `<a href="http://a.test/r/9f86d081884c7d659a2f">Reset</a>`},
		"a code in a URL":    {secret: "Zm9vYmFy", body: `<a href="http://a.test/r?code=Zm9vYmFy">Go</a>`},
		"a key in a URL":     {secret: "k81726", body: "Open http://a.test/r?key=k81726 now"},
		"a one-time code":    {secret: "482913", body: "<p>Your code is <b>482913</b>"},
		"a code in groups":   {secret: "482 913", body: "<p>Your code is 482 913"},
		"a program's output": {secret: "sk_live_51Habcdef", step: record.Step{Output: "STRIPE_KEY=sk_live_51Habcdef"}},
		"a request":          {secret: "swordfish", step: record.Step{Input: `POST /in` + "\n" + `{"password":"swordfish"}`}},
		"a page":             {secret: "Xk3pq9Lm", step: record.Step{Pages: []record.Page{{Text: "Your new password\nXk3pq9Lm"}}}},
		"a probe": {secret: "ab12cd34", step: record.Step{
			Value: json.RawMessage(`"ab12cd34"`), Expect: &record.Expectation{Value: &record.ValueExpectation{Path: "user.reset_token"}},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			// The secret comes again, with nothing to announce it, wherever a record has text.
			echo := "saw " + c.secret + " there"
			c.step.Kind, c.step.Output = record.StepRun, c.step.Output+"\n"+echo
			c.step.Checks = []record.Check{{Status: record.Fail, Want: echo, Got: echo, Notes: []string{echo}, Next: echo, Extra: []string{echo}}}
			rec := mailed("t1", echo, c.body, c.step)
			quoted, _ := json.Marshal(echo)
			rec.Evidence = []record.Evidence{{Kind: record.KindDecision, Action: "none", Input: quoted}}
			rec.Spans = []record.Span{{ID: "s", Name: echo, Attributes: map[string]json.RawMessage{"prompt": quoted}}}
			rec.Attempts = []inbox.Attempt{{ID: "a", Transcript: []inbox.Line{{Text: string(quoted)}}}}
			rec.Sent = []record.Sent{{Kind: record.SentReply, Subject: echo, Answer: echo}}
			for output, text := range outputs(t, rec) {
				if at := strings.Index(text, c.secret[:len(c.secret)*2/3]); at >= 0 {
					t.Errorf("%s shows it: %s", output, text[max(0, at-80):min(len(text), at+40)])
				}
				if !strings.Contains(text, "saw ***~1") {
					t.Errorf("%s lacks the tag", output)
				}
			}
		})
	}
}

func TestWantedAndSeenStayApart(t *testing.T) {
	failed := func(want, got string) record.Step {
		return record.Step{Kind: record.StepCheck, Checks: []record.Check{{Status: record.Fail, Want: want, Got: got}}}
	}
	rec := mailed("t1", "Hi", "Season pass: Gold\nPassword: hunter22",
		failed("Season pass: Silver", "Season pass: Gold"), failed("Password: hunter33", "Password: hunter22"))
	for output, text := range outputs(t, rec) {
		if output != "download" {
			testkit.Contains(t, text, "Season pass: Silver", "Season pass: Gold", "Password: ***~1", "Password: ***~2")
		}
	}
}

func TestAMailWithoutSecretsDownloadsAsItWasSent(t *testing.T) {
	rec := mailed("t1", "Grüße", `<p>Hello <a href="http://a.test/orders/42">Ana</a>`)
	testkit.Equal(t, "bytes", downloads(t, fileText(t, written(t, suiteOf(rec)), PageFile))[0].Raw, rec.Messages[0].Raw)
}

func TestAPageSaysWhyItShowsNoHTML(t *testing.T) {
	const reason = "not shown, since its tags split a secret"
	for body, split := range map[string]bool{"<p>Your code is <b>482</b><b>913</b>": true, "<p>Your code is <b>482913</b>": false} {
		page := fileText(t, written(t, suiteOf(mailed("t1", "Hi", body))), PageFile)
		testkit.Equal(t, body, strings.Contains(page, reason), split)
	}
}

func TestADownloadLeavesOutAttachmentsThatShowASecret(t *testing.T) {
	wide := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for _, c := range []struct{ name, kind, secret, sound string }{
		{"keys.json", "application/json", `{"client_secret":"ab12cd34"}`, `{"client":"ab12cd34"}`},
		{"id.pem", "application/x-pem-file", "-----BEGIN PRIVATE KEY-----\nMIIB\n", "-----BEGIN PUBLIC KEY-----\nMIIB\n"},
		{"app.env", "application/octet-stream", "DB_PASSWORD=ab12cd34", "DB_HOST=ab12cd34"},
		{"users.csv", "text/csv", "user,password\nbo\nana,ab12cd34,x", "user,code\nana,US"},
		{"users.csv", "text/csv", "User;\"API key\"\r\nana;ab12cd34", "user;password\nana;"},
		{"note.txt", "text/plain", "Your password is ab12cd34", "Your order is ab12cd34"},
		{"note.txt", "text/plain", wide("Password: ab12cd34"), wide("Order: ab12cd34")},
		{"visit.ics", "text/calendar", "URL:http://a.test/r/9f86d081\r\n 884c7d659a2f", "URL:http://a.test/vis\r\n its/42"},
	} {
		for data, kept := range map[string]bool{c.secret: false, c.sound: true} {
			rec := mailed("t1", "", "")
			rec.Messages[0].Raw = []byte(testkit.Letter(ana, "Hi", "--b\n\nHello\n--b\nContent-Type: "+c.kind+"\nContent-Disposition: attachment; filename="+c.name+
				"\nContent-Transfer-Encoding: base64\n\n"+base64.StdEncoding.EncodeToString([]byte(data))+"\n--b--", "Content-Type: multipart/mixed; boundary=b"))
			page := fileText(t, written(t, suiteOf(rec)), PageFile)
			testkit.Equal(t, data+" is kept", len(downloads(t, page)[0].Decode().Attachments) == 1, kept)
			testkit.Equal(t, data+" is named as left out", strings.Contains(page, "and without "+c.name), !kept)
		}
	}
}
