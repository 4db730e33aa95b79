package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sentproof/sentproof/inbox"
)

// Limits on the tags that an edit may give a message.
const (
	maxTags      = 100
	maxTagLength = 255
)

// ErrBadTags says that tags were refused for their number or length.
var ErrBadTags = fmt.Errorf("a message can have %d tags, each of up to %d bytes", maxTags, maxTagLength)

// Tags are a message's labels, in order. As in Mailpit, it arrives with those of
// X-Tags and with what follows each + of an address. They are shared and must not be changed.
type Tags []string

func foldTag(tag string) string { return strings.ToLower(cleanTag(tag)) }

// cleanTag makes a tag one line of valid text.
func cleanTag(tag string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(tag, "\uFFFD"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Clone(strings.Join(words, " "))
}

// Has says whether a tag is set, whatever its case.
func (t Tags) Has(tag string) bool {
	folded := foldTag(tag)
	return slices.ContainsFunc(t, func(set string) bool { return strings.ToLower(set) == folded })
}

// With returns the tags with more set. Of two that differ only in case, the first stays.
func (t Tags) With(tags ...string) Tags {
	var all Tags
	seen := map[string]bool{"": true}
	for _, tag := range slices.Concat(t, tags) {
		if folded := foldTag(tag); !seen[folded] {
			seen[folded] = true
			all = append(all, cleanTag(tag))
		}
	}
	slices.Sort(all)
	return all
}

// Without returns the tags with some cleared.
func (t Tags) Without(tags ...string) Tags {
	return slices.DeleteFunc(slices.Clone(t), Tags(nil).With(tags...).Has)
}

func plusTags(addresses []string) (tags []string) {
	for _, address := range addresses {
		if local, _, _ := strings.Cut(address, "@"); strings.Contains(local, "+") {
			tags = append(tags, strings.Split(local, "+")[1:]...)
		}
	}
	return tags
}

// EditTags implements [Editor].
func (s *Store) EditTags(ctx context.Context, edit func(Tags) Tags, messages ...inbox.Cursor) error {
	return s.mark(ctx, messages, func(item *Item) error {
		before := item.Tags
		item.Tags = Tags(nil).With(edit(before)...)
		// What a message came with may be past the limits, and must not keep it from being edited.
		tooLong := func(tag string) bool { return len(tag) > maxTagLength && !before.Has(tag) }
		if len(item.Tags) > max(maxTags, len(before)) || slices.ContainsFunc(item.Tags, tooLong) {
			return ErrBadTags
		}
		return nil
	})
}

// Tags implements [Lister]. Tags that differ only in case count as one.
func (s *Store) Tags(ctx context.Context) (map[string]int, error) { return s.backend.tags(ctx) }
