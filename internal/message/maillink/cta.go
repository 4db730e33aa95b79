package maillink

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/phrase"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	// A link needs enough points to be a call to action, and a lead over the next to be the only one.
	enoughPoints = 4
	clearLead    = 2
	// sectionProse is how many bytes of text between two buttons put them in different sections.
	sectionProse = 150
)

// secretNames are the parameters that make a link someone's own.
var secretNames = phrase.NewList("token|code |key |otp |signature|ticket|nonce|oobcode|")

type candidate struct {
	*Link
	points int
}

// chooseCTA goes by what most readers see: the HTML, unless it links nothing itself.
func (r *Result) chooseCTA(m Message, v versions, unlinked []*Link, found *finding.List) {
	subject := phrase.Of(wording.Shorten(m.Subject, 200))
	repeated := targets(v.spelled)
	inText := choose(v.text, subject, nil, m.HasCode)
	best := choose(v.html, subject, repeated, m.HasCode)
	if len(best) == 0 {
		best = choose(unlinked, subject, nil, m.HasCode)
	}
	if len(best) == 0 && !slices.ContainsFunc(v.html, func(l *Link) bool { return l.Role != roleHidden }) {
		best = inText
	}
	if len(best) == 0 && strings.TrimSpace(m.HTML) == "" {
		best = onlyLink(v.text)
	}
	if len(best) > 1 {
		r.Candidates = best
		var names []string
		for _, link := range best[:min(len(best), 5)] {
			names = append(names, strings.TrimSpace(wording.Shorten(link.Text, 40)+" <"+link.shown()+">"))
		}
		found.Add(finding.CTAAmbiguous, best[0].Source, "%d links could be the call to action: %s", len(best), strings.Join(names, ", "))
	}
	if len(best) != 1 {
		return
	}
	// The other versions' links count too, even if they differ, since a request may spend any of them.
	if len(inText) == 1 && !best[0].leadsWith(v.text) && !inText[0].leadsWith(v.html) {
		inText[0].Role = roleCTA
	}
	for _, link := range slices.Concat(v.html, v.outlook, v.text, unlinked) {
		twin := link.Source == sourceOutlook && link.label == best[0].label
		if link == best[0] || twin || link.Role != roleHidden && link.Role != roleLogo && !isEmpty(link.URL) && link.leadsWith(best) {
			link.Role = roleCTA
		}
	}
	if !isEmpty(best[0].URL) {
		r.CTA = best[0]
	}
}

// onlyLink returns the one link of a plain mail, whatever is said of it. A signature and an opt-out do not count.
func onlyLink(links []*Link) []*Link {
	links = slices.DeleteFunc(slices.Clone(links), func(l *Link) bool {
		return !isWeb(l.URL) || l.inFooter || isSocial(l.URL) || l.Role != roleContent && l.Role != roleFooter
	})
	if slices.ContainsFunc(links, func(l *Link) bool { return l.Role == roleContent }) {
		links = slices.DeleteFunc(links, func(l *Link) bool { return l.Role == roleFooter })
	}
	if len(targets(links)) != 1 {
		return nil
	}
	return links[:1]
}

// choose returns the call to action of one version, or all that could be it.
func choose(links []*Link, subject phrase.Text, repeated map[string]bool, hasCode bool) []*Link {
	marked := slices.ContainsFunc(links, func(l *Link) bool { return l.marked && l.Role != roleHidden })
	ranked := make([]candidate, 0, len(links))
	index := make(map[string]int, len(links))
	for _, link := range links {
		if link.Role == roleHidden || marked && !link.marked || !marked && !link.mayBeCTA() {
			continue
		}
		key := link.key()
		c := candidate{link, link.score(subject)}
		if marked {
			c.points = enoughPoints + clearLead
		} else if repeated[key] && link.label != "" {
			c.points += 3 // its URL is also spelled out, for when the link does not work
		}
		if isEmpty(link.URL) {
			key = "#" + link.Text
		}
		if i, known := index[key]; !known {
			index[key], ranked = len(ranked), append(ranked, c)
		} else if c.points > ranked[i].points {
			ranked[i] = c
		}
	}
	if !marked {
		favour(ranked, hasCode)
	}
	return leaders(ranked, marked)
}

