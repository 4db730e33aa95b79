package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// task is a step with its values put in, and its place among the others.
type task struct {
	outline scenario.Outline
	step    scenario.Step
	// following are the steps after it, as far as they are known.
	following []scenario.Outline
	// on is the result of the step whose mail or page it acts on, if that is not the last.
	on *harness.Result
}

func (s *Session) perform(ctx context.Context, t task) harness.Result {
	if t.step.Run != nil {
		return s.runProgram(ctx, t.outline, t.step.Run)
	}
	if line, ok := t.step.Body().(interface{ Trace() string }); ok && line.Trace() != "" && line.Trace() != s.run.TraceID() {
		s.run.Adopt(line.Trace())
	}
	if t.on != nil {
		return s.run.DoOn(ctx, *t.on, label(t.outline), s.translate(t))
	}
	return s.run.Do(ctx, label(t.outline), s.translate(t))
}

// translate turns a step of the format into one of package harness. Only what is more than data needs a case here.
func (s *Session) translate(t task) harness.Step {
	switch body := t.step.Body().(type) {
	case *scenario.Effect:
		return *s.effect(body)
	case *scenario.Drained:
		return harness.Drained{Until: *s.effect(&scenario.Effect{Reading: body.Reading})}
	case *scenario.Click:
		click := carried[harness.Click](s, body)
		if click.Watch == nil {
			click.Watch = s.nextEffect(t.following)
		}
		return click
	case *scenario.Unsubscribe:
		return s.unsubscribe(t)
	default:
		step := reflect.New(t.step.GoType()).Elem()
		s.carryValue(step, reflect.ValueOf(body))
		return step.Interface().(harness.Step)
	}
}

func (s *Session) effect(e *scenario.Effect) *harness.Effect {
	effect := carried[harness.Effect](s, *e)
	switch {
	case e.OnlyChecksPage():
		effect.Probe, effect.Want = s.pageProbe(e.HTTP), pageAsWanted
	case e.HTTP != nil:
		effect.Probe = s.run.Fetch(carried[harness.Request](s, e.HTTP))
	case e.Run != nil:
		effect.Probe = s.probeProgram(e.Run)
	}
	return &effect
}

const pageAsWanted = "the page is as the step says"

// pageProbe is for an effect that has only page checks, which are then what it wants.
func (s *Session) pageProbe(h *scenario.HTTP) harness.Probe {
	checked := carried[harness.Request](s, h)
	plain := checked
	plain.LandsOn, plain.Sees, plain.NotSees = "", "", ""
	return func(ctx context.Context) (json.RawMessage, error) {
		_, unmet := s.run.Fetch(checked)(ctx)
		if unmet == nil {
			return json.Marshal(pageAsWanted)
		}
		if _, err := s.run.Fetch(plain)(ctx); err != nil {
			return nil, err
		}
		return json.Marshal(unmet.Error())
	}
}

// nextEffect returns the effect that a link is about to be held to, so that a scanner can be seen not to bring it about.
func (s *Session) nextEffect(following []scenario.Outline) *harness.Effect {
	for _, outline := range following {
		if outline.Kind == record.StepDrained || outline.Kind == record.StepSubmit {
			continue
		}
		if outline.Kind == record.StepEffect {
			if step, err := s.binding.Step(outline, 1); err == nil {
				return s.effect(step.Effect)
			}
		}
		break
	}
	return nil
}

func (s *Session) unsubscribe(t task) harness.Step {
	step := carried[harness.Unsubscribe](s, t.step.Unsubscribe)
	if step.Effect == nil && len(t.following) > 0 && t.following[0].Kind != record.StepSubmit {
		step.Effect = s.nextEffect(t.following)
	}
	if t.step.Unsubscribe.SendAgain != nil {
		round := 0
		step.SendAgain = func(ctx context.Context) error {
			round++
			again, err := s.binding.Step(t.outline, round)
			if err != nil {
				return err
			}
			return s.call(ctx, again.Unsubscribe.SendAgain)
		}
	}
	return step
}

func (s *Session) call(ctx context.Context, c *scenario.Call) error {
	if c.Run != nil {
		web.LogInput(ctx, inputOf(c.Run))
		return s.trigger(ctx, c.Run).err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.HTTP.Within, programTime))
	defer cancel()
	_, err := s.run.Fetch(carried[harness.Request](s, c.HTTP))(ctx)
	return err
}
