package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// basis is what makes two deliveries copies, strongest first.
type basis int

const (
	byKey basis = iota
	byEvent
	byCommand
	byMessageID
	byContent
	byPileUp
	noBasis
)

func (b basis) String() string {
	return [...]string{
		"a shared idempotency key", "one event and one action", "one command", "a shared Message-ID",
		"the same content", "recipients that pile up", "",
	}[b]
}

// group is the copies that one mailbox got, oldest first.
type group struct {
	to     string
	copies []*Digest
	basis  basis
}

func (a *analysis) groups() []*group {
	if a.found != nil {
		return a.found
	}
	a.found = []*group{}
	piles := map[[2]*Digest]bool{}
	for to, mail := range a.byRecipient {
		if len(mail) > 1 {
			a.found = append(a.found, a.groupMailbox(to, mail, piles)...)
		}
	}
	slices.SortFunc(a.found, func(x, y *group) int {
		return cmp.Or(compareDigests(x.copies[0], y.copies[0]), strings.Compare(x.to, y.to))
	})
	return a.found
}

// member is a delivery in a union-find forest. A root speaks for its whole tree.
type member struct {
	parent  int
	basis   basis
	claimed bool
	// event is the one that the delivery certainly came from, if any.
	event sum
	// commanded says that a command names the recipient, and unaddressed that the message's commands do not.
	commanded, unaddressed bool
}

type forest []member

func (f forest) root(i int) int {
	for f[i].parent != i {
		f[i].parent = f[f[i].parent].parent
		i = f[i].parent
	}
	return i
}

func (f forest) join(i, j int, by basis) {
	if i, j = f.root(i), f.root(j); i != j {
		f[j].parent = i
		f[i].basis = min(f[i].basis, f[j].basis, by)
		f[i].claimed = f[i].claimed || f[j].claimed
		f[i].event = cmp.Or(f[i].event, f[j].event)
	}
}

// excused says that both were asked for: by the test, or by separate events.
func (f forest) excused(i, j int) bool {
	x, y := f[f.root(i)], f[f.root(j)]
	return x.claimed && y.claimed || x.event != 0 && y.event != 0 && x.event != y.event
}

type tie struct {
	by    basis
	value sum
}

func (a *analysis) groupMailbox(to string, mail []*Digest, piles map[[2]*Digest]bool) []*group {
	f, first := make(forest, len(mail)), map[tie]int{}
	for i, d := range mail {
		l := a.ancestry(d, to)
		f[i] = member{parent: i, basis: noBasis, claimed: a.claimed[record.Delivery{Message: d.id, Recipient: to}]}
		if event := agreed(l.Of[record.KindEvent], lineage.Occurrence); event != "" {
			f[i].event = sumOf(event)
		}
		commands := l.Of[record.KindCommand]
		f[i].commanded = !l.Inferred && slices.ContainsFunc(commands, func(s lineage.Line) bool { return has(s.Recipients, to) })
		f[i].unaddressed = !l.Inferred && !f[i].commanded && len(commands) > 0 && len(commands[0].Recipients) > 0
		for _, t := range ties(d, l) {
			if j, ok := first[t]; ok {
				f.join(j, i, t.by)
			} else {
				first[t] = i
			}
		}
	}
	a.joinByContent(f, mail, func(d *Digest) sum { return d.content })
	a.joinByContent(f, mail, func(d *Digest) sum { return d.unstamped })
	a.joinPiles(f, to, mail, piles)

	groups := map[int]*group{}
	for i, d := range mail {
		if root := f.root(i); f[root].basis != noBasis {
			if groups[root] == nil {
				groups[root] = &group{to: to, basis: f[root].basis}
			}
			groups[root].copies = append(groups[root].copies, d)
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(groups)), func(g *group) bool {
		return a.allTolerated(g) || a.hasAnEventEach(g)
	})
}

// allTolerated says that the sender's guarantee excuses every copy but the first.
func (a *analysis) allTolerated(g *group) bool {
	return !slices.ContainsFunc(g.copies[1:], func(d *Digest) bool {
		_, tolerated := a.tolerated[record.Delivery{Message: d.id, Recipient: g.to}]
		return !tolerated
	})
}

