package hazard

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// The causes of failures that are no duplicates.
const (
	FailsClean     record.Cause = "fails_clean"     // the test fails without any hazard
	NotRepeatable  record.Cause = "not_repeatable"  // it passes only once
	RetryMissing   record.Cause = "retry_missing"   // a temporary refusal loses the mail
	RefusalRetried record.Cause = "refusal_retried" // a final refusal is tried again
	BatchAborted   record.Cause = "batch_aborted"   // one recipient's refusal costs the others their mail
	CrashLoss      record.Cause = "crash_loss"      // a crash loses the mail
	JobStuck       record.Cause = "job_stuck"       // the job stays queued, and is not sent
	StateLost      record.Cause = "state_lost"      // something was kept only in memory
	LinkSpent      record.Cause = "link_spent"      // opening a link acts
	RepeatBreaks   record.Cause = "repeat_breaks"   // a repeat is answered with an error, or changes something
	NoRecovery     record.Cause = "no_recovery"     // the application does not get over the hazard in some other way
	NeverStarted   record.Cause = "never_started"   // the application did not start, before any hazard
	NeverFired     record.Cause = "never_fired"     // the hazard did not happen
)

// maxSeen is how much of what a check saw goes into a sentence.
const maxSeen = 300

// Failure is one thing that is wrong, however many trials show it.
type Failure struct {
	// Trial is the worst and simplest of them, and Others are the rest.
	Trial  *Trial
	Others []*Trial
	Cause  record.Cause
	// Did, Happened, Because and Remedy are sentences.
	Did, Happened, Because, Remedy string

	// key is the same for trials that fail for the same reason.
	key string
}

// Explain says why a trial that failed did so.
func (t *Trial) Explain() Failure {
	f := Failure{Trial: t}
	var did []string
	// A restart goes before the replay that it is paired with.
	for _, h := range slices.SortedStableFunc(slices.Values(t.Hazards), func(a, b Hazard) int { return cmp.Compare(a.turn(), b.turn()) }) {
		did = append(did, h.Did())
	}
	if t.Variant == Later {
		did = append(did, fmt.Sprintf("The clock moved on by %s.", wording.Duration(t.Script.lastAdvance())))
	}
	f.Did = cmp.Or(strings.Join(did, " "), "Nothing: the test ran as it is written.")
	if len(t.Verdict.Duplicates) > 0 {
		t.explainCopies(&f)
	} else {
		t.explainCheck(&f)
	}
	switch h, _ := find(t.Hazards, record.HazardReplay, record.HazardRace); f.Cause {
	case record.CallbackReplay:
		f.key = fmt.Sprint(f.Cause, h.Step)
	case record.LostAck, record.CrashReplay:
		f.key = f.Remedy // both leave the sender in doubt, and it may answer both in one wrong way
	default:
		f.key = string(f.Cause) + " " + f.key
	}
	f.Happened, f.Because = t.tidy(f.Happened), t.tidy(f.Because)
	return f
}

func (h Hazard) turn() int {
	return map[Kind]int{record.HazardRace: -1, record.HazardRestart: 1, record.HazardReplay: 2}[h.Kind]
}

func (s *Script) lastAdvance() (by time.Duration) {
	for _, move := range s.Moves {
		if move.Op == Advance {
			by = move.For
		}
	}
	return by
}

// stepOfScript is a step's number as the judge has it. The hazards' places count the test's own steps.
var stepOfScript = regexp.MustCompile(` of step \d+`)

func (t *Trial) explainCopies(f *Failure) {
	d := t.Verdict.Duplicates[0]
	f.Happened = fmt.Sprintf("%s got %d copies of %q.", d.Recipient, d.Copies, wording.Shorten(d.Subject, maxSeen))
	if more := len(t.Verdict.Duplicates) - 1; more > 0 {
		f.Happened += fmt.Sprintf(" %s came more than once too.", wording.Plural(more, "other mail"))
	}
	f.Cause, f.Because, f.Remedy = d.Cause, sentence(stepOfScript.ReplaceAllString(d.Because, "")), d.Remedy
	if cause := t.causeOfExtraMail(); d.Cause == record.Undetermined && cause != NoRecovery {
		f.Cause = cause
		f.Because, f.Remedy = advice(cause)
	} else if d.Cause == record.CallbackReplay {
		f.Remedy += mayBeMeant
	}
	if (f.Cause == record.LostAck || f.Cause == record.CrashReplay) && t.overKeyedAPI() {
		f.Remedy = "Send an Idempotency-Key that is made from the job, with the same content on every try. The provider then drops the repeat."
	}
}

