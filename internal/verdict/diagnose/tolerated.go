package diagnose

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Copy is a delivery that repeats another because its sender could not know that the first was taken.
type Copy struct {
	// Of is the inbox ID of the first copy, and Why says what kept the sender in doubt.
	Of, Why string
}

// Tolerated returns the copies that a sender may make if it promises at_least_once. Each delivery that its
// sender was in doubt about excuses the next one to that recipient with the same Message-ID and content.
func Tolerated(g *lineage.Graph) map[record.Delivery]Copy {
	if g.Record.Policy.Guarantee != record.AtLeastOnce {
		return nil
	}
	// An excuse is open until a copy uses it.
	type excuse struct {
		mail  *lineage.Mail
		doubt lineage.Doubt
		first string
	}
	type key struct{ to, messageID string }
	open, tolerated := map[key][]excuse{}, map[record.Delivery]Copy{}
	digests := map[*lineage.Mail]*Digest{}
	digest := func(m *lineage.Mail) *Digest {
		if digests[m] == nil {
			digests[m] = digestOf(m, g.Record.Policy.TraceHeaders)
		}
		return digests[m]
	}
	byArrival := func(a, b *lineage.Mail) int { return a.Message.Received.Compare(b.Message.Received) }
	for _, m := range slices.SortedStableFunc(slices.Values(g.Mail), byArrival) {
		doubt := g.Doubt(m.Message.Attempt, m.Message.Received)
		if doubt == (lineage.Doubt{}) && len(open) == 0 {
			continue
		}
		id := stableID(&m.Message)
		if id == "" {
			continue
		}
		for _, to := range m.Message.Recipients() {
			k, first := key{to, id}, m.Message.ID
			recent := max(0, len(open[k])-lineage.MaxCandidates)
			if i := slices.IndexFunc(open[k][recent:], func(e excuse) bool {
				before, again := digest(e.mail), digest(m)
				return explains(g, e.doubt, before, again) && sameContent(before, again)
			}); i >= 0 {
				used := open[k][recent+i]
				first = used.first
				tolerated[record.Delivery{Message: m.Message.ID, Recipient: to}] = Copy{first, describeDoubt(used.doubt)}
				open[k] = slices.Delete(open[k], recent+i, recent+i+1)
			}
			if doubt != (lineage.Doubt{}) {
				open[k] = append(open[k], excuse{m, doubt, first})
			}
		}
	}
	return tolerated
}

// stableID returns what a copy must share with the first: its Message-ID, or only the provider that assigns one.
func stableID(m *inbox.Message) string {
	if m.Provider != nil {
		return "assigned by " + m.Provider.Name
	}
	return m.MessageID()
}

// explains says whether a later mail can be the sender's answer to its doubt about an earlier one.
func explains(g *lineage.Graph, doubt lineage.Doubt, earlier, later *Digest) bool {
	switch {
	case earlier.attempt == later.attempt:
		return false
	case doubt.Unacknowledged:
		return true
	case doubt.Stop == nil || !later.Arrived.After(doubt.Stop.Time):
		return false
	}
	// A trigger that a crash cut off is rightly sent once more. After a restart, it is a replay.
	return doubt.Stop.Kind == record.HazardCrash || len(g.Replays.Between(doubt.Stop.Time, later.Arrived)) == 0
}

func describeDoubt(doubt lineage.Doubt) string {
	if doubt.Stop != nil {
		return "the application was " + stopped(*doubt.Stop) + " just after the first"
	}
	return "the answer to the first was lost"
}

func stopped(stop record.Hazard) string {
	if stop.Kind == record.HazardCrash {
		return "killed"
	}
	return "restarted"
}

// guaranteeRemedy says why at_least_once did not excuse a copy whose sender was in doubt, if that is the case.
func (c copySet) guaranteeRemedy() string {
	if c.graph.Record == nil || c.graph.Record.Policy.Guarantee != record.AtLeastOnce {
		return ""
	}
	first, second := c.copies[0].Digest, c.copies[1].Digest
	const allowed = "A sender that cannot know whether its mail was taken may send it once more, but "
	switch {
	case !explains(c.graph, c.graph.Doubt(first.attempt, first.Arrived), first, second):
		return ""
	case first.via != inbox.ViaAPI && (first.MessageID != second.MessageID || first.MessageID == ""):
		return allowed + "with the same Message-ID, so that mailboxes can drop the copy. Make the ID from the job, and " +
			"keep it on every try."
	case !sameContent(first, second):
		return allowed + "with the same content. Render the mail from what the job stores."
	default:
		return ""
	}
}
