//go:build unix && !linux

package process

// hasLiveMember trusts the signal that found the group, since here the system reaps orphans.
func hasLiveMember(int) bool { return true }

// markedOutside finds nothing: only Linux shows the environment of a process as a file.
func markedOutside(int, string) []int { return nil }
