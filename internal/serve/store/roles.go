package store

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// These are the roles in which the store is used. A store that cannot be read
// returns an error from every method, and never an empty answer.

// Watcher tells of the store as a whole.
type Watcher interface {
	Identity() Identity
	// Stats returns the counts of this moment. It costs the same however much is stored.
	Stats(context.Context) (Stats, error)
	// Changed returns a channel that is closed at the next change of any kind, flags and Close included.
	// Get it before looking at the store, so that no change falls between the two.
	Changed() <-chan struct{}
	// Edits returns the messages that were flagged, tagged or removed after a revision.
	Edits(ctx context.Context, since Revision) (Edits, error)
}

// Lister finds messages without loading any.
type Lister interface {
	// Items returns the selected messages, oldest first.
	Items(context.Context, Selection) ([]Item, error)
	// Oldest returns the first of them, up to a limit.
	Oldest(ctx context.Context, sel Selection, limit int) ([]Item, error)
	// ItemsAt returns the messages that are at these cursors, oldest first.
	ItemsAt(context.Context, ...inbox.Cursor) ([]Item, error)
	// List returns up to limit of the selected messages, newest first, after skipping offset of them.
	List(ctx context.Context, sel Selection, offset, limit int) (Page, error)
	// Tags returns how many messages have each tag.
	Tags(context.Context) (map[string]int, error)
}

// TraceLister tells which traces the store has something of, without loading anything.
type TraceLister interface {
	// TracesAfter returns the traces of some of the records after a cursor, and the cursor to go on from.
	TracesAfter(context.Context, inbox.Cursor) (traces []string, next inbox.Cursor, err error)
	// TracesAmong returns the traces of the records that have one of these.
	TracesAmong(ctx context.Context, traces ...string) ([]string, error)
}

// Loader reads contents. For what the store does not have it returns [ErrNotFound].
type Loader interface {
	Load(context.Context, Item) (Mail, error)
	// Each loads messages a few at a time, leaving out those that have gone. It holds
	// no lock, so the loop may be slow and may write. An error is the last thing yielded.
	Each(context.Context, []Item) iter.Seq2[Mail, error]
	Message(ctx context.Context, id string) (Mail, error)
	// Attempt returns the newest version of an attempt.
	Attempt(ctx context.Context, id string) (inbox.Attempt, error)
}

// Editor changes stored messages. It skips those that have gone.
type Editor interface {
	// EditFlags gives each of the messages the flags that edit returns for it.
	EditFlags(ctx context.Context, edit func(Flags) Flags, messages ...inbox.Cursor) error
	SetRead(ctx context.Context, read bool, messages ...inbox.Cursor) error
	// EditTags gives each of the messages the tags that edit returns for it.
	EditTags(ctx context.Context, edit func(Tags) Tags, messages ...inbox.Cursor) error
	// Delete removes messages, each of which leaves a loss, and returns how many there were.
	Delete(ctx context.Context, messages ...inbox.Cursor) (int, error)
	// Clear removes all mail, attempts, evidence and documents, and returns how many messages there were.
	// What it removes is still missed by its own trace and by the feed, and no longer by a new trace.
	Clear(context.Context) (int, error)
}

// Recorder keeps what applications and tests say of a trace. Each call stores all that it is given, or nothing.
type Recorder interface {
	// AddEvidence stores lines of JSON. The feed returns them as they were given.
	AddEvidence(ctx context.Context, lines ...json.RawMessage) error
	// AddDocuments stores items made by [engine.DocumentItem]. They are never in the feed.
	AddDocuments(ctx context.Context, documents ...*engine.Item) error
}

var _ interface {
	inbox.Store
	engine.Index
	Watcher
	Lister
	TraceLister
	Loader
	Editor
	Recorder
} = (*Store)(nil)
