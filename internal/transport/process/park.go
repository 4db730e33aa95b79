package process

import "time"

// PID returns the ID of the program's own process.
func (g *Group) PID() int { return g.cmd.Process.Pid }

// Park pauses the group between two pieces of work. Paused with a lock on a shared file, such as an
// SQLite database, it would stall every other user of that. Locks that it always holds cannot be helped.
func (g *Group) Park() error {
	const samples, tries, between = 8, 100, 3 * time.Millisecond
	fewest := 0
	for try := 0; ; try++ {
		if err := g.Pause(); err != nil {
			return err
		}
		held := g.locksHeld()
		if try == 0 || held < fewest {
			fewest = held
		}
		if held == 0 || try >= samples && held == fewest || try == tries {
			return nil
		}
		g.Resume()
		time.Sleep(between)
	}
}
