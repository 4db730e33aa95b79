//go:build unix

package process

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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

// startHolding starts a script with the write end of a FIFO as its file 3, and returns the read end.
func startHolding(t *testing.T, command Command, script string) (*Group, *bufio.Reader) {
	fifo := filepath.Join(t.TempDir(), "alive")
	testkit.Must(t, syscall.Mkfifo(fifo, 0o600))
	command.Args = []string{"sh", "-c", `exec 3>"$0" >/dev/null 2>&1; ` + script, fifo}
	g, err := Start(command, io.Discard, io.Discard)
	testkit.Must(t, err)
	t.Cleanup(g.Kill)
	alive, err := os.Open(fifo)
	testkit.Must(t, err)
	t.Cleanup(func() { alive.Close() })
	lines := bufio.NewReader(alive)
	_, err = lines.ReadString('\n')
	testkit.Must(t, err)
	return g, lines
}

func TestKillGivesNoTimeToCleanUp(t *testing.T) {
	g, lines := startHolding(t, Command{}, `trap 'echo cleaned >&3; exit' TERM; sleep 600 & echo up >&3; wait`)
	g.Kill()
	testkit.Equal(t, "alive", g.Alive(), false)
	rest, err := io.ReadAll(lines)
	testkit.Must(t, err)
	testkit.Equal(t, "output", string(rest), "")
}

func TestAPausedGroupStillStopsInGoodOrder(t *testing.T) {
	g, lines := startHolding(t, Command{}, `trap 'echo cleaned >&3; exit' TERM; sleep 600 & echo up >&3; wait`)
	testkit.Must(t, g.Pause())
	for state := []byte{}; !bytes.Contains(state, []byte("T")); {
		if state, _ = os.ReadFile(fmt.Sprintf("/proc/%d/stat", g.cmd.Process.Pid)); runtime.GOOS != "linux" {
			break
		}
	}
	g.Stop()
	rest, err := io.ReadAll(lines)
	testkit.Must(t, err)
	testkit.Equal(t, "output", string(rest), "cleaned\n")
}

func TestOnlyAGroupsOwnDaemonsAreKilled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("daemons are followed only on Linux")
	}
	const daemon = `setsid sh -c 'echo up >&3; exec sleep 600' &`
	g, lines := startHolding(t, Command{}, daemon)
	other, _ := startHolding(t, Command{}, daemon)
	<-g.Exited()
	testkit.Equal(t, "alive as a daemon", g.Alive(), true)
	g.Kill()
	_, err := io.ReadAll(lines)
	testkit.Must(t, err)
	<-other.Exited()
	testkit.Equal(t, "the other is alive", other.Alive(), true)
}

func TestTheGuardRemovesOnlyTheFoldersThatItStillHolds(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"held *", "held", "given up", "cut"} {
		testkit.Must(t, os.MkdirAll(filepath.Join(root, name, "state"), 0o700))
	}
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", guardScript, "guard", markName+"_OF_NOBODY")
	cmd.Stdin = strings.NewReader(strings.ReplaceAll("> @/given up\n> @/held *\n< @/held\n< @/given up\n> @/cut", "@", root))
	testkit.Must(t, cmd.Run())
	left, err := fs.Glob(os.DirFS(root), "*")
	testkit.Must(t, err)
	testkit.Equal(t, "left", strings.Join(left, ", "), "cut, given up, held")
}
