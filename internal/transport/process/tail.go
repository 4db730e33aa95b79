package process

import (
	"bytes"
	"strings"
	"sync"
)

const tailBytes = 8 << 10

// Tail is a writer that keeps the end of what it is given. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 4*tailBytes {
		t.data = bytes.Clone(t.data[len(t.data)-2*tailBytes:])
	}
	return len(p), nil
}

// String returns the last lines.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(string(t.data))
	if len(text) > tailBytes {
		text = text[len(text)-tailBytes:]
		text = "…\n" + text[strings.IndexByte(text, '\n')+1:]
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
