package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
)

// roomy keeps the memory store from dropping any of the large store's mail.
const roomy = "--max-size=8GiB"

func (b *bench) ingestRow(ctx context.Context) ([]comparison, error) {
	rate := func(p *process) (float64, error) {
		sent, err := p.fill(ctx, b.ingest)
		return float64(len(sent.Traces)) / sent.Took.Seconds(), err
	}
	m, err := interleave(b.rounds,
		b.inMemory().fresh(ctx, rate), b.onDisk().fresh(ctx, rate), b.peerMailpit().fresh(ctx, rate), b.peerInbucket().fresh(ctx, rate))
	if err != nil {
		return nil, err
	}
	const inMemory, unit = "Ingest in memory, 8 connections", "messages/s"
	return []comparison{
		{measure: inMemory, unit: unit, ours: m[0], other: "Mailpit", theirs: m[2], atLeast: 12},
		{measure: inMemory, unit: unit, ours: m[0], other: "Inbucket", theirs: m[3], atLeast: 1},
		{measure: "Ingest with `--data`, synced", unit: unit, ours: m[1], other: "Mailpit", theirs: m[2], atLeast: 5},
	}, nil
}

// sendAndSee returns the median time from a message's MAIL command, on an open
// connection, until a search for its recipient at a process has returned it.
func (p *process) sendAndSee(ctx context.Context, messages int, at *process) (float64, error) {
	var took []float64
	var unseen error
	_, err := smtpload.Load{
		Addr: p.smtp, Run: "seen", Messages: messages, Connections: 1,
		Acked: func(trace string, began time.Time) {
			unseen = cmp.Or(unseen, at.find(byAddress(trace), trace))
			took = append(took, millisSince(began))
		},
	}.Send(ctx)
	if err := cmp.Or(err, unseen); err != nil {
		return 0, err
	}
	return median(took), nil
}

func (b *bench) seenRow(ctx context.Context) ([]comparison, error) {
	seen := func(p *process) (float64, error) { return p.sendAndSee(ctx, b.samples, p) }
	m, err := interleave(b.rounds, b.inMemory().fresh(ctx, seen), b.peerMailpit().fresh(ctx, seen), b.floor().fresh(ctx, seen))
	if err != nil {
		return nil, err
	}
	return []comparison{
		{measure: "Send to seen, over HTTP", unit: "ms", ours: m[0], other: "Mailpit", theirs: m[1], atMost: 0.07},
		{measure: "The same for a server that stores nothing", unit: "ms", ours: m[2], other: "Mailpit", theirs: m[1]},
	}, nil
}

func byAddress(trace string) string { return "to:" + smtpload.Recipient(trace) }
func byTrace(trace string) string   { return "trace:" + trace }

// bySubject is Mailpit's nearest to a search by trace: it cannot search headers, and the subject has the trace ID.
func bySubject(trace string) string { return "subject:" + trace }

func (b *bench) searchRow(ctx context.Context) ([]comparison, error) {
	return b.searches(ctx, 0.01, search{"trace", byTrace, bySubject}, search{"whole address", byAddress, byAddress})
}

// search is a way to find the message of a trace.
type search struct {
	by            string
	ours, mailpit func(trace string) string
}

// searches times each search in Mailpit, and in a small and a large store of each of our kinds.
func (b *bench) searches(ctx context.Context, target float64, searches ...search) ([]comparison, error) {
	var measures []func() (float64, error)
	for _, store := range []struct {
		program
		size int
	}{{b.peerMailpit(), b.stored}, {b.inMemory(roomy), b.stored}, {b.inMemory(roomy), b.many}, {b.onDisk(), b.stored}, {b.onDisk(), b.many}} {
		p, traces, err := store.filled(ctx, store.size)
		if err != nil {
			return nil, err
		}
		defer p.stop()
		// Each search is for another message, so that no cache of answers can help.
		next := 0
		for _, s := range searches {
			query, samples := s.ours, b.samples
			if !store.indexes {
				query, samples = s.mailpit, b.samples/5+1 // each takes long, and they vary little
			}
			measures = append(measures, func() (float64, error) {
				return medianTime(samples, func() error {
					trace := traces[next%len(traces)]
					next++
					return p.find(query(trace), trace)
				})
			})
		}
	}
	m, err := interleave(b.rounds, measures...)
	if err != nil {
		return nil, err
	}
	var lines []comparison
	for s, where := range []string{"in memory", "on disk"} {
		for q, search := range searches {
			n := len(searches)
			mailpit, few, many := m[q], m[(1+2*s)*n+q], m[(2+2*s)*n+q]
			name := func(stored int) string { return fmt.Sprintf("Search by %s, %d %s", search.by, stored, where) }
			lines = append(lines,
				comparison{measure: name(b.stored), unit: "ms", ours: few, other: "Mailpit", theirs: mailpit, atMost: target},
				comparison{measure: name(b.many), unit: "ms", ours: many, other: fmt.Sprint("ours at ", b.stored), theirs: few, atMost: 2})
		}
	}
	return lines, nil
}

func (b *bench) testRow(ctx context.Context) ([]comparison, error) {
	ours := func() (float64, error) { return medianTime(b.samples, func() error { return drainedTest(ctx) }) }
	theirs := func() (float64, error) {
		began := time.Now()
		return b.peerMailpit().fresh(ctx, func(p *process) (float64, error) {
			_, err := p.sendAndSee(ctx, 1, p)
			return millisSince(began), err
		})()
	}
	m, err := interleave(b.rounds, ours, theirs)
	if err != nil {
		return nil, err
	}
	return []comparison{{
		measure: "A whole drained Go test", unit: "ms", ours: m[0], other: "Mailpit starts and shows one message", theirs: m[1], atMost: 0.07,
	}}, nil
}

// memoryRow measures at once after the ingest, and again when all is indexed. It takes one round, since sizes vary little.
func (b *bench) memoryRow(ctx context.Context) (lines []comparison, err error) {
	for i, program := range []program{b.inMemory(roomy), b.onDisk()} {
		var storedMB, before float64
		after, err := program.fresh(ctx, func(p *process) (float64, error) {
			sent, err := p.fill(ctx, b.many)
			if storedMB = float64(sent.Bytes) / 1e6; err == nil {
				before, err = p.residentMB()
			}
			if err = cmp.Or(err, p.awaitIndex(ctx)); err != nil {
				return 0, err
			}
			return p.residentMB()
		})()
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("Resident memory, %d messages ", b.many)
		lines = append(lines, []comparison{
			{measure: name + "in memory, as they arrive", unit: "MB", ours: before, other: "the stored bytes", theirs: storedMB, atMost: 1.5},
			{measure: name + "on disk, as they arrive", unit: "MB", ours: before, other: "the limit", theirs: 100, atMost: 1},
		}[i], comparison{measure: "The same, all indexed", unit: "MB", ours: after, other: "before", theirs: before})
	}
	return lines, nil
}
