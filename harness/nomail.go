package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

func (NoMail) kind() record.StepKind { return record.StepNoMail }

func (n NoMail) do(ctx context.Context, a *stepRun) {
	to := bare(n.To)
	a.Step.Name = "no mail to " + cmp.Or(to, "anyone")
	if a.lacksDomain(to) {
		return
	}
	if to != "" {
		a.Step.Recipients = []string{to}
	}
	if mine, _ := a.view.Whose(to); to != "" && !mine && !a.isSeeded(to) && !a.hasOwnMailFor(to) {
		a.remark(to + " is not one of this run's addresses, so only mail with its trace counts")
	}
	a.awaitSilence(ctx, to, n.For)
	a.Step.Proves = a.triggeredSinceUnsubscribe()
}

// lacksDomain refuses a name in place of an address, for which no mail would ever be found. Only postmaster needs no domain.
func (a *stepRun) lacksDomain(to string) bool {
	lacks := to != "" && to != "postmaster" && !strings.Contains(to, "@")
	if lacks {
		a.misused("%q is no address; Address, or ${address.NAME}, makes one of a name", to)
	}
	return lacks
}

func (r *Run) hasOwnMailFor(to string) bool {
	for _, message := range r.view.Look().Messages {
		if slices.Contains(message.Recipients(), to) {
			return true
		}
	}
	return false
}

// triggeredSinceUnsubscribe says whether a step has given the application a reason to send. Without one, its silence proves nothing.
func (r *Run) triggeredSinceUnsubscribe() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, step := range slices.Backward(r.steps) {
		if steps.Of(step.Kind).Acts && !step.Blocked {
			return step.Kind != record.StepUnsubscribe
		}
	}
	return true
}

func (a *stepRun) awaitSilence(ctx context.Context, to string, watch time.Duration) {
	want := "no mail to " + cmp.Or(to, "anyone")
	got := "none, and the sender is drained"
	if watch == 0 && !a.isDrained(a.view.Look()) {
		a.awaitIdle(ctx)
	}
	if watch == 0 && !a.isDrained(a.view.Look()) {
		watch = a.settleWindow()
	}
	if watch > 0 {
		got = "none for " + wording.Duration(watch)
	}

	seeded := a.isSeeded(to)
	if seeded {
		defer a.view.HearOf(to)()
	}
	var extra []string
	unclaimed := func(seen engine.Seen) bool {
		if seeded && a.takeBySeededAddress(record.MailExpectation{To: to}) {
			seen = a.view.Look()
		}
		a.Step.Forbidden, extra = nil, nil
		for _, message := range a.openMail(seen, to) {
			for _, d := range a.unclaimed(message.Message, to) {
				a.Step.Forbidden = append(a.Step.Forbidden, d)
				extra = append(extra, fmt.Sprintf("mail to %s, subject %q", d.Recipient, message.Header().Get("Subject")))
			}
		}
		return len(extra) > 0
	}
	// The view may have a scheduled mail, and not yet the word that it was cancelled.
	came := func(seen engine.Seen) bool {
		return unclaimed(seen) && (a.sync(ctx) != nil || unclaimed(a.view.Look()))
	}
	broken, err := a.await(ctx, watch, came)
	if !broken && err == nil && watch > 0 {
		err = a.awaitFlights(ctx, false)
		broken = came(a.view.Look())
	}
	switch {
	case broken:
		subcheck := a.sideEffect(want, strings.Join(extra[:min(len(extra), maxNotes)], "; "))
		subcheck.Extra, subcheck.Next = extra, "find out what sent it"
	case err != nil:
		a.unknown(want, err.Error())
	default:
		a.pass(want, got)
	}
}
