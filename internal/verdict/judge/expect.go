package judge

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/text/mask"
)

// matchExpectations holds what each step recorded of its expectation against the record, and puts the
// outcome in place of the step's stored check. A step without an expectation keeps that.
func (c *judgement) matchExpectations() {
	rec := *c.rec
	rec.Steps = slices.Clone(rec.Steps)
	c.rec = &rec
	mail := c.mailByID()
	for i := range rec.Steps {
		step := &rec.Steps[i]
		if step.Expect == nil || step.Blocked {
			continue
		}
		var subs *Subchecks
		var masked bool
		switch want := step.Expect; {
		case want.Mail != nil:
			subs, masked = c.matchMail(step, mail)
		case want.Line != nil && step.Line != nil:
			subs, masked = matchLine(*step), isMasked(step.Line)
		case want.Value != nil && passed(*step):
			subs, masked = matchValue(*want.Value, step.Value), isMasked(step.Value)
		case want.Page != nil && passed(*step):
			subs = matchPage(*step)
		case want.Attempts != nil:
			subs = c.matchAttempts(i)
		}
		// What masking has hidden cannot be matched again.
		if subs != nil && (len(step.Checks) == 0 || !masked && !isMasked(step.Expect)) {
			replaceCheck(step, subs)
		}
	}
}

func isMasked[T *record.Expectation | *record.Evidence | json.RawMessage](value T) bool {
	text, _ := json.Marshal(value) // what cannot be written hides nothing
	return bytes.Contains(text, []byte(mask.Hidden))
}

func replaceCheck(step *record.Step, subs *Subchecks) {
	var stored record.Check
	if len(step.Checks) > 0 {
		stored = step.Checks[0]
	}
	for _, caveat := range stored.Caveats {
		if caveat.Kind == record.CaveatNotChecked {
			subs.Caveats = append(subs.Caveats, caveat)
		}
	}
	check := subs.Summary()
	check.Name, check.Looked, check.Waited = stored.Name, stored.Looked, stored.Waited
	step.Checks = append([]record.Check{check}, step.Checks[min(1, len(step.Checks)):]...)
}

// matchValue returns nil if the value is as wanted, since the step's own check also names the path.
func matchValue(want record.ValueExpectation, value json.RawMessage) *Subchecks {
	matcher, err := jsonmatch.NewMatcher(jsonmatch.Terms{
		Want: given(want.Want), IDs: given(want.IDs), Forbid: given(want.Forbid), Unchanged: given(want.Unchanged),
	})
	var outcome jsonmatch.Outcome
	if err == nil {
		outcome, err = matcher.Match(value)
	}
	if err == nil && outcome.Holds {
		return nil
	}
	var subs Subchecks
	CheckValue(&subs, matcher, outcome, err)
	return &subs
}

// given keeps a term that was not given apart from null.
func given(value json.RawMessage) any {
	if value == nil {
		return nil
	}
	return value
}

// CheckValue says how the system of record met an effect's terms. With an error, it could not be read.
func CheckValue(subs *Subchecks, matcher jsonmatch.Matcher, outcome jsonmatch.Outcome, err error) {
	want := matcher.String()
	switch {
	case err != nil:
		subs.Add(record.Unknown, want, err.Error()).Next = "read the system of record by other means before anything is done again"
	case outcome.Holds:
		subs.Add(record.Pass, want, outcome.Got)
	default:
		check := subs.Add(record.Fail, want, outcome.Got)
		check.SideEffect, check.Missing, check.Extra = outcome.SideEffect, outcome.Missing, outcome.Extra
		switch {
		case outcome.SideEffect:
			check.Next = "find out what made this change"
		case len(outcome.Missing) > 0:
			check.Next = "add only what is missing"
		default:
			check.Next = "find out why the state is not as wanted; a page that answers 200 need not have done anything"
		}
	}
}
