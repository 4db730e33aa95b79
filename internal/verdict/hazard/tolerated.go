package hazard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Tolerated says "copy" or "loss" if the trial passed only because its guarantee excuses one.
func (t *Trial) Tolerated() string {
	excuses := func(check record.Check) bool {
		return slices.ContainsFunc(check.Caveats, func(c record.Caveat) bool { return c.Kind == record.CaveatTolerated })
	}
	switch {
	case !t.Ran() || t.Failed() || !slices.ContainsFunc(t.Verdict.Checks, excuses):
		return ""
	case t.Record.Policy.Guarantee == record.AtMostOnce:
		return "loss"
	}
	return "copy"
}

// noteTolerated says what the guarantee has excused, since a pass must not hide that.
func (e *Exploration) noteTolerated() {
	excused := slices.DeleteFunc(slices.Clone(e.Trials), func(t *Trial) bool { return t.Tolerated() == "" })
	if len(excused) == 0 {
		return
	}
	note := fmt.Sprintf("%s had a %s that %s allows; the guarantee exactly_once would fail it",
		wording.Plural(len(excused), "trial"), excused[0].Tolerated(), excused[0].Record.Policy.Guarantee)
	if slices.ContainsFunc(excused, func(t *Trial) bool { return t.Tolerated() == "copy" && t.overKeyedAPI() }) {
		note += ", and an Idempotency-Key would prevent it"
	}
	e.Notes = append(e.Notes, note)
}

// overKeyedAPI says that the mail went through a provider that takes idempotency keys.
func (t *Trial) overKeyedAPI() bool {
	return slices.ContainsFunc(t.Record.Messages, func(m inbox.Message) bool {
		return m.Provider != nil && strings.EqualFold(m.Provider.Name, "resend")
	})
}
