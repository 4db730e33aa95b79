//go:build interop

// Package interop tries sentproof against real programs. Nothing here is
// skipped: a missing program is a failure, and .ci/install installs them all.
package interop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/process"
)

// patience bounds every wait for a real program. It is no measure of speed.
const patience = 90 * time.Second

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "sentproof-bin"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var buildBinary = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("go", "build", "-o", binDir, "./cmd/sentproof")
	build.Dir = testkit.Path()
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	return build.CombinedOutput()
})

// binary returns the path of the real sentproof binary, built once.
func binary(t *testing.T) string {
	t.Helper()
	if out, err := buildBinary(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return filepath.Join(binDir, "sentproof")
}

func appPath(parts ...string) string {
	return testkit.Path(append([]string{"testdata", "apps"}, parts...)...)
}

func freePort(t *testing.T) string {
	t.Helper()
	port, release, err := process.ReservePort()
	testkit.Must(t, err)
	t.Cleanup(release)
	return port
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// eventually asks a real program until it says yes.
func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	giveUp, again := time.After(patience), time.Tick(20*time.Millisecond)
	for !holds() {
		select {
		case <-again:
		case <-giveUp:
			t.Fatalf("it did not happen within %s", patience)
		}
	}
}

func smtpEnv(addr string) []string {
	host, port, _ := net.SplitHostPort(addr)
	return []string{"SMTP_HOST=" + host, "SMTP_PORT=" + port}
}

// runProgram runs a program to its end, and returns its output and exit status.
func runProgram(t *testing.T, env []string, args ...string) (stdout, stderr string, exit int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &errs, time.Second
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited || ctx.Err() != nil {
			t.Fatalf("%v: %v\n%s%s", args, err, &out, &errs)
		}
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// mustRun is runProgram for a program that must succeed.
func mustRun(t *testing.T, env []string, args ...string) string {
	t.Helper()
	stdout, stderr, exit := runProgram(t, env, args...)
	if exit != 0 {
		t.Fatalf("%v exited with %d\n%s%s", args, exit, stdout, stderr)
	}
	return stdout
}

// startServer starts a program, waits until it listens on a loopback port, and
// returns a function that kills it. The end of the test kills it too.
func startServer(t *testing.T, port string, env []string, args ...string) (kill func()) {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	testkit.Must(t, cmd.Start())
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-exited
		if t.Failed() {
			t.Logf("%v printed:\n%s", args, &output)
		}
	})
	t.Cleanup(kill)

	eventually(t, func() bool {
		select {
		case <-exited:
			t.Fatalf("%v exited before it listened", args)
		default:
		}
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return kill
}
