package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// merge makes one suite of several folders. What keeps shards from being one
// whole suite is among its problems, and no run is left out but an exact repeat.
func merge(folders []folder) *Suite {
	merged := new(Suite)
	var first *folder
	for i, f := range folders {
		if f.suite.Shard.Count > 0 {
			first, merged.Plan = &folders[i], slices.Clone(f.suite.Plan)
			break
		}
	}
	shards, traces := map[int]string{}, map[string]string{}
	problem := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(merged.problems, text) {
			merged.problems = append(merged.problems, text)
		}
	}
	for _, f := range folders {
		merged.Title = cmp.Or(merged.Title, f.suite.Title)
		merged.problems = append(merged.problems, f.suite.problems...)
		shard, runs := f.suite.Shard, slices.Clone(f.suite.Runs)
		switch {
		case first == nil || f.single:
			merged.Plan = append(merged.Plan, f.suite.Plan...)
		case difference(first.suite, f.suite) != "":
			problem("%s is not of the same suite as %s: %s", f.dir, first.dir, difference(first.suite, f.suite))
		case shards[shard.Index] != "":
			problem("shard %s is there twice, in %s and in %s", shard, shards[shard.Index], f.dir)
		default:
			shards[shard.Index] = f.dir
			renameFiles(runs, f.suite.Plan, first.suite.Plan)
		}
		for _, run := range runs {
			if earlier, seen := traces[run.identity()]; seen {
				if shard.Count == 0 {
					problem("%s repeats a run of %s", f.dir, earlier)
				}
				merged.Plan = dropRepeat(merged.Plan, run.Planned, first == nil || f.single)
				continue
			}
			traces[run.identity()] = f.dir
			merged.Runs = append(merged.Runs, run)
		}
	}
	if first != nil {
		if missing := missingShards(shards, first.suite.Shard.Count); missing != "" {
			problem("%s", missing)
		}
	}
	return merged
}

// identity is the same for copies of a run.
func (r Run) identity() string { return fmt.Sprint(r.Record.TraceID, r.Record.Started.UnixNano()) }

// dropRepeat takes a repeated run's entry off the plan again, if its folder added one.
func dropRepeat(plan []Planned, planned Planned, added bool) []Planned {
	for i := len(plan) - 1; added && i >= 0; i-- {
		if plan[i] == planned {
			return slices.Delete(plan, i, i+1)
		}
	}
	return plan
}

// difference says why a folder is not a shard of the same suite as another, or is "".
// Paths do not count, since each machine may have the files somewhere else.
func difference(of, other *Suite) string {
	switch {
	case other.Shard.Count == 0:
		return "it is not a shard"
	case other.Shard.Count != of.Shard.Count:
		return fmt.Sprintf("it is one of %d shards, not of %d", other.Shard.Count, of.Shard.Count)
	case len(other.Plan) != len(of.Plan):
		return fmt.Sprintf("it plans %d runs, not %d", len(other.Plan), len(of.Plan))
	}
	for i, planned := range other.Plan {
		want := of.Plan[i]
		planned.File = want.File
		switch {
		case planned.Scenario != want.Scenario:
			return fmt.Sprintf("it has the scenario %q in place of %q", planned.Scenario, want.Scenario)
		case planned != want:
			return fmt.Sprintf("its scenario %q has another text or place", planned.Scenario)
		}
	}
	return ""
}

// renameFiles gives runs the paths that the merged plan has for them.
func renameFiles(runs []Run, own, merged []Planned) {
	same := map[Planned]Planned{}
	for i, planned := range own {
		same[planned] = merged[i]
	}
	for i, run := range runs {
		runs[i].Planned = cmp.Or(same[run.Planned], run.Planned)
	}
}

func missingShards(found map[int]string, count int) string {
	var missing []string
	for index := 1; index <= count; index++ {
		if found[index] == "" {
			missing = append(missing, Shard{index, count}.String())
		}
	}
	switch len(missing) {
	case 0:
		return ""
	case 1:
		return "shard " + missing[0] + " is missing"
	}
	return "shards " + strings.Join(missing, ", ") + " are missing"
}
