package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// branch is a node of a tree that is still being put together.
type branch struct {
	record.Node
	parent   *branch
	children []*branch
}

// sketch puts lines, attempts and messages under what caused them.
type sketch struct {
	*analysis
	all      []*branch
	lines    map[int]*branch
	messages map[*Digest]*branch
	// taken counts the children given to a set of candidates, by its first line.
	taken map[int]int
}

// tree draws what led to the copies.
func (c inquiry) tree() []record.Node {
	var lines []int
	for _, kind := range upward {
		for _, s := range c.all(kind) {
			if s.line != unlogged {
				lines = append(lines, s.line)
			}
		}
	}
	attempts := c.attemptsOf(c.digests())
	if b := c.batch(); len(b.setbacks) > 0 && len(b.recipients) > 1 {
		lines = append(lines, b.setbacks[0].line)
	}
	if try, _, ok := c.refusalBetween(func(string) bool { return true }); ok {
		attempts = append(attempts, try)
	}
	return c.draw(lines, attempts, c.digests(), []*group{{copies: c.digests(), to: c.to}})
}

func (a *analysis) draw(lines []int, attempts []*attempt, mail []*Digest, groups []*group) []record.Node {
	s := sketch{analysis: a, lines: map[int]*branch{}, messages: map[*Digest]*branch{}, taken: map[int]int{}}
	steps := distinctSteps(a.steps(lines))
	for _, line := range steps {
		s.lines[line.line] = s.add(string(line.Kind), lineLabel(line.Evidence), line.Time, nil)
	}
	for _, line := range steps {
		s.lines[line.line].parent = s.pick(a.causesOf(line))
	}
	tries := map[*attempt]*branch{}
	for _, try := range slices.Compact(slices.SortedFunc(slices.Values(attempts), compareAttempts)) {
		tries[try] = s.add("attempt", attemptLabel(try), try.started, nil)
	}
	for _, d := range mail {
		to := d.recipients[0]
		if len(groups) == 1 && len(mail) == len(groups[0].copies) {
			to = groups[0].to
		}
		parent := s.origin(d, to)
		if try := tries[a.attempts[d.attempt]]; try != nil {
			try.parent, parent = cmp.Or(try.parent, parent), try
		}
		s.messages[d] = s.add("message", messageLabel(d), d.at, parent)
	}
	s.placeRefusals(tries, steps)
	for _, g := range groups {
		s.markFork(g)
	}
	var roots []*branch
	for _, b := range s.all {
		if b.parent == nil {
			roots = append(roots, b)
		} else {
			b.parent.children = append(b.parent.children, b)
		}
	}
	return nodes(roots)
}

func (s *sketch) add(kind, label string, at time.Time, parent *branch) *branch {
	b := &branch{Node: record.Node{Kind: kind, Label: label, Time: at}, parent: parent}
	s.all = append(s.all, b)
	return b
}

// pick chooses a parent among candidates: where the log does not say, each takes its turn.
func (s *sketch) pick(candidates []step) *branch {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c step) bool { return s.lines[c.line] == nil })
	if len(candidates) == 0 {
		return nil
	}
	turn := s.taken[candidates[0].line]
	s.taken[candidates[0].line]++
	return s.lines[candidates[min(turn, len(candidates)-1)].line]
}

func (s *sketch) origin(d *Digest, to string) *branch {
	l := s.lineageOf(d, to)
	for _, kind := range upward {
		if parent := s.pick(prefer(l.of[kind], func(c step) bool { return c.Result != record.SendFailed })); parent != nil {
			return parent
		}
	}
	return nil
}

// placeRefusals pairs the attempts that delivered nothing with the failed sends to their first recipient.
func (s *sketch) placeRefusals(tries map[*attempt]*branch, steps []step) {
	failed := map[string][]*branch{}
	for _, line := range steps {
		if line.Result == record.SendFailed && len(line.Recipients) > 0 {
			failed[line.Recipients[0]] = append(failed[line.Recipients[0]], s.lines[line.line])
		}
	}
	var refused []*attempt
	for try := range tries {
		if !try.delivered && len(try.to) > 0 {
			refused = append(refused, try)
		}
	}
	slices.SortFunc(refused, compareAttempts)
	for _, try := range refused {
		if try.refused != nil {
			tries[try].parent = s.pick(s.sendsOf(try.refused, try.to[0]))
		}
		if sends := failed[try.to[0]]; len(sends) > 0 && tries[try].parent == nil {
			tries[try].parent, failed[try.to[0]] = sends[0], sends[1:]
		}
	}
}

// markFork marks the last node that all copies come from or, if there is none, where each begins.
func (s *sketch) markFork(g *group) {
	below := map[*branch]int{}
	var roots []*branch
	for _, d := range g.copies {
		for b := s.messages[d]; b != nil; b = b.parent {
			if below[b]++; below[b] == len(g.copies) {
				b.Fork = true
				return
			}
			if b.parent == nil {
				roots = append(roots, b)
			}
		}
	}
	for _, root := range roots {
		root.Fork = true
	}
}

func nodes(branches []*branch) []record.Node {
	slices.SortStableFunc(branches, func(x, y *branch) int { return x.Time.Compare(y.Time) })
	list := make([]record.Node, len(branches))
	for i, b := range branches {
		if list[i] = b.Node; len(b.children) > 0 {
			list[i].Children = nodes(b.children)
		}
	}
	return list
}

// label joins pairs of a lead-in and a value, and leaves out those without a value.
func label(pairs ...string) string {
	var words []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			words = append(words, pair[0]+pair[1])
		}
	}
	return strings.Join(words, " ")
}

func lineLabel(e *record.Evidence) string {
	try := ""
	if e.Attempt > 0 {
		try = fmt.Sprint(e.Attempt)
	}
	return label("", e.ID, "from ", e.Source, "", e.Action, "", e.Template, "", e.TemplateVersion, "to ", list(e.Recipients),
		"key ", e.IdempotencyKey, "because ", e.Reason, "attempt ", try, "by ", e.Worker, "", string(e.Result), "", e.Name)
}

func attemptLabel(try *attempt) string {
	var outcomes []string
	if try.delivered {
		outcomes = append(outcomes, "stored")
	}
	if try.suppressed {
		outcomes = append(outcomes, "suppressed by its idempotency key")
	}
	for _, f := range try.failures[:min(len(try.failures), maxListed)] {
		outcomes = append(outcomes, describeFailure(f))
	}
	return label("from ", try.host, "to ", list(try.to)) + ": " + cmp.Or(strings.Join(outcomes, "; "), "nothing was sent")
}

func messageLabel(d *Digest) string {
	id := d.messageID
	if id != "" {
		id = "<" + id + ">"
	}
	return label("", `"`+d.subject+`"`, "", id, "in ", d.location)
}
