package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
)

// meaning is all that a run would get of a scenario.
func meaning(s *Scenario) string {
	binding := s.Bind(nil)
	settings, _ := binding.Settings()
	app, _ := binding.App()
	all := []any{s.Name, settings, app}
	for _, outline := range s.Steps {
		all = append(all, outline.Sample)
	}
	return string(jsonmatch.Encode(all))
}

func writesTheSame(t testing.TB, s *Scenario) {
	t.Helper()
	again, err := s.Draft().Load()
	if err != nil {
		t.Fatalf("%v\n%s", err, s.Draft().YAML())
	}
	testkit.Equal(t, string(s.Draft().YAML()), meaning(again), meaning(s))
}

func TestBundledScenariosAreWrittenWithTheSameMeaning(t *testing.T) {
	self, err := os.Executable()
	testkit.Must(t, err)
	all, err := Loader{Vars: map[string]string{"sentproof": self}}.Load([]string{testkit.Path("scenarios")})
	testkit.Must(t, err)
	for _, s := range all {
		writesTheSame(t, s)
	}
}

func TestChangingAScenario(t *testing.T) {
	all, err := load(`steps:
  - http: http://127.0.0.1:${port}/hook
  - mail: {to: "${address.ana}", also: [bob@example.test], subject: "007"}
  - effect: {name: paid, save: before}
  - effect:
      name: paid
      want: ${before}
  - drained: true
`)
	testkit.Must(t, err)
	d := all[0].Draft()
	testkit.Equal(t, "to", d.Steps[1].Texts("mail.to"), []string{"${address.ana}"})
	testkit.Equal(t, "url", d.Steps[0].Texts("http.url"), []string{"http://127.0.0.1:${port}/hook"})
	fault := NewStep(Step{Action: Action{Fault: &Fault{At: "rcpt", Do: "451", To: "${address.ana}", Times: 2}}})
	fault.Comment = "The first tries are refused."
	again := d.Steps[0].Clone().Set("name", "again: now").Set("http.method", "POST")
	d.Steps = []*DraftStep{fault, d.Steps[0], d.Steps[1].Set("mail.also", nil), again, d.Steps[2], d.Steps[3]}
	d.Set("within", 2*time.Minute)
	d.Set("vars.note", Literal("${x}"))
	d.Comment = "Made by a test."
	testkit.Equal(t, "file", string(d.YAML()), `# Made by a test.
vars: {note: "$${x}"}
within: 2m
steps:
  # The first tries are refused.
  - fault: {at: rcpt, do: "451", to: "${address.ana}", times: 2}
  - http: http://127.0.0.1:${port}/hook
  - mail: {to: "${address.ana}", subject: "007"}
  - name: "again: now"
    http: {url: "http://127.0.0.1:${port}/hook", method: POST}
  - effect: {name: paid, save: before}
  - effect:
      name: paid
      want: ${before}
`)
	_, err = d.Load()
	testkit.Must(t, err)
	testkit.Equal(t, "the origin's steps", len(all[0].Draft().Steps[1].Texts("mail.also")), 1)
	d.Steps = d.Steps[5:]
	_, err = d.Load()
	testkit.Refused(t, err, "${before} is not in vars")
}

func TestAPinnedScenarioMeansTheSameAnywhere(t *testing.T) {
	home, away := t.TempDir(), t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(home, "job.sh"), []byte("#!/bin/sh\n"), 0o700))
	loader := Loader{
		Vars: map[string]string{"subject": "50% ${off}", "api_token": "hunter2-hunter2"},
		Settings: Settings{
			Within: 1500 * time.Millisecond, Waive: []string{"placeholder"}, SMTP: SMTP{Addr: "2525"},
			AllowHosts: []string{"b.test"}, MapHosts: map[string]string{"d.test": "127.0.0.1:2"},
		},
	}
	all, err := loader.Load(nil, Source{filepath.Join(home, "job.yaml"), []byte(`vars: {subject: x}
allow_hosts: a.test
map_hosts: {c.test: "127.0.0.1:1"}
smtp: {tls: starttls}
logs: [app.log]
steps:
  - run: [./job.sh, "${api_token}"]
  - mail: {subject: "${subject}"}`)})
	testkit.Must(t, err)
	d := all[0].Draft()
	testkit.Equal(t, "withheld", d.Pin(), []string{"api_token"})
	if text := string(d.YAML()); strings.Contains(text, "hunter2") {
		t.Errorf("a credential is written:\n%s", text)
	}
	t.Setenv("API_TOKEN", "hunter2-hunter2")
	moved, err := Loader{}.Load(nil, Source{filepath.Join(away, "other.yaml"), d.YAML()})
	testkit.Must(t, err)
	testkit.Equal(t, "meaning", meaning(moved[0]), meaning(all[0]))
}

