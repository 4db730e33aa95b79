//go:build unix

package explore_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/report/exploration"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/explore"
	"github.com/sentproof/sentproof/internal/scenario/runner"
)

const (
	env  = `{SMTP: "${smtp.addr}", API: "${provider.url}", PORT: "${port}", STATE: "${tmp}", TRAITS: "${traits}"}`
	vars = "within: 15s\nvars: {traits: '', base: 'http://127.0.0.1:${port}'}\n"
	app  = vars + `app: {run: ["${sentproof}"], env: ` + env + `, ready: "${base}/queue"}` + "\n"
	idle = `idle: {http: "${base}/queue"}` + "\n"
	hook = `clock: {http: {url: "${base}/clock", form: {offset: "${clock.offset}"}}}` + "\n"

	toAna = `steps:
  - http: {url: "${base}/events", form: {id: e1, to: "${address.ana}"}, status: 200}
  - mail: {to: "${address.ana}"}
`
	toBoth = `steps:
  - http: {url: "${base}/events", form: {id: e1, to: "${address.ana} bob@example.test"}}
`
	drained = `  - drained: {http: "${base}/queue"}` + "\n"
	each    = "  - mail: {to: '${address.ana}'}\n  - mail: {to: bob@example.test}\n"
	bounced = app + idle + `webhooks: {provider: postmark, url: "${base}/bounces"}
steps:
  - http: {url: "${base}/events", form: {id: e1, to: "${address.ana}"}}
    explore: {skip: [replay, race, restart, tempfail, lost_ack, crash, replica]}
  - mail: {to: "${address.ana}"}
  - bounce: hard
  - mail: {to: ops@example.test}
`
	job = vars + `steps:
  - run: {args: ["${sentproof}", e1, "${address.ana}"], env: ` + env + `}
  - drained: true
  - mail:
`
)

func load(t *testing.T, text, traits string) (*runner.Runner, *scenario.Scenario) {
	t.Helper()
	r := &runner.Runner{Sentproof: os.Args[0]}
	t.Cleanup(r.Close)
	all, err := r.Load(scenario.Loader{Vars: map[string]string{"traits": traits}}, nil, scenario.Source{File: "order.yaml", Text: []byte(text)})
	testkit.Must(t, err)
	return r, all[0]
}

func run(t *testing.T, text, traits string, config explore.Config) (*exploration.Result, string) {
	t.Helper()
	r, s := load(t, text, traits)
	if config.Budget == 0 {
		config.Budget = time.Hour
	}
	testkit.Must(t, config.Check([]*scenario.Scenario{s}))
	result := explore.Run(t.Context(), r, s, config)
	var out strings.Builder
	result.WriteText(&out)
	return result, out.String()
}

func TestSoundApplicationsPassEveryTrial(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text, traits string
		depth, least int
		says         string
	}{
		"an outbox that answers a repeat with 409":    {app + idle + toAna, "", 2, 30, ""},
		"a drained step in place of idle":             {app + toBoth + drained + each, "", 1, 18, ""},
		"mail steps without a recipient":              {app + idle + toBoth + "  - mail: {count: 2}\n", "", 1, 18, ""},
		"two recipients of one message":               {app + idle + toBoth + "  - mail: {to: '${address.ana}', also: [bob@example.test]}\n", "one_message", 1, 13, ""},
		"a sender inside the request":                 {app + idle + toAna, "inline", 2, 30, ""},
		"a sender inside the request, to two":         {app + idle + toBoth + each, "inline", 1, 18, ""},
		"a provider":                                  {app + idle + toBoth + each, "resend", 1, 18, ""},
		"a provider, with two in one message":         {app + idle + toBoth + each, "resend one_message", 1, 12, ""},
		"a bounce":                                    {bounced, "", 1, 12, "step 3, "},
		"a job":                                       {job, "", 2, 12, "not tried: restart, crash and replica, since the run does not start the application"},
		"a retry of minutes":                          {app + idle + hook + toAna, "slow", 1, 11, "moving the clock on by 1h"},
		"mail that is rightly scheduled, and a clock": {app + idle + hook + toAna, "nudges", 1, 11, "moving the clock on by 10m"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(c.traits, "slow") {
				c.text = strings.Replace(c.text, "  - mail:", drained+"  - mail:", 1)
			}
			result, out := run(t, c.text, c.traits, explore.Config{Depth: c.depth})
			if summary := result.Summary(); summary.State != record.Complete || len(summary.Trials) < c.least {
				t.Errorf("want at least %d trials, all complete:\n%s", c.least, out)
			}
			testkit.Contains(t, out, c.says)
		})
	}
}

