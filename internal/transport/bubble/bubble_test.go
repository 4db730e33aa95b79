package bubble

import (
	"net"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestASocketThatOpensDuringAWaitEndsTheProcess(t *testing.T) {
	const role = "BE_THE_STUCK_BUBBLE"
	if os.Getenv(role) != "" {
		lookEvery = 10 * time.Millisecond
		synctest.Test(t, waitBesideASocket)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), role+"=1")
	out, err := cmd.CombinedOutput()
	testkit.Refused(t, err)
	testkit.Contains(t, string(out), "panic: sentproof: a goroutine waits on a real socket", "waitBesideASocket.func1, started at ")
}

func waitBesideASocket(t *testing.T) {
	b := Enter()
	defer b.Leave()
	go func() {
		time.Sleep(time.Minute)
		if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
			_, _ = listener.Accept() // nobody comes
		}
	}()
	testkit.Must(t, b.Check())
	time.Sleep(time.Hour)
}
