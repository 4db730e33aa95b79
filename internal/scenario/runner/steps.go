package runner

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario"
)

// do turns a step of the file into one of the engine, and does it.
func (p *play) do(ctx context.Context, i int, outline scenario.Outline, s scenario.Step) harness.Result {
	if s.Run != nil {
		return p.runProgram(ctx, outline, s.Run)
	}
	return p.run.Do(ctx, p.label(outline), p.translate(i, s))
}

func (p *play) translate(i int, s scenario.Step) harness.Step {
	switch {
	case s.HTTP != nil:
		return request(s.HTTP)
	case s.Decision != nil:
		d := s.Decision
		p.adopt(d.TraceID)
		return harness.Decision{ID: d.ID, Parent: d.Parent, Action: d.Action, Input: given(d.Input), Within: d.Within}
	case s.Command != nil:
		c := s.Command
		p.adopt(c.TraceID)
		return harness.Command{
			ID: c.ID, Parent: c.Parent, Action: c.Action, Template: c.Template, TemplateVersion: c.TemplateVersion,
			Recipients: c.Recipients, Scope: c.Scope, IdempotencyKey: c.IdempotencyKey, NotBefore: c.NotBefore, NotAfter: c.NotAfter,
			Subject: c.Subject, CTAURL: c.CTAURL, Data: given(c.Data), Within: c.Within,
		}
	case s.Mail != nil:
		m := s.Mail
		return harness.Mail{
			To: m.To, Also: m.Also, Bcc: m.Bcc, From: m.From, Subject: m.Subject, Contains: m.Contains,
			Headers: m.Headers, Count: m.Count, Within: m.Within,
		}
	case s.NoMail != nil:
		return harness.NoMail{To: s.NoMail.To, For: s.NoMail.For}
	case s.Click != nil:
		c := s.Click
		return harness.Click{
			Text: c.Text, URL: c.URL, Selector: c.Selector, Fresh: c.Fresh, Scanner: c.Scanner, Watch: p.nextEffect(i), Browser: c.Browser,
			Status: c.Status, LandsOn: c.LandsOn, Sees: c.Sees, NotSees: c.NotSees, Within: c.Within,
		}
	case s.Submit != nil:
		f := s.Submit
		return harness.Submit{
			Fields: f.Fields, Form: f.Form.Form, Button: f.Button,
			Status: f.Status, LandsOn: f.LandsOn, Sees: f.Sees, NotSees: f.NotSees, Within: f.Within,
		}
	case s.CheckLinks != nil:
		return harness.CheckLinks{CTA: s.CheckLinks.CTA, Unsubscribe: s.CheckLinks.Unsubscribe, Within: s.CheckLinks.Within}
	case s.Unsubscribe != nil:
		return p.unsubscribe(i, s.Unsubscribe)
	case s.Effect != nil:
		return *p.effect(s.Effect)
	case s.Drained != nil:
		return harness.Drained{Until: *p.effect(&scenario.Effect{Reading: s.Drained.Reading})}
	case s.Fault != nil:
		return harness.Fault(s.Fault.Sink())
	default:
		return harness.Review{Question: s.Review.Question}
	}
}

func (p *play) adopt(trace string) {
	if trace != "" && trace != p.run.TraceID() {
		p.run.Adopt(trace)
	}
}

// given keeps a value that the file left out apart from null.
func given(value []byte) any {
	if value == nil {
		return nil
	}
	return json.RawMessage(value)
}

func request(h *scenario.HTTP) harness.Request {
	return harness.Request{
		URL: h.URL, Method: h.Method, Headers: h.Headers, JSON: given(h.JSON), Form: h.Form, Body: h.Body,
		Status: h.Status, LandsOn: h.LandsOn, Sees: h.Sees, NotSees: h.NotSees, Within: h.Within,
	}
}

func (p *play) effect(e *scenario.Effect) *harness.Effect {
	effect := &harness.Effect{
		Name: e.Name, Path: e.Path, Want: given(e.Want), IDs: given(e.IDs),
		Forbid: given(e.Forbid), Unchanged: given(e.Unchanged), Within: e.Within,
	}
	switch {
	case e.HTTP != nil && e.HTTP.PageChecks != scenario.PageChecks{} && e.Want == nil && e.IDs == nil && e.Forbid == nil && e.Unchanged == nil && e.Path == "":
		effect.Probe, effect.Want = p.pageProbe(e.HTTP), pageAsWanted
	case e.HTTP != nil:
		effect.Probe = p.run.Fetch(request(e.HTTP))
	case e.Run != nil:
		effect.Probe = probeProgram(e.Run)
	}
	return effect
}

const pageAsWanted = "the page is as the step says"

// pageProbe is for an effect that has only page checks, which are then what it wants.
func (p *play) pageProbe(h *scenario.HTTP) harness.Probe {
	checked := request(h)
	plain := checked
	plain.LandsOn, plain.Sees, plain.NotSees = "", "", ""
	return func(ctx context.Context) (json.RawMessage, error) {
		_, unmet := p.run.Fetch(checked)(ctx)
		if unmet == nil {
			return json.Marshal(pageAsWanted)
		}
		if _, err := p.run.Fetch(plain)(ctx); err != nil {
			return nil, err
		}
		return json.Marshal(unmet.Error())
	}
}

// nextEffect returns the effect that a link is about to be held to, so that a scanner can be seen not to bring it about.
func (p *play) nextEffect(i int) *harness.Effect {
	for _, outline := range p.scenario.Steps[i+1:] {
		if outline.Kind == record.StepDrained || outline.Kind == record.StepSubmit {
			continue
		}
		if outline.Kind == record.StepEffect {
			if step, err := p.binding.Step(outline, 1); err == nil {
				return p.effect(step.Effect)
			}
		}
		break
	}
	return nil
}

func (p *play) unsubscribe(i int, u *scenario.Unsubscribe) harness.Step {
	step := harness.Unsubscribe{
		Via: u.Via, Encoding: u.Encoding, Fields: u.Fields, Form: u.Form.Form, Button: u.Button, Control: u.Control, Within: u.Within,
	}
	if next := p.scenario.Steps[i+1:]; u.Effect != nil {
		step.Effect = p.effect(u.Effect)
	} else if len(next) > 0 && next[0].Kind != record.StepSubmit {
		step.Effect = p.nextEffect(i)
	}
	if u.SendAgain != nil {
		round := 0
		step.SendAgain = func(ctx context.Context) error {
			round++
			again, err := p.binding.Step(p.scenario.Steps[i], round)
			if err != nil {
				return err
			}
			return p.call(ctx, again.Unsubscribe.SendAgain)
		}
	}
	return step
}

func (p *play) call(ctx context.Context, c *scenario.Call) error {
	if c.Run != nil {
		return p.trigger(ctx, c.Run).err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.HTTP.Within, programTime))
	defer cancel()
	_, err := p.run.Fetch(request(c.HTTP))(ctx)
	return err
}
