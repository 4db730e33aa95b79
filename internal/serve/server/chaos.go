package server

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink"
)

// chaos is Mailpit's way to refuse mail. A trigger that is on is a fault, so replicas share it and /api/v1/faults lists it.
type chaos struct {
	sink *smtpsink.Sink
	mu   sync.Mutex
	// given holds the codes of the triggers that are off.
	given triggers
}

type triggers struct{ Sender, Recipient, Authentication trigger }

type trigger struct{ ErrorCode, Probability int }

// certain is the one probability, beside 0, at which a test gives the same result twice.
const certain = 100

func (t *triggers) byStage() map[inbox.Stage]*trigger {
	return map[inbox.Stage]*trigger{inbox.StageMail: &t.Sender, inbox.StageRcpt: &t.Recipient, inbox.StageAuth: &t.Authentication}
}

// withDefaults fills in Mailpit's codes.
func (t triggers) withDefaults() triggers {
	t.Sender.ErrorCode = cmp.Or(t.Sender.ErrorCode, 451)
	t.Recipient.ErrorCode = cmp.Or(t.Recipient.ErrorCode, 451)
	t.Authentication.ErrorCode = cmp.Or(t.Authentication.ErrorCode, 535)
	return t
}

func chaosFault(at inbox.Stage, code int) smtpsink.Fault {
	return smtpsink.Fault{At: at, Do: strconv.Itoa(code), Always: true}
}

// armed returns the triggers as they are now, and the faults that stand for them.
func (c *chaos) armed() (now triggers, faults []*smtpsink.Injection, err error) {
	now = c.given.withDefaults()
	all, err := c.sink.Injections()
	for _, injection := range slices.Backward(all) { // the oldest fires first
		fault := injection.Fault()
		code, _ := strconv.Atoi(fault.Do)
		if t := now.byStage()[fault.At]; t != nil && fault == chaosFault(fault.At, code) {
			*t, faults = trigger{code, certain}, append(faults, injection)
		}
	}
	return now, faults, err
}

func (c *chaos) show(x *exchange) error {
	c.mu.Lock()
	now, _, err := c.armed()
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return answer(x, now)
}

// set replaces all three triggers, or none.
func (c *chaos) set(x *exchange) error {
	want, err := decode[triggers](x)
	if err != nil {
		return err
	}
	want = want.withDefaults()
	for _, t := range want.byStage() {
		if t.ErrorCode < 400 || t.ErrorCode > 599 {
			return badRequest("ErrorCode must be from 400 to 599, not %d", t.ErrorCode)
		}
		if t.Probability != 0 && t.Probability != certain {
			return badRequest("Probability must be 0 or 100, not %d, so that a test gives the same result twice; "+
				`to refuse only some mail, POST a fault with "times", "after" or "to" to /api/v1/faults`, t.Probability)
		}
	}
	if err := c.arm(want); err != nil {
		return err
	}
	return answer(x, want)
}

// arm adds the new faults before it removes the old, so that no mail slips between them.
func (c *chaos) arm(want triggers) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, old, err := c.armed()
	for stage, t := range want.byStage() {
		if err == nil && t.Probability == certain {
			_, err = c.sink.Inject(chaosFault(stage, t.ErrorCode))
		}
		t.Probability = 0
	}
	for _, injection := range old {
		if err == nil {
			err = c.sink.Disarm(injection.ID())
		}
	}
	c.given = want
	return err
}
