package mcpserver

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestAgentExploresAScenario(t *testing.T) {
	a := connect(t)
	var calls atomic.Int32
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		to := r.FormValue("to")
		testkit.Must(t, testkit.Send(r.FormValue("smtp"), testkit.Letter(to, "Receipt", "hi"), to))
	}))
	defer app.Close()
	yaml := "steps:\n- http: {url: '" + app.URL + "', form: {to: '${address.ana}', smtp: '${smtp.addr}'}}\n- drained: true\n- mail:\n"

	testkit.Contains(t, a.call("explore_scenario", `{"yaml":%q,"only":["crush"]}`, yaml), "error: ", "no hazard")
	testkit.Contains(t, a.call("explore_scenario", `{"yaml":%q,"budget":"1h"}`, yaml), "error: ", "at most 10m")
	testkit.Equal(t, "requests after wrong calls", calls.Load(), 0)
	testkit.Contains(t, a.call("explore_scenario", `{"yaml":%q,"only":["replay","crash"]}`, yaml),
		`"state":"side_effect"`, `"cause":"callback_replay"`, "again: true", "not tried: crash")
}
