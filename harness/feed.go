package harness

import (
	"context"
	"sync"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/credentials"
	"github.com/sentproof/sentproof/internal/transport/outlet"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// feeds holds one connection to each server that this process has runs on, so
// that each message is fetched and kept once, however many tests run side by side.
var feeds = struct {
	sync.Mutex
	byURL map[string]*feed
}{byURL: map[string]*feed{}}

type feed struct {
	url string
	// runs is guarded by the lock of feeds.
	runs int

	opening sync.Mutex
	sink    *Sink
}

// joinFeed returns the server's feed, read up to this moment. The caller must leave it.
func joinFeed(ctx context.Context, url string) (*feed, error) {
	for {
		feeds.Lock()
		f := feeds.byURL[url]
		if f == nil {
			f = &feed{url: url}
			feeds.byURL[url] = f
		}
		f.runs++
		feeds.Unlock()

		fresh, err := f.catchUp(ctx)
		if err == nil {
			return f, nil
		}
		// A server that has been restarted needs a new feed. Only the runs that were on the old one have lost mail.
		if !fresh && ctx.Err() == nil {
			f.retire()
		}
		if f.leave(); fresh || ctx.Err() != nil {
			return nil, err
		}
	}
}

// catchUp attaches to the server, and says so, or else reads what has come since the last look.
func (f *feed) catchUp(ctx context.Context) (fresh bool, err error) {
	f.opening.Lock()
	if f.sink == nil {
		defer f.opening.Unlock()
		f.sink, err = openSink(ctx, Options{Server: f.url}, engine.Feed, nil)
		return true, err
	}
	f.opening.Unlock()
	return false, f.sink.hub.Sync(ctx)
}

// retire lets no further run join.
func (f *feed) retire() {
	feeds.Lock()
	defer feeds.Unlock()
	if feeds.byURL[f.url] == f {
		delete(feeds.byURL, f.url)
	}
}

func (f *feed) leave() {
	feeds.Lock()
	f.runs--
	last := f.runs == 0
	if last && feeds.byURL[f.url] == f {
		delete(feeds.byURL, f.url)
	}
	feeds.Unlock()
	if last && f.sink != nil {
		_ = f.sink.release() // the verdicts stand, whatever closing a socket says
	}
}

// post gives a server the record, so that its page of the trace agrees with the test. The verdict stands without it.
func (r *Run) post(ctx context.Context, rec *record.Record) {
	server, attached := r.sink.outlet.(outlet.Server)
	if !attached {
		return
	}
	if r.conceal != nil {
		mail := rec.Messages
		rec = credentials.ScrubWith(r.conceal, saved.WithoutBytes(rec))
		rec.Messages = mail
	}
	if packed, err := saved.Pack(rec); err == nil {
		_ = server.PostRun(ctx, packed) // a server of the first release takes none
	}
}
