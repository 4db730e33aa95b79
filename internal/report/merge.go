package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Merged says of a report that it was made from others.
type Merged struct {
	// Shards are the indexes of the shards that it holds, of Count. Both are empty if it holds none.
	Shards []int `json:"shards,omitempty"`
	Count  int   `json:"count,omitempty"`
}

// shards returns those that a folder's suite holds, and of how many.
func (s *Suite) shards() (held []int, count int) {
	switch {
	case s.merged != nil:
		return s.merged.Shards, s.merged.Count
	case s.Shard.Count > 0:
		return []int{s.Shard.Index}, s.Shard.Count
	}
	return nil, 0
}

// merger makes one suite of several folders.
type merger struct {
	Suite
	// first is the first folder that holds shards. The others must have its plan.
	first *folder
	// holders has the folder that each shard came from, and sources that of each run, by its identity.
	holders map[int]*folder
	sources map[string]source
}

type source struct {
	folder *folder
	// index is the run's among the merged ones.
	index int
}

// merge makes one suite of several folders. What keeps shards from being one
// whole suite is among its problems, and no run is left out but an exact repeat.
func merge(folders []folder) *Suite {
	m := merger{Suite: Suite{merged: new(Merged)}, holders: map[int]*folder{}, sources: map[string]source{}}
	for i, f := range folders {
		if _, count := f.suite.shards(); count > 0 {
			m.first, m.Plan, m.merged.Count = &folders[i], shardedPlan(f.suite), count
			break
		}
	}
	for i := range folders {
		m.add(&folders[i])
	}
	m.merged.Shards = slices.Sorted(maps.Keys(m.holders))
	if missing := missingShards(m.shards()); missing != "" {
		m.problem("%s", missing)
	}
	return &m.Suite
}

func (m *merger) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.problems, text) {
		m.problems = append(m.problems, text)
	}
}

func (m *merger) add(f *folder) {
	m.Title = cmp.Or(m.Title, f.suite.Title)
	// Shards that a merged report lacked may be in another folder now.
	wasMissing := missingShards(f.suite.shards())
	for _, problem := range f.suite.problems {
		if problem != wasMissing {
			m.problem("%s", problem)
		}
	}
	runs := slices.Clone(f.suite.Runs)
	_, count := f.suite.shards()
	switch {
	case m.first == nil || f.single || count == 0 && f.suite.merged != nil:
	case difference(m.first.suite, f.suite) != "":
		m.problem("%s is not of the same suite as %s: %s", f.dir, m.first.dir, difference(m.first.suite, f.suite))
	default:
		m.addShards(f)
		renameFiles(runs, shardedPlan(f.suite), shardedPlan(m.first.suite))
	}
	m.Plan = append(m.Plan, slices.DeleteFunc(slices.Clone(f.suite.Plan), isSharded)...)
	for _, run := range runs {
		earlier, seen := m.sources[run.identity()]
		if !seen {
			m.sources[run.identity()] = source{f, len(m.Runs)}
			m.Runs = append(m.Runs, run)
			continue
		}
		takeAnswers(&m.Runs[earlier.index], run)
		if !isSharded(run.Planned) {
			m.Plan = dropLast(m.Plan, run.Planned)
			if !overlaps(f, earlier.folder) {
				m.problem("%s repeats a run of %s", f.dir, earlier.folder.dir)
			}
		}
	}
}

// overlaps says that two folders may rightly hold the same runs, since one was merged from the other.
func overlaps(a, b *folder) bool { return a.suite.merged != nil || b.suite.merged != nil }

func (m *merger) addShards(f *folder) {
	held, count := f.suite.shards()
	for _, index := range held {
		earlier := m.holders[index]
		isNew := func(run Run) bool { return run.Shard == index && m.sources[run.identity()].folder == nil }
		switch {
		case earlier == nil:
			m.holders[index] = f
		case !overlaps(f, earlier) || slices.ContainsFunc(f.suite.Runs, isNew):
			m.problem("shard %s is there twice, in %s and in %s", Shard{index, count}, earlier.dir, f.dir)
		}
	}
}

func isSharded(planned Planned) bool { return planned.Shard > 0 }

func shardedPlan(s *Suite) []Planned {
	return slices.DeleteFunc(slices.Clone(s.Plan), func(planned Planned) bool { return !isSharded(planned) })
}

// identity is the same for copies of a run.
func (r Run) identity() string { return fmt.Sprint(r.Record.TraceID, r.Record.Started.UnixNano()) }

// dropLast takes a repeated run's entry off the plan again.
func dropLast(plan []Planned, planned Planned) []Planned {
	for i, other := range slices.Backward(plan) {
		if other == planned {
			return slices.Delete(plan, i, i+1)
		}
	}
	return plan
}

// difference says why a folder does not hold shards of the same suite as another, or is "".
// Paths do not count, since each machine may have the files somewhere else.
func difference(of, other *Suite) string {
	_, wantCount := of.shards()
	_, count := other.shards()
	wantPlan, plan := shardedPlan(of), shardedPlan(other)
	switch {
	case count == 0:
		return "it is not a shard"
	case count != wantCount:
		return fmt.Sprintf("it is one of %d shards, not of %d", count, wantCount)
	case len(plan) != len(wantPlan):
		return fmt.Sprintf("it plans %d runs, not %d", len(plan), len(wantPlan))
	}
	for i, planned := range plan {
		want := wantPlan[i]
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

func missingShards(held []int, count int) string {
	var missing []string
	for index := 1; index <= count; index++ {
		if !slices.Contains(held, index) {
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

var missingProblem = regexp.MustCompile(`^shards? ([\d/, ]+) (?:is|are) missing$`)

// upgradeMerged works out what shards a merged report of the first release holds, which said so only in its problems.
func upgradeMerged(doc Document) *Merged {
	if doc.Merged != nil || doc.Shard.Count > 0 || !slices.ContainsFunc(doc.Plan, isSharded) {
		return doc.Merged
	}
	merged, missing := new(Merged), map[int]bool{}
	for _, planned := range doc.Plan {
		merged.Count = max(merged.Count, min(planned.Shard, maxShards))
	}
	for _, problem := range doc.Problems {
		if match := missingProblem.FindStringSubmatch(problem); match != nil {
			for text := range strings.SplitSeq(match[1], ", ") {
				shard, _ := ParseShard(text) // one that cannot be read is nobody's
				missing[shard.Index], merged.Count = true, max(merged.Count, shard.Count)
			}
		}
	}
	for index := 1; index <= merged.Count; index++ {
		if !missing[index] {
			merged.Shards = append(merged.Shards, index)
		}
	}
	return merged
}
