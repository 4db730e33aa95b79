package server

import (
	"cmp"
	"net/http"
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// counts is the store as the sink sees it. It counts what passes, since the server started.
type counts struct {
	Store
	started                                   time.Time
	accepted, acceptedSize, rejected, deleted atomic.Int64
	acceptedByAPI, failed                     atomic.Int64

	// An attempt is stored again as its dialogue goes on, so the latest refused ones are remembered.
	mu      sync.Mutex
	refused [256]string
}

func (c *counts) Add(attempt inbox.Attempt, delivered ...inbox.Message) error {
	return c.count(c.Store.Add(attempt, delivered...), attempt, delivered)
}

func (c *counts) AddWith(key string, value []byte, keep time.Duration, attempt inbox.Attempt, delivered ...inbox.Message) error {
	return c.count(c.Store.AddWith(key, value, keep, attempt, delivered...), attempt, delivered)
}

func (c *counts) count(err error, attempt inbox.Attempt, delivered []inbox.Message) error {
	if err != nil {
		c.failed.Add(1)
		delivered = nil
	}
	failures := attempt.Failures
	switch {
	case attempt.Via != inbox.ViaSMTP:
		c.acceptedByAPI.Add(int64(len(delivered)))
	case len(delivered) > 0:
		c.accepted.Add(1)
		c.acceptedSize.Add(int64(len(delivered[0].Raw)))
	case len(attempt.Delivered) == 0 && len(failures) > 0 && failures[len(failures)-1].At != inbox.StageQuit:
		c.mu.Lock()
		defer c.mu.Unlock()
		if !slices.Contains(c.refused[:], attempt.ID) {
			c.refused[c.rejected.Add(1)%int64(len(c.refused))] = attempt.ID
		}
	}
	return err
}

type info struct {
	Version, LatestVersion, Database string
	DatabaseSize                     int64
	Messages, Unread                 int
	Tags                             map[string]int
	RuntimeStats                     runtimeStats

	Cursor inbox.Cursor `json:"cursor"`
}

type runtimeStats struct {
	Uptime, Memory, MessagesDeleted                           int64
	SMTPAccepted, SMTPAcceptedSize, SMTPRejected, SMTPIgnored int64
}

func (s *Server) info(x *exchange) error {
	stats, err := s.store.Stats(x.r.Context())
	if err != nil {
		return err
	}
	tags, err := s.store.Tags(x.r.Context())
	if err != nil {
		return err
	}
	c := &s.counts
	database := cmp.Or(s.config.Store.Dir, "memory")
	if s.config.isReplica() {
		database = "postgresql" // its URL may hold a password
	}
	return answer(x, info{
		Version: s.config.Version, LatestVersion: "disabled", Database: database, DatabaseSize: stats.Bytes,
		Messages: stats.Messages, Unread: stats.Unread, Tags: tags, Cursor: stats.End,
		RuntimeStats: runtimeStats{
			Uptime: int64(time.Since(c.started).Seconds()), Memory: memoryInUse(),
			MessagesDeleted: c.deleted.Load(), SMTPAccepted: c.accepted.Load(), SMTPAcceptedSize: c.acceptedSize.Load(), SMTPRejected: c.rejected.Load(),
		},
	})
}

func memoryInUse() int64 {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	return int64(memory[0].Value.Uint64() - memory[1].Value.Uint64())
}

func (s *Server) showCA(x *exchange) error {
	ca := s.sink.CA()
	if ca == nil {
		return problemf(http.StatusNotFound, "the server made no certificate: start it with --smtp-tls, and without --tls-cert")
	}
	return x.send("application/x-pem-file", ca)
}
