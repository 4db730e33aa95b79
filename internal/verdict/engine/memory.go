package engine

import (
	"cmp"
	"slices"
)

// memoryIndex holds a hub's items. The zero value is empty.
type memoryIndex struct {
	items []*Item
	byKey map[Key][]*Item
	// removed counts the items that the lists still hold, though they are no longer filed.
	removed int
	// last is the newest place, and before cleared no item is filed.
	last, cleared uint64
}

// number gives an item its place, without filing it.
func (x *memoryIndex) number(it *Item) {
	x.last++
	it.Place = x.last
}

func (x *memoryIndex) add(it *Item) {
	x.number(it)
	it.filed = true
	x.file(it)
}

func (x *memoryIndex) file(it *Item) {
	if x.byKey == nil {
		x.byKey = map[Key][]*Item{}
	}
	x.items = append(x.items, it)
	for _, k := range it.has {
		if list := x.byKey[k]; len(list) == 0 || list[len(list)-1] != it {
			x.byKey[k] = append(list, it)
		}
	}
}

func (x *memoryIndex) find(key Key) []*Item { return filed(x.byKey[key]) }

func (x *memoryIndex) all() []*Item { return filed(x.items) }

// filed returns a copy of a list without the items that were removed.
func filed(items []*Item) []*Item {
	return slices.DeleteFunc(slices.Clone(items), func(it *Item) bool { return !it.filed })
}

func (x *memoryIndex) remove(it *Item) {
	if !it.filed {
		return
	}
	it.filed = false
	// Filing all again once half has gone costs a constant for each removal.
	if x.removed++; 2*x.removed > len(x.items) {
		kept := x.all()
		x.items, x.byKey, x.removed = nil, nil, 0
		for _, it := range kept {
			x.file(it)
		}
	}
}

// removeBefore removes the items before a place, and returns them.
func (x *memoryIndex) removeBefore(place uint64) []*Item {
	old := filed(x.items[firstFrom(x.items, x.cleared):firstFrom(x.items, place)])
	x.cleared = place
	for _, it := range old {
		x.remove(it)
	}
	return old
}

// firstFrom returns the index of the first item at or after a place.
func firstFrom(items []*Item, place uint64) int {
	i, _ := slices.BinarySearchFunc(items, place, func(it *Item, place uint64) int { return cmp.Compare(it.Place, place) })
	return i
}
