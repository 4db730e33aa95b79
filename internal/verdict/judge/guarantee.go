package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Tolerated returns the deliveries of a record that its guarantee excuses as copies, each with the reason.
// No step claims one, and it is no duplicate. The cache may be nil.
func Tolerated(rec *record.Record, cache *lineage.Cache) map[record.Delivery]string {
	if rec.Policy.Guarantee != record.AtLeastOnce || len(rec.Hazards) == 0 && !slices.ContainsFunc(rec.Attempts, lineage.LostAnswer) {
		return nil
	}
	withoutLines := *rec
	withoutLines.Evidence = nil
	reasons := map[record.Delivery]string{}
	for d, tolerated := range diagnose.Tolerated(lineage.New(&withoutLines, cache)) {
		reasons[d] = tolerated.Why
	}
	return reasons
}

// toleratedCaveats tells of each copy that the guarantee excuses.
func (c *judgement) toleratedCaveats() []record.Caveat {
	var caveats []record.Caveat
	for _, first := range c.deliveries {
		for _, d := range first.copies {
			text := fmt.Sprintf("a copy of the %s, since %s (at_least_once)", d, c.tolerated[d.Delivery].Why)
			caveats = append(caveats, record.Caveat{Kind: record.CaveatTolerated, Text: text})
		}
	}
	return caveats
}

// ExcusedLoss says why a record's guarantee excuses the loss of mail that was asked for at some time, or returns "".
// The recipient is "" for anyone, and the time is zero if it is not known.
func ExcusedLoss(rec *record.Record, to string, since time.Time) string {
	crashed := slices.ContainsFunc(rec.Hazards, func(h record.Hazard) bool { return h.Kind == record.HazardCrash && !h.Time.Before(since) })
	if rec.Policy.Guarantee != record.AtMostOnce || !crashed {
		return ""
	}
	return fmt.Sprintf("the loss of mail to %s, since the application was killed before it was sent (at_most_once)", cmp.Or(to, "anyone"))
}

func (c *judgement) excusedLoss(to string, since time.Time) string {
	return ExcusedLoss(c.rec, to, since)
}

// unloggedSends is how many of a tally's deliveries may have no line, since the run stopped their sender before
// it could write one. That is only believed if a refusal accounts for each send that was logged as failed.
func (c *judgement) unloggedSends(t *tally) int {
	var recipients []string
	if t.to != "" {
		recipients = []string{t.to}
	}
	if len(c.graph.Stops) == 0 || len(c.refusalsOf(recipients)) < len(t.failed) {
		return 0
	}
	return len(c.graph.Stops)
}
