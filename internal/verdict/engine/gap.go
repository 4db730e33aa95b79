package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// A gap is blind if mail may have come unseen. No absence is then confirmed, and nobody is told to send again.

// maxListed is how many recipients or tests a gap names.
const maxListed = 10

func malformedGap(text []byte, cause error) *record.Gap {
	return &record.Gap{
		Name:   "every evidence line is well-formed",
		Detail: fmt.Sprintf("%v, in: %s", cause, wording.Excerpt(string(text[:min(len(text), 4096)]), 300)),
		Remedy: "mend the code that logs this line",
	}
}

func lossGap(loss inbox.Loss) *record.Gap {
	gap := &record.Gap{
		Name:   "the server still has all of the mail",
		Detail: fmt.Sprintf("a message to %s is gone: it was %s", wording.List(loss.Recipients, maxListed, "someone"), loss.Reason),
		Remedy: "the mail was delivered, so do not send it again; keep the server's mail until it has been judged",
		Time:   loss.Time,
		Blind:  true,
	}
	switch {
	case loss.Outage:
		gap.Name, gap.Detail = "the server could take mail throughout", loss.Reason
		gap.Remedy = "mend the server's disk or database, and run the test again with a new job"
	case loss.Message == "":
		gap.Name = "the server still has all of the trace"
		gap.Detail = "the server has dropped some of what it held: " + loss.Reason
		gap.Remedy = "let the server keep more, and test with a new job"
	}
	return gap
}

func conflictGap(it *Item, runs []string) record.Gap {
	return record.Gap{
		Name:   "every message names one test",
		Detail: fmt.Sprintf("%s names different tests: %s", Describe(*it.Message), wording.And(runs, maxListed)),
		Remedy: "look for a trace ID or a recipient that the application carries over from one job to the next",
		Time:   it.Arrived,
	}
}

// UnreadableGap is for a source of mail that cannot be read.
func UnreadableGap(err error, now time.Time) record.Gap {
	return record.Gap{
		Name: "the mail is readable", Detail: err.Error(), Time: now, Blind: true,
		Remedy: "an unreadable source is not an empty one: look at it before anything is sent again",
	}
}

// InFlightGap is for an attempt that has begun and not ended.
func InFlightGap(a inbox.Attempt, now time.Time) record.Gap {
	return record.Gap{
		Name:   "no mail is still on its way",
		Detail: fmt.Sprintf("a message for %s has begun and not ended", wording.List(a.Envelope.To, maxListed, "someone")),
		Remedy: "look again once the sender has finished",
		Time:   now,
		Blind:  true,
	}
}

func tooLargeGap(limit Limit, now time.Time) record.Gap {
	return record.Gap{
		Name: "all of the trace was read",
		Detail: fmt.Sprintf("with those joined to it, the trace has more than %d messages, attempts and lines, or %d MiB",
			limit.Items, limit.Bytes>>20),
		Remedy: "give each job a trace ID of its own",
		Time:   now,
		Blind:  true,
	}
}

// Describe names a message in a sentence.
func Describe(m inbox.Message) string {
	return fmt.Sprintf("a message to %s, subject %q,", strings.Join(m.Recipients(), ", "), m.Header().Get("Subject"))
}
