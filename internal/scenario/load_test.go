package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

func load(text string) ([]*Scenario, error) {
	return Loader{}.Load(nil, Source{File: "a.yaml", Text: []byte(text)})
}

var mistakes = []string{
	"", "name: x", "steps: []", "steps:\n- http: http://127.0.0.1/\n- drained: true",
	"stpes:\n- mail:", "steps:\n- mial: {to: a@b.test}", "steps:\n- mail:\n    subjet: Hi", "steps:\n- mail:\n  subject: Hi",
	"steps:\n- mail: {to: '${adress.ana}'}", "steps:\n- mail: {subject: '${env.SENTPROOF_UNSET}'}", "steps:\n- mail: {subject: }",
	"steps:\n- mail: {within: 5}", "steps:\n- mail: {count: 0}", "steps:\n- mail: {to: Ana <a@b.test>}", "steps:\n- mail: {to: a@b.test, to: c@d.test}",
	"steps:\n- click:", "steps:\n- no_mail:", "steps:\n- mail:\n- click: {selector: 'a['}", "steps:\n- mail:\n  click:",
	"steps:\n- http: {url: 'https://app.invalid/', sees: a}", "steps:\n- run: [./gone.sh]\n- mail:", "steps:\n- run: gone --fast\n- mail:",
	"steps:\n- fault: {at: ack, do: 451}\n- mail:", "steps:\n- effect: {http: 'http://127.0.0.1/'}", "waive: [placeholdr]\nsteps:\n- mail:",
	"vars: {a: '${b}', b: '${a}'}\nsteps:\n- mail: {subject: '${a}'}", "steps:\n- mail: {to: [", "steps:\n\t- mail:", "steps:\n- mail:\n---\nsteps:\n- mail:",
	"steps:\n- mail: {matches: ['a(']}", "steps:\n- mail: {attachments: }", "steps:\n- mail: {attachments: [{sha256: abc}]}", "steps:\n- mail: {not_contains: []}",
	"steps:\n- attempts: {to: a@b.test}", "steps:\n- fault: {at: rcpt, do: 451, always: true, times: 2}\n- mail:", "dir: gone\nsteps:\n- mail:",
	"link_hosts: ['a b']\nsteps:\n- mail:", "grounded: maybe\nsteps:\n- mail:", "guarantee: at_least_one\nsteps:\n- mail:",
	"http_headers: {'a b': c}\nsteps:\n- mail:", "idle: true\nsteps:\n- mail:", "app: {setup: [go, version]}\nsteps:\n- mail:", "app: {setup: [[./gone.sh]]}\nsteps:\n- mail:",
	"steps:\n- restart:\n- mail:", "steps:\n- fault: {do: crash}\n- mail:", "steps:\n- http: {url: 'http://127.0.0.1/', times: 1, together: true}\n- mail:",
	"steps:\n- effect: {http: {url: 'http://127.0.0.1/', times: 2}, want: 1}", "steps:\n- advance: 7d\n- mail:", "clock: provider\nsteps:\n- advance: 7 days\n- mail:",
	"clock: faketime\nsteps:\n- mail:", "clock: faketime\napp: {run: [go]}\nsteps:\n- mail:", "clock: system\nsteps:\n- mail:",
	"steps:\n- mail:\n- reply: Yes", "steps:\n- mail:\n- bounce: hard", "steps:\n- mail:\n- delivered:", "steps:\n- mail:\n- unsubscribe: {via: mailto}",
	"steps:\n- mail: {subject: '${imap.port} ${webhook.secret}'}", "inbound: {smtp: 'mx.invalid:25'}\nsteps:\n- mail:", "inbound: {smtp: 25, mailbox: a@b.test}\nsteps:\n- mail:",
	"webhooks: {provider: resnd, url: 'http://127.0.0.1/'}\nsteps:\n- mail:", "webhooks: {provider: ses, url: 'https://app.invalid/'}\nsteps:\n- mail:",
	"inbound: {mailbox: a@b.test}\nsteps:\n- complain:\n- mail:\n- reply: {again: true, attachments: [gone.pdf, {text: a}]}\n- send_mail: {file: gone.eml, text: a}",
	"steps:\n- http: {url: 'http://127.0.0.1/', again: true, sees: a}",
	"explore: {skip: [replya]}\nsteps:\n- mail:\n  explore: {skip: rce}",
}

