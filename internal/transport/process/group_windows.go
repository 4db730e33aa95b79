package process

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Alive says whether the program is still running. Windows does not tell of its orphans.
func (g *Group) Alive() bool { return !g.hasExited() }

// Pause returns [errors.ErrUnsupported]: Windows cannot freeze a tree of processes.
func (g *Group) Pause() error { return errors.ErrUnsupported }

// Resume does nothing, since no group is ever paused.
func (g *Group) Resume() {}

func (g *Group) terminate() {
	if g.Alive() {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.cmd.Process.Pid)).Run() // kill follows
	}
}

func (g *Group) kill() {
	g.terminate()
	_ = g.cmd.Process.Kill() // it may have ended
}

// Windows has no signals for groups, and no guard to send them.
func (g *Group) signalGroup(int) bool { return false }
func startGuard()                     {}
func tellGuard(rune, string)          {}
