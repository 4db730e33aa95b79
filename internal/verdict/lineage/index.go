package lineage

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sort"

	"github.com/sentproof/sentproof/harness/record"
)

// Set is the lines that a search found. It is a view of the graph's index, so even a large one costs nothing.
type Set []entry

type entry struct {
	key         uint64
	depth, line int32
}

// Indexes returns the lines' indexes, or none if there are more than [MaxCandidates].
func (s Set) Indexes() []int {
	if len(s) > MaxCandidates {
		return nil
	}
	return s.All()
}

// All returns the lines' indexes, however many they are.
func (s Set) All() []int {
	indexes := make([]int, len(s))
	for i, e := range s {
		indexes[i] = int(e.line)
	}
	return indexes
}

// Pool hands out the lines of sets in turn, without searching those that are taken again and again.
type Pool map[*entry]int

// Next returns the lines of a set. Of a large set it returns the first [MaxCandidates] from the first that is
// not taken, or the last line if all are. A line that was taken must stay so.
func (p Pool) Next(s Set, taken func(index int) bool) []int {
	if len(s) <= MaxCandidates {
		return s.All()
	}
	from := min(p[&s[0]], len(s)-1)
	for from < len(s)-1 && taken(int(s[from].line)) {
		from++
	}
	p[&s[0]] = from
	return s[from:min(from+MaxCandidates, len(s))].All()
}

type lookup byte

const (
	byID lookup = iota
	byKind
	byAction
	byCallForMail
	byRecipient
	byMessageID
	byResultID
)

// index finds lines by a hash of what links them, in 16 bytes for each link.
type index struct {
	seed    maphash.Seed
	entries Set
	sorted  bool
}

func (x *index) key(by lookup, parts []string) uint64 {
	if x.seed == (maphash.Seed{}) {
		x.seed = maphash.MakeSeed()
	}
	var h maphash.Hash
	h.SetSeed(x.seed)
	_ = h.WriteByte(byte(by)) // a hash never fails
	for _, part := range parts {
		maphash.WriteComparable(&h, len(part))
		_, _ = h.WriteString(part)
	}
	return h.Sum64()
}

func (x *index) find(by lookup, parts ...string) Set {
	if !x.sorted {
		slices.SortFunc(x.entries, func(a, b entry) int {
			return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.depth, b.depth), cmp.Compare(a.line, b.line))
		})
		x.sorted = true
	}
	key := x.key(by, parts)
	rest := x.entries[sort.Search(len(x.entries), func(i int) bool { return x.entries[i].key >= key }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].key > key })]
}

func (g *Graph) file(e *record.Evidence, line int) {
	g.index.sorted = false
	under := func(by lookup, parts ...string) {
		g.index.entries = append(g.index.entries, entry{g.index.key(by, parts), int32(depth(e.Kind)), int32(line)})
	}
	under(byKind, e.TraceID, string(e.Kind))
	if e.ID != "" {
		under(byID, e.ID)
		under(byID, e.ID, e.TraceID)
	}
	recipients := slices.Compact(slices.Clone(e.Recipients))
	for _, to := range recipients {
		under(byRecipient, e.TraceID, string(e.Kind), to)
	}
	switch {
	case e.Kind == record.KindDecision:
		under(byAction, e.TraceID, e.Action)
		if e.Action != ActionNone {
			under(byCallForMail, e.TraceID)
		}
	case e.Kind == record.KindCommand:
		for _, to := range recipients {
			under(byRecipient, to)
		}
		if e.MessageID != "" {
			under(byResultID, e.MessageID)
		}
		if e.Span != "" {
			g.calls.add(e, recipients, line)
		}
	case e.MessageID != "":
		under(byMessageID, e.MessageID)
		for _, to := range recipients {
			under(byMessageID, e.MessageID, to)
		}
	}
}

// InTrace finds a trace's lines of one kind.
func (g *Graph) InTrace(trace string, kind record.Kind) Set {
	return g.index.find(byKind, trace, string(kind))
}

// Trace returns the indexes of all of a trace's lines.
func (g *Graph) Trace(trace string) []int {
	var indexes []int
	for _, kind := range kinds {
		indexes = append(indexes, g.InTrace(trace, kind).All()...)
	}
	return indexes
}

// naming finds a trace's commands or sends that name a recipient.
func (g *Graph) naming(trace string, kind record.Kind, to string) Set {
	return g.index.find(byRecipient, trace, string(kind), to)
}

// CommandsTo finds the commands of any trace that name a recipient.
func (g *Graph) CommandsTo(to string) Set { return g.index.find(byRecipient, to) }

// Sends finds the sends of a Message-ID: those that name the recipient, if any do.
func (g *Graph) Sends(messageID, to string) Set {
	if naming := g.index.find(byMessageID, messageID, to); len(naming) > 0 {
		return naming
	}
	return g.index.find(byMessageID, messageID)
}