func TestABugIsOneFailureThatItsScenarioShowsAgain(t *testing.T) {
	t.Parallel()
	const first = app + idle + toBoth + drained + each
	for name, c := range map[string]struct {
		text, traits, bug string
		only              []string
		want              string
	}{
		"an outbox":                {first, "", "no_dedupe", []string{"replay", "race"}, "side_effect callback_replay [replay] 2"},
		"a job":                    {job, "", "no_dedupe", []string{"replay"}, "side_effect callback_replay [replay] 1"},
		"a bounce":                 {bounced, "", "no_dedupe", []string{"replay", "race"}, "side_effect callback_replay [replay] 2"},
		"a 451":                    {first, "", "gives_up", []string{"tempfail"}, "partial retry_missing [tempfail] 4"},
		"a 429":                    {first, "resend", "gives_up", []string{"tempfail"}, "partial retry_missing [tempfail] 4"},
		"a loss, with clock":       {hook + first, "slow", "gives_up", []string{"tempfail"}, "partial retry_missing [tempfail] 4"},
		"new mail after a restart": {app + idle + toAna, "", "forgets_opt_out", []string{"restart"}, "side_effect state_lost [restart] 1"},
		"new mail after a refusal": {app + idle + toAna, "", "tells_ops", []string{"reject"}, "side_effect no_recovery [reject] 1"},
		"a refusal that is answered with 502": {
			app + toAna + "  - http: ${base}/queue\n  - drained: true\n", "inline", "tries_twice", []string{"reject"}, "partial refusal_retried [reject] 1",
		},
		"a retry of minutes": {app + idle + hook + toAna, "slow", "retries_refusal", []string{"reject"}, "partial refusal_retried [reject] 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, out := run(t, c.text, c.traits+" "+c.bug, explore.Config{Only: c.only})
			var found []string
			for _, f := range result.Summary().Failures {
				found = append(found, fmt.Sprint(f.State, " ", f.Cause, " ", f.Hazards, " ", f.Trials))
			}
			if len(found) != 1 || found[0] != c.want {
				t.Fatalf("found %q, want %q\n%s", found, c.want, out)
			}
			testkit.Must(t, (&exploration.Folder{Dir: t.TempDir()}).Save(result))
			written := result.Written[0]
			for state, vars := range map[record.State]map[string]string{result.State(): nil, record.Complete: {"traits": c.traits}} {
				r := &runner.Runner{Sentproof: os.Args[0]}
				all, err := r.Load(scenario.Loader{Vars: vars}, []string{written.Path})
				testkit.Must(t, err)
				if again := r.Play(t.Context(), all[0]); again.Verdict.State != state {
					t.Errorf("with %v, want %s:\n%s\n%s", vars, state, written.YAML, again.Explain())
				}
			}
		})
	}
}

// The hazards here are those whose answer each provider words in its own way.
func TestEachProviderTellsASoundApplicationFromABuggyOne(t *testing.T) {
	t.Parallel()
	const text = app + idle + toBoth + drained + each
	for name := range providers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, out := run(t, text, name+" one_message", explore.Config{Depth: 1, Only: []string{"tempfail", "reject", "lost_ack"}})
			if summary := result.Summary(); summary.State != record.Complete || len(summary.Trials) < 6 {
				t.Errorf("want at least 6 trials, all complete:\n%s", out)
			}
			_, out = run(t, text, name+" one_message gives_up", explore.Config{Depth: 1, Only: []string{"tempfail"}})
			testkit.Contains(t, out, "partial: retry_missing")
		})
	}
}

