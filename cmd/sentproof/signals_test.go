//go:build linux

package main

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// The application is a child, a grandchild and a daemon that ignore SIGTERM. Each holds the FIFO for as long as it lives.
const stubbornScenario = `app:
  run: [sh, -c, 'exec 3>alive; trap "" TERM; sleep 600 & setsid sleep 600 & trap "echo asked >&3" TERM; echo up >&3; while :; do wait; done']
steps:
  - no_mail: {for: 10m}
`

func TestRunLeavesNoApplicationBehind(t *testing.T) {
	t.Parallel()
	// Under nohup the children would inherit that hang-ups are ignored. A handler is not inherited.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(hangUps) })
	for name, c := range map[string]struct {
		signals []os.Signal
		report  bool
	}{
		"hang-up":         {[]os.Signal{syscall.SIGHUP}, true},
		"a second Ctrl-C": {[]os.Signal{os.Interrupt, os.Interrupt}, true},
		"kill -9":         {[]os.Signal{os.Kill}, false},
		"a closed pipe":   {nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			// The second scenario prints its line once the test lets it.
			testkit.Must(t, cmp.Or(
				syscall.Mkfifo(filepath.Join(dir, "alive"), 0o600), syscall.Mkfifo(filepath.Join(dir, "go"), 0o600),
				os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(stubbornScenario), 0o600),
				os.WriteFile(filepath.Join(dir, "b.yaml"), []byte("steps:\n- run: [cat, go]\n- drained: true\n- no_mail:\n"), 0o600),
			))
			cmd := exec.CommandContext(t.Context(), "sentproof", "run", ".", "--parallel", "2", "--report", "_report")
			cmd.Dir = dir
			stdout, err := cmd.StdoutPipe()
			testkit.Must(t, cmp.Or(err, cmd.Start()))
			fifo, err := os.Open(filepath.Join(dir, "alive"))
			testkit.Must(t, err)
			defer fifo.Close()
			alive := bufio.NewReader(fifo)
			for _, sent := range c.signals {
				_, err := alive.ReadString('\n')
				testkit.Must(t, cmp.Or(err, cmd.Process.Signal(sent)))
			}
			if len(c.signals) > 1 {
				go insist(cmd.Process)
			}
			if c.signals == nil {
				testkit.Must(t, cmp.Or(stdout.Close(), os.WriteFile(filepath.Join(dir, "go"), nil, 0o600)))
			}
			_, err = io.ReadAll(alive)
			testkit.Must(t, err)
			testkit.Refused(t, cmd.Wait())
			if c.report {
				testkit.Equal(t, "exit status", cmd.ProcessState.ExitCode(), 3)
				report, err := os.ReadFile(filepath.Join(dir, "_report", "report.json"))
				testkit.Must(t, err)
				testkit.Contains(t, string(report), "interrupted")
			}
		})
	}
}

// insist interrupts a process until it has gone, since the signals that follow the first closely do not count.
func insist(p *os.Process) {
	for range time.Tick(echoTime / 3) {
		if p.Signal(os.Interrupt) != nil {
			return
		}
	}
}

func TestCopiesOfASignalAreNoSecondOne(t *testing.T) {
	synctest.Test(t, func(*testing.T) {
		signals := make(chan os.Signal)
		var waiting sync.WaitGroup
		waiting.Go(func() { awaitSecond(signals) })
		// A send that nobody takes, or a wait that does not end, is a deadlock of the bubble.
		signals <- os.Interrupt
		signals <- syscall.SIGTERM
		synctest.Wait()
		time.Sleep(time.Second)
		signals <- syscall.SIGHUP
		signals <- os.Interrupt
		waiting.Wait()
	})
}
