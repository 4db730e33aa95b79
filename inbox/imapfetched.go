package inbox

import (
	"context"
	"maps"
	"slices"
	"time"
)

// fetched holds what a mailbox has fetched so far.
type fetched struct {
	Memory
	// added and released count bytes. Entries before held have been released.
	added, released, held int
	// unread holds the losses of messages that could not be fetched, by cursor. They could be anyone's.
	unread map[Cursor]Loss
}

func (f *fetched) addMessage(message Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.appendMessage(message)
	f.added += len(message.Raw)
	f.wake()
}

func (f *fetched) addLoss(reason string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.entries = append(f.entries, memoryEntry{})
	if f.unread == nil {
		f.unread = map[Cursor]Loss{}
	}
	f.unread[Cursor(len(f.entries))] = Loss{TraceIDs: []string{}, Recipients: []string{}, Time: time.Now(), Reason: reason}
	f.wake()
}

func (f *fetched) read(ctx context.Context, q Query) (Batch, error) {
	batch, err := f.Read(ctx, q)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, cursor := range slices.Sorted(maps.Keys(f.unread)) {
		if q.After < cursor && cursor <= batch.Next {
			batch.Lost = append(batch.Lost, f.unread[cursor])
		}
	}
	return batch, err
}

// release turns the oldest messages, up to a cursor, into losses until no more than keep bytes are held.
func (f *fetched) release(upTo Cursor, keep int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; f.added-f.released > keep && Cursor(f.held) < upTo; f.held++ {
		f.catchUp()
		if e := &f.entries[f.held]; e.message != nil {
			f.released += len(e.message.Raw)
			e.message, e.loss = nil, &Loss{
				Message: e.message.ID, TraceIDs: append([]string{}, e.traces...), Recipients: append([]string{}, e.message.Recipients()...),
				Time: time.Now(), Reason: "read earlier, and no longer held in memory",
			}
		}
	}
}

func (f *fetched) end() Cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	return Cursor(len(f.entries))
}
