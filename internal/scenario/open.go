package scenario

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// Open checks the settings of a scenario whose steps will come one by one, to [Binding.Parse].
// They are a file's top keys as JSON, and may be empty. Paths start at the working folder.
func (l Loader) Open(settings json.RawMessage) (*Scenario, error) {
	root := &yamltree.Node{}
	if len(settings) > 0 {
		var err error
		if root, err = yamltree.FromJSON(settings); err != nil {
			return nil, fmt.Errorf("settings: %w", err)
		}
	}
	s := l.newScenario("settings", root)
	s.Name, s.open = "test", true
	d := s.Bind(nil).decoder()
	d.checkHead()
	return s, d.err()
}

// Parse reads a step that is given as JSON. Its Sample has the values that there are now.
func (b *Binding) Parse(step json.RawMessage, place string) (outline Outline, err error) {
	err = b.decodeJSON("step", step, func(d *decoder, n *yamltree.Node) {
		outline = d.outline(n, place)
		outline.Name = b.secrets.Hide(outline.Sample.Name)
	})
	return outline, err
}

// ParseIdle reads the setting idle by itself.
func (b *Binding) ParseIdle(probe json.RawMessage) (*Idle, error) {
	idle := new(Idle)
	return idle, b.decodeJSON("probe", probe, func(d *decoder, n *yamltree.Node) {
		d.object(n, "idle", reflect.ValueOf(idle).Elem())
	})
}

func (b *Binding) decodeJSON(what string, text json.RawMessage, decode func(*decoder, *yamltree.Node)) error {
	if len(text) == 0 {
		return fmt.Errorf("there is no %s", what)
	}
	n, err := yamltree.FromJSON(text)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.decoder()
	decode(d, n)
	return d.err()
}

// Value returns what ${name} stands for now.
func (b *Binding) Value(name string) (string, error) {
	if name == "" || strings.ContainsAny(name, "{}") {
		return "", fmt.Errorf("%q is not the name of a value, such as provider.url", name)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.decoder()
	text := d.expand(yamltree.Text("${" + name + "}"))
	return text, d.err()
}
