package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
)

// View is one run's share of a hub. It is safe for concurrent use.
type View struct {
	hub               *Hub
	name, trace, mark string
	// opened is the place of the last item that arrived before the run began.
	opened uint64

	// The rest is guarded by the hub's lock.
	keys     []Key
	written  []*Item
	logs     []*Log
	closure  Closure
	inferred inferred
	// newKeys and doubted are what the closure has yet to take in.
	newKeys []Key
	doubted []*Item
	// conflicts holds the messages that name this run and another, with the runs' names.
	conflicts map[*Item][]string
	// since is the place after which items can be the run's.
	since   uint64
	closed  bool
	changed chan struct{}
}

// Open begins a run, with a new trace ID.
func (h *Hub) Open(name string, traceHeaders []string) *View {
	v := &View{hub: h, name: name, trace: newTraceID(), conflicts: map[*Item][]string{}}
	v.mark = runMark(Key{ByTrace, v.trace})
	v.closure = Closure{Index: (*viewIndex)(v), Admit: v.admit}
	h.mu.Lock()
	v.opened = h.items.last
	if h.sharing == Feed {
		v.since = v.opened
	}
	h.views = append(h.views, v)
	if h.sharing == Private {
		for _, early := range h.unnamed {
			v.closure.keep(early)
		}
		h.unnamed = nil
	}
	for _, header := range traceHeaders {
		if !slices.Contains(h.headers, header) {
			h.headers = append(h.headers, header)
		}
	}
	h.mu.Unlock()
	v.own(Keys(ByTrace, v.trace))
	return v
}

// TraceID returns the run's own trace ID.
func (v *View) TraceID() string { return v.trace }

// Address returns the run's address for a name. With a base, it is a plus address of that.
func (v *View) Address(name, base string) string {
	address := makeAddress(name, base, v.mark)
	v.own(Keys(ByRecipient, address))
	return address
}

// Adopt makes traces the run's own.
func (v *View) Adopt(traces ...string) { v.own(Keys(ByTrace, traces...)) }

// Take makes messages the run's own, by their inbox IDs.
func (v *View) Take(messages ...string) { v.own(Keys(ByInboxID, messages...)) }

func (v *View) own(keys []Key) {
	h := v.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, k := range keys {
		if v.closed || slices.Contains(h.owners[k], v) {
			continue
		}
		h.owners[k] = append(h.owners[k], v)
		v.keys = append(v.keys, k)
		v.newKeys = append(v.newKeys, k)
		for _, it := range h.items.find(k) {
			h.reconsider(it)
			if it.Line != nil {
				for _, message := range h.items.find(Key{ByMessageID, it.Line.MessageID}) {
					h.reconsider(message)
				}
			}
		}
		v.announce()
	}
}

// Changed returns a channel that is closed when the run may own something new. Take it before looking.
func (v *View) Changed() <-chan struct{} {
	v.hub.mu.Lock()
	defer v.hub.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.changed
}

// HearOf has [View.Changed] tell of all mail to an address, whoever's it is, until stop is called.
func (v *View) HearOf(address string) (stop func()) {
	h, k := v.hub, Key{ByRecipient, address}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners[k] = append(h.listeners[k], v)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		unlist(h.listeners, k, v)
	}
}

func (v *View) announce() {
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
}

func (v *View) reconsider(it *Item) {
	v.doubted = append(v.doubted, it)
	v.announce()
}

// Look returns what the run owns, as far as the hub has read.
func (v *View) Look() Seen {
	v.hub.mu.Lock()
	defer v.hub.mu.Unlock()
	v.update()
	v.claimSpans()
	seen := v.infer(v.closure.Seen())
	for _, it := range slices.SortedFunc(maps.Keys(v.conflicts), byPlace) {
		seen.Gaps = append(seen.Gaps, conflictGap(it, v.conflicts[it]))
	}
	return seen
}

// update brings the closure up to date. If an item has turned out to be another's,
// it starts afresh, so that the answer does not depend on what came first.
func (v *View) update() {
	keys, items := v.newKeys, filed(v.doubted)
	v.newKeys, v.doubted = nil, nil
	if v.hub.sharing == Private || v.closed {
		return
	}
	if slices.ContainsFunc(items, func(it *Item) bool { return !v.admit(it) && v.closure.Has(it) }) {
		v.restart()
		keys, items = v.keys, filed(v.written)
	}
	// A hub's index never fails.
	_ = v.closure.Follow(context.Background(), keys...)
	for _, it := range items {
		if v.finds(it) {
			_ = v.closure.Add(context.Background(), it)
		}
	}
}

func (v *View) finds(it *Item) bool {
	return v.hub.writers[it] == v || slices.ContainsFunc(it.has, func(k Key) bool { return v.closure.followed[k] })
}

func (v *View) restart() {
	for k := range v.closure.followed {
		unlist(v.hub.followers, k, v)
	}
	v.closure = Closure{Index: v.closure.Index, Admit: v.admit, seen: Seen{Edition: v.closure.seen.Edition + 1}}
	clear(v.conflicts)
}

