package hazard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

const noApp = "the run does not start the application"

// singles returns each hazard at each of its places, by kind and then by step.
func (p *plan) singles() []Hazard {
	var all []Hazard
	for i := range p.Steps {
		all = append(all, p.atStep(i)...)
	}
	for _, d := range p.deliveries {
		all = append(all, p.atDelivery(d)...)
	}
	all = slices.DeleteFunc(all, p.skips)
	slices.SortStableFunc(all, func(a, b Hazard) int {
		return cmp.Compare(slices.Index(Kinds(), a.Kind), slices.Index(Kinds(), b.Kind))
	})
	return all
}

// skips heeds, for a delivery, the step that asked for it too, and for a restart the steps on both sides.
func (p *plan) skips(h Hazard) bool {
	near := []int{h.Step}
	if h.mail != nil {
		near = append(near, p.blockOf(h.Step))
	} else if h.Kind == record.HazardRestart {
		near = append(near, p.blockOf(h.Step), h.Step+1)
	}
	return slices.Contains(p.Skip, h.Kind) || slices.ContainsFunc(near, func(i int) bool {
		return i >= 0 && i < len(p.Steps) && slices.Contains(p.Steps[i].Skip, h.Kind)
	})
}

func (p *plan) atStep(i int) []Hazard {
	var all []Hazard
	step := p.Steps[i]
	add := func(kind Kind, unfit string) {
		all = append(all, Hazard{Kind: kind, Step: i, Row: p.rowOf(i), Place: p.rowOf(i), unfit: unfit})
	}
	switch {
	case step.Repeats || step.Reads:
	case steps.Of(step.Kind).Triggers:
		add(record.HazardReplay, "")
		add(record.HazardRace, "")
	case step.Kind == record.StepSubmit && step.InBrowser:
		add(record.HazardRace, "a form in a browser is sent only once")
	case step.Kind == record.StepSubmit:
		add(record.HazardRace, "")
	case step.Kind == record.StepClick:
		add(record.HazardScanner, "")
	}
	// A restart comes where the test has seen all that it expects of a block.
	block := p.blockOf(i)
	restarts := func(i int) bool { return i >= 0 && i < len(p.Steps) && p.Steps[i].Kind == record.StepRestart }
	if i == p.endOf(block) && p.afterMail(block) >= 0 && !restarts(block) && !restarts(i+1) {
		all = append(all, p.restartAfter(i))
	}
	return all
}

func (p *plan) restartAfter(i int) Hazard {
	h := Hazard{Kind: record.HazardRestart, Step: i, Row: p.rowOf(p.afterMail(p.blockOf(i)))}
	h.Place = "after " + h.Row
	if !p.App {
		h.unfit = noApp
	}
	return h
}

func (p *plan) atDelivery(d *delivery) []Hazard {
	var all []Hazard
	add := func(kind Kind, at inbox.Stage, do, detail string) {
		h := Hazard{Kind: kind, Step: d.step, Row: d.row(), Place: d.row() + detail, mail: d}
		h.fault = Fault{At: at, Do: do, To: d.to, After: d.earlier, Always: kind == record.HazardReject}
		if p.Steps[d.step].LateAddress {
			h.fault.To, h.fault.After = "", d.earlierOfAll
		}
		h.unfit = p.whyUnfit(h)
		all = append(all, h)
	}
	overAPI := d.message.Via == inbox.ViaAPI
	switch {
	case !overAPI:
		add(record.HazardTempfail, inbox.StageRcpt, "451", ", at rcpt")
		if d.leads {
			add(record.HazardTempfail, inbox.StageBody, "451", ", at body")
		}
	case d.leads:
		add(record.HazardTempfail, inbox.StageBody, "429", ", with 429")
		add(record.HazardTempfail, inbox.StageBody, "500", ", with 500")
	}
	if first, ok := p.firstOfBlock(d); ok {
		// At body the sink sees the mail, and so can tell a retry from other mail.
		add(record.HazardReject, map[bool]inbox.Stage{true: inbox.StageBody, false: inbox.StageRcpt}[d.alone()], "550", "")
		all[len(all)-1].fault.After = first
	}
	if d.leads {
		add(record.HazardLostAck, inbox.StageAck, "drop", "")
		add(record.HazardCrash, inbox.StageData, string(record.HazardCrash), ", at data")
		add(record.HazardCrash, inbox.StageAck, string(record.HazardCrash), ", at ack")
		add(record.HazardReplica, inbox.StageData, string(record.HazardReplica), "")
	}
	return all
}

