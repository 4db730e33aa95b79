// Package report turns runs into the acceptance record: a folder with JSON,
// JUnit XML and an HTML page. It also reads such folders, merges them and
// judges them again.
package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Shard is one part of a suite, counted from 1. The zero value is the whole suite.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// maxShards bounds a shard count, so that a list of missing shards stays readable.
const maxShards = 1000

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	var s Shard
	s.Index, _ = strconv.Atoi(index)
	s.Count, _ = strconv.Atoi(count)
	if !s.valid() {
		return Shard{}, fmt.Errorf("a shard is I/N with I from 1 to N and N at most %d, such as 2/4, not %q", maxShards, text)
	}
	return s, nil
}

func (s Shard) valid() bool { return 1 <= s.Index && s.Index <= s.Count && s.Count <= maxShards }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Planned is a run that a suite means to do.
type Planned struct {
	Scenario string `json:"scenario"`
	File     string `json:"file"`
	// Repeat counts from 1.
	Repeat int `json:"repeat"`
	// Shard is the index of the shard that does the run, or 0 without shards.
	Shard int `json:"shard,omitempty"`
	// Digest is a hash of the scenario's text. Shards that differ in it are not of one suite.
	Digest string `json:"digest,omitempty"`
}

// Run is a run that was done.
type Run struct {
	// Planned equals the run's entry in the plan.
	Planned
	Record  *record.Record
	Verdict record.Verdict

	// dir is where the run was read from, and folder the same place as seen from its report.
	dir, folder string
	// was is the run's state when it was saved.
	was record.State
	// cache holds the decoded mail of a run that was read, or that is being written.
	cache *lineage.Cache
}

// Suite is what was planned and what was done.
type Suite struct {
	// Title heads the HTML page. It may be empty.
	Title string
	Shard Shard
	// Plan lists the runs of all shards, in the same order in each. One of
	// this shard's that is not among Runs is unverified.
	Plan []Planned
	// Runs may be in any order.
	Runs []Run

	// problems say why merged folders are not one whole suite.
	problems []string
	merged   *Merged
}

// State returns the worst state of the runs. Its ExitCode is the command's.
func (s *Suite) State() record.State {
	var states []record.State
	for _, run := range s.results() {
		states = append(states, run.Verdict.State)
	}
	if len(s.problems) > 0 {
		states = append(states, record.Unverified)
	}
	return record.Worst(states...)
}

// results returns the runs in the plan's order, with one that has no record in
// the place of each that was not done.
func (s *Suite) results() []Run {
	waiting := map[Planned][]int{}
	for i, run := range s.Runs {
		waiting[run.Planned] = append(waiting[run.Planned], i)
	}
	var results []Run
	placed := make([]bool, len(s.Runs))
	for _, planned := range s.Plan {
		if queue := waiting[planned]; len(queue) > 0 {
			results, placed[queue[0]], waiting[planned] = append(results, s.Runs[queue[0]]), true, queue[1:]
		} else if s.Shard.Count == 0 || planned.Shard == s.Shard.Index || planned.Shard == 0 {
			results = append(results, notRun(planned))
		}
	}
	for i, run := range s.Runs {
		if !placed[i] {
			results = append(results, run)
		}
	}
	return results
}

func notRun(planned Planned) Run {
	got := "it was planned, and the suite ended before it"
	if planned.Shard > 0 {
		got = fmt.Sprintf("it was planned for shard %d, which is missing or ended before it", planned.Shard)
	}
	return Run{Planned: planned, Verdict: record.Verdict{
		Name: planned.Scenario, State: record.Unverified, End: record.EndOpen,
		Next:   "find out whether it ran, and run it if not",
		Retry:  "nothing is known of this run",
		Checks: []record.Check{{Name: "the scenario was run", Status: record.Unknown, Want: "a record of the run", Got: got}},
	}}
}

// label names a run among the others.
func (r Run) label(repeated bool) string {
	name := r.Scenario
	if name == "" {
		name = r.Verdict.Name
	}
	if repeated {
		return fmt.Sprintf("%s (run %d)", name, r.Repeat)
	}
	return name
}

// took is how long a run took, without the jumps of its clock.
func (r Run) took() time.Duration {
	if r.Record == nil {
		return 0
	}
	return view.Elapsed(r.Record, r.Record.Started, r.Record.Closed)
}

func (r Run) seconds() float64 { return r.took().Seconds() }
