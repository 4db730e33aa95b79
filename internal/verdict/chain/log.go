package chain

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sort"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// Log holds evidence lines in little memory, and finds them by what links them.
// Lines are numbered as they are added. The zero value is an empty log.
type Log struct {
	packed []string
	// long keeps lines with many recipients unpacked, as each recipient's mail asks for them.
	long   map[int]*record.Evidence
	seed   maphash.Seed
	index  Set
	sorted bool
}

// Set is the lines that a search found. Its length costs nothing to learn.
type Set []entry

type entry struct {
	key  uint64
	line int
}

// Lines returns the lines' numbers in rising order, or none if there are more than limit.
func (s Set) Lines(limit int) []int {
	if len(s) == 0 || len(s) > limit {
		return nil
	}
	lines := make([]int, len(s))
	for i, e := range s {
		lines[i] = e.line
	}
	return lines
}

type lookup byte

const (
	byID lookup = iota
	byKind
	byAction
	byRecipient
	byMessageID
)

const longList = 16

// Add appends a line.
func (l *Log) Add(e record.Evidence) {
	if l.long == nil {
		l.long, l.seed = map[int]*record.Evidence{}, maphash.MakeSeed()
	}
	e.Recipients = slices.Sorted(slices.Values(e.Recipients))
	line := len(l.packed)
	l.packed, l.sorted = append(l.packed, pack(&e)), false
	if len(e.Recipients) > longList {
		l.long[line] = unpack(l.packed[line])
	}
	file := func(by lookup, parts ...string) { l.index = append(l.index, entry{l.key(by, parts), line}) }
	file(byKind, e.TraceID, string(e.Kind))
	if e.ID != "" {
		file(byID, e.ID)
		file(byID, e.ID, e.TraceID)
	}
	if e.Kind == record.KindDecision {
		file(byAction, e.TraceID, e.Action)
	}
	if e.MessageID != "" {
		file(byMessageID, e.MessageID)
	}
	for _, to := range slices.Compact(e.Recipients) {
		file(byRecipient, e.TraceID, string(e.Kind), to)
		if e.Kind == record.KindCommand {
			file(byRecipient, to)
		} else if e.MessageID != "" {
			file(byMessageID, e.MessageID, to)
		}
	}
}

// Len returns the number of lines.
func (l *Log) Len() int { return len(l.packed) }

// Line returns a line, which must not be changed. Its recipients are sorted, its
// Data is only a checksum, and its input, value, time window and URL are gone.
func (l *Log) Line(i int) *record.Evidence {
	if e, ok := l.long[i]; ok {
		return e
	}
	return unpack(l.packed[i])
}

// Compare orders two lines by time, and then by what they say.
func (l *Log) Compare(i, j int) int {
	a, b := l.Line(i), l.Line(j)
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(depth(a.Kind), depth(b.Kind)), cmp.Compare(a.Attempt, b.Attempt),
		strings.Compare(a.ID, b.ID), strings.Compare(l.packed[i], l.packed[j]))
}

// InTrace finds a trace's lines of one kind.
func (l *Log) InTrace(trace string, kind record.Kind) Set { return l.find(byKind, trace, string(kind)) }

// Trace returns the numbers of all of a trace's lines.
func (l *Log) Trace(trace string) []int {
	var lines []int
	for _, kind := range kinds {
		lines = append(lines, l.InTrace(trace, kind).Lines(l.Len())...)
	}
	return lines
}

// Naming finds a trace's commands or sends that name a recipient.
func (l *Log) Naming(trace string, kind record.Kind, to string) Set {
	return l.find(byRecipient, trace, string(kind), to)
}

// CommandsTo finds the commands of any trace that name a recipient.
func (l *Log) CommandsTo(to string) Set { return l.find(byRecipient, to) }

// Sends finds the sends of a Message-ID: those that name the recipient, if any do.
func (l *Log) Sends(messageID, to string) Set {
	if naming := l.find(byMessageID, messageID, to); len(naming) > 0 {
		return naming
	}
	return l.find(byMessageID, messageID)
}

func (l *Log) find(by lookup, parts ...string) Set {
	if len(l.index) == 0 {
		return nil
	}
	if !l.sorted {
		slices.SortFunc(l.index, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.line, b.line)) })
		l.sorted = true
	}
	key := l.key(by, parts)
	rest := l.index[sort.Search(len(l.index), func(i int) bool { return l.index[i].key >= key }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].key > key })]
}

func (l *Log) key(by lookup, parts []string) uint64 {
	var h maphash.Hash
	h.SetSeed(l.seed)
	_ = h.WriteByte(byte(by)) // a hash never fails
	for _, part := range parts {
		maphash.WriteComparable(&h, len(part))
		_, _ = h.WriteString(part)
	}
	return h.Sum64()
}
