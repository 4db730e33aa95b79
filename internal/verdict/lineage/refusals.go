package lineage

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
)

// Refusal is the failure that kept an attempt's mail from a recipient.
type Refusal struct {
	inbox.Failure
	// Final says that the sender was told never to send this mail again.
	Final bool
	// Dropped says that a provider will never deliver the mail, and answered as if it would.
	Dropped bool
}

// ForGood says that the mail will never come.
func (r Refusal) ForGood() bool { return r.Final || r.Dropped }

// Temporary says that the sender was asked to try again later.
func (r Refusal) Temporary() bool { return r.Code != 0 && !r.Permanent }

// Refusals returns the refusal of each recipient of an attempt who had one, in lower case.
// The recipient "" stands for those whom the sender had yet to name.
func Refusals(a *inbox.Attempt) map[string]Refusal {
	if len(a.Failures) == 0 {
		return nil
	}
	refusals := map[string]Refusal{}
	for _, f := range a.Failures {
		aside := f.At == inbox.StageAck || f.At == inbox.StageQuit || f.At == inbox.StageCommand
		if !aside && (f.Recipient != "" || !a.Accepted()) {
			dropped := a.Via == inbox.ViaAPI && f.Permanent && f.Unheard && f.Recipient != ""
			refusals[strings.ToLower(f.Recipient)] = Refusal{f, isFinal(f, a.Via), dropped}
		}
	}
	general, ok := refusals[""]
	if ok && len(a.Envelope.To) > 0 {
		delete(refusals, "")
		for _, to := range a.Envelope.To {
			if _, own := refusals[strings.ToLower(to)]; !own {
				refusals[strings.ToLower(to)] = general
			}
		}
	}
	return refusals
}

// isFinal says whether a reply forbids another try. After some 5xx replies a sender
// should go on: with TLS, a login, or fewer recipients at a time (RFC 5321, 4.5.3.1.10).
func isFinal(f inbox.Failure, via inbox.Via) bool {
	negotiates := f.At == inbox.StageEHLO || f.At == inbox.StageTLS || f.At == inbox.StageAuth ||
		via != inbox.ViaAPI && (f.Code == 530 || f.Code == 552 && f.At == inbox.StageRcpt)
	return f.Permanent && !f.Unheard && !negotiates
}

// Unacknowledged says that an attempt's mail was stored, and its sender was not told.
func Unacknowledged(a *inbox.Attempt) bool { return failedAt(a, inbox.StageAck) }

// LostAnswer says whether a sender may believe that an attempt failed, though its mail was taken.
// After a failed QUIT it has no reason to, and some do all the same.
func LostAnswer(a inbox.Attempt) bool { return Unacknowledged(&a) || failedAt(&a, inbox.StageQuit) }

func failedAt(a *inbox.Attempt, stage inbox.Stage) bool {
	return slices.ContainsFunc(a.Failures, func(f inbox.Failure) bool { return f.At == stage })
}
