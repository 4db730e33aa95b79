//go:build interop

package interop

import (
	"fmt"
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

// exploreFile explores a scenario with no limit of time, and returns what it found and what it would print.
func exploreFile(t testing.TB, path string, vars map[string]string, config explore.Config) (*exploration.Result, string) {
	t.Helper()
	r := &runner.Runner{}
	defer r.Close()
	all, err := r.Load(scenario.Loader{Vars: vars}, []string{path})
	testkit.Must(t, err)
	config.Budget = time.Hour
	testkit.Must(t, config.Check(all))
	result := explore.Run(t.Context(), r, all[0], config)
	var out strings.Builder
	result.WriteText(&out)
	return result, out.String()
}

func failuresOf(result *exploration.Result) string {
	var found []string
	for _, f := range result.Summary().Failures {
		found = append(found, fmt.Sprint(f.State, " ", f.Cause, " ", f.Hazards))
	}
	return strings.Join(found, "; ")
}

// shopSingles is how many trials the shop's receipt has at depth 1, with the clean one.
const shopSingles = 22

func exploreSoundShop(t testing.TB, depth int) *exploration.Result {
	t.Helper()
	result, out := exploreFile(t, appPath("shop", "receipt.yaml"), nil, explore.Config{Depth: depth})
	if s := result.Summary(); s.State != record.Complete || len(s.Trials) < shopSingles {
		t.Errorf("want at least %d trials, all complete:\n%s", shopSingles, out)
	}
	return result
}

func TestExploreTheSoundShop(t *testing.T) {
	t.Parallel()
	exploreSoundShop(t, 1)
}

func BenchmarkExploreShop(b *testing.B) {
	for b.Loop() {
		exploreSoundShop(b, 1)
	}
}

func TestExploreFindsTheShopsBugs(t *testing.T) {
	t.Parallel()
	for bug, c := range map[string]struct{ only, want string }{
		"no_dedupe":            {"replay race", "side_effect callback_replay [replay]"},
		"check_then_insert":    {"replay race", "side_effect callback_replay [race]"},
		"dedupe_in_memory":     {"replay restart", "side_effect callback_replay [replay restart]"},
		"drops_on_4xx":         {"tempfail", "partial retry_missing [tempfail]"},
		"batch_replay":         {"tempfail", "side_effect batch_replay [tempfail]"},
		"retries_5xx":          {"reject", "partial refusal_retried [reject]"},
		"new_id_on_retry":      {"lost_ack crash", "side_effect lost_ack [lost_ack]"},
		"marks_before_sending": {"crash", "partial crash_loss [crash]"},
		"unlocked_outbox":      {"replica", "side_effect concurrent_workers [replica]"},
		"get_spends_link":      {"scanner", "partial link_spent [scanner]"},
	} {
		t.Run(bug, func(t *testing.T) {
			t.Parallel()
			config := explore.Config{Only: strings.Fields(c.only), Depth: map[bool]int{false: 1}[bug == "dedupe_in_memory"]}
			result, out := exploreFile(t, appPath("shop", "receipt.yaml"), map[string]string{"bug": bug}, config)
			if failuresOf(result) != c.want {
				t.Fatalf("want %s:\n%s", c.want, out)
			}
			testkit.Must(t, (&exploration.Folder{Dir: t.TempDir()}).Save(result))
			again := strings.Fields(strings.Replace(result.Summary().Failures[0].Command, "--repeat 10", "--repeat 3", 1))
			stdout, stderr, exit := runProgram(t, nil, append([]string{binary(t)}, again[1:]...)...)
			if exit != result.State().ExitCode() {
				t.Errorf("%s exited with %d:\n%s%s", again, exit, stdout, stderr)
			}
		})
	}
}

// The manual tells of what these two find. The other hazards find nothing, and take a while.

func TestExploreAllauth(t *testing.T) {
	t.Parallel()
	result, out := exploreFile(t, appPath("django", "_explored.yaml"), nil, explore.Config{Only: []string{"tempfail", "crash", "scanner"}, Depth: 1})
	if want := "partial retry_missing [tempfail]; partial crash_loss [crash]"; failuresOf(result) != want {
		t.Errorf("want %s:\n%s", want, out)
	}
}

func TestExploreAlertmanager(t *testing.T) {
	t.Parallel()
	result, out := exploreFile(t, appPath("alertmanager", "alert.yaml"), nil, explore.Config{Only: []string{"replay", "tempfail", "crash"}, Depth: 1})
	if want := "unverified retry_missing [tempfail]; unverified crash_loss [crash]"; failuresOf(result) != want {
		t.Fatalf("want %s:\n%s", want, out)
	}
	failures := result.Summary().Failures
	testkit.Contains(t, failures[0].Places[0], "at body")
	testkit.Contains(t, failures[1].Places[0], "at data")
}
