// Package process runs a program in a process group of its own, so that all
// that it starts can be stopped with it.
package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// grace is how long a group has to stop by itself.
	grace = 3 * time.Second
	// linger is how long to wait for the end of output that something left behind still holds open.
	linger = 500 * time.Millisecond
)

// Command is a program to run. No shell is involved.
type Command struct {
	Args []string
	Dir  string
	// Env is added to this process's environment.
	Env map[string]string
}

// Group is a program that was started, with its descendants.
type Group struct {
	cmd     *exec.Cmd
	pipes   []*os.File
	exited  chan struct{}
	drained chan struct{}
	stop    sync.Once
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
	go func() { _ = g.cmd.Wait(); close(g.exited) }() // Status tells the outcome
	go func() { copying.Wait(); close(g.drained) }()
	return g, nil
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

// Stop asks the whole group to end, kills what is left of it, and reads its last output.
func (g *Group) Stop() {
	g.stop.Do(func() {
		deadline := time.Now().Add(grace)
		g.terminate()
		select {
		case <-g.exited:
			g.awaitOutput(time.Until(deadline))
		case <-time.After(grace):
		}
		g.kill()
		<-g.exited
		if !g.awaitOutput(linger) {
			for _, pipe := range g.pipes {
				pipe.Close() // a process that left the group holds the other end
			}
			<-g.drained
		}
	})
}
