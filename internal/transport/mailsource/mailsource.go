// Package mailsource streams the mail that a MAIL argument names: an .eml or .emlx file, a
// folder, an mbox, a Maildir, an archive of these, "-", an IMAP URL or the URL of a server.
package mailsource

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/remote"
)

// pageSize is how many messages are asked of a server at a time.
const pageSize = 100

// Batch is the next piece of one source. A message's ID and Location are
// unique across the sources; only a server gives attempts, evidence and losses.
// A later batch may hold a newer version of an attempt: see [remote.Newest].
type Batch struct {
	inbox.Batch
	// Hosted says that the source is an IMAP mailbox, which may merge or hide copies.
	Hosted bool
	// Source names the file, mailbox or server.
	Source string
	// NotMail says that the source is a file in a folder or an archive that has nothing to do with mail.
	NotMail bool
}

// UnreachableError is a mailbox or a server that did not answer, or a file that was skipped: what it holds is unknown.
type UnreachableError struct{ Err error }

func (e UnreachableError) Error() string { return e.Err.Error() }
func (e UnreachableError) Unwrap() error { return e.Err }

// errStopped ends a read whose consumer has had enough.
var errStopped = errors.New("stopped")

type reader struct {
	stdin io.Reader
	yield func(Batch, error) bool
	// seen holds the sources and files that were read, so that naming one twice makes no copies.
	seen map[string]bool
	// plain, if set, takes each unpacked file, which is then not read as mail.
	plain func(*bufio.Reader, file) error
}

// Read streams the sources in order. What cannot be read is yielded as an
// error that names it, never as no mail, and reading goes on with the rest.
func Read(ctx context.Context, sources []string, stdin io.Reader) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		r := reader{stdin: stdin, yield: yield, seen: map[string]bool{}}
		for _, source := range sources {
			if r.report(r.read(ctx, source)) != nil || ctx.Err() != nil {
				return
			}
		}
	}
}

func (r *reader) read(ctx context.Context, source string) error {
	scheme, _, isURL := strings.Cut(strings.ToLower(source), "://")
	switch {
	case !isURL && source != "-":
		return r.readPath(ctx, source)
	case !r.isNew(source):
		return nil
	case source == "-" && r.stdin == nil:
		return errors.New("standard input cannot be read here: name a file")
	case source == "-":
		return r.readStream(ctx, r.stdin, file{location: "stdin"})
	case scheme == "imap" || scheme == "imaps":
		return r.readIMAP(ctx, source)
	case scheme == "http" || scheme == "https":
		return r.readServer(ctx, source)
	}
	return fmt.Errorf("mail cannot be read from a %s URL: use imap, imaps, http, https or a path", scheme)
}

func (r *reader) isNew(key string) bool {
	seen := r.seen[key]
	r.seen[key] = true
	return !seen
}

func (r *reader) emit(batch Batch) error {
	if !r.yield(batch, nil) {
		return errStopped
	}
	return nil
}

// report yields an error, and returns one only if reading must stop.
func (r *reader) report(err error) error {
	if err != nil && (errors.Is(err, errStopped) || !r.yield(Batch{}, err)) {
		return errStopped
	}
	return nil
}

func (r *reader) readServer(ctx context.Context, serverURL string) error {
	client, err := remote.Attach(ctx, serverURL)
	if err != nil {
		return UnreachableError{err}
	}
	defer client.Close()
	if !r.isNew("server " + client.ProviderURL()) {
		return nil
	}
	for after := inbox.Cursor(0); after < client.End(); {
		batch, err := client.Read(ctx, inbox.Query{After: after, Limit: pageSize})
		if err != nil {
			return UnreachableError{err}
		}
		if batch.Next <= after {
			return nil
		}
		for i := range batch.Messages {
			batch.Messages[i].Location = client.ProviderURL() + "#" + batch.Messages[i].ID
		}
		if err := r.emit(Batch{Batch: batch, Source: client.ProviderURL()}); err != nil {
			return err
		}
		after = batch.Next
	}
	return nil
}
