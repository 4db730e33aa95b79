package diagnose

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// attempt is an [inbox.Attempt] without its transcript and body.
type attempt struct {
	id, connection, from string
	// host names the sender by its greeting and its address.
	host           string
	started, ended time.Time
	// to is sorted, and holds refused recipients too.
	to       []string
	failures []inbox.Failure
	// refused is the body that came and was not delivered, if any.
	refused               *Digest
	api                   bool
	delivered, suppressed bool
}

func newAttempt(a inbox.Attempt) *attempt {
	peer, _, err := net.SplitHostPort(a.Peer)
	if err != nil {
		peer = a.Peer
	}
	if a.Helo != "" && peer != "" {
		peer = fmt.Sprintf("%s [%s]", a.Helo, peer)
	}
	slim := &attempt{
		id: a.ID, connection: a.Connection, from: strings.ToLower(a.Envelope.From), host: cmp.Or(peer, a.Helo),
		started: a.Started, ended: a.Ended, to: sortedSet(a.Envelope.To), failures: a.Failures,
		api: a.Via == inbox.ViaAPI, delivered: len(a.Delivered) > 0, suppressed: a.Suppressed,
	}
	if len(a.Body) > 0 {
		slim.refused = NewDigest(inbox.Message{Raw: a.Body, Envelope: a.Envelope, Via: a.Via, Received: a.Started, Provider: a.Provider})
	}
	return slim
}

func compareAttempts(a, b *attempt) int {
	return cmp.Or(a.started.Compare(b.started), strings.Compare(a.id, b.id))
}

// failedAt is false for a nil attempt.
func (a *attempt) failedAt(stage inbox.Stage) bool {
	return a != nil && slices.ContainsFunc(a.failures, func(f inbox.Failure) bool { return f.At == stage })
}

// refusal returns the failure that kept the mail from a recipient, if one did.
// The empty recipient stands for those whom the sender had yet to name.
func (a *attempt) refusal(to string) (inbox.Failure, bool) {
	var general inbox.Failure
	for _, f := range slices.Backward(a.failures) {
		switch {
		case f.At == inbox.StageAck || f.At == inbox.StageQuit || f.At == inbox.StageCommand:
		case f.Recipient != "":
			if strings.EqualFold(f.Recipient, to) {
				return f, true
			}
		case general.At == "" && !a.delivered:
			general = f
		}
	}
	return general, general.At != ""
}

func describeFailure(f inbox.Failure) string {
	text := f.Text
	if f.Code != 0 {
		text = strings.TrimSpace(fmt.Sprint(f.Code, " ", text))
	}
	text = fmt.Sprintf("%s at %s", cmp.Or(text, "no reply"), f.At)
	if f.Recipient != "" {
		text += " for " + f.Recipient
	}
	if f.Unheard {
		text += ", which the sender left without hearing"
	}
	return text
}
