package capture

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

// View is one run's share of a hub.
type View struct {
	hub               *Hub
	name, trace, mark string
	// opened is how many items the hub held when the run began.
	opened  int
	keys    []key
	written []*item
}

// Open begins a run, with a new trace ID.
func (h *Hub) Open(name string, traceHeaders []string) *View {
	v := &View{hub: h, name: name, trace: newTraceID()}
	v.mark = runMark(key{byTrace, v.trace})
	h.mu.Lock()
	v.opened = len(h.items)
	h.views = append(h.views, v)
	for _, header := range traceHeaders {
		if !slices.Contains(h.headers, header) {
			h.headers = append(h.headers, header)
		}
	}
	h.mu.Unlock()
	v.own(keys(byTrace, v.trace))
	return v
}

// TraceID returns the run's own trace ID.
func (v *View) TraceID() string { return v.trace }

// Address returns the run's address for a name. With a base, it is a plus address of that.
func (v *View) Address(name, base string) string {
	address := makeAddress(name, base, v.mark)
	v.own(keys(byRecipient, address))
	return address
}

// Adopt makes traces the run's own.
func (v *View) Adopt(traces ...string) { v.own(keys(byTrace, traces...)) }

// Take makes messages the run's own, by their inbox IDs.
func (v *View) Take(messages ...string) { v.own(keys(byInboxID, messages...)) }

func (v *View) own(keys []key) {
	h := v.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, k := range keys {
		if !slices.Contains(h.owners[k], v) {
			h.owners[k], v.keys = append(h.owners[k], v), append(v.keys, k)
			h.announce()
		}
	}
}

// Look returns what the run owns, as far as the hub has read.
func (v *View) Look() Seen {
	v.hub.mu.Lock()
	defer v.hub.mu.Unlock()
	items, conflicts := v.owned()
	seen := gather(items)
	seen.Gaps = append(seen.Gaps, conflicts...)
	return seen
}

// Nearby returns what has come since the run began that names no run, and is not this one's.
func (v *View) Nearby() Seen {
	h := v.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	owned, _ := v.owned()
	var nearby []*item
	for _, it := range h.items[v.opened:] {
		if _, mine := slices.BinarySearchFunc(owned, it, byPlace); !mine && !v.namesOther(it.has) {
			nearby = append(nearby, it)
		}
	}
	return gather(nearby)
}

// Whose says whether mail for these recipients is certainly this run's, or certainly another's.
func (v *View) Whose(recipients ...string) (mine, others bool) {
	h := v.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	has := keys(byRecipient, recipients...)
	mine = h.private || slices.Contains(h.named(has, byRecipient), v)
	return mine, !mine && v.namesOther(has)
}

func byPlace(a, b *item) int { return cmp.Compare(a.place, b.place) }

// owned goes from the run's addresses and traces to all that they lead to. It
// starts afresh each time, so the answer does not depend on what came first.
func (v *View) owned() (items []*item, conflicts []record.Gap) {
	h := v.hub
	if h.private {
		return h.items, nil
	}
	queue := slices.Clone(v.written)
	tried := map[key]bool{}
	follow := func(keys []key) {
		for _, k := range keys {
			if !tried[k] {
				tried[k] = true
				queue = append(queue, h.byKey[k]...)
			}
		}
	}
	follow(v.keys)
	follow([]key{{kind: byAnyone}})
	visited := map[*item]bool{}
	for i := 0; i < len(queue); i++ {
		it := queue[i]
		if visited[it] {
			continue
		}
		visited[it] = true
		owners, rivals := h.ownersOf(it)
		if len(rivals) > 0 && slices.Contains(slices.Concat(owners, rivals), v) {
			conflicts = append(conflicts, conflict(it, owners, rivals))
		}
		if slices.Contains(owners, v) || len(owners) == 0 && !v.namesOther(it.has) && (it.writer == nil || it.writer == v) {
			items = append(items, it)
			follow(it.gives)
		}
	}
	slices.SortFunc(items, byPlace)
	return items, conflicts
}

// ownersOf returns the runs that an item names, by address or else by trace.
// Rivals are the other runs that a message names as well.
func (h *Hub) ownersOf(it *item) (owners, rivals []*View) {
	addressed, traced := h.named(it.has, byRecipient), h.named(it.has, byTrace)
	if it.message == nil {
		// A line or an attempt concerns every run that it names.
		return append(addressed, traced...), nil
	}
	var senders []*View
	for _, k := range it.gives {
		if k.kind == bySentID {
			for _, line := range h.byKey[k] {
				senders = append(senders, h.named(line.has, byTrace)...)
			}
		}
	}
	for _, named := range [][]*View{addressed, traced, senders, h.named(it.has, byInboxID)} {
		if len(named) > 0 {
			owners = named
			break
		}
	}
	isOwner := func(v *View) bool { return slices.Contains(owners, v) }
	if len(addressed) == 0 && len(owners) > 1 {
		return owners[:1], owners[1:]
	}
	rivals = slices.DeleteFunc(slices.Clone(traced), isOwner)
	// Some senders use one Message-ID for all their mail.
	if !slices.ContainsFunc(senders, isOwner) {
		rivals = append(rivals, senders...)
	}
	return owners, rivals
}

func (h *Hub) named(has []key, kind keyKind) []*View {
	var views []*View
	for _, k := range has {
		if k.kind == kind {
			views = append(views, h.owners[k]...)
		}
	}
	return views
}

func (v *View) namesOther(has []key) bool {
	return slices.ContainsFunc(has, func(k key) bool {
		mark := runMark(k)
		return mark != "" && mark != v.mark || slices.ContainsFunc(v.hub.owners[k], func(owner *View) bool { return owner != v })
	})
}

func conflict(it *item, owners, rivals []*View) record.Gap {
	var names []string
	for _, v := range slices.Concat(owners, rivals) {
		names = append(names, cmp.Or(v.name, "trace "+v.trace))
	}
	return record.Gap{
		Name:   "every message names one test",
		Detail: fmt.Sprintf("%s names different tests: %s", Describe(*it.message), strings.Join(names, " and ")),
		Remedy: "look for a trace ID or a recipient that the application carries over from one job to the next",
		Time:   it.seen,
	}
}

// Describe names a message in a sentence.
func Describe(m inbox.Message) string {
	return fmt.Sprintf("a message to %s, subject %q,", strings.Join(m.Recipients(), ", "), m.Header().Get("Subject"))
}
