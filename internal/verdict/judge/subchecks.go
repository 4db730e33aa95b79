package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// Subchecks are the things that one step looks at. Together they make the step's one check.
type Subchecks struct {
	List    []*record.Check
	Notes   []string
	Caveats []record.Caveat
}

// Add adds a subcheck, and returns it so that more can be said of it.
func (s *Subchecks) Add(status record.Status, want, got string) *record.Check {
	check := &record.Check{Status: status, Want: want, Got: got}
	s.List = append(s.List, check)
	return check
}

// include adds a check that was made elsewhere, unless it passed.
func (s *Subchecks) include(check record.Check) {
	if check.Status != record.Pass {
		s.List = append(s.List, &check)
		s.Notes = append(s.Notes, check.Notes...)
	}
	s.Caveats = append(s.Caveats, check.Caveats...)
}

// Summary returns the one check, which shows only the subchecks that have the worst status.
func (s *Subchecks) Summary() record.Check {
	check := record.Check{Status: record.Unknown, Notes: slices.Clone(s.Notes)}
	var wants, gots []string
	for _, status := range []record.Status{record.Fail, record.Unknown, record.Review, record.Pass} {
		for _, sub := range s.List {
			if sub.Status != status {
				continue
			}
			check.Status = status
			check.SideEffect = check.SideEffect || sub.SideEffect
			check.Next = cmp.Or(check.Next, sub.Next)
			check.Missing = append(check.Missing, sub.Missing...)
			check.Extra = append(check.Extra, sub.Extra...)
			wants = append(wants, sub.Want)
			gots = append(gots, sub.Got)
		}
		if wants != nil {
			break
		}
	}
	check.Want = strings.Join(distinct(wants), "; ")
	check.Got = strings.Join(distinct(gots), "; ")
	addCaveats(&check, s.Caveats...)
	return check
}
