package clientgen

import (
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/scenarios"
)

var generators = map[string]func([]byte) (map[string]string, error){
	"clients/js/src/generated": TypeScript,
	"clients/python/sentproof": Python,
}

func TestClientsAreUpToDate(t *testing.T) {
	t.Parallel()
	for dir, generate := range generators {
		files, err := generate(scenarios.Schema())
		testkit.Must(t, err)
		for name, text := range files {
			testkit.Golden(t, testkit.Path(dir, name), text)
		}
	}
}

func TestANewKeyAndStepReachBothClients(t *testing.T) {
	t.Parallel()
	schema := strings.NewReplacer(`"settle"`, `"quiet_for"`, `"complain"`, `"mark_spam"`).Replace(string(scenarios.Schema()))
	schema = strings.Replace(schema, `"#/definitions/complain"`, `"#/definitions/mark_spam"`, 1)

	js, err := TypeScript([]byte(schema))
	testkit.Must(t, err)
	testkit.Contains(t, js["options.ts"], "quietFor?: Duration")
	testkit.Contains(t, js["shapes.ts"], `"quiet_for": "duration"`)
	testkit.Contains(t, js["steps.ts"], "markSpam(step: options.MarkSpamOptions = {})")

	py, err := Python([]byte(schema))
	testkit.Must(t, err)
	testkit.Contains(t, py["options.py"], "quiet_for: Duration")
	testkit.Contains(t, py["_steps.py"], "def mark_spam(self, **keys: Unpack[options.MarkSpamOptions])")
}