// causeOfExtraMail goes by the hazard, since without it there was none.
func (t *Trial) causeOfExtraMail() record.Cause {
	h, _ := find(t.Hazards, record.HazardReplay, record.HazardRace, record.HazardReplica, record.HazardCrash, record.HazardLostAck,
		record.HazardRestart, record.HazardTempfail, record.HazardReject)
	return cmp.Or(map[Kind]record.Cause{
		record.HazardReplay: record.CallbackReplay, record.HazardRace: record.CallbackReplay, record.HazardReplica: record.ConcurrentWorkers,
		record.HazardCrash: record.CrashReplay, record.HazardRestart: record.CrashReplay, record.HazardLostAck: record.LostAck,
		record.HazardTempfail: record.BatchReplay, record.HazardReject: record.BatchReplay,
	}[h.Kind], NoRecovery)
}

func (t *Trial) isLoss(check record.Check) bool {
	step := t.stepOf(check)
	return step.Kind == record.StepMail && step.Absent && len(step.Mismatched) == 0 || strings.HasPrefix(check.Name, checkTemporary)
}

// decisive returns the first of the checks that give the trial its state.
func (t *Trial) decisive() record.Check {
	open := t.open()
	if len(open) == 0 {
		return record.Check{Name: "the run", Want: "a verdict", Got: "none"}
	}
	// A fault that never fired is the result of whatever else went wrong.
	rank := func(check record.Check) int {
		order := []record.State{record.SideEffect, record.Partial, record.Unverified}
		return 2*slices.Index(order, stateOf(check)) + map[bool]int{true: 1}[t.stepOf(check).Kind == record.StepFault]
	}
	return slices.MinFunc(open, func(a, b record.Check) int { return cmp.Compare(rank(a), rank(b)) })
}

// causeOfNewMail is for unasked mail that is no duplicate. It blames a retry only if there is mail that may have been repeated.
func (t *Trial) causeOfNewMail() record.Cause {
	subjects := map[string][]string{}
	var twice, sameSubject bool
	for _, m := range t.Record.Messages {
		subject := m.Header().Get("Subject")
		for _, to := range m.Recipients() {
			twice, sameSubject = twice || subjects[to] != nil, sameSubject || slices.Contains(subjects[to], subject)
			subjects[to] = append(subjects[to], subject)
		}
	}
	_, crashed := find(t.Hazards, record.HazardCrash)
	switch cause := t.causeOfExtraMail(); {
	case cause == record.CrashReplay && !crashed && !sameSubject:
		return StateLost
	case !twice && cause != record.CallbackReplay && cause != record.ConcurrentWorkers:
		return NoRecovery
	default:
		return cause
	}
}

func (t *Trial) explainCheck(f *Failure) {
	check := t.decisive()
	step, got := t.stepOf(check), wording.Excerpt(check.Got, maxSeen)
	f.Happened = fmt.Sprintf("%q did not pass. Wanted: %s. Seen: %s.", check.Name, wording.Excerpt(check.Want, maxSeen), got)
	switch {
	case len(t.Hazards) == 0 && t.Variant == Again:
		f.Cause = NotRepeatable
	case len(t.Hazards) == 0:
		f.Cause = FailsClean
	case step.Kind == record.StepApp && t.Record.Steps[0].Blocked, step.Kind == record.StepApp && len(t.Record.Steps) == 1:
		f.Cause, f.Happened = NeverStarted, "The application did not start: "+got+"."
	case step.Kind == record.StepFault:
		f.Cause, f.Happened = NeverFired, sentence(got)
	case strings.HasPrefix(check.Name, checkPermanent):
		f.Cause, f.Happened = RefusalRetried, "The application made "+got+"."
	case check.SideEffect && (check.Name == checkOtherMail || step.Kind == record.StepNoMail):
		f.Cause, f.Happened = t.causeOfNewMail(), "Mail came that nobody asked for: "+got+"."
	case t.isLoss(check):
		f.Cause = t.causeOfLoss()
		if slices.ContainsFunc(t.open(), func(c record.Check) bool { return t.stepOf(c).Kind == record.StepDrained }) {
			f.Cause = JobStuck
		}
		if len(step.Recipients) > 0 {
			f.Happened = t.describeLoss(step, check)
		}
	case step.Kind == record.StepDrained && len(t.Script.Faults) > 0:
		f.Cause = JobStuck // the probe held in the clean run
	default:
		f.Cause, f.key = t.causeOfBreak(step), t.keyOf(check)
	}
	f.Because, f.Remedy = advice(f.Cause)
	if f.Remedy == "" {
		f.Remedy = sentence(cmp.Or(check.Next, "see the trial's timeline"))
	}
	if t.Verdict.State == record.Unverified && !slices.Contains([]record.Cause{NotRepeatable, FailsClean, NeverFired, NeverStarted}, f.Cause) {
		f.Because = "Not certain. " + f.Because
		if t.isLoss(check) && t.Verdict.End != record.EndDrained && f.Cause != JobStuck {
			f.Remedy += " If it retries later than the test waits, raise within or give the test a clock; idle or a drained step confirms a loss."
		}
	}
}

