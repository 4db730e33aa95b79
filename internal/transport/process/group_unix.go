//go:build unix

package process

import (
	"strconv"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Alive says whether any process of the group is left.
func (g *Group) Alive() bool {
	return !g.hasExited() || g.signalGroup(0) && hasLiveMember(g.cmd.Process.Pid) || len(g.daemons()) > 0
}

// Pause freezes the whole group until [Group.Resume]. On Windows it returns [errors.ErrUnsupported].
func (g *Group) Pause() error {
	g.signal(syscall.SIGSTOP)
	return nil
}

// Resume lets a paused group go on.
func (g *Group) Resume() { g.signal(syscall.SIGCONT) }

func (g *Group) terminate() {
	g.signal(syscall.SIGTERM)
	g.Resume() // a paused process handles no signal
}

func (g *Group) kill() {
	g.signal(syscall.SIGKILL)
	_ = g.cmd.Process.Kill() // it may have left its group, or ended
}

func (g *Group) signal(signal syscall.Signal) {
	g.signalGroup(signal)
	for _, pid := range g.daemons() {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

// signalGroup says whether the group was there. Once it has been seen empty its number may be anyone's, and is never used again.
func (g *Group) signalGroup(signal syscall.Signal) bool {
	if g.emptied.Load() {
		return false
	}
	if syscall.Kill(-g.cmd.Process.Pid, signal) == nil {
		return true
	}
	if !g.emptied.Swap(true) {
		tellGuard('-', strconv.Itoa(g.cmd.Process.Pid))
	}
	return false
}

// daemons returns the descendants that have left the group, where those are followed.
func (g *Group) daemons() []int {
	if g.mark == "" {
		return nil
	}
	return markedOutside(g.cmd.Process.Pid, g.mark)
}
