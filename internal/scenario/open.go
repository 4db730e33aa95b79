package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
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
func (b *Binding) Parse(step json.RawMessage, place string) (Outline, error) {
	if len(step) == 0 {
		return Outline{}, errors.New("there is no step")
	}
	n, err := yamltree.FromJSON(step)
	if err != nil {
		return Outline{}, fmt.Errorf("step: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.decoder()
	outline := d.outline(n, place)
	outline.Name = b.secrets.Hide(outline.Sample.Name)
	return outline, d.err()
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
