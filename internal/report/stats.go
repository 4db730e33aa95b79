package report

import (
	"math"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
)

// Repeats is how one scenario fared over its runs. A pass is a complete run.
type Repeats struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Runs counts those that were done, and NotRun those that were only planned.
	Runs   int `json:"runs"`
	NotRun int `json:"not_run"`
	Passes int `json:"passes"`
	// Interval is the 95% Wilson score interval of the chance of a pass.
	Interval [2]float64 `json:"interval"`
	ByK      []Chance   `json:"by_k"`
	// NeedPerson counts the runs with an open review or a side effect.
	NeedPerson  int     `json:"need_person"`
	SideEffects int     `json:"side_effects"`
	Partial     int     `json:"partial"`
	Unverified  int     `json:"unverified"`
	Seconds     Seconds `json:"seconds"`
}

// Chance holds the unbiased estimates for K runs.
type Chance struct {
	K int `json:"k"`
	// Any is pass@k, the chance that at least one passes, and All is pass^k.
	Any float64 `json:"pass_at_k"`
	All float64 `json:"pass_hat_k"`
}

// Seconds is how long a scenario's runs took.
type Seconds struct {
	Median float64 `json:"median"`
	Max    float64 `json:"max"`
	Total  float64 `json:"total"`
}

// repeatsOf returns the statistics of each scenario, in the order of their first runs.
func repeatsOf(runs []Run) []Repeats {
	type scenario struct{ name, file string }
	var order []scenario
	groups := map[scenario][]Run{}
	for _, run := range runs {
		key := scenario{run.label(false), run.File}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], run)
	}
	all := []Repeats{}
	for _, key := range order {
		r := count(groups[key])
		r.Name, r.File = key.name, key.file
		all = append(all, r)
	}
	return all
}

func count(runs []Run) Repeats {
	var r Repeats
	var times []float64
	for _, run := range runs {
		if run.Record == nil {
			r.NotRun++
			continue
		}
		r.Runs++
		times = append(times, run.seconds())
		r.Seconds.Total += run.seconds()
		switch run.Verdict.State {
		case record.Complete:
			r.Passes++
		case record.SideEffect:
			r.SideEffects++
		case record.Partial:
			r.Partial++
		default:
			r.Unverified++
		}
		if run.Verdict.State == record.SideEffect ||
			slices.ContainsFunc(run.Verdict.Checks, func(c record.Check) bool { return c.Status == record.Review }) {
			r.NeedPerson++
		}
	}
	if n := len(times); n > 0 {
		slices.Sort(times)
		r.Seconds.Median, r.Seconds.Max = (times[(n-1)/2]+times[n/2])/2, times[n-1]
	}
	r.Interval, r.ByK = wilson(r.Passes, r.Runs), chances(r.Passes, r.Runs)
	return r
}

// wilson is used because it stays honest at 0 and at n passes, where the
// normal approximation claims certainty.
func wilson(passes, runs int) [2]float64 {
	if runs == 0 {
		return [2]float64{0, 1}
	}
	const z = 1.959963984540054
	n := float64(runs)
	p := float64(passes) / n
	centre, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return [2]float64{rounded((centre - spread) / (1 + z*z/n)), rounded((centre + spread) / (1 + z*z/n))}
}

// chances returns 1 - C(n-c,k)/C(n,k) and C(c,k)/C(n,k) for every k up to n.
// Running products keep the binomials from overflowing.
func chances(c, n int) []Chance {
	byK := []Chance{}
	allPass, allFail := 1.0, 1.0
	for i := range n {
		allPass *= float64(max(c-i, 0)) / float64(n-i)
		allFail *= float64(max(n-c-i, 0)) / float64(n-i)
		byK = append(byK, Chance{K: i + 1, Any: rounded(1 - allFail), All: rounded(allPass)})
	}
	return byK
}

func rounded(p float64) float64 { return math.Abs(math.Round(p*1e9) / 1e9) }

// headline returns the estimates that a summary shows: for k = 5, or for every run if there are fewer.
func (r Repeats) headline() Chance {
	if len(r.ByK) == 0 {
		return Chance{}
	}
	return r.ByK[min(5, len(r.ByK))-1]
}

// anyRepeated says whether some scenario has more than one run.
func anyRepeated(all []Repeats) bool {
	return slices.ContainsFunc(all, func(r Repeats) bool { return r.Runs+r.NotRun > 1 })
}
