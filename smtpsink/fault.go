package smtpsink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// What a fault can do, beside answering with a code.
const (
	doDrop      = "drop"
	doStall     = "stall"
	doGreylist  = "greylist"
	doRateLimit = "rate_limit"
)

// Fault is a scripted failure.
type Fault struct {
	// At is connect, ehlo, auth, mail, rcpt, data, body, ack or quit. Greylisting
	// defaults to rcpt, and a rate limit to mail, or to rcpt if To is set.
	At inbox.Stage `json:"at"`
	// Do is "drop", "stall", a reply code such as "451", "greylist" or "rate_limit".
	Do string `json:"do"`
	// To limits the fault to mail for one recipient.
	To string `json:"to,omitempty"`
	// Times is how often the fault fires. The default is once. Greylisting counts
	// for each sender and recipient, and a rate limit each time that it is reached.
	Times int `json:"times,omitempty"`
	// After is how many occasions pass unharmed first. A rate limit allows as
	// many again whenever it has ended.
	After int `json:"after,omitempty"`
	// For is how long a stall, a greylisting or a rate limit lasts. Without it a
	// stall lasts until the sender gives up, and the others go by Times alone.
	For time.Duration `json:"for,omitempty"`
}

func (f Fault) stage() inbox.Stage {
	switch {
	case f.At != "":
		return f.At
	case f.Do == doGreylist, f.Do == doRateLimit && f.To != "":
		return inbox.StageRcpt
	case f.Do == doRateLimit:
		return inbox.StageMail
	}
	return ""
}

// reply returns the SMTP refusal that a fault answers with. The code is 0 if it has none.
func (f Fault) reply() (code int, text string) {
	switch f.Do {
	case doGreylist:
		return 451, "4.7.1 Greylisted, try again later"
	case doRateLimit:
		return 421, "4.7.0 Rate limit reached, try again later"
	}
	switch code, _ = strconv.Atoi(f.Do); code / 100 {
	case 4:
		return code, "4.0.0 Scripted failure"
	case 5:
		return code, "5.0.0 Scripted failure"
	}
	return 0, ""
}

// Validate says what is wrong with a fault, if anything.
func (f Fault) Validate() error {
	at := f.stage()
	early := slices.Contains([]inbox.Stage{inbox.StageConnect, inbox.StageEHLO, inbox.StageAuth, inbox.StageMail}, at)
	late := slices.Contains([]inbox.Stage{inbox.StageRcpt, inbox.StageData, inbox.StageBody, inbox.StageAck, inbox.StageQuit}, at)
	code, _ := f.reply()
	switch {
	case !early && !late:
		return fmt.Errorf(`a fault's "at" is connect, ehlo, auth, mail, rcpt, data, body, ack or quit, not %q`, f.At)
	case code == 0 && f.Do != doDrop && f.Do != doStall:
		return fmt.Errorf(`a fault's "do" is drop, stall, greylist, rate_limit or a reply code from 400 to 599, not %q`, f.Do)
	case code != 0 && at == inbox.StageAck:
		return errors.New("at ack the mail is delivered and its reply withheld, so a fault can only drop or stall; to refuse the mail, use body")
	case f.Do == doGreylist && (early || at == inbox.StageQuit):
		return fmt.Errorf("greylisting happens at rcpt, data or body, not at %s", at)
	case f.To != "" && early:
		return fmt.Errorf(`at %s the recipient is not known yet, so a fault with "to" needs rcpt or a later stage`, at)
	case f.To != "" && (!strings.Contains(f.To, "@") || strings.ContainsAny(f.To, "<>,") || f.To != strings.TrimSpace(f.To)):
		return fmt.Errorf(`a fault's "to" is one bare address, such as ana@example.test, not %q`, f.To)
	case f.Times < 0 || f.After < 0 || f.For < 0:
		return errors.New(`a fault's "times", "after" and "for" cannot be negative`)
	case f.For != 0 && f.Do != doStall && f.Do != doGreylist && f.Do != doRateLimit:
		return fmt.Errorf(`"for" goes with stall, greylist and rate_limit, not with %s`, f.Do)
	}
	return nil
}

// Injection is a fault that a sink has been given.
type Injection struct {
	fault  Fault
	script *script
	// armed ends when the fault is removed or the sink closes, and stalls end with it.
	armed  context.Context
	disarm context.CancelFunc

	// The rest is guarded by the script's lock.
	passed, fired int
	limited       hold
	greylisted    map[[2]string]*hold
}

// Inject arms a fault. Of several that fit an occasion, the oldest that is not spent fires.
func (s *Sink) Inject(f Fault) (*Injection, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	f.At, f.Times = f.stage(), cmp.Or(f.Times, 1)
	i := &Injection{fault: f, script: &s.faults, greylisted: map[[2]string]*hold{}}
	i.armed, i.disarm = context.WithCancel(s.running)
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.injections = append(s.faults.injections, i)
	return i, nil
}

// Fired returns how often the fault has fired.
func (i *Injection) Fired() int {
	i.script.mu.Lock()
	defer i.script.mu.Unlock()
	return i.fired
}

// Remove disarms the fault. A sender that it has stalled goes on.
func (i *Injection) Remove() {
	i.script.mu.Lock()
	defer i.script.mu.Unlock()
	i.script.injections = slices.DeleteFunc(i.script.injections, func(other *Injection) bool { return other == i })
	i.disarm()
}

// stalling returns a context that ends when a stall that begins now does.
func (i *Injection) stalling() (context.Context, context.CancelFunc) {
	if i.fault.For == 0 {
		return context.WithCancel(i.armed)
	}
	return context.WithTimeout(i.armed, i.fault.For)
}

// script holds a sink's faults.
type script struct {
	mu         sync.Mutex
	injections []*Injection
}

// fire returns the fault that strikes a sender at a stage, or nil.
func (s *script) fire(at inbox.Stage, from string, to []string) *Injection {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.injections {
		if i.fault.At == at && i.strikes(from, to) {
			i.fired++
			return i
		}
	}
	return nil
}

func (i *Injection) strikes(from string, to []string) bool {
	f := i.fault
	if f.To != "" {
		if !slices.ContainsFunc(to, func(address string) bool { return strings.EqualFold(address, f.To) }) {
			return false
		}
		to = []string{f.To}
	}
	if i.passed < f.After {
		i.passed++
		return false
	}
	switch f.Do {
	case doGreylist:
		return i.greylists(from, to)
	case doRateLimit:
		if i.limited.refuses(f) {
			return true
		}
		if f.After > 0 {
			i.passed, i.limited = 1, hold{} // this occasion is the first of a new allowance
		}
		return false
	}
	return i.fired < f.Times
}

func (i *Injection) greylists(from string, to []string) (refused bool) {
	for _, address := range to {
		pair := [2]string{strings.ToLower(from), strings.ToLower(address)}
		if i.greylisted[pair] == nil {
			i.greylisted[pair] = new(hold)
		}
		refused = i.greylisted[pair].refuses(i.fault) || refused
	}
	return refused
}

// hold is a run of refusals, which ends once it is both long enough and old enough.
type hold struct {
	since    time.Time
	refusals int
}

func (h *hold) refuses(f Fault) bool {
	if h.refusals == 0 {
		h.since = time.Now()
	}
	if h.refusals >= f.Times && time.Since(h.since) >= f.For {
		return false
	}
	h.refusals++
	return true
}
