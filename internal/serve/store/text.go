package store

import (
	"context"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentproof/sentproof/inbox"
)

// TextField is a part of what is indexed of a message.
type TextField int

// The fields. Their order is part of the stored formats.
const (
	Subject TextField = iota
	Sender
	Recipients
	// Facts holds short lines that say what a message has, such as an attachment.
	Facts
	// Words is all that a reader sees.
	Words
	// Source is the headers and the markup. Only its runs of letters and digits are indexed, so no match of it is exact.
	Source
	textFields
)

// Text is what is indexed of one message. Its fields are folded as the terms will be.
type Text struct {
	Cursor inbox.Cursor
	Fields [textFields]string
}

// Term asks for a substring of a field.
type Term struct {
	In   TextField
	Text string
	// Excludes says that the matches will be left out, for which only exact ones will do.
	Excludes bool
}

// Matches are the indexed messages that may have all of some terms. They may include deleted ones.
type Matches struct {
	// Cursors are in order.
	Cursors []inbox.Cursor
	// Through is how far the index reaches.
	Through inbox.Cursor
	// Exact says that every one of them has the terms.
	Exact bool
}

// TextIndex finds messages by their text. It trails the log, and can be built again from it.
type TextIndex interface {
	// Through returns the cursor up to which every message is indexed.
	Through(context.Context) (inbox.Cursor, error)
	// Turn waits until no one else in this process is extending the index, so that no work is done twice.
	Turn(context.Context) (leave func(), err error)
	// Extend indexes the texts, which are all the messages after one cursor and up to another.
	// It does nothing unless the index still ends at the first. It may change the texts.
	Extend(ctx context.Context, after, through inbox.Cursor, texts []Text) error
	// Match returns the messages after a cursor that may have all of the terms.
	Match(ctx context.Context, after inbox.Cursor, terms ...Term) (Matches, error)
	// Prune gives back the room of deleted messages, if that is worth the work.
	Prune(context.Context) error
}

// TextIndex returns the store's.
func (s *Store) TextIndex() TextIndex { return s.backend.textIndex() }

// turns lets one goroutine work at a time.
type turns chan struct{}

func newTurns() turns { return make(turns, 1) }

func (t turns) Turn(ctx context.Context) (leave func(), err error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A source with more than maxSource bytes of distinct runs, such as one with an
// image inside, is not indexed. It has overflow instead, and may match anything.
const (
	maxSource = 16 << 10
	overflow  = "~overflow~"
)

// runs yields the runs of letters and digits in a text that are long enough to hold a trigram.
func runs(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if utf8.RuneCountInString(run) >= 3 && !yield(run) {
				return
			}
		}
	}
}

// distinct joins the pieces that are not yet seen, with a space on either side of each.
func distinct(pieces iter.Seq[string], seen map[string]bool) string {
	var text strings.Builder
	text.WriteByte(' ')
	for piece := range pieces {
		if !seen[piece] {
			seen[piece] = true
			text.WriteString(piece)
			text.WriteByte(' ')
		}
	}
	return text.String()
}

// sourceRuns returns what is indexed of the source beside the words, which a term of the source also searches.
func (t Text) sourceRuns() string {
	seen := map[string]bool{}
	for run := range runs(t.Fields[Words]) {
		seen[run] = true
	}
	if rest := distinct(runs(t.Fields[Source]), seen); len(rest) <= maxSource {
		return storable(rest)
	}
	return overflow
}

// storable replaces what no database takes as text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// isExact says whether a term that is found in a field, as [storable] leaves it, is in the field itself.
func (t Term) isExact() bool { return t.In != Source && !strings.Contains(storable(t.Text), "\uFFFD") }
