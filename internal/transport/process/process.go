// Package process runs a program in a process group of its own, so that all
// that it starts can be stopped with it. On Unix no group outlives this
// process, even if that is killed.
package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// grace is how long a group has to stop by itself.
	grace = 3 * time.Second
	// linger is how long to wait for the end of output that something left behind still holds open.
	linger = 500 * time.Millisecond
	// killPoll is the time between looks at a group that is being killed, and emptyPoll at one whose program has ended.
	killPoll, emptyPoll = 2 * time.Millisecond, 100 * time.Millisecond
)

var (
	// markName is an environment variable by which this process knows its descendants.
	markName = "SENTPROOF_" + rand.Text()
	// started counts the groups, and running has as its keys those that have not been stopped.
	started atomic.Int64
	running sync.Map
)

// Command is a program to run. No shell is involved.
type Command struct {
	Args []string
	Dir  string
	// Env is added to this process's environment.
	Env map[string]string
	// LeaveDaemons lets descendants live on that leave the group. Otherwise, on Linux, they count as part of it.
	LeaveDaemons bool
}

// Group is a program that was started, with its descendants.
type Group struct {
	cmd     *exec.Cmd
	pipes   []*os.File
	exited  chan struct{}
	drained chan struct{}
	stop    sync.Once
	// mark is the variable that its descendants inherit, if those outside the group are followed.
	mark    string
	emptied atomic.Bool
}

// Start starts the program. Each writer is used by one goroutine, until [Group.Stop] returns.
func Start(command Command, stdout, stderr io.Writer) (*Group, error) {
	path, err := command.Find()
	if err != nil {
		return nil, err
	}
	g := &Group{cmd: exec.Command(path, command.Args[1:]...), exited: make(chan struct{}), drained: make(chan struct{})}
	g.cmd.Dir, g.cmd.SysProcAttr = command.Dir, ownGroup()
	g.cmd.Env = g.cmd.Environ()
	for name, value := range command.Env {
		g.cmd.Env = append(g.cmd.Env, name+"="+value)
	}
	if !command.LeaveDaemons {
		g.mark = fmt.Sprintf("%s=%d", markName, started.Add(1))
		g.cmd.Env = append(g.cmd.Env, g.mark)
	}
	startGuard()
	// With pipes of our own, the program's exit is seen even while its children hold them.
	var copying sync.WaitGroup
	for stream, to := range map[*io.Writer]io.Writer{&g.cmd.Stdout: stdout, &g.cmd.Stderr: stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer w.Close()
		*stream, g.pipes = w, append(g.pipes, r)
		copying.Go(func() {
			defer r.Close()
			_, _ = io.Copy(to, r) // it ends with the pipe
		})
	}
	if err := g.cmd.Start(); errors.Is(err, os.ErrNotExist) {
		return nil, errors.New(command.Args[0] + " names an interpreter on its #! line that is not there; CRLF line ends cause that too")
	} else if err != nil {
		return nil, err
	}
	tellGuard('+', strconv.Itoa(g.cmd.Process.Pid))
	running.Store(g, nil)
	go g.watch()
	go func() { copying.Wait(); close(g.drained) }()
	return g, nil
}

// watch notices the end of the program, and then that of its group, before the system can reuse the group's number.
func (g *Group) watch() {
	_ = g.cmd.Wait() // Status tells the outcome
	close(g.exited)
	for g.signalGroup(0) {
		if _, ours := running.Load(g); !ours {
			return
		}
		time.Sleep(emptyPoll)
	}
	if g.mark == "" {
		running.Delete(g)
	}
}

func (g *Group) hasExited() bool {
	select {
	case <-g.exited:
		return true
	default:
		return false
	}
}

// Exited is closed when the program itself has ended.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Status waits for the program's end, and returns how it ended.
func (g *Group) Status() *os.ProcessState {
	<-g.exited
	return g.cmd.ProcessState
}

// Drain waits until the output of a program that has ended has been read.
func (g *Group) Drain() { g.awaitOutput(linger) }

func (g *Group) awaitOutput(limit time.Duration) bool {
	select {
	case <-g.drained:
		return true
	case <-time.After(limit):
		return false
	}
}

// Stop asks the whole group to end, and after a few seconds does as [Group.Kill].
func (g *Group) Stop() {
	g.stop.Do(func() {
		deadline := time.Now().Add(grace)
		g.terminate()
		select {
		case <-g.exited:
			g.awaitOutput(time.Until(deadline))
		case <-time.After(grace):
		}
	})
	g.Kill()
}

// Kill ends the whole group at once. It returns when the group is gone, its ports are free and its last output is read.
func (g *Group) Kill() {
	if _, ours := running.Load(g); ours {
		g.kill()
		<-g.exited
		// A process that is stuck in the kernel cannot be helped.
		for deadline := time.Now().Add(grace); g.Alive() && time.Now().Before(deadline); g.kill() {
			time.Sleep(killPoll)
		}
		if !g.emptied.Swap(true) {
			tellGuard('-', strconv.Itoa(g.cmd.Process.Pid))
		}
		running.Delete(g)
	}
	if !g.awaitOutput(linger) {
		for _, pipe := range g.pipes {
			pipe.Close() // a process that left the group holds the other end
		}
		<-g.drained
	}
}

// KillAll kills every group that this process has started, for when it cannot wait for them to stop.
func KillAll() {
	var killing sync.WaitGroup
	for g := range running.Range {
		killing.Go(g.(*Group).Kill)
	}
	killing.Wait()
}
