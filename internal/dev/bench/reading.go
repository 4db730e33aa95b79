package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
)

// awaitIndex returns once sentproof has indexed all of its mail.
func (p *process) awaitIndex(ctx context.Context) error {
	for {
		page, err := p.get("/metrics", http.StatusOK)
		if err != nil || strings.Contains(string(page), "\nsentproof_messages_unindexed 0\n") {
			return err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// filled starts a program with n messages, and returns their traces in a random order.
func (p program) filled(ctx context.Context, n int) (*process, []string, error) {
	proc, err := p.start(ctx)
	if err != nil {
		return nil, nil, err
	}
	sent, err := proc.fill(ctx, n)
	if err == nil && p.indexes {
		err = proc.awaitIndex(ctx)
	}
	if err != nil {
		proc.stop()
		return nil, nil, err
	}
	rand.Shuffle(len(sent.Traces), func(i, j int) { sent.Traces[i], sent.Traces[j] = sent.Traces[j], sent.Traces[i] })
	return proc, sent.Traces, nil
}

// textRow looks for a word that one message has, as a search of the whole mail and of the subject.
func (b *bench) textRow(ctx context.Context) ([]comparison, error) {
	return b.searches(ctx, 0.1, search{"a word", byWord, byWord}, search{"subject", bySubject, bySubject})
}

func byWord(trace string) string { return trace }

func (b *bench) openRow(ctx context.Context) ([]comparison, error) {
	var measures []func() (float64, error)
	for _, program := range []program{b.peerMailpit(), b.inMemory(roomy), b.onDisk()} {
		p, _, err := program.filled(ctx, b.stored)
		if err != nil {
			return nil, err
		}
		defer p.stop()
		body, err := p.get(fmt.Sprint("/api/v1/messages?limit=", b.rounds*b.samples), http.StatusOK)
		var list struct{ Messages []struct{ ID string } }
		if err != nil || json.Unmarshal(body, &list) != nil || len(list.Messages) == 0 {
			return nil, fmt.Errorf("%s lists no messages: %w", p.cmd.Path, err)
		}
		// Each is opened for the first time, which also marks it as read.
		next := 0
		measures = append(measures, func() (float64, error) {
			return medianTime(b.samples, func() error {
				next++
				_, err := p.get("/api/v1/message/"+list.Messages[next%len(list.Messages)].ID, http.StatusOK)
				return err
			})
		})
	}
	m, err := interleave(b.rounds, measures...)
	if err != nil {
		return nil, err
	}
	return []comparison{
		{measure: "Open a message, in memory", unit: "ms", ours: m[1], other: "Mailpit", theirs: m[0], atMost: 1},
		{measure: "Open a message, on disk", unit: "ms", ours: m[2], other: "Mailpit", theirs: m[0], atMost: 1},
	}, nil
}

// waitRow asks at once after a burst, while most of the mail is not yet indexed.
func (b *bench) waitRow(ctx context.Context) ([]comparison, error) {
	const timeout = 5000.0
	took, err := b.onDisk().fresh(ctx, func(p *process) (float64, error) {
		if _, err := p.fill(ctx, b.many/2+1); err != nil {
			return 0, err
		}
		return medianTime(1, func() error {
			_, err := p.get(fmt.Sprintf("/api/v1/wait?query=absent&timeout=%gms", timeout), http.StatusRequestTimeout)
			return err
		})
	})()
	measure := fmt.Sprintf("`wait` for a word that none of %d messages has", b.many/2)
	return []comparison{{measure: measure, unit: "ms", ours: took, other: "its timeout", theirs: timeout, atMost: 1.1}}, err
}

// indexRow measures the index once, since its size does not vary.
func (b *bench) indexRow(ctx context.Context) ([]comparison, error) {
	p, err := b.onDisk().start(ctx)
	if err != nil {
		return nil, err
	}
	defer p.stop()
	sent, err := smtpload.Load{Addr: p.smtp, Run: "fill", Messages: b.stored, Connections: connections}.Send(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := p.awaitIndex(ctx); err != nil {
		return nil, err
	}
	lag := time.Since(began).Seconds()
	var size int64
	for _, name := range []string{"sentproof.index", "sentproof.index-wal"} {
		file, err := os.Stat(filepath.Join(p.cmd.Dir, "data", name))
		if err != nil {
			return nil, err
		}
		size += file.Size()
	}
	return []comparison{
		{measure: fmt.Sprintf("The index of %d messages", b.stored), unit: "MB", ours: float64(size) / 1e6, other: "the mail", theirs: float64(sent.Bytes) / 1e6},
		{measure: "The index catches up after that burst", unit: "s", ours: lag, other: "the burst", theirs: sent.Took.Seconds()},
	}, nil
}
