package engine

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
)

// Runs in other processes can share a server or a mailbox with ours. So that
// their mail is never taken for ours, a run's trace ID and addresses can be
// told from an application's own: the ID starts with a checksum of its random
// part, and an address holds the end of the ID.

func newTraceID() string {
	var id [16]byte
	_, _ = rand.Read(id[4:]) // it never fails
	binary.BigEndian.PutUint32(id[:4], crc32.ChecksumIEEE(id[4:]))
	return hex.EncodeToString(id[:])
}

var runAddress = regexp.MustCompile(`\.sp([0-9a-f]{12})@`)

// runMark returns what identifies the run that made a trace ID or an address, or "" if no run did.
func runMark(k Key) string {
	switch k.Field {
	case ByTrace:
		id, err := hex.DecodeString(k.Value)
		if err == nil && len(id) == 16 && binary.BigEndian.Uint32(id[:4]) == crc32.ChecksumIEEE(id[4:]) {
			return k.Value[20:]
		}
	case ByRecipient:
		if !strings.Contains(k.Value, ".sp") {
			return ""
		}
		if match := runAddress.FindStringSubmatch(k.Value); match != nil {
			return match[1]
		}
	}
	return ""
}

// NamesOtherRun says whether the item has a trace ID or an address that a run made, other than the run with this trace.
func (it *Item) NamesOtherRun(trace string) bool {
	return namesOtherRun(it.has, runMark(Key{ByTrace, trace}))
}

// NamesRun says whether the item has the trace ID of a run, or one of its addresses.
func (it *Item) NamesRun(trace string) bool {
	return slices.ContainsFunc(it.has, func(k Key) bool { return k.NamesRun(trace) })
}

// NamesRun says whether the key is the trace ID of a run, or one of its addresses.
func (k Key) NamesRun(trace string) bool {
	mark := runMark(k)
	return mark != "" && mark == runMark(Key{ByTrace, trace})
}

func namesOtherRun(keys []Key, own string) bool {
	return slices.ContainsFunc(keys, func(k Key) bool {
		mark := runMark(k)
		return mark != "" && mark != own
	})
}

var unfitForAddress = regexp.MustCompile(`[^a-z0-9_-]+`)

// makeAddress gives different names different addresses, within the 64 octets of a local part.
func makeAddress(name, base, mark string) string {
	const longestName = 24
	prefix, domain := "", "example.test"
	if local, baseDomain, ok := strings.Cut(strings.ToLower(base), "@"); ok {
		prefix, domain = local+"+", baseDomain
	}
	name = strings.ToLower(name)
	plain := unfitForAddress.ReplaceAllString(name, "-")
	if plain != name || plain == "" || len(plain) > longestName {
		plain = fmt.Sprintf("%.15s%08x", strings.TrimLeft(plain, "-"), crc32.ChecksumIEEE([]byte(name)))
	}
	return prefix + plain + ".sp" + mark + "@" + domain
}
