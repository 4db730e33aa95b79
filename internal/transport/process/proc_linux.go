package process

import (
	"bytes"
	"iter"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// allProcesses yields the ID of each process with that of its group.
func allProcesses() iter.Seq2[int, int] {
	return func(yield func(pid, group int) bool) {
		entries, _ := os.ReadDir("/proc") // without it, nothing is found
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			if group, err := syscall.Getpgid(pid); err == nil && !yield(pid, group) {
				return
			}
		}
	}
}

// hasLiveMember passes over zombies, which stay for good in a container whose first process reaps none.
func hasLiveMember(group int) bool {
	for pid, its := range allProcesses() {
		if its == group && !isZombie(pid) {
			return true
		}
	}
	return false
}

// isZombie reads the state and the number of threads, fields 3 and 20 in proc_pid_stat(5).
// A process holds its files until its last thread has ended.
func isZombie(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // it may have gone
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	return len(fields) < 18 || fields[0] == "Z" && fields[17] == "1"
}

// markedOutside returns the processes outside a group that have inherited its mark.
func markedOutside(group int, mark string) []int {
	var found []int
	for pid, its := range allProcesses() {
		if its == group {
			continue
		}
		environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // those of other users are not ours
		if bytes.Contains(environment, []byte(mark+"\x00")) {
			found = append(found, pid)
		}
	}
	return found
}
