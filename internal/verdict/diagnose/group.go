package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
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
	// commanded says that a command names the recipient, and stowaway that the message's commands do not.
	commanded, stowaway bool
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
		f[i].basis, f[i].claimed, f[i].event = min(f[i].basis, f[j].basis, by), f[i].claimed || f[j].claimed, cmp.Or(f[i].event, f[j].event)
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
		l := a.lineageOf(d, to)
		f[i] = member{parent: i, basis: noBasis, claimed: a.claimed[record.Delivery{Message: d.id, Recipient: to}]}
		if event := agreed(l.of[record.KindEvent], occurrence); event != "" {
			f[i].event = sumOf(event)
		}
		commands := l.of[record.KindCommand]
		f[i].commanded = !l.inferred && slices.ContainsFunc(commands, func(s step) bool { return has(s.Recipients, to) })
		f[i].stowaway = !l.inferred && !f[i].commanded && len(commands) > 0 && len(commands[0].Recipients) > 0
		for _, t := range ties(d, l) {
			if j, ok := first[t]; ok {
				f.join(j, i, t.by)
			} else {
				first[t] = i
			}
		}
	}
	a.joinByContent(f, mail)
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
	return slices.DeleteFunc(slices.Collect(maps.Values(groups)), a.hasAnEventEach)
}

// ties returns what a delivery cannot share with another to the same mailbox without being its copy.
func ties(d *Digest, l lineage) []tie {
	var all []tie
	add := func(by basis, parts ...string) {
		if !slices.Contains(parts, "") {
			all = append(all, tie{by, sumOf(parts...)})
		}
	}
	add(byKey, d.key)
	commands, decisions, events := l.of[record.KindCommand], l.of[record.KindDecision], l.of[record.KindEvent]
	// Otherwise this may be other mail of the same trace, which the application does not log.
	if !l.inferred || len(commands) > 0 && commands[0].Subject != "" {
		add(byKey, agreed(commands, func(s step) string { return s.IdempotencyKey }))
		action := cmp.Or(agreed(commands, actionOf), agreed(decisions, actionOf))
		if len(distinct(commands, actionOf)) <= 1 {
			if len(events) > 0 && events[0].ID != "" {
				add(byEvent, agreed(events, occurrence), action)
			}
			add(byEvent, agreed(events, step.name), action)
			add(byEvent, agreed(decisions, step.name), action)
		}
		add(byCommand, agreed(commands, step.name))
	}
	add(byMessageID, d.messageID)
	return all
}

// lookBack bounds how many earlier deliveries with its content a delivery is compared with.
const lookBack = 16

func (a *analysis) joinByContent(f forest, mail []*Digest) {
	earlier := map[sum][]int{}
	for i, d := range mail {
		same := earlier[d.content]
		for _, j := range slices.Backward(same[max(0, len(same)-lookBack):]) {
			if f.root(i) == f.root(j) {
				continue
			}
			if a.Window > 0 && gap(mail[j], d) >= a.Window {
				break
			}
			if !f.excused(i, j) {
				f.join(j, i, byContent)
				break
			}
		}
		earlier[d.content] = append(same, i)
	}
}

// gap is zero if it is not known.
func gap(earlier, later *Digest) time.Duration {
	if earlier.at.IsZero() || later.at.IsZero() {
		return 0
	}
	return later.at.Sub(earlier.at)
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
		if f[i].stowaway || !f.excused(i-1, i) && (forAnother || x.subject == y.subject || grows(i-1) || grows(i+1)) {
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
	if g.basis != byContent || a.log.Len() == 0 {
		return false
	}
	c := a.open(g)
	for _, kind := range upward {
		if n := len(c.all(kind)); n > 0 && n < len(g.copies) {
			return false
		}
	}
	// Without decisions, another event of the trace may be one that calls for no mail.
	return len(distinct(c.all(record.KindEvent), occurrence)) >= len(g.copies) &&
		len(c.all(record.KindDecision))+len(c.all(record.KindCommand)) > 0 &&
		!slices.ContainsFunc(c.copies, func(d delivery) bool { return len(d.of[record.KindEvent]) == 0 })
}
