package runner

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/browser"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/transport/process"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/smtpsink"
)

// play is one run of a scenario.
type play struct {
	scenario *scenario.Scenario
	binding  *scenario.Binding
	values   values
	run      *harness.Run
	app      *application
	logs     []*followed
	// groups are the programs of run steps, whose children may work on until the run ends.
	groups []*process.Group

	// failed stops actions, and cutOff the observations that would follow one that was not done.
	failed, cutOff bool
	// inDoubt says that a trigger may still be under way, so that an empty queue means nothing.
	inDoubt bool
	// asides are recorded last, so that the steps keep their numbers.
	asides []record.Step
}

func (p *play) perform(ctx context.Context, chromium *browser.Browser) (*record.Record, record.Verdict) {
	settings, err := p.binding.Settings()
	if err == nil {
		p.run, err = harness.Start(ctx, p.options(settings, chromium))
	}
	if err != nil {
		return p.neverStarted(err)
	}
	p.values.run = p.run
	for _, path := range settings.Logs {
		p.logs = append(p.logs, follow(path, p.run.Evidence()))
	}
	p.startApp(ctx)
	for i := range p.scenario.Steps {
		p.step(ctx, i)
	}
	p.catchUp()
	p.run.Settle(ctx)
	p.stopPrograms()
	for _, aside := range p.asides {
		p.run.Note(aside)
	}
	return p.run.Close(ctx)
}

func (p *play) options(s scenario.Settings, chromium *browser.Browser) harness.Options {
	// The settings have been validated.
	addr, _ := s.SMTP.ListenAddr()
	roots, _ := s.RootCAs()
	options := harness.Options{
		Name: p.scenario.Name, Within: s.Within, Settle: s.Settle, Server: s.Server,
		SMTP:        smtpsink.Config{Addr: addr, TLS: smtpsink.TLSMode(s.SMTP.TLS), User: s.SMTP.User, Password: s.SMTP.Password},
		BaseAddress: s.BaseAddress, TraceHeaders: s.TraceHeaders, AllowHosts: s.AllowHosts, MapHosts: s.MapHosts, RootCAs: roots,
		Actions: s.Actions, MaxRecipients: s.MaxRecipients, RequireEvidence: s.RequireEvidence, Waive: s.Waive, DKIMKeys: s.DKIMKeys,
	}
	if s.Mailbox.URL != "" {
		mailbox, _ := s.Mailbox.Config()
		if roots != nil {
			mailbox.TLS = &tls.Config{RootCAs: roots}
		}
		options.Mailbox = &mailbox
	}
	if chromium != nil {
		options.Browser = chromium
	}
	return options
}

func (p *play) neverStarted(err error) (*record.Record, record.Verdict) {
	now := time.Now()
	rec := &record.Record{
		Format: record.Format, Name: p.scenario.Name, Started: now, Closed: now, End: record.EndOpen,
		Evidence: []record.Evidence{}, Messages: []inbox.Message{}, Attempts: []inbox.Attempt{},
		Gaps: []record.Gap{{Name: "the run starts", Detail: err.Error(), Remedy: "nothing was triggered; mend this and run it again", Time: now, Blind: true}},
	}
	for _, outline := range p.scenario.Steps {
		if outline.Kind != scenario.StepAdopt {
			rec.Steps = append(rec.Steps, p.blocked(outline))
		}
	}
	return rec, judge.Judge(rec)
}

func (p *play) label(outline scenario.Outline) harness.Label {
	return harness.Label{Name: outline.Name, Place: fmt.Sprintf("%s:%d", p.scenario.File, outline.Line)}
}

// outlined returns a step with what the file says of it.
func (p *play) outlined(outline scenario.Outline) record.Step {
	return record.Step{Kind: outline.Kind, Name: cmp.Or(outline.Name, string(outline.Kind)), Place: p.label(outline).Place}
}

func (p *play) blocked(outline scenario.Outline) record.Step {
	step := p.outlined(outline)
	step.Blocked = true
	return step
}

func (p *play) step(ctx context.Context, i int) {
	outline := p.scenario.Steps[i]
	kind := outline.Kind
	p.catchUp()
	p.checkApp()
	step, err := p.binding.Step(outline, 1)
	step.Name, outline.Name = p.binding.Secrets.Hide(step.Name), cmp.Or(step.Name, outline.Name)
	switch {
	case kind == scenario.StepAdopt && err == nil:
		p.run.Adopt(step.Adopt...)
	case kind == scenario.StepAdopt:
		p.aside(outline, "adopt a trace", record.Check{Status: record.Unknown, Want: "a trace ID", Got: err.Error()})
	case p.isBlocked(kind) || err != nil && p.failed:
		p.run.Note(p.blocked(outline))
		p.cutOff = p.cutOff || judge.Acts(kind) && kind != record.StepCheckLinks
	case err != nil:
		undone := p.outlined(outline)
		undone.Checks = []record.Check{{Status: record.Unknown, Want: "a step that can be done", Got: err.Error(), Next: "correct the step"}}
		p.run.Note(undone)
		p.failed, p.cutOff = true, p.cutOff || judge.Acts(kind)
	default:
		if result := p.do(ctx, i, outline, step); result.Failed {
			p.afterFailure(result.Step)
		} else {
			p.save(outline, step, result)
		}
	}
}

func (p *play) isBlocked(kind record.StepKind) bool {
	switch {
	case judge.Acts(kind), kind == record.StepFault:
		return p.failed
	case kind == record.StepDrained:
		return p.inDoubt
	default:
		return p.cutOff
	}
}

// afterFailure goes on observing after a trigger, since one that failed may have done a part of its job.
func (p *play) afterFailure(step record.Step) {
	p.failed = true
	switch step.Kind {
	case record.StepHTTP, record.StepRun:
		p.inDoubt = step.Checks[0].Status == record.Unknown
	case record.StepClick, record.StepSubmit, record.StepUnsubscribe, record.StepFault:
		p.cutOff = true
	}
}

// aside records a failure that is no step's own.
func (p *play) aside(at scenario.Outline, name string, check record.Check) {
	p.failed = true
	p.asides = append(p.asides, record.Step{Kind: record.StepApp, Name: name, Place: p.label(at).Place, Ended: time.Now(), Checks: []record.Check{check}})
}

func (p *play) catchUp() {
	for _, log := range p.logs {
		log.catchUp()
	}
}

func (p *play) stopPrograms() {
	p.checkApp()
	for _, group := range p.groups {
		group.Stop()
	}
	if p.app != nil {
		p.app.group.Stop()
	}
	for _, log := range p.logs {
		if err := log.stop(); err != nil {
			p.asides = append(p.asides, record.Step{Kind: record.StepApp, Name: "the log is readable", Place: p.scenario.Place("logs"),
				Checks: []record.Check{{Status: record.Unknown, Want: "the lines of " + log.path, Got: err.Error()}}})
		}
	}
}
