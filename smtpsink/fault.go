package smtpsink

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	// Always makes the fault fire on every occasion, in place of Times.
	Always bool `json:"always,omitempty"`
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
	case f.Always && f.Times != 0:
		return errors.New(`a fault has "always" or "times", not both`)
	case f.For != 0 && f.Do != doStall && f.Do != doGreylist && f.Do != doRateLimit:
		return fmt.Errorf(`"for" goes with stall, greylist and rate_limit, not with %s`, f.Do)
	}
	return nil
}
