package record

import "time"

// Guarantee is what a sender promises when it cannot know whether its mail was taken.
type Guarantee string

// The guarantees.
const (
	ExactlyOnce Guarantee = "exactly_once"  // no copy and no loss is excused
	AtLeastOnce Guarantee = "at_least_once" // a copy is excused where the sender could not know
	AtMostOnce  Guarantee = "at_most_once"  // a loss is excused after a crash
)

// HazardKind names something that happens to applications in production, and that a run can bring about.
type HazardKind string

// The hazards.
const (
	HazardReplay   HazardKind = "replay"   // a trigger comes again
	HazardRace     HazardKind = "race"     // a trigger or a form comes twice at once
	HazardRestart  HazardKind = "restart"  // the application is stopped and started
	HazardTempfail HazardKind = "tempfail" // one temporary refusal
	HazardReject   HazardKind = "reject"   // one recipient is always refused
	HazardLostAck  HazardKind = "lost_ack" // the mail is stored, and the answer is dropped
	HazardCrash    HazardKind = "crash"    // the application is killed while it sends
	HazardReplica  HazardKind = "replica"  // a second copy of the application works beside the first
	HazardScanner  HazardKind = "scanner"  // a link scanner goes before a click
)

// Hazard is one thing that a run did to the application on purpose.
type Hazard struct {
	Kind HazardKind `json:"kind"`
	// Time is when the trigger came again, the application was stopped, or the replica began to work.
	Time time.Time `json:"time"`
	// Idle says that the application had nothing queued when it was stopped, so that the stop excuses no copy.
	Idle bool `json:"idle,omitempty"`
	// Step is the step that asked for it, counted from 1.
	Step int `json:"step,omitempty"`
}
