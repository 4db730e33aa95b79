package server

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"time"
)

// scrapeTime bounds what a scrape asks of the store, so that a database that hangs shows as one that is away.
const scrapeTime = 3 * time.Second

// metrics answers in Prometheus's text format. It leaves out what the store cannot tell.
func (s *Server) metrics(x *exchange) error {
	var page bytes.Buffer
	write := func(kind, name, help string, value int64) {
		fmt.Fprintf(&page, "# HELP sentproof_%[1]s %[2]s\n# TYPE sentproof_%[1]s %[3]s\nsentproof_%[1]s %[4]d\n", name, help, kind, value)
	}
	fmt.Fprintf(&page, "# HELP sentproof_build_info The version.\n# TYPE sentproof_build_info gauge\nsentproof_build_info{version=%s} 1\n",
		strconv.Quote(s.config.Version))
	c := &s.counts
	write("gauge", "start_time_seconds", "When this process started.", c.started.Unix())
	write("gauge", "memory_bytes", "Memory that this process holds for Go, without SQLite's.", memoryInUse())
	write("gauge", "goroutines", "Goroutines of this process.", int64(runtime.NumGoroutine()))
	write("counter", "smtp_accepted_total", "Messages that this process took over SMTP.", c.accepted.Load())
	write("counter", "smtp_accepted_bytes_total", "Their size.", c.acceptedSize.Load())
	write("counter", "smtp_rejected_total", "SMTP attempts that this process refused.", c.rejected.Load())
	write("counter", "api_accepted_total", "Messages that this process took over a provider's API.", c.acceptedByAPI.Load())
	write("counter", "store_failures_total", "Attempts that this process could not store.", c.failed.Load())
	write("counter", "deleted_total", "Messages that were deleted through this process's API or inbox.", c.deleted.Load())
	write("gauge", "attempts_in_flight", "Attempts that have begun at this process and not ended.", int64(len(s.sink.InFlight())))

	ctx, cancel := context.WithTimeout(x.r.Context(), scrapeTime)
	defer cancel()
	var ready int64
	if s.store.Ready(ctx) == nil {
		ready = 1
	}
	write("gauge", "ready", "1 if the store takes mail.", ready)
	if stats, err := s.store.Stats(ctx); err == nil {
		write("gauge", "messages", "Messages in the store.", int64(stats.Messages))
		write("gauge", "messages_unread", "Unread messages in the store.", int64(stats.Unread))
		write("gauge", "attempts", "Attempts in the store.", int64(stats.Attempts))
		write("gauge", "evidence_lines", "Evidence lines in the store.", int64(stats.Evidence))
		write("gauge", "stored_bytes", "The size that --max-size limits.", stats.Bytes)
	}
	if backlog, err := s.finder.Backlog(ctx); err == nil {
		write("gauge", "messages_unindexed", "Messages that the text index does not reach yet.", int64(backlog))
	}
	return x.send("text/plain; version=0.0.4; charset=utf-8", page.Bytes())
}
