package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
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
// connection, until a search for its recipient has returned it.
func (p *process) sendAndSee(ctx context.Context, messages int) (float64, error) {
	var took []float64
	var unseen error
	_, err := smtpload.Load{
		Addr: p.smtp, Run: "seen", Messages: messages, Connections: 1,
		Acked: func(trace string, began time.Time) {
			unseen = cmp.Or(unseen, p.find(byAddress(trace), trace))
			took = append(took, millisSince(began))
		},
	}.Send(ctx)
	if err := cmp.Or(err, unseen); err != nil {
		return 0, err
	}
	return median(took), nil
}

func (b *bench) seenRow(ctx context.Context) ([]comparison, error) {
	seen := func(p *process) (float64, error) { return p.sendAndSee(ctx, b.samples) }
	m, err := interleave(b.rounds, b.inMemory().fresh(ctx, seen), b.peerMailpit().fresh(ctx, seen))
	if err != nil {
		return nil, err
	}
	return []comparison{{measure: "Send to seen, over HTTP", unit: "ms", ours: m[0], other: "Mailpit", theirs: m[1], atMost: 0.1}}, nil
}

func byAddress(trace string) string { return "to:" + smtpload.Recipient(trace) }
func byTrace(trace string) string   { return "trace:" + trace }

// bySubject is Mailpit's nearest to a search by trace: it cannot search headers, and the subject has the trace ID.
func bySubject(trace string) string { return "subject:" + trace }

func (b *bench) searchRow(ctx context.Context) ([]comparison, error) {
	var measures []func() (float64, error)
	for _, store := range []struct {
		program
		size    int
		byTrace func(string) string
	}{
		{b.peerMailpit(), b.stored, bySubject},
		{b.inMemory(roomy), b.stored, byTrace}, {b.inMemory(roomy), b.many, byTrace},
		{b.onDisk(), b.stored, byTrace}, {b.onDisk(), b.many, byTrace},
	} {
		p, err := store.start(ctx)
		if err != nil {
			return nil, err
		}
		defer p.stop()
		sent, err := p.fill(ctx, store.size)
		if err != nil {
			return nil, err
		}
		// Each search is for another message, so that no cache of answers can help.
		rand.Shuffle(len(sent.Traces), func(i, j int) { sent.Traces[i], sent.Traces[j] = sent.Traces[j], sent.Traces[i] })
		next := 0
		for _, query := range []func(string) string{store.byTrace, byAddress} {
			measures = append(measures, func() (float64, error) {
				return medianTime(b.samples, func() error {
					trace := sent.Traces[next%len(sent.Traces)]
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
		for q, by := range []string{"trace", "whole address"} {
			mailpit, few, many := m[q], m[2+4*s+q], m[4+4*s+q]
			name := func(stored int) string { return fmt.Sprintf("Search by %s, %d %s", by, stored, where) }
			lines = append(lines,
				comparison{measure: name(b.stored), unit: "ms", ours: few, other: "Mailpit", theirs: mailpit, atMost: 0.01},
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
			_, err := p.sendAndSee(ctx, 1)
			return millisSince(began), err
		})()
	}
	m, err := interleave(b.rounds, ours, theirs)
	if err != nil {
		return nil, err
	}
	return []comparison{{
		measure: "A whole drained Go test", unit: "ms", ours: m[0], other: "Mailpit starts and shows one message", theirs: m[1], atMost: 0.1,
	}}, nil
}

func (b *bench) memoryRow(ctx context.Context) ([]comparison, error) {
	var storedMB float64
	resident := func(p *process) (float64, error) {
		sent, err := p.fill(ctx, b.many)
		if err != nil {
			return 0, err
		}
		storedMB = float64(sent.Bytes) / 1e6
		if err := p.find(byTrace(sent.Traces[0]), sent.Traces[0]); err != nil {
			return 0, err
		}
		return p.residentMB()
	}
	m, err := interleave(b.rounds, b.inMemory(roomy).fresh(ctx, resident), b.onDisk().fresh(ctx, resident))
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("Resident memory, %d messages ", b.many)
	return []comparison{
		{measure: name + "in memory", unit: "MB", ours: m[0], other: "the stored bytes", theirs: storedMB, atMost: 1.5},
		{measure: name + "on disk", unit: "MB", ours: m[1], other: "the limit", theirs: 100, atMost: 1},
	}, nil
}
