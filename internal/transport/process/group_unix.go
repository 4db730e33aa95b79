//go:build unix

package process

import "syscall"

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Alive says whether any process of the group is left.
func (g *Group) Alive() bool { return g.signal(0) }

func (g *Group) terminate() { g.signal(syscall.SIGTERM) }

func (g *Group) kill() {
	g.signal(syscall.SIGKILL)
	_ = g.cmd.Process.Kill() // it may have left its group, or ended
}

func (g *Group) signal(signal syscall.Signal) bool {
	return syscall.Kill(-g.cmd.Process.Pid, signal) == nil
}
