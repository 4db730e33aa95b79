package record

import "time"

// Status is the outcome of one check.
type Status string

// The statuses of a check.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Unknown Status = "unknown" // no decisive evidence, or blocked by an earlier step
	Review  Status = "review"  // a person must look
)

// Check is one thing that should hold, and what was seen of it.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Want   string `json:"want"`
	Got    string `json:"got"`
	// SideEffect says that the failure is something done, not something left undone.
	SideEffect bool `json:"side_effect,omitempty"`
	// Step counts from 1. It is 0 for a check that the judge makes unasked.
	Step int `json:"step,omitempty"`
	// Looked is when the last look was taken, and Waited how long that was into the step.
	Looked time.Time     `json:"looked,omitzero"`
	Waited time.Duration `json:"waited,omitempty"`
	// Missing and Extra list what should have been there, and what should not.
	Missing []string `json:"missing,omitempty"`
	Extra   []string `json:"extra,omitempty"`
	// Notes are near misses, refused attempts and the like.
	Notes []string `json:"notes,omitempty"`
	// Caveats are those of the notes that matter even if the check passed, each with its kind.
	Caveats []Caveat `json:"caveats,omitempty"`
	// Next is what to do about it.
	Next string `json:"next,omitempty"`
}

// CaveatKind says why a pass should not hide a note.
type CaveatKind string

// The kinds of caveat.
const (
	CaveatWarning    CaveatKind = "warning"     // a rule that would fail under strict
	CaveatNotChecked CaveatKind = "not_checked" // something that the run could not look at
	CaveatTolerated  CaveatKind = "tolerated"   // a copy or a loss that the guarantee excuses
)

// Caveat is a note that a green verdict shows.
type Caveat struct {
	Kind CaveatKind `json:"kind"`
	// Rule is a warning's, and the name by which it is waived.
	Rule string `json:"rule,omitempty"`
	Text string `json:"text"`
}

// String returns the caveat as it stands among a check's notes.
func (c Caveat) String() string {
	switch c.Kind {
	case CaveatWarning:
		return "warning " + c.Rule + " " + c.Text
	case CaveatNotChecked:
		return "not checked: " + c.Text
	default:
		return string(c.Kind) + ": " + c.Text
	}
}

// State is the outcome of a run. Only [Complete] is green.
type State string

// The states of a run, worst first.
const (
	SideEffect State = "side_effect" // something happened that nobody asked for
	Partial    State = "partial"     // something required is confirmed wrong or missing
	Unverified State = "unverified"  // a check is unknown or needs review, or nothing was checked
	Complete   State = "complete"    // every check passed
)

// Worst returns the worst of the states. Of none, it is [Unverified].
func Worst(states ...State) State {
	for _, bad := range []State{SideEffect, Partial, Unverified, Complete} {
		for _, state := range states {
			if state == bad {
				return bad
			}
		}
	}
	return Unverified
}

// ExitCode returns the status that the command line exits with for the state.
func (s State) ExitCode() int {
	switch s {
	case Complete:
		return 0
	case Partial:
		return 1
	case SideEffect:
		return 4
	default:
		return 3
	}
}

// Piece is one of the four pieces of evidence.
type Piece string

// The four pieces of evidence.
const (
	PieceDecision Piece = "decision"
	PieceCommand  Piece = "command"
	PieceMessage  Piece = "message"
	PieceEffect   Piece = "effect"
)

// Verdict is the judgement of a [Record]. Its lists are never nil.
type Verdict struct {
	Name    string `json:"name"`
	TraceID string `json:"trace_id"`
	State   State  `json:"state"`
	// Next is what the state calls for.
	Next string `json:"next"`
	// RetrySafe says that running the job again cannot send anyone a second
	// copy, and Retry says why, or why not.
	RetrySafe bool   `json:"retry_safe"`
	Retry     string `json:"retry"`
	End       End    `json:"end"`
	// Pieces are the pieces of evidence that the run had.
	Pieces     []Piece     `json:"pieces"`
	Checks     []Check     `json:"checks"`
	Duplicates []Duplicate `json:"duplicates"`
	// Missing and Extra gather those of the checks.
	Missing []string `json:"missing"`
	Extra   []string `json:"extra"`
}
