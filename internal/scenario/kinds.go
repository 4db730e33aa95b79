package scenario

import (
	"maps"
	"reflect"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// StepAdopt is the one kind of step that is not recorded.
const StepAdopt record.StepKind = "adopt"

// becomes is embedded in a step's struct to name the step of package harness that does it.
// Fields of the same name are carried over.
type becomes[T harness.Step] struct{}

func (becomes[T]) goType() reflect.Type { return reflect.TypeFor[T]() }

// stepFields are the keys of a step that say what it does.
func stepFields() []field {
	return fieldsOf(reflect.TypeFor[Action]())
}

func stepKinds() []string { return keysOf(reflect.TypeFor[Action]()) }

// Body returns a pointer to the struct that says what the step does, or nil if it has none.
func (a Action) Body() any {
	for _, f := range stepFields() {
		if body := reflect.ValueOf(a).FieldByIndex(f.index); body.Kind() == reflect.Pointer && !body.IsNil() {
			return body.Interface()
		}
	}
	return nil
}

// GoType returns the type of the step in package harness, or nil for a step that the runner does itself.
func (a Action) GoType() reflect.Type {
	if body, ok := a.Body().(interface{ goType() reflect.Type }); ok {
		return body.goType()
	}
	return nil
}

// Traits returns what the step's kind does and needs.
func (o Outline) Traits() steps.Traits {
	if o.Kind == StepAdopt || o.Kind == "" {
		return steps.Traits{}
	}
	return steps.Of(o.Kind)
}

// checksSomething tells an expectation from a step that only sets things going.
func (o Outline) checksSomething() bool {
	asker, ok := o.Sample.Body().(interface{ expects() bool })
	proves := o.Traits().Proves
	return proves == steps.Always || proves == steps.IfAsked && ok && asker.expects()
}

func (o Outline) redelivers() bool {
	body, ok := o.Sample.Body().(interface{ again() bool })
	return ok && body.again()
}

func (h *HTTP) again() bool       { return h.Again }
func (r *Run) again() bool        { return r.Again }
func (r *Redelivery) again() bool { return r.Again }

func (p *PageChecks) expects() bool {
	return *p != PageChecks{} && *p != PageChecks{Status: web.AnyStatus}
}

// Saves returns the names that the step saves under, with those of its probe.
func (a Action) Saves() Save {
	all := Save{}
	if body, ok := a.Body().(interface{ saves() Save }); ok {
		maps.Copy(all, body.saves())
	}
	if body, ok := a.Body().(interface{ action() Action }); ok {
		maps.Copy(all, body.action().Saves())
	}
	return all
}

func (s *Saving) saves() Save { return s.Save }
func (m *Mail) saves() Save   { return m.Save }

func (c *Call) action() Action { return Action{HTTP: c.HTTP, Run: c.Run} }
