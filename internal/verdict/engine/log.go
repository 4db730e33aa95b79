package engine

import (
	"slices"

	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// Log takes one stream of log lines. It never fails, and it is safe for concurrent use.
type Log struct{ evidence.Scanner }

// Log returns a writer whose lines belong to whichever run they name.
func (h *Hub) Log() *Log { return h.newLog(nil, &h.logs) }

// Log returns a writer whose lines are this run's, unless they name another.
func (v *View) Log() *Log { return v.hub.newLog(v, &v.logs) }

func (h *Hub) newLog(writer *View, list *[]*Log) *Log {
	log := &Log{evidence.Scanner{Found: func(line evidence.Line) {
		it := ScannedItem(line)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.add(it, writer)
	}}}
	h.mu.Lock()
	defer h.mu.Unlock()
	*list = append(*list, log)
	return log
}

// ScannedItem returns the item of a line of a log, well-formed or not.
func ScannedItem(line evidence.Line) *Item {
	if line.Err == nil {
		return LineItem(line.Evidence)
	}
	it := MalformedItem([]byte(line.Text), line.Err)
	it.findBy(ByTrace, line.TraceID)
	return it
}

// Flush ends the unfinished lines of the run's own writers.
func (v *View) Flush() { v.hub.flush(&v.logs) }

// Flush ends the unfinished lines of the hub's own writers.
func (h *Hub) Flush() { h.flush(&h.logs) }

func (h *Hub) flush(list *[]*Log) {
	h.mu.Lock()
	logs := slices.Clone(*list)
	h.mu.Unlock()
	for _, log := range logs {
		_ = log.Close() // it never fails
	}
}