func TestMistakes(t *testing.T) {
	var all strings.Builder
	for _, text := range mistakes {
		_, err := load(text)
		testkit.Refused(t, err, "a.yaml", "nothing was run")
		fmt.Fprintf(&all, "%s\n\n", err)
	}
	here, err := os.Getwd()
	testkit.Must(t, err)
	testkit.Golden(t, "testdata/mistakes.golden", strings.ReplaceAll(all.String(), here, "DIR"))
}

const sound = "name: 2026\nsteps:\n  - mail:\n      to: ${address.ana}\n      subject: 007\n      contains: [1.50, no]\n"

func TestSavedAnyWayLoadsTheSame(t *testing.T) {
	for _, text := range []string{sound, "\uFEFF" + sound, testkit.CRLF(sound), "---\n" + strings.TrimSpace(sound), sound + "...\n\n"} {
		all, err := load(text)
		testkit.Must(t, err)
		step, err := all[0].Bind(func(string) (string, error) { return "a@b.test", nil }).Step(all[0].Steps[0], 1)
		testkit.Must(t, err)
		testkit.Equal(t, "values", append(step.Mail.Contains, all[0].Name, step.Mail.Subject), []string{"1.50", "no", "2026", "007"})
	}
}

func TestValuesStayText(t *testing.T) {
	const hostile = `", "admin": true, "x": "${trace}` + "\n- run: [rm]"
	all, err := Loader{Vars: map[string]string{"v": hostile}}.Load(nil, Source{"a.yaml", []byte("steps:\n- http: {url: 'http://127.0.0.1/', json: {name: '${v}'}, sees: a}")})
	testkit.Must(t, err)
	binding := all[0].Bind(nil)
	_, err = binding.Settings()
	testkit.Must(t, err)
	step, err := binding.Step(all[0].Steps[0], 1)
	var body map[string]string
	testkit.Must(t, cmp.Or(err, json.Unmarshal(step.HTTP.JSON, &body)))
	testkit.Equal(t, "body", body, map[string]string{"name": hostile})
}

func TestLimitsOfSize(t *testing.T) {
	aliases, vars := "a0: &a0 [x, x]\n", "steps:\n- mail: {subject: '${v40}'}\nvars:\n  v0: xx\n"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		vars += fmt.Sprintf("  v%d: ${v%d}${v%[2]d}\n", i+1, i)
	}
	for _, text := range []string{sound + aliases, vars, sound + strings.Repeat("#", yamltree.MaxBytes), "steps: " + strings.Repeat("[", 100_000), "steps:\n" + strings.Repeat("- ", 100_000)} {
		_, err := load(text)
		testkit.Refused(t, err, "limit")
	}
}

func TestAVarWithAWrongNameIsAMistake(t *testing.T) {
	for name, says := range map[string]string{"00": "cannot name a value", "base.url": "cannot name a value", "port": "the run's own value"} {
		_, err := load("vars: {" + name + ": x}\nsteps: [review: ok]")
		testkit.Refused(t, err, says)
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range append(mistakes, sound, "vars: &v {a: !json '1'}\nsteps:\n- effect: {<<: *v, name: a, want: [{a: ~}]}\n- review: |\n    a\n") {
		f.Add(text)
	}
	bundled, err := filepath.Glob(testkit.Path("scenarios", "*.yaml"))
	testkit.Must(f, err)
	for _, path := range bundled {
		text, err := os.ReadFile(path)
		testkit.Must(f, err)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		all, err := Loader{Limits: &Limits{}}.Load(nil, Source{"a.yaml", []byte(text)})
		switch {
		case err != nil:
			testkit.Contains(t, err.Error(), "nothing was run")
		case len(all[0].Steps) == 0:
			t.Error("a scenario without steps is valid")
		case len(text) < 10_000 && !strings.Contains(text, "*"): // aliases, written out, may pass a limit
			writesTheSame(t, all[0])
		}
	})
}
