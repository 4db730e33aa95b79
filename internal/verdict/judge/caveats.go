package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// A note with one of these beginnings is worth showing even though its check passed.
const (
	Warning    = "warning "
	NotChecked = "not checked: "
)

// AddCaveats adds notes to a check that are shown even if it passes.
func AddCaveats(check *record.Check, caveats ...record.Caveat) {
	for _, caveat := range caveats {
		check.Caveats = append(check.Caveats, caveat)
		check.Notes = append(check.Notes, caveat.String())
	}
}

func notesOfPassed(v record.Verdict) []string {
	var notes []string
	for _, check := range v.Checks {
		if check.Status == record.Pass {
			notes = append(notes, where(check.Notes, func(note string) bool {
				return strings.HasPrefix(note, Warning) || strings.HasPrefix(note, NotChecked)
			})...)
		}
	}
	return distinct(notes)
}

// Caveats says in few words what a green verdict should not hide.
func Caveats(rec *record.Record, v record.Verdict) []string {
	var caveats, rules []string
	for _, note := range notesOfPassed(v) {
		if finding, ok := strings.CutPrefix(note, Warning); ok {
			rule, _, _ := strings.Cut(finding, " ")
			rules = append(rules, rule)
		} else {
			caveats = append(caveats, note)
		}
	}
	caveats = wording.FirstFew(caveats, maxListed)
	if rules != nil {
		caveats = append(caveats, fmt.Sprint("warnings: ", strings.Join(distinct(rules), ", ")))
	}
	clicked := slices.ContainsFunc(rec.Steps, func(s record.Step) bool { return s.Kind == record.StepClick })
	if clicked && !slices.Contains(v.Pieces, record.PieceEffect) {
		caveats = append(caveats, "the link answered, and nothing proves its effect: add sees or an effect")
	}
	return caveats
}
