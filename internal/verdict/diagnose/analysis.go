package diagnose

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// analysis is a collector's input in order, with what has been worked out of it.
type analysis struct {
	*Collector
	// mail holds each delivered message once, oldest first, as do the lists of the maps below.
	mail            []*Digest
	byRecipient     map[string][]*Digest
	byMessageID     map[string][]*Digest
	attemptsInOrder []*attempt
	failed          []*attempt
	// failedQuits holds the failure of each connection whose QUIT failed.
	failedQuits map[string]inbox.Failure

	found   []*group
	batches batches
}

func (c *Collector) analyze() *analysis {
	if c.graph == nil {
		c.graph = &lineage.Graph{}
	}
	a := &analysis{
		Collector: c, byRecipient: map[string][]*Digest{}, byMessageID: map[string][]*Digest{},
		failedQuits: map[string]inbox.Failure{}, batches: batches{children: map[string]map[int][]int{}},
	}
	a.mail = a.deliveredOnce()
	for _, d := range a.mail {
		for _, to := range d.recipients {
			a.byRecipient[to] = append(a.byRecipient[to], d)
		}
		for _, id := range d.IDs() {
			a.byMessageID[id] = append(a.byMessageID[id], d)
		}
	}
	a.attemptsInOrder = slices.SortedFunc(maps.Values(c.attempts), compareAttempts)
	for _, try := range a.attemptsInOrder {
		if len(try.failures) > 0 {
			a.failed = append(a.failed, try)
		}
		for _, f := range try.failures {
			if f.At == inbox.StageQuit {
				a.failedQuits[cmp.Or(try.connection, try.id)] = f
			}
		}
	}
	return a
}

// deliveredOnce leaves out the further sightings of each delivery, and mail that was withdrawn before it was due.
func (a *analysis) deliveredOnce() []*Digest {
	withdrawn := map[string]bool{}
	for _, try := range a.attempts {
		for _, id := range try.withdrawn {
			withdrawn[id] = true
		}
	}
	all := slices.DeleteFunc(slices.Clone(a.digests), func(d *Digest) bool { return withdrawn[d.id] })
	slices.SortFunc(all, func(x, y *Digest) int {
		return cmp.Or(cmp.Compare(x.identity, y.identity), strings.Compare(x.id, y.id), compareDigests(x, y))
	})
	var mail []*Digest
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].identity == all[0].identity {
			n++
		}
		mail, all = append(mail, a.deliveriesAmong(all[:n])...), all[n:]
	}
	slices.SortFunc(mail, compareDigests)
	return mail
}

// deliveriesAmong takes messages that are the same byte for byte. They are as
// many deliveries as any one folder holds, or as the log says were sent.
func (a *analysis) deliveriesAmong(same []*Digest) []*Digest {
	same = slices.CompactFunc(same, func(x, y *Digest) bool { return x.id == y.id && x.location == y.location })
	if len(same) == 1 {
		return same
	}
	folders := map[string][]*Digest{}
	for _, d := range same {
		folders[d.folder()] = append(folders[d.folder()], d)
	}
	fullest := folders[""]
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		if len(folders[name]) > len(fullest) {
			fullest = folders[name]
		}
	}
	if first := same[0]; folders[""] == nil && first.route.arrived.IsZero() {
		sent := 0
		for _, i := range a.graph.Sends(first.MessageID, first.recipients[0]).Indexes() {
			if a.graph.Line(i).Result != record.SendFailed {
				sent++
			}
		}
		if sent > len(fullest) {
			return same[:min(sent, len(same))]
		}
	}
	return fullest
}

var (
	maildirFile = regexp.MustCompile(`[/\\](cur|new)[/\\][^/\\]+$`)
	numbered    = regexp.MustCompile(`\d+$`)
)

// folder names a place that holds no delivery twice. For a sink it is "".
func (d *Digest) folder() string {
	switch {
	case d.Exact:
		return ""
	case d.via == inbox.ViaIMAP:
		return "imap " + numbered.ReplaceAllString(d.location, "")
	case !d.route.arrived.IsZero(): // a second delivery would have a Received header of its own
	case maildirFile.MatchString(d.location):
		return "maildir " + maildirFile.ReplaceAllString(d.location, "")
	case strings.ContainsAny(path.Base(d.location), "#:"):
		return "mbox " + numbered.ReplaceAllString(d.location, "")
	}
	return "file " + d.location + " " + d.id
}

func fromMailbox(mail []*Digest) bool {
	return slices.ContainsFunc(mail, func(d *Digest) bool { return !d.Exact })
}

func (a *analysis) mailOfTrace(trace string) []*Digest {
	return slices.DeleteFunc(slices.Clone(a.mail), func(d *Digest) bool {
		return !slices.Contains(d.Traces, trace) && !slices.ContainsFunc(d.recipients, func(to string) bool {
			return slices.Contains(a.ancestry(d, to).Traces(), trace)
		})
	})
}

func (a *analysis) attemptsOf(mail []*Digest) []*attempt {
	var attempts []*attempt
	for _, d := range mail {
		if try := a.attempts[d.attempt]; try != nil {
			attempts = append(attempts, try)
		}
	}
	return attempts
}

// host names the machine that sent a message, or is "".
func (a *analysis) host(d *Digest) string {
	if try := a.attempts[d.attempt]; try != nil {
		return try.host
	}
	return d.route.origin
}

// audience returns whom the sender meant a message for, even if they were refused.
func (a *analysis) audience(d *Digest) []string {
	if try := a.attempts[d.attempt]; try != nil && len(try.to) > 0 && !try.api {
		return try.to
	}
	return d.audience
}

func (a *analysis) unacknowledged(d *Digest) bool {
	return a.attempts[d.attempt] != nil && a.attempts[d.attempt].unacknowledged
}

// acknowledged is not the opposite of unacknowledged: without the attempt, neither is known.
func (a *analysis) acknowledged(d *Digest) bool {
	return a.attempts[d.attempt] != nil && !a.unacknowledged(d)
}

// failedQuit returns the failure of the QUIT after a message that was acknowledged.
func (a *analysis) failedQuit(d *Digest) (inbox.Failure, bool) {
	if !a.acknowledged(d) {
		return inbox.Failure{}, false
	}
	try := a.attempts[d.attempt]
	f, failed := a.failedQuits[cmp.Or(try.connection, try.id)]
	return f, failed
}

// sawQuitFail says that the sender lived to see its QUIT fail. One that left
// without waiting may have timed out or died, and only its log can say which.
func (a *analysis) sawQuitFail(d delivery) bool {
	f, failed := a.failedQuit(d.Digest)
	loggedFailure := d.send.Result == record.SendFailed || d.send.Result == record.SendUnknown
	return failed && (loggedFailure || !f.Unheard && a.graph.Doubt(d.attempt, d.Arrived).Stop == nil)
}

func (a *analysis) ancestry(d *Digest, to string) lineage.Ancestry {
	return a.graph.Ancestry(d.Ref, to, func(id string) bool { return len(a.byMessageID[id]) > 0 })
}
