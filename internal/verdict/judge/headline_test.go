package judge

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestAHeadlineSaysWhatWentWrong(t *testing.T) {
	unknown := []record.Check{{Status: record.Unknown, Got: "exit status 1"}}
	for want, steps := range map[string][]record.Step{
		"the application did not start: exit status 1": {
			{Kind: record.StepMail, Checks: []record.Check{{Status: record.Unknown}}}, {Kind: record.StepClick, Blocked: true},
			{Kind: record.StepApp, Name: "the application gets ready", Checks: unknown},
		},
		"a request did not get through: exit status 1": {{Kind: record.StepMail, Blocked: true}, {Kind: record.StepHTTP, Checks: unknown}},
		"forbidden mail was sent: mail to ana": {
			{Kind: record.StepNoMail, Name: "no mail to ana", Checks: []record.Check{{Status: record.Fail, SideEffect: true, Got: "mail to ana"}}},
		},
		"a request got the wrong answer: status 500 (wanted: status 2xx)": {
			{Kind: record.StepHTTP, Checks: []record.Check{{Status: record.Fail, Want: "status 2xx", Got: "status 500"}}},
		},
		`the link did not work: "Done" is not on the page, which shows "Oops"`: {
			{Kind: record.StepClick, Checks: []record.Check{{Status: record.Fail, Want: `the page shows "Done"`, Got: `it shows "Oops"`}}},
		},
		`the form did not work: "Oops" is on the page, which shows "Oops!"`: {
			{Kind: record.StepSubmit, Checks: []record.Check{{Status: record.Fail, Want: `the page does not show "Oops"`, Got: `it shows "Oops!"`}}},
		},
		"a person must look: Is it kind?": {{Kind: record.StepReview, Checks: []record.Check{{Status: record.Review, Want: "Is it kind?"}}}},
		"nothing was checked: none":       {},
		"":                                {{Kind: record.StepCheck, Checks: []record.Check{{Status: record.Pass}}}},
	} {
		rec := &record.Record{Steps: steps, End: record.EndDrained}
		testkit.Equal(t, "headline", Headline(rec, Judge(rec)), want)
	}
}

// A check that is renamed or added must not fall back on a headline that says nothing.
func TestEveryNamedCheckHasAFault(t *testing.T) {
	named := regexp.MustCompile(`(?:rule\{name: |Name: +|check\.Name = |const name = |warningCheck\(|appFailed\()"([^"]* [^"]*)"( \+ \w+(?:\(to\) \+ "([^"]*)")?)?`)
	others := map[string]bool{"scheduled mail waits": true, "further spans": true}
	var files []string
	for _, pattern := range []string{"judge/*.go", "diagnose/*.go", "engine/*.go", "spans/*.go", "../../harness/app.go", "../../harness/restart.go"} {
		found, err := filepath.Glob(testkit.Path("internal", "verdict", pattern))
		testkit.Must(t, err)
		files = append(files, found...)
	}
	checked := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		testkit.Must(t, err)
		for _, match := range named.FindAllStringSubmatch(string(source), -1) {
			name := match[1]
			if match[2] != "" {
				name += "*" + match[3]
			}
			if checked++; faults[name].wrong == "" && !others[name] && !strings.HasSuffix(file, "_test.go") {
				t.Errorf("%s: add what went wrong with %q to faults", file, name)
			}
		}
	}
	if checked < len(faults)/2 {
		t.Errorf("only %d names were found", checked)
	}
}
