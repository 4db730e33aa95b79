package process

import (
	"os/exec"
	"strconv"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Alive says whether the program is still running. Windows does not tell of its orphans.
func (g *Group) Alive() bool {
	select {
	case <-g.exited:
		return false
	default:
		return true
	}
}

func (g *Group) terminate() {
	if g.Alive() {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.cmd.Process.Pid)).Run() // kill follows
	}
}

func (g *Group) kill() { _ = g.cmd.Process.Kill() } // it may have ended