func unlist(lists map[Key][]*View, k Key, v *View) {
	if lists[k] = slices.DeleteFunc(lists[k], func(other *View) bool { return other == v }); len(lists[k]) == 0 {
		delete(lists, k)
	}
}

// viewIndex is the hub's index, which notes the keys that a run looks up, to tell it of later items.
type viewIndex View

func (x *viewIndex) Find(_ context.Context, key Key, _ int) ([]*Item, error) {
	x.hub.followers[key] = append(x.hub.followers[key], (*View)(x))
	return x.hub.items.find(key), nil
}

// admit says whether an item that the run's keys lead to is the run's, and notes any conflict over it.
func (v *View) admit(it *Item) bool {
	h := v.hub
	if it.Place <= v.since {
		return false
	}
	owners, rivals := h.ownersOf(it)
	delete(v.conflicts, it)
	if all := slices.Concat(owners, rivals); len(rivals) > 0 && slices.Contains(all, v) {
		for _, run := range all {
			v.conflicts[it] = append(v.conflicts[it], cmp.Or(run.name, "trace "+run.trace))
		}
	}
	if len(owners) > 0 {
		return slices.Contains(owners, v)
	}
	writer := h.writers[it]
	return !v.namesOther(it.has) && (writer == nil || writer == v)
}

// ownersOf returns the runs that an item names, by address or else by trace.
// Rivals are the other runs that a message names as well.
func (h *Hub) ownersOf(it *Item) (owners, rivals []*View) {
	addressed, traced := h.named(it, ByRecipient), h.named(it, ByTrace)
	if it.Message == nil {
		// A line or an attempt concerns every run that it names.
		return append(addressed, traced...), nil
	}
	var senders []*View
	for _, k := range it.gives {
		if k.Field == BySentID {
			for _, line := range h.items.find(k) {
				senders = append(senders, h.named(line, ByTrace)...)
			}
		}
	}
	senders = distinct(senders)
	for _, named := range [][]*View{addressed, traced, senders, h.named(it, ByInboxID)} {
		if len(named) > 0 {
			owners = named
			break
		}
	}
	if len(addressed) == 0 && len(owners) > 1 {
		return owners[:1], owners[1:]
	}
	isOwner := func(v *View) bool { return slices.Contains(owners, v) }
	rivals = slices.DeleteFunc(slices.Clone(traced), isOwner)
	// Some senders use one Message-ID for all their mail.
	if !slices.ContainsFunc(senders, isOwner) {
		rivals = append(rivals, senders...)
	}
	return owners, distinct(rivals)
}

// named returns the runs that were given one of an item's keys of a field.
func (h *Hub) named(it *Item, field Field) []*View {
	var views []*View
	for _, k := range it.has {
		if k.Field == field {
			views = append(views, h.owners[k]...)
		}
	}
	return distinct(views)
}

func distinct(views []*View) []*View {
	if len(views) < 2 {
		return views
	}
	slices.SortFunc(views, func(a, b *View) int {
		return cmp.Or(cmp.Compare(a.opened, b.opened), strings.Compare(a.trace, b.trace))
	})
	return slices.Compact(views)
}

func (v *View) namesOther(keys []Key) bool {
	return namesOtherRun(keys, v.mark) || slices.ContainsFunc(keys, func(k Key) bool {
		return slices.ContainsFunc(v.hub.owners[k], func(owner *View) bool { return owner != v })
	})
}

// Strays returns what has come since the run began that names no run, and is not this one's.
func (v *View) Strays() Seen {
	h := v.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	v.update()
	strays := filed(h.unnamed[firstFrom(h.unnamed, v.opened+1):])
	return seenOf(slices.DeleteFunc(strays, func(it *Item) bool { return it.released || v.closure.Has(it) || v.namesOther(it.has) }))
}

// Whose says whether mail for these recipients is certainly this run's, or certainly another's.
func (v *View) Whose(recipients ...string) (mine, others bool) {
	h := v.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	keys := Keys(ByRecipient, recipients...)
	mine = h.sharing == Private || slices.ContainsFunc(keys, func(k Key) bool { return slices.Contains(h.owners[k], v) })
	return mine, !mine && v.namesOther(keys)
}

// Release lets go of the mail and lines that a finished run alone owns. On a shared
// hub the run goes on to own what comes later, and [View.Look] shows only that.
func (v *View) Release() {
	h := v.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	v.update()
	for _, it := range v.closure.Items() {
		v.closure.drop(it)
		it.released = true
		if !v.isFoundByOthers(it) {
			h.items.remove(it)
			h.forget(it)
		}
	}
	v.written, v.logs, v.since = nil, nil, h.items.last
	clear(v.conflicts)
	v.closure.Seen()
	if h.sharing == Feed {
		v.restart()
		for _, k := range v.keys {
			unlist(h.owners, k, v)
		}
		v.closed = true
		h.forgetOld()
	}
}

func (v *View) isFoundByOthers(it *Item) bool {
	return slices.ContainsFunc(it.has, func(k Key) bool {
		isOther := func(other *View) bool { return other != v }
		return slices.ContainsFunc(v.hub.followers[k], isOther) || slices.ContainsFunc(v.hub.owners[k], isOther)
	})
}
