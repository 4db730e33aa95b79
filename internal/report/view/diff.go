package view

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	// maxDiffed is the most words of each text that are compared one by one. Past it, they differ as a whole.
	maxDiffed = 1000
	// diffContext is how many equal words stand on each side of a change.
	diffContext = 8
)

// Edit is a stretch of a diff. One of its fields is set.
type Edit struct{ Same, Removed, Added string }

// diffWords returns how one text becomes another, or nil if their words are the same.
func diffWords(before, after string) []Edit {
	a, b := strings.Fields(before), strings.Fields(after)
	if slices.Equal(a, b) {
		return nil
	}
	var edits []Edit
	i, j := 0, 0
	var same []string
	flush := func(last bool) {
		if text := abridge(same, len(edits) > 0, !last); text != "" {
			edits = append(edits, Edit{Same: text})
		}
		same = nil
	}
	for _, pair := range append(commonWords(a, b), [2]int{len(a), len(b)}) {
		if i < pair[0] || j < pair[1] {
			flush(false)
		}
		if i < pair[0] {
			edits = append(edits, Edit{Removed: wording.Shorten(strings.Join(a[i:pair[0]], " "), maxShown)})
		}
		if j < pair[1] {
			edits = append(edits, Edit{Added: wording.Shorten(strings.Join(b[j:pair[1]], " "), maxShown)})
		}
		if i, j = pair[0]+1, pair[1]+1; i <= len(a) {
			same = append(same, a[i-1])
		}
	}
	flush(true)
	return edits
}

// abridge keeps the equal words that are near a change.
func abridge(words []string, afterChange, beforeChange bool) string {
	if len(words) <= 2*diffContext {
		return strings.Join(words, " ")
	}
	kept := []string{"…"}
	if afterChange {
		kept = slices.Concat(words[:diffContext], kept)
	}
	if beforeChange {
		kept = append(kept, words[len(words)-diffContext:]...)
	}
	return strings.Join(kept, " ")
}

// commonWords returns the indexes of a longest common subsequence.
func commonWords(a, b []string) [][2]int {
	var pairs [][2]int
	start, endA, endB := 0, len(a), len(b)
	for ; start < endA && start < endB && a[start] == b[start]; start++ {
		pairs = append(pairs, [2]int{start, start})
	}
	for endA > start && endB > start && a[endA-1] == b[endB-1] {
		endA, endB = endA-1, endB-1
	}
	if max(endA, endB)-start <= maxDiffed {
		for _, pair := range longestCommon(a[start:endA], b[start:endB]) {
			pairs = append(pairs, [2]int{start + pair[0], start + pair[1]})
		}
	}
	for ; endA < len(a); endA, endB = endA+1, endB+1 {
		pairs = append(pairs, [2]int{endA, endB})
	}
	return pairs
}

func longestCommon(a, b []string) [][2]int {
	width := len(b) + 1
	length := make([]uint16, (len(a)+1)*width)
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			if at := i*width + j; a[i] == b[j] {
				length[at] = length[at+width+1] + 1
			} else {
				length[at] = max(length[at+width], length[at+1])
			}
		}
	}
	var pairs [][2]int
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch at := i*width + j; {
		case a[i] == b[j]:
			pairs = append(pairs, [2]int{i, j})
			i, j = i+1, j+1
		case length[at+width] >= length[at+1]:
			i++
		default:
			j++
		}
	}
	return pairs
}
