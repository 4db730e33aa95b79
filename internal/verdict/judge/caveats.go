package judge

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// addCaveats adds notes to a check that are shown even if it passes.
func addCaveats(check *record.Check, caveats ...record.Caveat) {
	for _, caveat := range distinct(caveats) {
		check.Caveats = append(check.Caveats, caveat)
		check.Notes = append(check.Notes, caveat.String())
	}
}

func caveatsOfPassed(v record.Verdict) []record.Caveat {
	var caveats []record.Caveat
	for _, check := range v.Checks {
		if check.Status == record.Pass {
			caveats = append(caveats, check.Caveats...)
		}
	}
	return distinct(caveats)
}

// Caveats says in few words what a green verdict should not hide.
func Caveats(rec *record.Record, v record.Verdict) []string {
	var lines, rules []string
	for _, caveat := range caveatsOfPassed(v) {
		if caveat.Kind == record.CaveatWarning {
			rules = append(rules, caveat.Rule)
		} else {
			lines = append(lines, caveat.String())
		}
	}
	lines = wording.FirstFew(lines, maxListed)
	if rules != nil {
		lines = append(lines, "warnings: "+strings.Join(distinct(rules), ", "))
	}
	clicked := slices.ContainsFunc(rec.Steps, func(s record.Step) bool { return s.Kind == record.StepClick })
	if clicked && !slices.Contains(v.Pieces, record.PieceEffect) {
		lines = append(lines, "the link answered, and nothing proves its effect: add sees or an effect")
	}
	if rec.End == record.EndSettled && !rec.Policy.ClaimsOptional {
		lines = append(lines, describeQuiet(rec))
	}
	return lines
}

func describeQuiet(rec *record.Record) string {
	text := "this pass rests on " + wording.Duration(rec.Settled) + " of quiet, so a later copy goes unseen"
	if rec.Policy.Relayed {
		return text + ": settle makes that longer"
	}
	return text + ": idle or a drained step makes it certain and fast"
}
