package htmltext

import (
	"strings"
	"sync"

	"github.com/sentproof/sentproof/internal/message/css"
)

// An application's messages share a few templates, so their CSS is compiled once.
var (
	sheets  = cache[*sheet]{room: 512 << 10}
	inlines = cache[*inline]{room: 256 << 10}
)

// cache keeps what was made from texts that have room bytes in all, and starts afresh when it is full.
type cache[T any] struct {
	room int

	mu   sync.RWMutex
	made map[string]T
	used int
}

// get gives build a copy of the text, so that the cache keeps no message alive.
func (c *cache[T]) get(text string, build func(text string) T) T {
	c.mu.RLock()
	value, ok := c.made[text]
	c.mu.RUnlock()
	if ok {
		return value
	}
	text = strings.Clone(text)
	value = build(text)
	const overhead = 64 // so that many short texts fill it too
	if size := len(text) + overhead; size <= c.room {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.made == nil || c.used+size > c.room {
			c.made, c.used = map[string]T{}, 0
		}
		c.made[text] = value
		c.used += size
	}
	return value
}

// sheetOf compiles a page's sheets. It says whether they were read whole.
func sheetOf(sources []string) (s *sheet, whole bool) {
	if len(sources) == 0 {
		return nil, true
	}
	const between = "\x00" // parsing HTML leaves none in a sheet
	all := strings.Join(sources, between)
	s = sheets.get(all[:min(len(all), css.MaxBytes)], func(all string) *sheet { return compileSheet(strings.Split(all, between)) })
	return s, len(all) <= css.MaxBytes
}

// inline is a style attribute.
type inline struct {
	*block
	// alone is the style that it gives where no rule matches. It is nil if that depends on variables.
	alone *Style
}

var noInline = &inline{&block{}, unstyled}

func inlineStyle(text string) *inline {
	if text == "" {
		return noInline
	}
	return inlines.get(text, compileInline)
}

func compileInline(text string) *inline {
	in := &inline{compileBlock(css.ParseInline(text)), &Style{}}
	usesVariables := len(in.variables) > 0
	inOrder(nil, in.block, func(b *block, important bool) {
		for _, d := range b.declarations {
			if d.important == important {
				*d.property(in.alone) = d.value
				usesVariables = usesVariables || strings.HasPrefix(d.value, "var(")
			}
		}
	})
	if usesVariables {
		in.alone = nil
	}
	return in
}
