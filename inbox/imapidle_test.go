package inbox_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// dialogue is all that a server and its clients have said.
type dialogue struct {
	mu   sync.Mutex
	text strings.Builder
}

func (d *dialogue) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text.Write(p)
}

func (d *dialogue) count(text string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Count(d.text.String(), text)
}

func TestIMAPIdlesWithoutPollingAndLogsOut(t *testing.T) {
	said := new(dialogue)
	h := newHost(t, func(h *host) { h.debug = said })
	mailbox, err := h.open(inbox.IMAPConfig{Poll: 5 * time.Millisecond})
	testkit.Must(t, err)
	// Polls go on until IDLE has begun. From then on, twenty of them pass without a command.
	for commands, tries := -1, 0; commands != said.count("\r\n") || said.count("+ idling") < 2; tries++ {
		if commands = said.count("\r\n"); tries == 200 {
			t.Fatalf("the reader keeps talking: %d looks", said.count(" LIST "))
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		err := mailbox.Wait(ctx, 0)
		cancel()
		testkit.Equal(t, "nothing came", errors.Is(err, context.DeadlineExceeded), true)
	}
	testkit.Must(t, mailbox.Close())
	testkit.Equal(t, "logouts", said.count(" LOGOUT\r\n"), said.count(" LOGIN "))
}

func TestIMAPHearsOfJunkWithoutAPoll(t *testing.T) {
	h := newHost(t)
	mailbox, err := h.open(inbox.IMAPConfig{Poll: time.Hour})
	testkit.Must(t, err)
	for seen := range inbox.Cursor(3) {
		arrived := make(chan error)
		go func() { arrived <- mailbox.Wait(t.Context(), seen) }()
		h.deliver("Junk", strings.Repeat("spam", int(seen)+1))
		testkit.Must(t, <-arrived)
	}
}
