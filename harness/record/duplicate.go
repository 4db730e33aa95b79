package record

import "time"

// Cause is where a duplicate came from.
type Cause string

// The causes of duplicates.
const (
	CallbackReplay    Cause = "callback_replay"    // the same event arrived more than once
	AgentRetry        Cause = "agent_retry"        // one event, several decisions
	ExecutorRetry     Cause = "executor_retry"     // one decision, several commands or sends
	ConcurrentWorkers Cause = "concurrent_workers" // one command, sent by different workers or hosts
	LostAck           Cause = "lost_ack"           // the mail was stored, but its sender never heard so
	BatchReplay       Cause = "batch_replay"       // a batch was repeated for those already served
	RecipientOverlap  Cause = "recipient_overlap"  // one command reaches a person twice, or recipients pile up
	CrashReplay       Cause = "crash_replay"       // the sender stopped between sending and marking, and sent again
	EventOverlap      Cause = "event_overlap"      // separate events each sent the same mail
	Undetermined      Cause = "undetermined"       // the evidence fits several causes
)

// Duplicate is a group of copies that one mailbox got.
type Duplicate struct {
	TraceID   string `json:"trace_id"`
	Recipient string `json:"recipient"`
	Subject   string `json:"subject"`
	Copies    int    `json:"copies"`
	// Messages are the copies' inbox IDs, oldest first.
	Messages []string `json:"messages"`
	// Basis says what makes them copies, such as a shared idempotency key.
	Basis string `json:"basis"`
	Cause Cause  `json:"cause"`
	// Because is the evidence for the cause, in a sentence.
	Because string `json:"because"`
	// Candidates are the causes that fit, and Decider the log line that would
	// decide among them. They are set when the cause is [Undetermined].
	Candidates []Cause `json:"candidates"`
	Decider    string  `json:"decider,omitempty"`
	// Differences lists what is not the same in all copies.
	Differences []string `json:"differences"`
	Remedy      string   `json:"remedy"`
	// Missing lists the recipients who should have got the mail too, and did not.
	Missing  []string `json:"missing"`
	Warnings []string `json:"warnings"`
	// Tree is the trace that led to the copies.
	Tree []Node `json:"tree"`
}

// Node is one point of a trace, with what it caused.
type Node struct {
	// Kind is a [Kind] of evidence, "attempt" or "message".
	Kind  string    `json:"kind"`
	Label string    `json:"label"`
	Time  time.Time `json:"time,omitzero"`
	// Fork marks where one chain became several.
	Fork     bool   `json:"fork,omitempty"`
	Children []Node `json:"children,omitempty"`
}