func TestWhatIsNotTried(t *testing.T) {
	t.Parallel()
	quick := explore.Config{Only: []string{"replay", "race"}}
	for name, c := range map[string]struct {
		text, traits string
		config       explore.Config
		state        record.State
		trials       int
		says         string
	}{
		"a clean run that fails": {app + idle + toAna + "  - http: ${base}/gone\n", "", quick, record.Partial, 1, "fails_clean"},
		"a skip at a step":       {app + idle + strings.Replace(toAna, "200}\n", "200}\n    explore: {skip: [replay]}\n", 1), "", quick, record.Complete, 2, "race"},
		"a skip at the top":      {app + idle + "explore: {skip: [replay, race]}\n" + toAna, "no_dedupe", quick, record.Complete, 1, "no hazard was tried"},
		"a budget":               {app + idle + toAna, "", explore.Config{Only: quick.Only, Budget: 1}, record.Unverified, 1, "2 single hazards"},
		"a review":               {app + idle + toAna + "  - review: Is it kind?\n", "", quick, record.Complete, 3, ""},
		"a state that lasts":     {strings.ReplaceAll(job, "${tmp}", t.TempDir()), "", quick, record.Unverified, 2, "not_repeatable"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, out := run(t, c.text, c.traits, c.config)
			if summary := result.Summary(); summary.State != c.state || len(summary.Trials) != c.trials {
				t.Errorf("want %s from %d trials:\n%s", c.state, c.trials, out)
			}
			testkit.Contains(t, out, c.says)
		})
	}
}

func TestARemoteApplicationIsRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	for text, refused := range map[string]bool{
		"allow_hosts: [staging.example.test]\nsteps: [{http: 'https://staging.example.test/'}, {mail: }]":      true,
		"map_hosts: {shop.test: 'http://staging.example.test'}\nsteps: [{http: 'http://shop.test'}, {mail: }]": true,
		"steps: [{run: ['${sentproof}', 'https://staging.example.test/hook']}, {mail: }]":                      true,
		"map_hosts: {shop.test: '127.0.0.1:1'}\nsteps: [{http: 'http://shop.test'}, {mail: }]":                 false,
		app + "allow_hosts: [staging.example.test]\n" + toAna:                                                  false,
	} {
		_, s := load(t, map[bool]string{false: "vars: {traits: ''}\n"}[strings.HasPrefix(text, app)]+text, "")
		all := []*scenario.Scenario{s}
		if err := (explore.Config{}).Check(all); refused {
			testkit.Refused(t, err, "staging.example.test", "--allow-remote")
		} else {
			testkit.Must(t, err)
		}
		testkit.Must(t, explore.Config{AllowRemote: true}.Check(all))
	}
}

func TestAWrittenScenarioReplacesOnlyItsOwnKind(t *testing.T) {
	t.Parallel()
	result, _ := run(t, job, "no_dedupe", explore.Config{Only: []string{"replay"}})
	dir := t.TempDir()
	mine := filepath.Join(dir, "order-replay.yaml")
	testkit.Must(t, os.WriteFile(mine, []byte("name: mine"), 0o600))
	for range 2 {
		testkit.Must(t, (&exploration.Folder{Dir: dir}).Save(result))
		testkit.Equal(t, "path", result.Written[0].Path, filepath.Join(dir, "order-replay-2.yaml"))
	}
	text, err := os.ReadFile(mine)
	testkit.Must(t, err)
	testkit.Equal(t, "the user's file", string(text), "name: mine")
}

func TestAReplicaSharesThePortsOfSetup(t *testing.T) {
	t.Parallel()
	for argument, says := range map[string]string{"${port.db}": "from 2 trials", "none": "not tried: replica, since a second copy does not start"} {
		text := strings.Replace(app, "env: {", `setup: [["${sentproof}", "`+argument+`"]], env: {DATABASE: "${port.db}", `, 1)
		result, out := run(t, text+idle+toAna, "", explore.Config{Only: []string{"replica"}})
		testkit.Equal(t, "state", result.State(), record.Complete)
		testkit.Contains(t, out, says)
	}
}
