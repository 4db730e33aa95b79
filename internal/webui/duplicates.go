package webui

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/diagnose"
	"github.com/sentproof/sentproof/internal/evidence"
	"github.com/sentproof/sentproof/internal/store"
)

// A page must cost the same however much mail there is. So the copies of a
// message are looked for only among its neighbours: the mail to the same
// recipient just before and after it, and that with its Message-ID.
const (
	maxNeighbours = 50
	maxCompared   = 400
	maxBytes      = 32 << 20
	maxTraceLines = 200
	contentWindow = 24 * time.Hour
)

// markCache holds the marks of the list that was shown last, since opening a message shows the same list again.
type markCache struct {
	mu     sync.Mutex
	key    string
	copies map[string]int
}

// copies returns, by message ID, the size of the group of duplicates that a message is in.
func (p *inboxPage) copies(ctx context.Context, items []store.Item) (map[string]int, error) {
	p.marks.mu.Lock()
	defer p.marks.mu.Unlock()
	stats := p.Store.Stats()
	key := fmt.Sprint(stats.End, stats.Messages, store.Cursors(items))
	if key == p.marks.key {
		return p.marks.copies, nil
	}
	groups, err := p.duplicates(ctx, items)
	if err != nil {
		return nil, err
	}
	copies := map[string]int{}
	for _, group := range groups {
		for _, id := range group.Messages {
			copies[id] = max(copies[id], group.Copies)
		}
	}
	p.marks.key, p.marks.copies = key, copies
	return copies, nil
}

// duplicates returns the groups of copies among some messages and their neighbours.
func (p *inboxPage) duplicates(ctx context.Context, items []store.Item) ([]record.Duplicate, error) {
	near, err := p.neighbours(ctx, items)
	if err != nil {
		return nil, err
	}
	input := diagnose.Input{Window: contentWindow, TraceHeaders: p.TraceHeaders}
	attempts, traces := map[string]bool{}, map[string]bool{}
	for m, err := range p.Store.Each(ctx, near) {
		if err != nil {
			return nil, err
		}
		input.Messages = append(input.Messages, m.Message)
		attempts[m.Attempt] = true
		for _, id := range m.TraceIDs(p.TraceHeaders...) {
			traces[id] = true
		}
		sends, err := p.Store.Joined(ctx, m.MessageID())
		if err != nil {
			return nil, err
		}
		for _, send := range parsed(sends) {
			traces[send.TraceID] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(attempts)) {
		if attempt, err := p.Store.Attempt(id); err == nil {
			input.Attempts = append(input.Attempts, attempt)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	delete(traces, "") // it would select everything
	for _, id := range slices.Sorted(maps.Keys(traces)) {
		batch, err := p.Store.Read(ctx, inbox.Query{TraceID: id, Limit: maxTraceLines})
		if err != nil {
			return nil, err
		}
		input.Evidence = append(input.Evidence, parsed(batch.Evidence)...)
	}
	return diagnose.Duplicates(input), nil
}

func parsed(lines []json.RawMessage) []record.Evidence {
	var all []record.Evidence
	for _, text := range lines {
		if line, ok, err := evidence.Parse(text); ok && err == nil {
			all = append(all, line)
		}
	}
	return all
}

// neighbours returns the items and those that may be their copies, oldest first.
func (p *inboxPage) neighbours(ctx context.Context, items []store.Item) ([]store.Item, error) {
	picked, bytes := map[inbox.Cursor]store.Item{}, 0
	pick := func(item store.Item) {
		if _, ok := picked[item.Cursor]; !ok && len(picked) < maxCompared && bytes+item.Size <= maxBytes {
			picked[item.Cursor], bytes = item, bytes+item.Size
		}
	}
	for _, item := range items {
		pick(item)
	}
	type position struct {
		among []store.Item
		index int
	}
	var positions []position
	selected := map[store.Selection][]store.Item{}
	for m, err := range p.Store.Each(ctx, items) {
		if err != nil {
			return nil, err
		}
		selections := []store.Selection{{MessageID: m.MessageID()}}
		for _, to := range m.Recipients() {
			selections = append(selections, store.Selection{Recipient: to})
		}
		for _, selection := range selections[:min(len(selections), maxNeighbours)] {
			if selection == (store.Selection{}) {
				continue
			}
			if selected[selection] == nil {
				selected[selection] = p.Store.Items(selection)
			}
			index, _ := slices.BinarySearchFunc(selected[selection], m.Cursor, func(item store.Item, c inbox.Cursor) int {
				return cmp.Compare(item.Cursor, c)
			})
			positions = append(positions, position{selected[selection], index})
		}
	}
	// The nearest go first, so that every message has some if the room runs out.
	for distance := 1; distance <= maxNeighbours; distance++ {
		for _, at := range positions {
			for _, i := range []int{at.index - distance, at.index + distance} {
				if 0 <= i && i < len(at.among) {
					pick(at.among[i])
				}
			}
		}
	}
	var near []store.Item
	for _, cursor := range slices.Sorted(maps.Keys(picked)) {
		near = append(near, picked[cursor])
	}
	return near, nil
}
