package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// site is a mapping that has just been decoded, for its struct's check method.
type site struct {
	*decoder
	node  *yamltree.Node
	name  string
	given map[string]given
	// misspelled says that an unknown key may be one that seems to be missing.
	misspelled bool
}

type given struct {
	yamltree.Pair
	sure bool
}

func (at *site) has(key string) bool { return at.given[key].Key != nil }

// sure says that the key is there and that its value is the real one.
func (at *site) sure(key string) bool { return at.given[key].sure }

func (at *site) allSure() bool {
	for key := range at.given {
		if !at.sure(key) {
			return false
		}
	}
	return true
}

// wrong reports a key's value.
func (at *site) wrong(key, format string, args ...any) {
	at.mistake(at.given[key].Value.Position, format, args...)
}

// must reports the error, if there is one and the key's value is the real one.
func (at *site) must(key string, err error) {
	if err != nil && at.sure(key) {
		at.wrong(key, "%v", err)
	}
}

func (at *site) lacks(format string, args ...any) {
	if !at.misspelled {
		at.mistake(at.node.Position, format, args...)
	}
}

// atMostOne reports keys that exclude each other, and says whether any is there.
func (at *site) atMostOne(keys ...string) bool {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !at.has(key) })
	if len(keys) > 1 {
		at.mistake(at.given[keys[1]].Key.Position, "%s has both %q and %q; keep one", at.name, keys[0], keys[1])
	}
	return len(keys) > 0
}

func (at *site) unknownKey(key *yamltree.Node, keys []string) {
	at.misspelled = true
	hint := suggest(key.Text, "its keys are", keys)
	if before, after, found := strings.Cut(key.Text, ":"); found && slices.Contains(keys, before) {
		hint = fmt.Sprintf("; did you mean %q, with a space?", before+": "+after)
	} else if owner := at.ownerOf(key.Text); owner != "" {
		hint = fmt.Sprintf("; indent it under %q", owner)
	} else if slices.Contains(stepKinds(), key.Text) && nearest(key.Text, keys) == "" {
		hint = `; a step starts with "- " in the list of steps`
	}
	at.mistake(key.Position, "unknown key %q in %s%s", key.Text, at.name, hint)
}

// ownerOf finds the step under which a key belongs that was not indented far enough.
func (at *site) ownerOf(key string) string {
	for _, f := range stepFields() {
		if at.name == aStep && at.node.Find(f.key).Key != nil && slices.Contains(keysOf(f.target()), key) {
			return f.key
		}
	}
	return ""
}