func TestAServersPasswordIsNotPinned(t *testing.T) {
	for server, want := range map[string]string{"http://qa:hunter2@127.0.0.1:1": "${env.SENTPROOF_SERVER}", "http://127.0.0.1:1": "http://127.0.0.1:1"} {
		all, err := Loader{Settings: Settings{Server: server}}.Load(nil, Source{"a.yaml", []byte("smtp: 2525\nsteps: [mail: true]")})
		testkit.Must(t, err)
		d := all[0].Draft()
		d.Pin()
		testkit.Equal(t, "server", d.top.Find("server").Value.Text, want)
		testkit.Equal(t, "has smtp", d.top.Find("smtp").Key != nil, false)
	}
}

func FuzzTextsAreWrittenAsTheyAre(f *testing.F) {
	for _, text := range []string{"a", "007", "1e3", "null", "true", "a: b", "a #b", "- a", "a,b", "[a", "'", "\"\\", "a\n b\t\r", "${x}", "é\u0085\u2028😀", " a ", "http://a/?b=c&d", "<<", "--a", "1.5s"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.Map(func(r rune) rune { return map[bool]rune{true: -1, false: r}[r == 0xfdd0 || r == 0xfdd1] }, strings.ToValidUTF8(text, ""))
		for _, padding := range []string{"", strings.Repeat("x", 200)} { // on one line, and on several
			d := NewDraft()
			body := jsonmatch.Encode([]string{Literal(text), padding})
			d.Steps = append(d.Steps, NewStep(Step{Action: Action{Effect: &Effect{Name: "a", Forbid: Expected(body)}}}))
			s, err := d.Load()
			testkit.Must(t, err)
			testkit.Equal(t, string(d.YAML()), string(s.Steps[0].Sample.Effect.Forbid), string(jsonmatch.Encode([]string{text, padding})))
		}
	})
}

func TestTypedValues(t *testing.T) {
	all, err := Loader{Vars: map[string]string{"n": "7"}}.Load(nil, Source{"a.yaml", []byte(`vars: {n: 1, paid: true, order: {id: "${n:json}", note: "${n}"}}
steps:
  - http: {url: "http://127.0.0.1/", sees: a, json: {a: ${n:json}, b: "${n}", c: "${paid:json}", d: "${order:json}"}}`)})
	testkit.Must(t, err)
	testkit.Equal(t, "body", string(all[0].Steps[0].Sample.HTTP.JSON), `{"a":7,"b":"7","c":true,"d":{"id":7,"note":"7"}}`)
	for value, says := range map[string]string{"${word:json}": "needs JSON", "a ${word:json}": "must be the whole value", "${gone:json}": "is not in vars"} {
		_, err := load("vars: {word: x}\nsteps:\n- effect: {name: a, want: '" + value + "'}")
		testkit.Refused(t, err, says)
	}
}

func BenchmarkVars(b *testing.B) {
	for _, n := range []int{300, 3000} {
		var text strings.Builder
		text.WriteString("steps:\n- review: ${v0}\nvars:\n")
		for i := range n {
			fmt.Fprintf(&text, "  v%d: value %[1]d ${trace}\n", i)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := load(text.String())
				testkit.Must(b, err)
			}
		})
	}
}
