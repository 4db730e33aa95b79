// Package hazard explores a test that passes: it finds the places in its clean run, plans what can go wrong at
// each, and explains the trials that fail. It runs nothing itself. Scenarios and Go tests each play its scripts.
package hazard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

// Kind is the name of a hazard.
type Kind = record.HazardKind

// Kinds lists the hazards in the order in which they are tried and shown.
func Kinds() []Kind {
	return []Kind{
		record.HazardReplay, record.HazardRace, record.HazardRestart, record.HazardTempfail, record.HazardReject,
		record.HazardLostAck, record.HazardCrash, record.HazardReplica, record.HazardScanner,
	}
}

// Parse reads the names of hazards.
func Parse[T ~string](names []T) ([]Kind, error) {
	var kinds []Kind
	for _, name := range names {
		if !slices.Contains(Kinds(), Kind(name)) {
			return nil, fmt.Errorf("there is no hazard %q; the hazards are %s", name, strings.Trim(fmt.Sprint(Kinds()), "[]"))
		}
		kinds = append(kinds, Kind(name))
	}
	return kinds, nil
}

// Test is what the record of a clean run does not say about a test.
type Test struct {
	// Steps are the test's own, which the record has first and in this order.
	Steps []Step
	// Skip are the hazards that are not tried anywhere.
	Skip []Kind
	// App says that the run starts the application, and Idle that it can ask whether that has work left.
	App, Idle bool
	// SharedSink says that others use the sink too.
	SharedSink bool
	// Clock says that the application follows the run's clock, and ClockByCall that it is told the time.
	Clock, ClockByCall bool
	// Isolated says that each run has its state and its ports to itself.
	Isolated bool
	// Parallel is how many trials may run at once.
	Parallel int
}

// Step is one of a test's steps.
type Step struct {
	Kind record.StepKind
	Skip []Kind
	// Reads says that it is a request that changes nothing, such as a GET.
	Reads bool
	// Repeats says that it is a repeat or a race already, or a click with a scanner.
	Repeats bool
	// InBrowser says that it acts in a real browser, where a form is sent only once.
	InBrowser bool
	// Drains says how a drained step knows.
	Drains Proof
	// Uses are the steps whose saved values it needs.
	Uses []int
	// LateAddress says that a mail step's recipient is known only during the run.
	LateAddress bool
}

// Proof is how a drained step knows that the sender has nothing left.
type Proof int

// The kinds of drained step.
const (
	ByCount    Proof = iota // it waits for a value that holds only at its place in the test
	ByWord                  // the test says so
	EmptyQueue              // it waits for an empty queue, and so can be asked at any time
)

// Hazard is one hazard at one place.
type Hazard struct {
	Kind Kind
	// Step is the trigger, the form, the click, the step that claims the mail, or the one that a restart follows.
	Step int
	// Row is the step or the delivery, and Place says in full where the hazard is.
	Row, Place string

	// mail and fault are set for a hazard that meets a delivery.
	mail  *delivery
	fault Fault
	// unfit says why the hazard cannot be tried.
	unfit string
}

// Fault is a fault for the sink. To is an address of the clean run.
type Fault struct {
	At     inbox.Stage
	Do, To string
	After  int
	Always bool
}

// NeedsApp says that the fault acts on the application's process.
func (f Fault) NeedsApp() bool {
	return f.Do == string(record.HazardCrash) || f.Do == string(record.HazardReplica)
}

// Did says in a sentence what the hazard does to the application.
func (h Hazard) Did() string {
	switch h.Kind {
	case record.HazardReplay:
		return fmt.Sprintf("The trigger (%s) was sent again.", h.Row)
	case record.HazardRace:
		return fmt.Sprintf("The same request (%s) was sent twice at once.", h.Row)
	case record.HazardRestart:
		return fmt.Sprintf("The application was restarted (%s).", h.Place)
	case record.HazardScanner:
		return fmt.Sprintf("A link scanner opened the link before the person did (%s).", h.Row)
	case record.HazardTempfail:
		return fmt.Sprintf("The %s was refused once with %s, which asks for another try.", h.mail, h.fault.Do)
	case record.HazardReject:
		return fmt.Sprintf("All mail to %s was refused for good.", h.mail.name)
	case record.HazardLostAck:
		return fmt.Sprintf("The %s was stored, and the answer that says so was lost.", h.mail)
	case record.HazardReplica:
		return fmt.Sprintf("A second copy of the application worked while the first was sending the %s.", h.mail)
	}
	if h.fault.At == inbox.StageAck {
		return fmt.Sprintf("The application was killed just after the %s was stored, and started again.", h.mail)
	}
	return fmt.Sprintf("The application was killed just before the %s went out, and started again.", h.mail)
}

func find(hazards []Hazard, kinds ...Kind) (Hazard, bool) {
	for _, kind := range kinds {
		if i := slices.IndexFunc(hazards, func(h Hazard) bool { return h.Kind == kind }); i >= 0 {
			return hazards[i], true
		}
	}
	return Hazard{}, false
}
