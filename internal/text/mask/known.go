package mask

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// Shortest is the length below which a value cannot be told from ordinary text.
	Shortest = 4
	// maxSpelled is the longest secret whose other spellings are looked for.
	maxSpelled = 4096
	// maxCut is the longest beginning of a secret that is known by the ellipsis after it.
	maxCut   = 600
	ellipsis = "…"
)

type entry struct {
	secret string
	serial int
	// everywhere says that the secret is hidden without its key too.
	everywhere bool
}

// dictionary finds many secrets in one pass over a text.
type dictionary struct {
	// entries has every secret, and spellings the ways to write those that are hidden everywhere.
	entries, spellings map[string]*entry
	// lengths are those of the spellings that have each beginning, longest first.
	lengths map[string][]int
	sorted  []string
}

func (d *dictionary) add(secret string) (e *entry, isNew bool) {
	if d.entries == nil {
		d.entries, d.spellings, d.lengths = map[string]*entry{}, map[string]*entry{}, map[string][]int{}
	}
	if e = d.entries[secret]; e != nil {
		return e, false
	}
	e = &entry{secret: secret}
	d.entries[secret] = e
	return e, true
}

func (d *dictionary) index(e *entry, spellings []string) {
	e.everywhere, d.sorted = true, nil
	for _, spelling := range spellings {
		if len(spelling) < Shortest || d.spellings[spelling] != nil {
			continue
		}
		d.spellings[spelling] = e
		if d.entries[spelling] == nil {
			d.entries[spelling] = e
		}
		start := spelling[:Shortest]
		if at, there := slices.BinarySearchFunc(d.lengths[start], len(spelling), func(a, b int) int { return b - a }); !there {
			d.lengths[start] = slices.Insert(d.lengths[start], at, len(spelling))
		}
	}
}

// find returns the places of known secrets. One that is only part of a longer word or number is none.
func (d *dictionary) find(s string) []span {
	var found []span
	for at := 0; len(d.spellings) > 0 && at+Shortest <= len(s); at++ {
		if !startsWord(s, at) {
			continue
		}
		lengths := d.lengths[s[at:at+Shortest]]
		if len(lengths) == 0 {
			continue
		}
		if match := d.match(s, at, lengths); match.entry != nil {
			found, at = append(found, match), match.to-1
		}
	}
	return found
}

func (d *dictionary) match(s string, at int, lengths []int) span {
	for _, n := range lengths {
		if at+n > len(s) || !endsWord(s, at+n) {
			continue
		}
		if e := d.spellings[s[at:at+n]]; e != nil && !inNumber(s, at, at+n) {
			return span{from: at, to: at + n, entry: e}
		}
	}
	n := strings.Index(s[at:min(len(s), at+min(lengths[0], maxCut)+len(ellipsis))], ellipsis)
	if n < Shortest {
		return span{}
	}
	if d.sorted == nil {
		d.sorted = slices.Sorted(maps.Keys(d.spellings))
	}
	if i, _ := slices.BinarySearch(d.sorted, s[at:at+n]); i < len(d.sorted) && strings.HasPrefix(d.sorted[i], s[at:at+n]) {
		return span{from: at, to: at + n, entry: d.spellings[d.sorted[i]]}
	}
	return span{}
}

// startsWord also holds after an escape, such as %3D, =3D, \n or \u003e.
func startsWord(s string, at int) bool {
	before := func(n int, marks string) bool { return at >= n && strings.IndexByte(marks, s[at-n]) >= 0 }
	if before(1, "~") && before(2, "*") {
		return false // the tag of a stand-in
	}
	return at == 0 || !isAlnum(s[at]) || !isAlnum(s[at-1]) || before(2, `\`) || before(3, "%=") && isDigit(s[at-2]) || before(6, `\`)
}

func endsWord(s string, at int) bool { return at == len(s) || !isAlnum(s[at]) }

// inNumber knows digits that belong to a decimal, and short ones that belong to a date, a time or a port.
func inNumber(s string, from, to int) bool {
	if !isDigits(s[from:to]) {
		return false
	}
	joints := "."
	if to-from < 6 {
		joints = ".:-/"
	}
	return from >= 2 && strings.IndexByte(joints, s[from-1]) >= 0 && isDigit(s[from-2]) ||
		to+1 < len(s) && strings.IndexByte(joints, s[to]) >= 0 && isDigit(s[to+1])
}

// Spellings returns the ways in which URLs, HTML, JSON, quotes and base64 write a value. Some may be the same.
func Spellings(secret string) []string {
	all := []string{secret}
	if len(secret) > maxSpelled {
		return all
	}
	all = append(all, base64.RawStdEncoding.EncodeToString([]byte(secret)))
	if !strings.ContainsFunc(secret, func(r rune) bool { return r > 'z' || !inKey(byte(r)) }) {
		return all
	}
	plain, err := url.PathUnescape(secret)
	if err != nil {
		plain = secret
	}
	all = append(all, strings.Join(strings.Fields(secret), " "), url.PathEscape(plain), (&url.URL{Path: plain}).EscapedPath())
	for _, text := range slices.Compact([]string{secret, plain, html.EscapeString(plain), strings.ReplaceAll(plain, "&", "&amp;")}) {
		forHTML, _ := json.Marshal(text) // a string always encodes
		all = append(all, text, url.QueryEscape(text), inQuotes(strconv.Quote(text)), inQuotes(quote(text)), inQuotes(string(forHTML)))
	}
	return all
}

func inQuotes(quoted string) string { return quoted[1 : len(quoted)-1] }
