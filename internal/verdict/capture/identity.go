package capture

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"regexp"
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
func runMark(k key) string {
	switch k.kind {
	case byTrace:
		id, err := hex.DecodeString(k.value)
		if err == nil && len(id) == 16 && binary.BigEndian.Uint32(id[:4]) == crc32.ChecksumIEEE(id[4:]) {
			return k.value[20:]
		}
	case byRecipient:
		if match := runAddress.FindStringSubmatch(k.value); match != nil {
			return match[1]
		}
	}
	return ""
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
