package process

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Members returns the IDs of the group's live processes.
func (g *Group) Members() []int {
	var members []int
	for pid, group := range allProcesses() {
		if group == g.PID() && !isZombie(pid) {
			members = append(members, pid)
		}
	}
	return members
}

// locksHeld waits until a paused group has come to a stand, and counts its file locks, as proc_locks(5) lists them.
func (g *Group) locksHeld() int {
	members := g.Members()
	for deadline := time.Now().Add(grace); slices.ContainsFunc(members, isRunning) && time.Now().Before(deadline); {
		time.Sleep(killPoll)
	}
	held := 0
	for _, pid := range members {
		files, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fdinfo/*") // the pattern is sound
		for _, file := range files {
			info, _ := os.ReadFile(file) // the process may have gone
			held += strings.Count(string(info), "\nlock:")
		}
	}
	return held
}

// isRunning says whether a thread of the process has yet to stop.
func isRunning(pid int) bool {
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/stat") // the pattern is sound
	return slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := os.ReadFile(path) // the thread may have gone
		state := bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:])
		return len(state) > 0 && !bytes.ContainsAny(state[:1], "TtZX")
	})
}