func (l *Link) mayBeCTA() bool {
	switch scheme(l.URL) {
	case "mailto", "tel", "sms", "cid":
		return false
	}
	inPage := len(l.URL) > 1 && l.URL[0] == '#' && !l.isButton() && l.URL != "#ZgotmplZ"
	// Some notifications have their only link in the small print.
	buried := l.Role == roleFooter && l.inFooter && !smallPrint.In(l.says()) && !l.image && l.invites() > 0
	return !inPage && (l.Role == roleContent || buried)
}

// score weighs what draws a reader to a link.
func (l *Link) score(subject phrase.Text) int {
	says, route, invites := l.says(), l.route(), l.invites()
	points := invites
	add := func(n int, applies bool) {
		if applies {
			points += n
		}
	}
	add(6, l.isButton())
	add(2, l.filled)
	add(2, l.alone && !l.isButton() && (!l.image || invites > 0))
	add(2, sharesWord(says, subject))
	add(2, urgentActions.In(route))
	add(1, secretNames.In(route))
	add(1, invites == 0 && !l.isMute() && urgentActions.In(l.sentence) && !l.image)

	urgent := invites == 3 || urgentActions.In(route)
	aside := !l.isButton() && !l.alone || l.isMute()
	add(-5, helping.In(says) && !urgent && !l.isButton())
	add(-3, helping.In(says) && !urgent && l.isButton())
	add(-3, !l.isMute() && aside && !urgent && helping.In(l.sentence))
	add(-4, aside && disowning.In(l.sentence) || disowning.In(l.label))
	add(-2, declining.In(l.label))
	add(-2, l.Role == roleFooter)
	add(-2, l.isHome() && !l.isButton())
	add(-2, l.image && invites == 0)
	add(-2, !isWeb(l.URL) && l.Source == sourceText)
	return points
}

var commonStems = []string{"please", "about", "there", "their", "email", "accoun"}

// sharesWord compares the first letters of longer words, so that "confirm" meets "confirmation".
func sharesWord(a, b phrase.Text) bool {
	for word := range strings.SplitSeq(string(a), " ") {
		stem := word[:min(len(word), 6)]
		if len(word) >= 5 && !slices.Contains(commonStems, stem) && strings.Contains(string(b), " "+stem) {
			return true
		}
	}
	return false
}

// favour adds what a link gains or loses by its company. The candidates are in the message's order.
func favour(ranked []candidate, hasCode bool) {
	var buttons, plausible []*candidate
	personal := slices.ContainsFunc(ranked, func(c candidate) bool { return c.points >= enoughPoints && secretNames.In(c.route()) })
	for i := range ranked {
		c := &ranked[i]
		// A sentence about the action often names the site too.
		if personal && c.isHome() && !c.isButton() && !secretNames.In(c.route()) {
			c.points -= 4
		}
		if hasCode && !c.isButton() && c.invites() < 3 {
			c.points -= 4
		}
		// A menu stands above all prose.
		if c.prose == 0 && len(ranked) > 1 && ranked[len(ranked)-1].prose > topProse {
			c.points -= 3
		}
		if c.isButton() {
			buttons = append(buttons, c)
		}
		if c.points >= 0 {
			plausible = append(plausible, c)
		}
	}
	if len(plausible) == 1 && plausible[0].Role == roleContent {
		plausible[0].points += enoughPoints
	} else if len(plausible) > 1 {
		for _, c := range plausible {
			if c.invites() == 3 || c.Source == sourceText && c.invites() > 0 {
				c.points += 2
			}
		}
	}
	// A first button with a section to itself leads, unless it is one of a series.
	if len(buttons) > 1 && buttons[1].prose-buttons[0].prose >= sectionProse &&
		!slices.ContainsFunc(buttons[1:], func(c *candidate) bool { return c.label == buttons[0].label }) {
		buttons[0].points += 2 * clearLead
	}
}

func leaders(ranked []candidate, marked bool) []*Link {
	if len(ranked) == 0 {
		return nil
	}
	top := slices.MaxFunc(ranked, func(a, b candidate) int { return cmp.Compare(a.points, b.points) })
	if top.points < enoughPoints {
		return nil
	}
	var best []*Link
	for _, c := range ranked {
		lead := top.points - c.points
		// Buttons that look alike and stand together offer a choice, whatever they say.
		choice := c.isButton() && c.look == top.look && max(c.prose-top.prose, top.prose-c.prose) < sectionProse &&
			(declining.In(c.label) || lead <= 2*clearLead+1 && (!helping.In(c.label) || helping.In(top.label)))
		if marked || lead < clearLead || choice {
			best = append(best, c.Link)
		}
	}
	return best
}
