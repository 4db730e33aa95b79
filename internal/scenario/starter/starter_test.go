package starter

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/runner"
)

func receipt(to, link string, order int) string {
	body := fmt.Sprintf(`--b
Content-Type: text/html; charset=utf-8

<p>Hello Ana,</p><p>Order %d: thank you for shopping with us.</p><p>Your code is 48%[1]d1.</p>
<p><a href="%s/confirm?token=s3cr3t%[1]d">Confirm your order</a></p>
--b
Content-Type: text/csv
Content-Disposition: attachment; filename="order [%[1]d].csv"

id,total
--b--`, order, link)
	return testkit.Letter(to, fmt.Sprintf("Ana, your receipt for order %d", order), body, "MIME-Version: 1.0", "Content-Type: multipart/mixed; boundary=b")
}

func draft(t *testing.T, mails ...string) []byte {
	dir := t.TempDir()
	for i, mail := range mails {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".eml")), []byte(mail), 0o600))
	}
	text, err := FromMail(t.Context(), dir, nil)
	testkit.Must(t, err)
	return text
}

func TestDraft(t *testing.T) {
	text := draft(t, receipt("ana@example.test", "https://shop.example.com", 421), receipt("ana@example.test", "https://shop.example.com", 422),
		testkit.Letter("ana@other.test, 7@example.test", "a: \"b\" #c ${env.HOME}", "Hi\n- run: [rm]"))
	testkit.Golden(t, "testdata/draft.golden", string(text))
	_, err := scenario.Loader{Limits: &scenario.Limits{Listen: []string{"2525"}}}.Load(nil, scenario.Source{File: "a.yaml", Text: text})
	testkit.Must(t, err)
}

func TestADraftFitsTheNextMailOfItsKindAndNoOther(t *testing.T) {
	for state, spoil := range map[record.State]*strings.Replacer{
		record.Complete: strings.NewReplacer(),
		record.Partial:  strings.NewReplacer("thank you for shopping", "it was cancelled"),
	} {
		app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if to := r.FormValue("to"); to != "" {
				testkit.Must(t, testkit.Send(r.FormValue("smtp"), spoil.Replace(receipt(to, "http://"+r.Host, 977)), to))
			}
			fmt.Fprintln(w, "Confirmed")
		}))
		defer app.Close()
		text := strings.NewReplacer(
			"smtp: 127.0.0.1:2525", "idle: {http: '${base}', want: Confirmed}", "strict: true", "",
			"/change-me", "/?to=${address.ana}&smtp=${smtp.addr}", "- click: true", "- click: {sees: Confirmed}",
		).Replace(string(draft(t, receipt("ana@example.test", app.URL, 421))))
		r := &runner.Runner{}
		all, err := r.Load(scenario.Loader{Settings: scenario.Settings{Within: time.Second}}, nil, scenario.Source{File: "a.yaml", Text: []byte(text)})
		testkit.Must(t, err)
		outcome := r.Play(t.Context(), all[0])
		if got := outcome.Verdict.State; (got == record.Complete) != (state == record.Complete) {
			t.Errorf("want %s, got %s", state, outcome.Explain())
		}
	}
}
