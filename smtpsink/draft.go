package smtpsink

import (
	"context"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
)

const (
	// maxTranscriptLines leaves room for a transaction with the most recipients.
	maxTranscriptLines = 2500
	maxLineText        = 1000
	masked             = "***"
)

// draft is an attempt as it is being written. One goroutine owns it; the store
// and the in-flight list get copies.
type draft struct {
	inbox.Attempt
	sink *Sink
	// concluded says that the outcome is known, so what follows does not move Ended.
	concluded bool
	// unsaved says that the store lacks something that matters.
	unsaved bool
	listed  bool
	// queued says that a provider's route can name the mail later, and holding is set once the schedule knows it.
	queued  bool
	holding *heldAttempt
	// whenStored is called once the store has the attempt as it is now.
	whenStored []func()
}

// fire returns the fault that is due at a stage, or nil.
func (d *draft) fire(at inbox.Stage, from string, to []string) (*Injection, error) {
	injection, err := d.sink.faults.fire(at, from, to)
	if injection != nil {
		d.whenStored = append(d.whenStored, injection.recorded)
	}
	return injection, err
}

// note adds a line to the transcript.
func (d *draft) note(speaker inbox.Speaker, text string) {
	switch {
	case len(d.Transcript) > maxTranscriptLines:
		return
	case len(d.Transcript) == maxTranscriptLines:
		speaker, text = inbox.Remark, "the rest of the transcript is left out"
	}
	d.Transcript = append(d.Transcript, inbox.Line{Time: d.sink.config.now(), Speaker: speaker, Text: text})
}

func clipLine(text string) string {
	if len(text) > maxLineText {
		return text[:maxLineText] + "..."
	}
	return text
}

// fail records a failure. One that the sender is not told of goes into the transcript as a remark.
func (d *draft) fail(f inbox.Failure) {
	if f.Code == 0 {
		d.note(inbox.Remark, f.Text)
	}
	d.Failures, d.unsaved = append(d.Failures, f), true
}

// noReply returns the failure of a drop or a stall.
func (i *Injection) noReply(recipient string) inbox.Failure {
	text := "scripted fault: the connection was dropped without a reply"
	if i.fault.Do == doStall {
		text = "scripted fault: the reply was held back"
	}
	return inbox.Failure{At: i.fault.At, Recipient: recipient, Text: text, Scripted: true}
}

// withhold plays a drop or a stall whose failure has just been recorded, and
// reports whether the sender is to be answered after all. The failure is stored
// first, since a sender that gives up may be back at once. The function waits
// for the end of the stall, and reports whether the sender stayed for it.
func (d *draft) withhold(injection *Injection, stays func(stall context.Context) bool) bool {
	if injection.fault.Do == doDrop {
		return false
	}
	stall := injection.hold()
	d.list()
	d.sync()
	stayed := stays(stall.ctx)
	dropped := stall.end()
	d.whenStored = append(d.whenStored, stall.recorded)
	switch {
	case d.sink.running.Err() != nil:
		d.note(inbox.Remark, sinkClosed)
		d.unsaved = true
	case !stayed, dropped:
		d.unheard()
	default:
		d.retract("the stall ended, and the sender had stayed")
		return true
	}
	return false
}

// retract takes back the last failure, which was stored in case the sender gave up.
func (d *draft) retract(why string) {
	d.Failures, d.unsaved = d.Failures[:len(d.Failures)-1], true
	d.note(inbox.Remark, why)
}

// unheard marks the last failure as one that the sender did not stay for.
func (d *draft) unheard() {
	d.Failures[len(d.Failures)-1].Unheard, d.unsaved = true, true
	d.note(inbox.Remark, leftEarly)
}

// Remarks that SMTP and the provider APIs share.
const (
	leftEarly  = "the sender left before the reply"
	sinkClosed = "the sink was closed"
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func faultsUnread(err error) string {
	return "The shared faults could not be read: " + oneLine(err.Error())
}

func notStored(err error) string {
	return "The message could not be stored: " + oneLine(err.Error())
}

// conclude fixes the time of the outcome.
func (d *draft) conclude() {
	if !d.concluded {
		d.concluded, d.Ended = true, d.sink.config.now()
	}
}

func (d *draft) snapshot() inbox.Attempt {
	if d.ID == "" {
		d.ID = d.sink.newID()
	}
	a := d.Attempt
	a.Envelope.To = slices.Clip(a.Envelope.To)
	if a.Envelope.To == nil {
		a.Envelope.To = []string{}
	}
	a.Failures = slices.Clone(a.Failures)
	return a
}

// addFunc is [inbox.Store.Add], or something that does more.
type addFunc func(inbox.Attempt, ...inbox.Message) error

// save stores the attempt, together with messages that it delivers now or has the sink hold.
func (d *draft) save(messages ...inbox.Message) error {
	return d.saveBy(d.sink.config.Store.Add, messages)
}

func (d *draft) saveBy(add addFunc, messages []inbox.Message) error {
	a := d.snapshot()
	a.Transcript = slices.Clone(a.Transcript)
	if !d.concluded {
		a.Ended = d.sink.config.now()
	}
	var due, held []inbox.Message
	for _, m := range messages {
		m.Attempt, m.Via, m.Received, m.User = a.ID, a.Via, a.Ended, a.User
		if d.sink.config.Clock != nil && m.Provider != nil && m.Provider.Due.After(a.Ended) {
			held = append(held, m)
			continue
		}
		due = append(due, m)
		a.Delivered = append(a.Delivered, m.ID)
	}
	var err error
	switch {
	case len(held) > 0, len(due) > 0 && d.queued:
		d.holding, err = d.sink.schedule.hold(add, a, due, held)
	case d.holding != nil:
		err = d.sink.schedule.replace(d.holding, a)
	default:
		err = add(a, due...)
	}
	if err == nil {
		d.Delivered, d.unsaved = a.Delivered, false
	}
	return err
}

// sync stores the attempt if it has changed. A store that fails here has lost
// an explanation but no mail, and there is nobody to tell.
func (d *draft) sync() {
	if d.unsaved {
		_ = d.save()
		d.unsaved = false
	}
	for _, tell := range d.whenStored {
		tell()
	}
	d.whenStored = nil
}

// list puts the attempt, as it is now, in the sink's in-flight list.
func (d *draft) list() {
	a := d.snapshot()
	a.Transcript, a.Body = nil, nil
	d.sink.mu.Lock()
	defer d.sink.mu.Unlock()
	d.sink.inFlight[a.ID], d.listed = a, true
}

// unlist stores the attempt and only then takes it out of the in-flight list.
func (d *draft) unlist() {
	d.sync()
	if d.listed {
		d.sink.mu.Lock()
		defer d.sink.mu.Unlock()
		delete(d.sink.inFlight, d.ID)
		d.listed = false
	}
}
