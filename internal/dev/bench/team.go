package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
	"github.com/sentproof/sentproof/internal/dev/pgserver"
)

// idle opens IMAP sessions that wait for all mail, and returns what ends them.
func (p *process) idle(clients int) (hangUp func(), err error) {
	var conns []net.Conn
	var readers sync.WaitGroup
	hangUp = func() {
		for _, conn := range conns {
			conn.Close()
		}
		readers.Wait()
	}
	for range clients {
		conn, err := net.Dial("tcp", p.mailbox)
		if err != nil {
			return hangUp, err
		}
		conns = append(conns, conn)
		fmt.Fprint(conn, "a LOGIN all x\r\nb SELECT INBOX\r\nc IDLE\r\n")
		in := bufio.NewReader(conn)
		for line := ""; !strings.HasPrefix(line, "+"); {
			if line, err = in.ReadString('\n'); err != nil {
				return hangUp, err
			}
		}
		readers.Go(func() { _, _ = io.Copy(io.Discard, in) })
	}
	return hangUp, nil
}

func (b *bench) idleRow(ctx context.Context) ([]comparison, error) {
	var resident [2][]float64
	ingest := func(clients int, resident *[]float64) func() (float64, error) {
		return b.inMemory().fresh(ctx, func(p *process) (float64, error) {
			hangUp, err := p.idle(clients)
			defer hangUp()
			if err != nil {
				return 0, err
			}
			sent, err := p.fill(ctx, b.ingest)
			memory, memoryErr := p.residentMB()
			*resident = append(*resident, memory)
			return float64(len(sent.Traces)) / sent.Took.Seconds(), cmp.Or(err, memoryErr)
		})
	}
	m, err := interleave(b.rounds, ingest(b.idlers, &resident[0]), ingest(0, &resident[1]))
	if err != nil {
		return nil, err
	}
	with := fmt.Sprintf(" with %d IMAP clients in IDLE", b.idlers)
	return []comparison{
		{measure: "Ingest" + with, unit: "messages/s", ours: m[0], other: "with none", theirs: m[1], atLeast: 0.5},
		{measure: "Resident memory" + with, unit: "MB", ours: median(resident[0]), other: "with none", theirs: median(resident[1]), atMost: 2},
	}, nil
}

// withReplicas makes a measure that has n replicas on a new database each time.
func (b *bench) withReplicas(ctx context.Context, postgres *pgserver.Server, n int, measure func([]*process) (float64, error)) func() (float64, error) {
	return func() (float64, error) {
		database, err := postgres.NewDatabase(ctx)
		if err != nil {
			return 0, err
		}
		replicas := make([]*process, n)
		for i := range replicas {
			if replicas[i], err = b.inMemory("--database", database).start(ctx); err != nil {
				return 0, err
			}
			defer replicas[i].stop()
		}
		return measure(replicas)
	}
}

func (b *bench) replicasRow(ctx context.Context) ([]comparison, error) {
	postgres, err := pgserver.Start()
	if err != nil {
		return nil, err
	}
	defer postgres.Close()
	ingest := func(replicas []*process) (float64, error) {
		errs, began, each := make([]error, len(replicas)), time.Now(), b.ingest/len(replicas)+1
		var senders sync.WaitGroup
		for i, p := range replicas {
			senders.Go(func() {
				_, errs[i] = smtpload.Load{Addr: p.smtp, Run: fmt.Sprint("r", i), Messages: each, Connections: connections / len(replicas)}.Send(ctx)
			})
		}
		senders.Wait()
		return float64(each*len(replicas)) / time.Since(began).Seconds(), cmp.Or(errs...)
	}
	across := func(replicas []*process) (float64, error) { return replicas[0].sendAndSee(ctx, b.samples, replicas[1]) }
	m, err := interleave(b.rounds,
		b.withReplicas(ctx, postgres, 1, ingest), b.withReplicas(ctx, postgres, 2, ingest), b.withReplicas(ctx, postgres, 2, across),
		b.peerMailpit().fresh(ctx, func(p *process) (float64, error) { return ingest([]*process{p}) }),
		b.peerMailpit().fresh(ctx, func(p *process) (float64, error) { return p.sendAndSee(ctx, b.samples, p) }))
	if err != nil {
		return nil, err
	}
	return []comparison{
		{measure: "Ingest with `--database`, one replica", unit: "messages/s", ours: m[0], other: "Mailpit", theirs: m[3]},
		{measure: "Ingest with `--database`, two replicas", unit: "messages/s", ours: m[1], other: "one replica", theirs: m[0]},
		{measure: "Sent to one replica, seen at the other", unit: "ms", ours: m[2], other: "Mailpit", theirs: m[4]},
	}, nil
}
