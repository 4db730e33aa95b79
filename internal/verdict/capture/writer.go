package capture

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

const evidenceKey = `"evidence"`

// Writer takes one stream of log lines. It never fails, and it is safe for concurrent use.
type Writer struct {
	hub  *Hub
	view *View

	mu   sync.Mutex
	line []byte
	// Of a line past the limit, only its start and its last few bytes are kept.
	overlong, hasKey bool
	tail             []byte
}

// Writer returns a writer whose lines belong to whichever run they name.
func (h *Hub) Writer() *Writer { return h.newWriter(nil) }

// Writer returns a writer whose lines are this run's, unless they name another.
func (v *View) Writer() *Writer { return v.hub.newWriter(v) }

func (h *Hub) newWriter(view *View) *Writer {
	w := &Writer{hub: h, view: view}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.writers = append(h.writers, w)
	return w
}

// Flush ends the unfinished lines of the run's own writers.
func (v *View) Flush() { v.hub.flush(v) }

// Flush ends the unfinished lines of the hub's own writers.
func (h *Hub) Flush() { h.flush(nil) }

func (h *Hub) flush(view *View) {
	h.mu.Lock()
	writers := slices.Clone(h.writers)
	h.mu.Unlock()
	for _, w := range writers {
		if w.view == view {
			_ = w.Close()
		}
	}
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for part := range bytes.Lines(p) {
		w.extend(part)
		// A whole JSON object needs no newline to count.
		if part[len(part)-1] == '\n' || part[len(part)-1] == '}' && json.Valid(w.line) {
			w.endLine()
		}
	}
	return len(p), nil
}

// Close takes what is left as a last line. The writer can still be used.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endLine()
	return nil
}

func (w *Writer) extend(part []byte) {
	if !w.overlong && len(w.line)+len(bytes.TrimRight(part, "\r\n")) <= evidence.MaxLine {
		w.line = append(w.line, part...)
		return
	}
	if !w.overlong {
		w.overlong, w.tail = true, w.line
		w.line = append(slices.Clip(w.line), part[:min(len(part), 4096)]...)
	}
	w.tail = append(slices.Clip(w.tail), part...)
	w.hasKey = w.hasKey || bytes.Contains(w.tail, []byte(evidenceKey))
	w.tail = bytes.Clone(w.tail[max(0, len(w.tail)-len(evidenceKey)):])
}

func (w *Writer) endLine() {
	var it *item
	if w.hasKey {
		it = malformedItem(w.line[:min(len(w.line), 4096)], fmt.Errorf("the line is longer than the limit of %d MiB", evidence.MaxLine>>20))
	} else if !w.overlong && len(w.line) > 0 {
		it = lineItem(w.line)
	}
	w.line, w.tail, w.overlong, w.hasKey = nil, nil, false, false
	if it != nil {
		it.writer = w.view
		w.hub.mu.Lock()
		defer w.hub.mu.Unlock()
		w.hub.add(it)
	}
}
