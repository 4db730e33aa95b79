package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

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
		return flag == "" || len(flag) > maxFlagLength || strings.ContainsAny(flag, " \x00") || !utf8.ValidString(flag)
	})
}

// EditFlags implements [Editor].
func (s *Store) EditFlags(ctx context.Context, edit func(Flags) Flags, messages ...inbox.Cursor) error {
	return s.mark(ctx, messages, func(item *Item) error {
		if item.Flags = edit(item.Flags); !item.Flags.valid() {
			return ErrBadFlags
		}
		return nil
	})
}

// SetRead implements [Editor].
func (s *Store) SetRead(ctx context.Context, read bool, messages ...inbox.Cursor) error {
	return s.EditFlags(ctx, func(f Flags) Flags {
		if read {
			return f.With(Seen)
		}
		return f.Without(Seen)
	}, messages...)
}

// mark edits the flags or the tags of messages.
func (s *Store) mark(ctx context.Context, messages []inbox.Cursor, edit func(*Item) error) error {
	if len(messages) == 0 {
		return nil
	}
	return s.write(ctx, func(p *plan) error {
		picked, err := p.store.find(ctx, filter{kinds: only(kindMessage), at: messages})
		if err != nil {
			return err
		}
		for _, before := range picked.rows {
			after := before.Item
			if err := edit(&after); err != nil {
				return err
			}
			if !slices.Equal(before.Flags, after.Flags) || !slices.Equal(before.Tags, after.Tags) {
				p.mark(before, after)
			}
		}
		return nil
	})
}

// Revision counts the times that a message was flagged, tagged or removed.
type Revision uint64

// keptEdits is how many of the latest revisions a backend remembers.
const keptEdits = 4096

// Edits are what happened to stored messages between two revisions.
type Edits struct {
	Messages []inbox.Cursor
	// Revision is the present one.
	Revision Revision
	// TooMany says that Messages is not known: look at them all.
	TooMany bool
}

// Edits implements [Watcher].
func (s *Store) Edits(ctx context.Context, since Revision) (Edits, error) {
	return s.backend.edits(ctx, since)
}
