//go:build unix

package process

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestStopEndsTheWholeGroup(t *testing.T) {
	// The grandchild ignores SIGTERM, and holds the pipe for as long as it lives.
	fifo := filepath.Join(t.TempDir(), "alive")
	testkit.Must(t, syscall.Mkfifo(fifo, 0o600))
	g, err := Start(Command{Args: []string{"sh", "-c", `(trap '' TERM; exec sleep 600 >"$0" 2>&1) & wait`, fifo}}, io.Discard, io.Discard)
	testkit.Must(t, err)
	alive, err := os.Open(fifo)
	testkit.Must(t, err)
	defer alive.Close()
	g.Stop()
	_, err = io.ReadAll(alive)
	testkit.Must(t, err)
}
