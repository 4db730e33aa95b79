package harness_test

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestOneOfSeveralRequestsMustPass(t *testing.T) {
	for _, c := range []struct {
		name     string
		statuses []int
		want     record.Status
		says     string
	}{
		{"the first passes", []int{200, 409, 409}, record.Pass, ""},
		{"the last passes", []int{429, 200}, record.Pass, ""},
		{"a repeat breaks the application", []int{200, 500}, record.Fail, "request 2 of 2: status 500"},
		{"none passes", []int{404, 409}, record.Fail, "status 404"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			app := shop{t: t}.serve(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/" {
					status := c.statuses[requests.Add(1)-1]
					w.WriteHeader(status)
					fmt.Fprintf(w, "<html><form action=/after/%d></form>", status)
				}
			})
			rec, checks := played(t, harness.Options{}, func(*harness.Run) []harness.Step {
				return []harness.Step{harness.Request{URL: app, Body: "x", Times: len(c.statuses)}, harness.Submit{LandsOn: "/after/200"}}
			})
			testkit.Equal(t, "status", checks[0].Status, c.want)
			testkit.Contains(t, checks[0].Got, c.says)
			testkit.Equal(t, "pages", len(rec.Steps[0].Pages), len(c.statuses))
			testkit.Equal(t, "replays", len(rec.Hazards), len(c.statuses)-1)
			testkit.Equal(t, "hazard", rec.Hazards[0].Kind, record.HazardReplay)
			if c.want == record.Pass {
				testkit.Equal(t, "the next step uses the page that passed", checks[1].Status, record.Pass)
			}
		})
	}
}

func TestARequestThatIsSentAgainMayBeRefused(t *testing.T) {
	t.Parallel()
	app := shop{t: t}.serve(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[string]int{"/known": http.StatusConflict, "/broken": http.StatusInternalServerError}[r.URL.Path])
	})
	_, checks := played(t, harness.Options{}, func(*harness.Run) []harness.Step {
		return []harness.Step{harness.Request{URL: app + "/known", Again: true}, harness.Request{URL: app + "/broken", Again: true}}
	})
	testkit.Equal(t, "statuses", []record.Status{checks[0].Status, checks[1].Status}, []record.Status{record.Pass, record.Fail})
}

func TestFormsSentTogetherOverlap(t *testing.T) {
	t.Parallel()
	var arrived sync.WaitGroup
	var won atomic.Bool
	arrived.Add(3)
	app := shop{t: t}.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			io.WriteString(w, "<html><form method=post></form>")
			return
		}
		// None is answered until all have come.
		arrived.Done()
		arrived.Wait()
		if !won.Swap(true) {
			io.WriteString(w, "Saved")
		}
	})
	rec, checks := played(t, harness.Options{}, func(*harness.Run) []harness.Step {
		return []harness.Step{
			harness.Request{URL: app}, harness.Submit{Times: 3, Together: true, Sees: "Saved"},
			harness.Request{URL: app, Times: 101}, harness.Request{URL: app, Times: 1, Together: true},
		}
	})
	testkit.Equal(t, "status", checks[1].Status, record.Pass)
	testkit.Equal(t, "hazards", len(rec.Hazards), 2)
	testkit.Equal(t, "hazard", rec.Hazards[0].Kind, record.HazardRace)
	testkit.Contains(t, checks[2].Got, "from 1 to 100")
	testkit.Contains(t, checks[3].Got, "2 or more")
}
