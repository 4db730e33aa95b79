package exploration

import (
	"cmp"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

// table has the single hazards against their places.
type table struct {
	Columns []hazard.Kind
	Rows    []row
}

type row struct {
	Place string
	Cells []cell
	step  int
}

// cell is the worst trial of one hazard at one place, if there is any.
type cell struct{ *hazard.Trial }

// marks are what a cell shows, from the least to the most important.
var marks = []string{"", "-", "ok", "copy", "loss", "cut", "?", "FAIL"}

// Mark returns what the cell shows.
func (c cell) Mark() string {
	switch {
	case c.Trial == nil:
		return ""
	case c.Cut():
		return "cut"
	case !c.Ran():
		return "-"
	case c.Verdict.State == record.Complete:
		return cmp.Or(c.Tolerated(), "ok")
	case c.Verdict.State == record.Unverified:
		return "?"
	}
	return "FAIL"
}

// State returns the state whose colour the cell has, if any.
func (c cell) State() record.State {
	if c.Trial == nil || !c.Ran() {
		return ""
	}
	return c.Verdict.State
}

func newTable(trials []*hazard.Trial) table {
	singles := slices.DeleteFunc(slices.Clone(trials), func(t *hazard.Trial) bool { return len(t.Hazards) != 1 })
	t := table{Columns: slices.DeleteFunc(hazard.Kinds(), func(kind hazard.Kind) bool {
		return !slices.ContainsFunc(singles, func(t *hazard.Trial) bool { return t.Hazards[0].Kind == kind })
	})}
	rows := map[string]int{}
	for _, trial := range singles {
		h := trial.Hazards[0]
		if _, known := rows[h.Row]; !known {
			rows[h.Row] = len(t.Rows)
			t.Rows = append(t.Rows, row{Place: h.Row, Cells: make([]cell, len(t.Columns)), step: h.Step})
		}
		r := &t.Rows[rows[h.Row]]
		r.step = min(r.step, h.Step)
		if c := &r.Cells[slices.Index(t.Columns, h.Kind)]; slices.Index(marks, cell{trial}.Mark()) > slices.Index(marks, c.Mark()) {
			c.Trial = trial
		}
	}
	slices.SortStableFunc(t.Rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.Place, b.Place)) })
	return t
}
