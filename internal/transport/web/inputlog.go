package web

import (
	"context"
	"strings"
	"sync"
)

// InputLog gathers what a caller's own function gave the application.
type InputLog struct {
	mu      sync.Mutex
	entries []string
}

type inputLogKey struct{}

// Into returns a context in which [LogInput] writes to the log.
func (l *InputLog) Into(ctx context.Context) context.Context {
	return context.WithValue(ctx, inputLogKey{}, l)
}

func (l *InputLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.entries, "\n")
}

// LogInput adds a request or a command line to the context's log, if it has one.
func LogInput(ctx context.Context, input string) {
	if l, ok := ctx.Value(inputLogKey{}).(*InputLog); ok {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.entries = append(l.entries, input)
	}
}
