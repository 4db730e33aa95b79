package view

import (
	"cmp"
	"encoding/base64"
	"html/template"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// The most messages and attempts of one run that a page shows. The record has them all.
const (
	maxMails    = 20
	maxAttempts = 50
)

// Run is a run or a trace as the template "run" shows it, with its secrets masked.
type Run struct {
	record.Verdict
	// Recorded is false for a run that was only planned.
	Recorded bool
	Started  time.Time
	Took     time.Duration
	// Open are the checks that did not pass, the most urgent first.
	Open, Passed []record.Check
	Chain        []Piece
	Timeline     []record.Node
	Waterfall    *Waterfall
	Steps        []Step
	Mails        []Mail
	Attempts     []inbox.Attempt
	// MoreMails and MoreAttempts count those that are not shown.
	MoreMails, MoreAttempts int
}

// Step is a step with its pictures.
type Step struct {
	record.Step
	Number   int
	Status   record.Status
	Took     time.Duration
	Pictures []Picture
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

// Run prepares a run for the page. The record may be nil. href says where the whole of a message is, by its index.
func (p *Page) Run(rec *record.Record, verdict record.Verdict, href func(index int) string) Run {
	masker := saved.Secrets(rec)
	var run Run
	if rec != nil {
		run = p.recorded(rec, verdict, masker, href)
	}
	run.Verdict = mask.Value(masker, verdict)
	for _, check := range ByUrgency(run.Checks) {
		if check.Status == record.Pass {
			run.Passed = append(run.Passed, check)
		} else {
			run.Open = append(run.Open, check)
		}
	}
	return run
}

func (p *Page) recorded(rec *record.Record, verdict record.Verdict, masker *mask.Masker, href func(int) string) Run {
	run := Run{Recorded: true, Started: rec.Started, Took: max(rec.Closed.Sub(rec.Started), 0)}
	run.Mails = p.mails(rec, verdict, masker, href)
	run.MoreMails = len(rec.Messages) - len(run.Mails)

	masked := mask.Value(masker, *saved.WithoutBytes(rec))
	run.Chain = chain(&masked, verdict, run.Mails)
	run.Waterfall = waterfall(&masked, run.Mails)
	run.Timeline = mask.Value(masker, diagnose.Timeline(diagnose.Input{
		Messages: rec.Messages, Attempts: rec.Attempts, Evidence: rec.Evidence, Claimed: claimed(rec), TraceHeaders: rec.Policy.TraceHeaders,
	}))
	for _, i := range first(maxAttempts, len(masked.Attempts), func(i int) bool { return len(masked.Attempts[i].Failures) > 0 }) {
		run.Attempts = append(run.Attempts, masked.Attempts[i])
	}
	run.MoreAttempts = len(masked.Attempts) - len(run.Attempts)

	worst := map[int]record.Status{}
	for _, check := range slices.Backward(ByUrgency(verdict.Checks)) {
		worst[check.Step] = check.Status
	}
	for i, step := range masked.Steps {
		shown := Step{Step: step, Number: i + 1, Status: worst[i+1], Took: max(step.Ended.Sub(step.Started), 0)}
		for _, shot := range rec.Steps[i].Screenshots {
			if len(shot.PNG) > 0 && p.fits(len(shot.PNG)) {
				source := "data:image/png;base64," + base64.StdEncoding.EncodeToString(shot.PNG)
				shown.Pictures = append(shown.Pictures, Picture{shot.Of, template.URL(source)})
			}
		}
		run.Steps = append(run.Steps, shown)
	}
	return run
}

func (p *Page) mails(rec *record.Record, verdict record.Verdict, masker *mask.Masker, href func(int) string) []Mail {
	copies := map[string]bool{}
	for _, group := range verdict.Duplicates {
		for _, id := range group.Messages {
			copies[id] = true
		}
	}
	var mails []Mail
	for _, i := range first(maxMails, len(rec.Messages), func(i int) bool { return copies[rec.Messages[i].ID] }) {
		mail := NewMail(rec.Messages[i])
		mail.Href, mail.Copy = href(i), copies[mail.ID]
		mail.hide(masker)
		if mail.HTML != "" && p.Frames > 0 {
			if frame := SafeHTML(mail.Content, MailOptions{Inert: true, Hide: masker.Text}); p.fits(len(frame)) {
				mail.Frame = frame
				p.Frames--
			}
		}
		mails = append(mails, mail)
	}
	return mails
}

// first picks up to limit of the indexes below n, the notable ones before any other, and returns them in order.
func first(limit, n int, notable func(int) bool) []int {
	var picked []int
	for _, wanted := range []bool{true, false} {
		for i := 0; i < n && len(picked) < limit; i++ {
			if notable(i) == wanted {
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
func ByUrgency(checks []record.Check) []record.Check {
	rank := func(c record.Check) int {
		switch {
		case c.Status == record.Fail && c.SideEffect:
			return 0
		case c.Status == record.Fail:
			return 1
		case c.Status == record.Review:
			return 2
		case c.Status == record.Pass:
			return 4
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(checks), func(a, b record.Check) int { return cmp.Compare(rank(a), rank(b)) })
}
