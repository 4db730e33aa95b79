package spans

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// try is a sender's attempt at a message, made between from and until.
type try struct {
	to          []string
	from, until time.Time
	delivered   bool
}

func triesOf(in Input) []try {
	var tries []try
	watched, connected := map[string]bool{}, map[string]bool{}
	for _, a := range in.Attempts {
		watched[a.ID] = true
		to := strings.Fields(strings.ToLower(strings.Join(a.Envelope.To, " ")))
		t := try{to: to, from: a.Started, until: cmp.Or(a.Ended, a.Started), delivered: len(a.Delivered) > 0}
		// On a connection that is kept open, an attempt starts as soon as the one before it ends.
		if a.Connection != "" && connected[a.Connection] {
			t.from = t.until
		}
		connected[a.Connection] = true
		tries = append(tries, t)
	}
	for _, m := range in.Messages {
		if !watched[m.Attempt] { // a mailbox says only when it came, in whole seconds
			tries = append(tries, try{to: m.Recipients(), until: m.Received.Add(time.Second), delivered: true})
		}
	}
	return tries
}

// during says whether mail was tried for the recipients while a tool ran, and whether any was delivered.
func (f *inference) during(run execution, recipients []string) (tried, delivered bool) {
	ended := run.ended
	if run.started.Equal(run.started.Truncate(time.Millisecond)) { // Node's spans are up to a millisecond early
		ended = ended.Add(time.Millisecond)
	}
	for _, t := range f.tries {
		named := len(t.to) == 0 || len(recipients) == 0 || slices.ContainsFunc(t.to, func(to string) bool { return slices.Contains(recipients, to) })
		if named && !t.until.Before(run.started) && !t.from.After(ended) {
			tried, delivered = true, delivered || t.delivered
		}
	}
	return tried, delivered
}
