package prose

import (
	"regexp"
	"strings"
	"sync"
)

// cue starts a closer look for one pattern.
type cue struct {
	text       string
	pattern    int
	expression func() *regexp.Regexp
}

// cueIndex files cues under their first byte.
type cueIndex struct {
	byFirst [256][]cue
	// Two bytes share a bit if a cue starts with them. Each first byte has a bit of its own, while they last.
	asFirst, asSecond [256]uint64
}

var cues = sync.OnceValue(func() *cueIndex {
	index, firsts := &cueIndex{}, 0
	for i, p := range patterns {
		expression := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(p.expression) })
		for text := range strings.SplitSeq(p.cues, "|") {
			if index.asFirst[text[0]] == 0 {
				index.asFirst[text[0]] = 1 << (firsts % 64)
				firsts++
			}
			index.byFirst[text[0]] = append(index.byFirst[text[0]], cue{text, i, expression})
			for second := range 256 {
				// What follows a cue of one byte is no space.
				if len(text) == 1 && second != ' ' || len(text) > 1 && byte(second) == text[1] {
					index.asSecond[second] |= index.asFirst[text[0]]
				}
			}
		}
	}
	return index
})

// next returns the next offset at which a cue may start, or else the text's length.
func (index *cueIndex) next(text string, from int) int {
	for i := from + 1; i < len(text); i++ {
		if index.asFirst[text[i-1]]&index.asSecond[text[i]] != 0 {
			return i - 1
		}
	}
	return len(text)
}

func (c *checker) checkPatterns() {
	index, text := cues(), c.text
	suspects := make([]int, len(patterns))
	for i := index.next(text, 0); i < len(text); i = index.next(text, i+1) {
		for _, cue := range index.byFirst[text[i]] {
			if strings.HasPrefix(text[i:], cue.text) && suspects[cue.pattern] < maxSuspects {
				suspects[cue.pattern]++
				if end := c.tryPattern(cue, i); end > i {
					i = end - 1
					break
				}
			}
		}
	}
}

// tryPattern looks for a match that holds the cue at an offset. It returns where that ends, or 0.
func (c *checker) tryPattern(cue cue, at int) int {
	p := patterns[cue.pattern]
	if c.inURL(at) && cue.text[0] != '<' {
		return 0
	}
	before, after := c.around(at, at)
	line, offset := before+after, at-len(before)
	for _, found := range cue.expression().FindAllStringIndex(line, -1) {
		start, end := found[0], found[1]
		if start > len(before) || end <= len(before) {
			continue
		}
		if p.sound == nil || !p.sound(match{line[:start], line[start:end], line[end:], c.kind}) {
			c.report(p.rule, offset+start, offset+end, p.what)
		}
		return offset + end
	}
	return 0
}
