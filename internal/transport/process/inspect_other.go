//go:build !linux

package process

// Members returns the ID of the group's first process, the only one that is known here.
func (g *Group) Members() []int { return []int{g.PID()} }

func (g *Group) locksHeld() int { return 0 }