// firstOfBlock says whether a delivery is the first that its block claims for its recipient, and counts
// the recipient's mail before that block's. A block's mail may come in any order, so all of it is refused.
func (p *plan) firstOfBlock(d *delivery) (earlier int, first bool) {
	earlier = d.earlier
	block, passed := p.blockOf(d.step), false
	for i := block + 1; i <= p.endOf(block); i++ {
		for _, other := range p.claimedBy(i) {
			if passed = passed || other == d; other.to == d.to && !passed {
				return 0, false
			} else if other.to == d.to {
				earlier = min(earlier, other.earlier)
			}
		}
	}
	return earlier, true
}

func (p *plan) whyUnfit(h Hazard) string {
	rec := p.clean.Record
	afterJump := len(rec.Jumps) > 0 && h.mail.message.Received.After(rec.Jumps[0].From)
	switch {
	case rec.Policy.Relayed:
		return "the run reads a mailbox, and has no sink that could fail"
	case h.fault.NeedsApp() && !p.App:
		return noApp
	case p.SharedSink && (h.fault.To == "" || !p.clean.ownsAddress(h.fault.To)):
		return "others use the sink too, and the recipient is not one of the run's own addresses"
	case h.fault.To == "" && (h.Kind == record.HazardReject || !h.mail.alone()):
		return "the recipient is not known before the run"
	case h.Kind == record.HazardReplica && p.ClockByCall && afterJump:
		return "only the first copy is told the time"
	}
	return ""
}

func (o Outcome) ownsAddress(to string) bool {
	for name, value := range o.Values {
		if strings.HasPrefix(name, "address.") && strings.EqualFold(value, to) {
			return true
		}
	}
	return false
}

// pairs returns the hazards that can meet on one job: those of one block. The likeliest to find something are first.
func (p *plan) pairs(singles []Hazard) [][]Hazard {
	var first, rest [][]Hazard
	blocks := map[int][]Hazard{}
	for _, b := range singles {
		if b.unfit != "" {
			continue
		}
		block := p.blockOf(b.Step)
		if restart := p.restartAfter(p.afterMail(block)); b.Kind == record.HazardReplay && p.App && !p.skips(restart) {
			first = append(first, []Hazard{b, restart})
		}
		for _, a := range blocks[block] {
			if p.combine(a, b) {
				rest = append(rest, []Hazard{a, b})
			}
		}
		blocks[block] = append(blocks[block], b)
	}
	return append(first, rest...)
}

// combine says whether two hazards of a block make a pair. The first is not of a later kind than the second.
func (p *plan) combine(a, b Hazard) bool {
	has := func(kinds ...Kind) bool { _, ok := find([]Hazard{a, b}, kinds...); return ok }
	switch {
	case b.mail == nil, a.Kind == b.Kind && a.Row == b.Row:
		return false
	case has(record.HazardReplica):
		// A copy that the replica sends would differ in its links, which have the replica's port.
		return has(record.HazardRace, record.HazardTempfail)
	case a.mail == nil:
		// A trigger that comes again may rightly try a refused address once more.
		return a.Kind == record.HazardRestart || b.Kind != record.HazardReject
	case a.Kind == b.Kind:
		return false
	case has(record.HazardReject):
		// A trigger that fails for both reasons cannot be sent again without retrying the refusal.
		return a.mail.to != b.mail.to && a.mail.message != b.mail.message && !p.sentInside(a.mail) && !p.sentInside(b.mail)
	case a.mail.to == b.mail.to && a.mail != b.mail:
		return false // the first would shift the count by which the second finds its mail
	default:
		// One answer is lost only once.
		return a.mail.message != b.mail.message || a.fault.At != b.fault.At
	}
}

func (h Hazard) String() string { return fmt.Sprintf("%s (%s)", h.Kind, h.Place) }
