package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// branch is a node of a tree that is still being put together.
type branch struct {
	record.Node
	parent   *branch
	children []*branch
}

// treeBuilder puts lines, attempts and messages under what caused them.
type treeBuilder struct {
	*analysis
	all      []*branch
	lines    map[int]*branch
	messages map[*Digest]*branch
	// taken counts the children given to a set of candidates, by its first line.
	taken map[int]int
}

// tree draws what led to the copies.
func (c copySet) tree() []record.Node {
	var lines []int
	for _, kind := range lineage.Upward {
		for _, s := range c.all(kind) {
			if s.Logged() {
				lines = append(lines, s.Index)
			}
		}
	}
	attempts := c.attemptsOf(c.digests())
	if b := c.batch(); len(b.failedSends) > 0 && len(b.recipients) > 1 {
		lines = append(lines, b.failedSends[0].Index)
	}
	if try, _, ok := c.refusalBetween(func(string) bool { return true }); ok {
		attempts = append(attempts, try)
	}
	return c.draw(lines, attempts, c.digests(), []*group{{copies: c.digests(), to: c.to}})
}

func (a *analysis) draw(indexes []int, attempts []*attempt, mail []*Digest, groups []*group) []record.Node {
	s := treeBuilder{analysis: a, lines: map[int]*branch{}, messages: map[*Digest]*branch{}, taken: map[int]int{}}
	lines := lineage.Distinct(a.graph.Lines(indexes))
	for _, line := range lines {
		s.lines[line.Index] = s.add(string(line.Kind), lineLabel(line.Evidence), line.Time, nil)
	}
	for _, line := range lines {
		s.lines[line.Index].parent = s.pick(a.graph.Causes(line))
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
		s.messages[d] = s.add("message", messageLabel(d), d.Arrived, parent)
	}
	s.placeRefusals(tries, lines)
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

func (s *treeBuilder) add(kind, label string, at time.Time, parent *branch) *branch {
	b := &branch{Node: record.Node{Kind: kind, Label: label, Time: at}, parent: parent}
	s.all = append(s.all, b)
	return b
}

// pick chooses a parent among candidates: where the log does not say, each takes its turn.
func (s *treeBuilder) pick(candidates []lineage.Line) *branch {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c lineage.Line) bool { return s.lines[c.Index] == nil })
	if len(candidates) == 0 {
		return nil
	}
	turn := s.taken[candidates[0].Index]
	s.taken[candidates[0].Index]++
	return s.lines[candidates[min(turn, len(candidates)-1)].Index]
}

func (s *treeBuilder) origin(d *Digest, to string) *branch {
	l := s.ancestry(d, to)
	for _, kind := range lineage.Upward {
		if parent := s.pick(lineage.Prefer(l.Of[kind], lineage.NotFailed)); parent != nil {
			return parent
		}
	}
	return nil
}

// placeRefusals pairs the attempts that delivered nothing with the failed sends to their first recipient.
func (s *treeBuilder) placeRefusals(tries map[*attempt]*branch, lines []lineage.Line) {
	failed := map[string][]*branch{}
	for _, line := range lines {
		if line.Result == record.SendFailed && len(line.Recipients) > 0 {
			failed[line.Recipients[0]] = append(failed[line.Recipients[0]], s.lines[line.Index])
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
			tries[try].parent = s.pick(s.graph.SendsOf(try.refused.Ref, try.to[0]))
		}
		if sends := failed[try.to[0]]; len(sends) > 0 && tries[try].parent == nil {
			tries[try].parent, failed[try.to[0]] = sends[0], sends[1:]
		}
	}
}

// markFork marks the last node that all copies come from or, if there is none, where each begins.
func (s *treeBuilder) markFork(g *group) {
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
	id := d.MessageID
	if id != "" {
		id = "<" + id + ">"
	}
	return label("", `"`+d.Subject+`"`, "", id, "in ", d.location)
}