// ties returns what a delivery cannot share with another to the same mailbox without being its copy.
func ties(d *Digest, l lineage.Ancestry) []tie {
	var all []tie
	add := func(by basis, parts ...string) {
		if !slices.Contains(parts, "") {
			all = append(all, tie{by, sumOf(parts...)})
		}
	}
	add(byKey, d.key)
	commands, decisions, events := l.Of[record.KindCommand], l.Of[record.KindDecision], l.Of[record.KindEvent]
	// Otherwise this may be other mail of the same trace, which the application does not log.
	if !l.Inferred || len(commands) > 0 && commands[0].Subject != "" {
		add(byKey, agreed(commands, func(s lineage.Line) string { return s.IdempotencyKey }))
		action := cmp.Or(agreed(commands, actionOf), agreed(decisions, actionOf))
		if len(distinct(commands, actionOf)) <= 1 {
			if len(events) > 0 && events[0].HasOwnID() {
				add(byEvent, agreed(events, lineage.Occurrence), action)
			}
			add(byEvent, agreed(events, lineage.Line.Key), action)
			add(byEvent, agreed(decisions, lineage.Line.Key), action)
		}
		add(byCommand, agreed(commands, lineage.Line.Key))
	}
	add(byMessageID, d.MessageID)
	return all
}

// lookBack bounds how many earlier deliveries with its content a delivery is compared with.
const lookBack = 16

// joinByContent joins the deliveries that share a fingerprint other than zero.
func (a *analysis) joinByContent(f forest, mail []*Digest, fingerprint func(*Digest) sum) {
	earlier := map[sum][]int{}
	for i, d := range mail {
		if fingerprint(d) == 0 {
			continue
		}
		same := earlier[fingerprint(d)]
		for _, j := range slices.Backward(same[max(0, len(same)-lookBack):]) {
			if f.root(i) == f.root(j) {
				continue
			}
			if a.outsideWindow(mail[j], d) {
				break
			}
			if !f.excused(i, j) && sameContent(mail[j], d) {
				f.join(j, i, byContent)
				break
			}
		}
		earlier[fingerprint(d)] = append(same, i)
	}
}

// outsideWindow allows for mail that recurs as often as the window is long, as a daily digest does: a job runs
// a little earlier on some days, and a whole hour earlier when the clocks go forward.
func (a *analysis) outsideWindow(earlier, later *Digest) bool {
	const jitterShare = 48 // half an hour of a day
	apart := gap(earlier, later)
	_, zoneBefore := earlier.date.Zone()
	if _, zone := later.date.Zone(); zone-zoneBefore == 3600 && a.Window >= DefaultWindow {
		apart += time.Hour
	}
	return a.Window > 0 && apart >= a.Window-a.Window/jitterShare
}

// gap returns the time between two messages, or 0 if either time is unknown.
func gap(earlier, later *Digest) time.Duration {
	if earlier.Arrived.IsZero() || later.Arrived.IsZero() {
		return 0
	}
	return later.Arrived.Sub(earlier.Arrived)
}

// pileGap is the longest pause within one loop over recipients.
const pileGap = 5 * time.Minute

// joinPiles finds a mailer that is reused without clearing its recipients, so
// that each person also gets the mail of all who follow. A list that grows once
// is common in sound mail, so more must point to it.
func (a *analysis) joinPiles(f forest, to string, mail []*Digest, piles map[[2]*Digest]bool) {
	grows := func(i int) bool {
		if i < 1 || i >= len(mail) {
			return false
		}
		x, y := mail[i-1], mail[i]
		if x.from != y.from || y.reply || gap(x, y) > pileGap || len(a.audience(x)) >= len(a.audience(y)) {
			return false
		}
		pair := [2]*Digest{x, y}
		if _, known := piles[pair]; !known {
			piles[pair] = subset(a.audience(x), a.audience(y))
		}
		return piles[pair]
	}
	for i := range mail {
		if !grows(i) || f[i].commanded || f[f.root(i)].claimed && f[f.root(i-1)].claimed {
			continue
		}
		x, y := mail[i-1], mail[i]
		forAnother := len(x.greeted) > 0 && len(y.greeted) > 0 && !has(y.greeted, to) && !has(a.audience(x), y.greeted[0])
		if f[i].unaddressed || !f.excused(i-1, i) && (forAnother || x.Subject == y.Subject || grows(i-1) || grows(i+1)) {
			f.join(i-1, i, byPileUp)
		}
	}
}

func subset(part, whole []string) bool {
	return len(part) <= len(whole) && !slices.ContainsFunc(part, func(s string) bool { return !has(whole, s) })
}

// hasAnEventEach excuses copies for which the log has enough separate events,
// though it does not say which led to which.
func (a *analysis) hasAnEventEach(g *group) bool {
	if g.basis != byContent || a.graph.Len() == 0 {
		return false
	}
	c := a.copySet(g)
	for _, kind := range lineage.Upward {
		if n := len(c.all(kind)); n > 0 && n < len(g.copies) {
			return false
		}
	}
	// Without decisions, another event of the trace may be one that calls for no mail.
	return len(distinct(c.all(record.KindEvent), lineage.Occurrence)) >= len(g.copies) &&
		len(c.all(record.KindDecision))+len(c.all(record.KindCommand)) > 0 &&
		!slices.ContainsFunc(c.copies, func(d delivery) bool { return len(d.ancestry.Of[record.KindEvent]) == 0 })
}
