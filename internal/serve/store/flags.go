package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
)

// Seen is the flag of a message that has been read.
const Seen = `\Seen`

// Limits on the flags of one message.
const (
	maxFlags      = 32
	maxFlagLength = 128
)

// ErrBadFlags says that flags were refused for their number, length or spelling.
var ErrBadFlags = fmt.Errorf("a message can have %d flags, each one word of up to %d bytes", maxFlags, maxFlagLength)

// Flags are a message's IMAP flags. They are shared and must not be changed.
type Flags []string

// Has says whether a flag is set, whatever its case.
func (f Flags) Has(flag string) bool {
	return slices.ContainsFunc(f, func(set string) bool { return strings.EqualFold(set, flag) })
}

// With returns the flags with more set.
func (f Flags) With(flags ...string) Flags {
	for _, flag := range flags {
		if strings.EqualFold(flag, Seen) {
			flag = Seen
		}
		// One too many is enough to be refused, and keeps a long list cheap.
		if len(f) <= maxFlags && !f.Has(flag) {
			f = append(slices.Clip(f), flag)
		}
	}
	return f
}

// Without returns the flags with some cleared.
func (f Flags) Without(flags ...string) Flags {
	return slices.DeleteFunc(slices.Clone(f), Flags(flags).Has)
}

func (f Flags) valid() bool {
	return len(f) <= maxFlags && !slices.ContainsFunc(f, func(flag string) bool {
		return flag == "" || len(flag) > maxFlagLength || strings.Contains(flag, " ")
	})
}

// EditFlags gives each of the messages the flags that edit returns for it. Messages that have gone are skipped.
func (s *Store) EditFlags(edit func(Flags) Flags, messages ...inbox.Cursor) error {
	return s.write(func(ch *change) error {
		ch.flags = map[inbox.Cursor][]string{}
		for _, cursor := range messages {
			if e := s.catalog.find(cursor); e == nil || e.kind != kindMessage {
				continue
			}
			before := s.catalog.flags[cursor]
			after := edit(before)
			if !after.valid() {
				return ErrBadFlags
			}
			if !slices.Equal(before, after) {
				ch.flags[cursor] = after
			}
		}
		return nil
	})
}

// SetRead marks messages as read or unread.
func (s *Store) SetRead(read bool, messages ...inbox.Cursor) error {
	return s.EditFlags(func(f Flags) Flags {
		if read {
			return f.With(Seen)
		}
		return f.Without(Seen)
	}, messages...)
}

// Revision counts the times that a message was flagged or removed since the store was opened.
type Revision uint64

// editLog remembers which messages the latest revisions touched.
type editLog struct {
	revision Revision
	ring     [4096]inbox.Cursor
}

func (l *editLog) add(cursor inbox.Cursor) {
	l.ring[l.revision%Revision(len(l.ring))] = cursor
	l.revision++
}

// Edits returns the messages that were flagged or removed after a revision, and
// the present revision. If known is false there were too many: look at them all.
func (s *Store) Edits(since Revision) (messages []inbox.Cursor, now Revision, known bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	l := &s.catalog.edits
	if l.revision-since > Revision(len(l.ring)) {
		return nil, l.revision, false
	}
	for ; since < l.revision; since++ {
		messages = append(messages, l.ring[since%Revision(len(l.ring))])
	}
	return messages, l.revision, true
}
