package diagnose

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// attempt is an [inbox.Attempt] without its transcript and body.
type attempt struct {
	id, connection, from string
	// host names the sender by its greeting and its address.
	host           string
	started, ended time.Time
	// to is sorted, and holds refused recipients too.
	to        []string
	failures  []inbox.Failure
	refusals  map[string]lineage.Refusal
	withdrawn []string
	// refused is the body that came and was not delivered, if any.
	refused                               *Digest
	api                                   bool
	delivered, suppressed, unacknowledged bool
	// brokeOff says that the transaction as a whole ended without a final answer.
	brokeOff bool
}

func newAttempt(a inbox.Attempt) *attempt {
	peer, _, err := net.SplitHostPort(a.Peer)
	if err != nil {
		peer = a.Peer
	}
	if name := strings.TrimPrefix(strings.Trim(a.Helo, "[]"), "IPv6:"); name != "" && peer != "" && name != peer {
		peer = fmt.Sprintf("%s [%s]", a.Helo, peer)
	}
	slim := &attempt{
		id: a.ID, connection: a.Connection, from: strings.ToLower(a.Envelope.From), host: cmp.Or(peer, a.Helo),
		started: a.Started, ended: a.Ended, to: sortedSet(a.Envelope.To), failures: a.Failures,
		refusals: lineage.Refusals(&a), withdrawn: a.Withdrawn,
		api: a.Via == inbox.ViaAPI, delivered: len(a.Delivered) > 0, suppressed: a.Suppressed,
		unacknowledged: lineage.Unacknowledged(&a),
	}
	slim.brokeOff = slices.ContainsFunc(a.Failures, func(f inbox.Failure) bool {
		late := f.At == inbox.StageData || f.At == inbox.StageBody || f.At == inbox.StageAck
		return late && f.Recipient == "" && !f.Permanent && (f.Scripted || f.Code != 0 || f.Unheard)
	})
	if len(a.Body) > 0 {
		slim.refused = NewDigest(inbox.Message{Raw: a.Body, Envelope: a.Envelope, Via: a.Via, Received: a.Started, Provider: a.Provider})
	}
	return slim
}

func compareAttempts(a, b *attempt) int {
	return cmp.Or(a.started.Compare(b.started), strings.Compare(a.id, b.id))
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
