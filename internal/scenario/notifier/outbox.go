package notifier

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// poll is how often a shared outbox is read for the jobs of a process that died.
	poll = 50 * time.Millisecond
	// soon is how far ahead a job counts as pending. Tomorrow's reminder does not.
	soon         = time.Minute
	lateCopyWait = 1500 * time.Millisecond
)

// job is a command whose mail is not all sent. It leaves the outbox only after the server has answered,
// so a crash can repeat a message, with the same Message-ID, but never lose one.
type job struct {
	Command command
	Due     time.Time
	// Waiting are the recipients who have neither got the mail nor been refused for good.
	Waiting []string
	IsCopy  bool
}

// reserve says whether a job was free in this process, and makes it the caller's to run.
func (n *Notifier) reserve(id string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	free := !n.running[id]
	n.running[id] = true
	return free
}

func (n *Notifier) release(id string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.running, id)
}

// start runs reserved jobs in the background, one after another, and closes the channel when that is over.
func (n *Notifier) start(ids ...string) <-chan struct{} {
	done := make(chan struct{})
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.jobsCtx.Err() != nil {
		close(done)
		return done
	}
	n.jobs.Go(func() {
		defer close(done)
		for _, id := range ids {
			err := n.run(id)
			if err != nil {
				n.log.Error("the outbox failed", "error", err)
				n.pause(time.Second)
			}
			n.release(id)
		}
		n.wake()
	})
	return done
}

// run holds the job's lock while it sends. Another process waits for the lock, and then finds the job gone.
func (n *Notifier) run(id string) error {
	unlock, err := n.store.lock(id)
	if err != nil {
		return err
	}
	defer unlock()
	var j job
	var due bool
	err = n.store.update(func(s *state) {
		j, due = s.Outbox[id]
		if due = due && !j.Due.After(n.now()); due && n.has(MarksBeforeSending) {
			s.Outbox[id] = job{Command: j.Command, Due: j.Due}
		}
	})
	if err != nil || !due {
		return err
	}
	var workers sync.WaitGroup
	for i := range n.times(ConcurrentWorkers) {
		workers.Go(func() {
			for range n.times(DoubleSend) {
				n.deliver(j, fmt.Sprintf("worker-%d", i+1))
			}
		})
	}
	workers.Wait()
	if n.jobsCtx.Err() != nil {
		return nil // what is left is for the next start
	}
	return n.store.update(func(s *state) {
		delete(s.Outbox, id)
		if n.has(LateCopy) && !j.IsCopy {
			s.Outbox[id] = job{Command: j.Command, Due: n.now().Add(lateCopyWait), Waiting: j.Waiting, IsCopy: true}
		}
	})
}

// markServed takes recipients off a job, so that a restart does not write to them again.
func (n *Notifier) markServed(id string, served []string) {
	err := n.store.update(func(s *state) {
		if j, ok := s.Outbox[id]; ok {
			j.Waiting = slices.DeleteFunc(slices.Clone(j.Waiting), func(to string) bool { return slices.Contains(served, to) })
			s.Outbox[id] = j
		}
	})
	if err != nil {
		n.log.Error("the outbox failed", "error", err)
	}
}

// cancelReminders withdraws the reminders that are no longer wanted, and logs a refusal of each.
func (n *Notifier) cancelReminders(s *state, reason string, unwanted func(Event) bool) {
	for id, j := range s.Outbox {
		if c := j.Command; c.Action == actionReminder && j.Due.After(n.now()) && unwanted(c.Event) {
			delete(s.Outbox, id)
			n.evidence("refusal", c.Trace, "parent", c.ID, "reason", reason)
		}
	}
}

// schedule starts the jobs that come due, and those that another process left behind.
func (n *Notifier) schedule() {
	for {
		wait := 24 * time.Hour
		if n.config.StateDir != "" {
			wait = poll
		}
		var due []string
		// The routes report a state that cannot be read.
		_ = n.store.view(func(s *state) {
			for id, j := range s.Outbox {
				if until := j.Due.Sub(n.now()); until > 0 {
					wait = min(wait, until)
				} else {
					due = append(due, id)
				}
			}
		})
		for _, id := range due {
			if n.reserve(id) {
				n.start(id)
			}
		}
		select {
		case <-time.After(wait):
		case <-n.changed:
		case <-n.jobsCtx.Done():
			return
		}
	}
}

func (n *Notifier) wake() {
	select {
	case n.changed <- struct{}{}:
	default:
	}
}

// pause says whether the notifier is still running after the wait.
func (n *Notifier) pause(wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-n.jobsCtx.Done():
		return false
	}
}

func (n *Notifier) pending(trace string) (jobs int, err error) {
	err = n.store.view(func(s *state) {
		for _, j := range s.Outbox {
			if (trace == "" || j.Command.Trace == trace) && j.Due.Sub(n.now()) < soon {
				jobs++
			}
		}
	})
	return jobs, err
}

// Pending returns how many of a trace's commands have mail to send within a minute, or -1 if the
// outbox cannot be read. The empty trace counts all.
func (n *Notifier) Pending(trace string) int {
	jobs, err := n.pending(trace)
	if err != nil {
		return -1
	}
	return jobs
}

func (n *Notifier) serveQueue(w http.ResponseWriter, r *http.Request) {
	if pending, err := n.pending(r.URL.Query().Get("trace")); !failed(w, err) {
		writeJSON(w, http.StatusOK, struct {
			Pending int  `json:"pending"`
			Drained bool `json:"drained"`
		}{pending, pending == 0})
	}
}