func (t *Trial) describeLoss(step record.Step, check record.Check) string {
	mail := "The mail"
	if to := step.Recipients[0]; to != "" {
		mail += " to " + to
	}
	sameReader := func(other record.Step) bool {
		return other.Kind == record.StepMail && !other.Started.Equal(step.Started) && slices.Equal(other.Recipients, step.Recipients)
	}
	if slices.ContainsFunc(t.Record.Steps, sameReader) {
		which := cmp.Or(step.Place, step.Name)
		if step.Expect != nil && step.Expect.Mail != nil && step.Expect.Mail.Subject != "" {
			which = fmt.Sprintf("subject %q", step.Expect.Mail.Subject)
		}
		mail += " (" + which + ")"
	}
	if _, why, confirmed := strings.Cut(check.Got, ", and "); confirmed && check.Status == record.Fail {
		return fmt.Sprintf("%s never came, and %s.", mail, why)
	}
	return fmt.Sprintf("%s did not come within %s.", mail, wording.Duration(check.Waited))
}

func (t *Trial) causeOfLoss() record.Cause {
	h, _ := find(t.Hazards, record.HazardCrash, record.HazardTempfail, record.HazardReject, record.HazardLostAck, record.HazardRestart, record.HazardScanner)
	return cmp.Or(map[Kind]record.Cause{
		record.HazardCrash: CrashLoss, record.HazardTempfail: RetryMissing, record.HazardReject: BatchAborted,
		record.HazardLostAck: BatchAborted, record.HazardRestart: StateLost, record.HazardScanner: LinkSpent,
	}[h.Kind], NoRecovery)
}

func (t *Trial) causeOfBreak(step record.Step) record.Cause {
	h, _ := find(t.Hazards, record.HazardScanner, record.HazardReplay, record.HazardRace, record.HazardRestart, record.HazardCrash)
	builtOnState := steps.Of(step.Kind).UsesLink || step.Kind == record.StepEffect
	switch {
	case step.Kind == record.StepApp || step.Kind == record.StepDrained || step.Kind == record.StepRestart:
		return NoRecovery
	case h.Kind == record.HazardScanner:
		return LinkSpent
	case h.Kind == record.HazardReplay || h.Kind == record.HazardRace:
		return RepeatBreaks
	case h.Kind != "" && builtOnState:
		return StateLost
	}
	return NoRecovery
}

// keyOf names a check in a way that holds for every script.
func (t *Trial) keyOf(check record.Check) string {
	kind, before := t.stepOf(check).Kind, 0
	if kind == "" {
		return t.tidy(check.Name)
	}
	for _, step := range t.Record.Steps[:check.Step-1] {
		if step.Kind == kind && kind != record.StepDrained {
			before++
		}
	}
	return fmt.Sprint(kind, before)
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	if first := text[0]; first >= 'a' && first <= 'z' && !strings.Contains(strings.Fields(text)[0], "@") {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

// group makes one failure of the trials that fail for one reason. The worst come first.
func group(trials []*Trial) []Failure {
	var failures []Failure
	for _, state := range []record.State{record.SideEffect, record.Partial, record.Unverified} {
		for _, t := range trials {
			if !t.Failed() || t.Verdict.State != state {
				continue
			}
			f := t.Explain()
			if i := slices.IndexFunc(failures, func(known Failure) bool { return known.key == f.key }); i >= 0 {
				failures[i].Others = append(failures[i].Others, t)
			} else {
				failures = append(failures, f)
			}
		}
	}
	return failures
}
