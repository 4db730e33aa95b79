package view

import (
	"cmp"
	"encoding/base64"
	"html/template"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// The most messages and attempts of one run that a page shows. The record has them all.
const (
	maxMails    = 20
	maxAttempts = 50
)

// Run is a run or a trace as the template "run" shows it, with its secrets masked.
type Run struct {
	record.Verdict
	// Headline says what went wrong, and Caveats what a pass does not prove.
	Headline string
	Caveats  []string
	// Recorded is false for a run that was only planned.
	Recorded bool
	Started  time.Time
	Took     time.Duration
	// Open are the checks that did not pass, the most urgent first.
	Open, Passed []Check
	Chain        []Piece
	Groups       []Copies
	Timeline     []record.Node
	Events       []Event
	Waterfall    *Waterfall
	Steps        []Step
	Mails        []Mail
	Attempts     []inbox.Attempt
	// These count what is not shown.
	MoreMails, MoreAttempts, MoreGroups, MoreEvents int
}

// Check is a check with what went wrong, if anything did.
type Check struct {
	record.Check
	Fault string
	// Blocked says that its step was not done.
	Blocked bool
}

// Step is a step with its pictures.
type Step struct {
	record.Step
	Number   int
	Status   record.Status
	Took     time.Duration
	Pictures []Picture
	// About is the mail that a review is about.
	About *Mail
}

// Picture is a screenshot.
type Picture struct {
	Of     string
	Source template.URL
}

// Page is what the runs on one page share.
type Page struct {
	// Frames is how many more mails the page may render, and Bytes how much more of mail and
	// pictures it may hold. Past either, a mail is shown as text and a picture is left out.
	Frames, Bytes int
	// Scripted says that the page loads a folded frame when it is unfolded, and Folded that the next run is folded.
	Scripted, Folded bool
}

// NewPage returns a page with room for as much as a browser opens with ease.
func NewPage() *Page { return &Page{Frames: 200, Bytes: 64 << 20} }

func (p *Page) fits(bytes int) bool {
	if bytes > p.Bytes {
		return false
	}
	p.Bytes -= bytes
	return true
}

// builder prepares one run.
type builder struct {
	page   *Page
	rec    *record.Record
	cache  *lineage.Cache
	masker *mask.Masker
	clock  lineage.Clock
	// indexOf finds a message by its ID.
	indexOf map[string]int
}

// Run prepares a run for the page. The record may be nil. href says where the whole of a message is, by its index.
func (p *Page) Run(rec *record.Record, verdict record.Verdict, href func(index int) string) Run {
	return p.RunWith(rec, verdict, nil, href)
}

// RunWith is [Page.Run] for a caller that has decoded the mail already.
func (p *Page) RunWith(rec *record.Record, verdict record.Verdict, cache *lineage.Cache, href func(index int) string) Run {
	cache = cmp.Or(cache, new(lineage.Cache))
	b := builder{page: p, rec: rec, cache: cache, masker: secrets.Of(rec, cache), clock: lineage.ClockOf(rec), indexOf: map[string]int{}}
	run := Run{Verdict: mask.Value(b.masker, verdict)}
	run.Headline = judge.Headline(rec, run.Verdict)
	for _, check := range judge.Ranked(rec, run.Checks) {
		shown := Check{Check: check}
		shown.Looked = dated(b.clock, check.Looked)
		if check.Status == record.Pass {
			run.Passed = append(run.Passed, shown)
			continue
		}
		shown.Fault = judge.Fault(rec, check)
		shown.Blocked = rec != nil && check.Step > 0 && check.Step <= len(rec.Steps) && rec.Steps[check.Step-1].Blocked
		run.Open = append(run.Open, shown)
	}
	if rec != nil {
		b.addRecord(&run, href)
	}
	return run
}

func (b *builder) addRecord(run *Run, href func(int) string) {
	rec := b.rec
	for i, m := range rec.Messages {
		b.indexOf[m.ID] = i
	}
	run.Recorded, run.Started, run.Took = true, rec.Started, Elapsed(rec, rec.Started, rec.Closed)
	if run.State == record.Complete {
		run.Caveats = judge.Caveats(rec, run.Verdict)
	}
	run.Mails = b.mails(run.Verdict, href)
	run.MoreMails = len(rec.Messages) - len(run.Mails)
	for _, group := range run.Duplicates {
		datedTree(b.clock, group.Tree)
	}
	run.Groups = b.copies(run.Duplicates)
	run.MoreGroups = len(run.Duplicates) - len(run.Groups)

	masked := mask.Value(b.masker, rec)
	run.Chain = chain(masked, *run, b.clock)
	run.Waterfall = waterfall(masked, run.Mails)
	run.Timeline = mask.Value(b.masker, diagnose.Timeline(diagnose.Input{Graph: lineage.New(rec, b.cache), Claimed: claimed(rec)}))
	datedTree(b.clock, run.Timeline)
	all := events(masked, b.clock)
	run.Events, run.MoreEvents = all[:min(len(all), maxEvents)], max(0, len(all)-maxEvents)
	for _, i := range first(maxAttempts, len(masked.Attempts), func(i int) bool { return len(masked.Attempts[i].Failures) > 0 }) {
		attempt := masked.Attempts[i]
		attempt.Started = dated(b.clock, attempt.Started)
		run.Attempts = append(run.Attempts, attempt)
	}
	run.MoreAttempts = len(masked.Attempts) - len(run.Attempts)
	run.Steps = b.steps(masked, *run)
}

func (b *builder) steps(masked *record.Record, run Run) []Step {
	worst := map[int]record.Status{}
	for _, check := range slices.Backward(ByUrgency(run.Checks)) {
		worst[check.Step] = check.Status
	}
	var all []Step
	for i, step := range masked.Steps {
		shown := Step{Step: step, Number: i + 1, Status: worst[i+1], Took: Elapsed(masked, step.Started, step.Ended)}
		shown.Started = dated(b.clock, step.Started)
		for _, shot := range step.Screenshots {
			if len(shot.PNG) > 0 && b.page.fits(len(shot.PNG)) {
				source := "data:image/png;base64," + base64.StdEncoding.EncodeToString(shot.PNG)
				shown.Pictures = append(shown.Pictures, Picture{shot.Of, template.URL(source)})
			}
		}
		if step.Kind == record.StepReview {
			anchor := MailAnchor(b.rec, ReviewedMail(b.rec, i))
			if at := slices.IndexFunc(run.Mails, func(m Mail) bool { return m.Anchor == anchor }); at >= 0 {
				shown.About = &run.Mails[at]
			}
		}
		all = append(all, shown)
	}
	return all
}

// first picks up to limit of the indexes below n, and returns them in order. Each test picks before the next, and the rest come last.
func first(limit, n int, tests ...func(int) bool) []int {
	var picked []int
	for _, wanted := range append(tests, func(int) bool { return true }) {
		for i := 0; i < n && len(picked) < limit; i++ {
			if wanted(i) && !slices.Contains(picked, i) {
				picked = append(picked, i)
			}
		}
	}
	slices.Sort(picked)
	return picked
}

func claimed(rec *record.Record) map[record.Delivery]bool {
	claims := map[record.Delivery]bool{}
	for _, step := range rec.Steps {
		for _, delivery := range step.Claims {
			claims[delivery] = true
		}
	}
	return claims
}

// ByUrgency sorts a copy of the checks: side effects, failures, reviews, unknowns, passes.
func ByUrgency(checks []record.Check) []record.Check { return judge.Ranked(nil, checks) }
