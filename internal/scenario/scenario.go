package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario/yamltree"
	"github.com/sentproof/sentproof/internal/text/credentials"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// Scenario is a file without mistakes. It can be run many times at once.
type Scenario struct {
	Name, File string
	// Digest is a hash of its text.
	Digest string
	// FixedAddr is the SMTP address that it names, if any.
	FixedAddr string
	Steps     []Outline

	loader *Loader
	dir    string
	lines  []string
	root   *yamltree.Node
	vars   map[string]*yamltree.Node
	// givenVars are those of the caller's vars that the scenario has or uses.
	givenVars map[string]bool
}

// Outline is what is known of a step before its values are.
type Outline struct {
	Kind record.StepKind
	Name string
	// Place is its file and line.
	Place string
	// Sample is the step with stand-ins for a run's values: ${address.ana} is ana@example.test.
	Sample Step

	node *yamltree.Node
}

// Place returns the file and line of one of the file's top keys.
func (s *Scenario) Place(key string) string {
	if found := s.root.Find(key).Key; found != nil {
		return fmt.Sprintf("%s:%d", s.File, found.Line)
	}
	return s.File
}

// Refuse returns a mistake at one of the file's top keys.
func (s *Scenario) Refuse(key string, err error) Mistake {
	var at yamltree.Position
	if found := s.root.Find(key).Key; found != nil {
		at = found.Position
	}
	return s.mistake(at, err.Error())
}

func (s *Scenario) mistake(at yamltree.Position, message string) Mistake {
	m := Mistake{File: s.File, Line: at.Line, Column: at.Column, Message: message}
	if at.Line > 0 && at.Line <= len(s.lines) {
		m.Source = s.lines[at.Line-1]
	}
	return m
}

func (s *Scenario) path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.dir, path)
}

// Binding is a scenario with the values of one run.
type Binding struct {
	// Secrets are the credentials among the values that were put in.
	Secrets credentials.Set
	// Network holds the host rules, once the settings have been decoded.
	Network *web.Network

	scenario *Scenario
	// run gives the values of a run. It is nil in a preflight.
	run      func(name string) (string, error)
	settings Settings
	// saved holds nil, in a preflight, for each value that a step will save.
	saved    map[string]json.RawMessage
	usedVars map[string]bool
}

// Bind begins a run's use of the scenario. Call [Binding.Settings] first.
func (s *Scenario) Bind(run func(name string) (string, error)) *Binding {
	return &Binding{scenario: s, run: run, saved: map[string]json.RawMessage{}, usedVars: map[string]bool{}}
}

func (b *Binding) decoder() *decoder {
	return &decoder{Binding: b, expansion: expansion{vars: map[string]expanded{}}}
}

// err returns the mistakes that only a run's own values showed.
func (d *decoder) err() error {
	if len(d.mistakes) == 0 {
		return nil
	}
	var messages []string
	for _, m := range d.mistakes.inOrder() {
		messages = append(messages, m.Message)
	}
	return errors.New(mask.Text(strings.Join(messages, "; ")))
}

// Settings returns the file's settings with the caller's over them. They may
// use only those of the run's values that are known before it starts: ports and its folder.
func (b *Binding) Settings() (Settings, error) {
	d := b.decoder()
	d.decodeFile()
	return b.settings, d.err()
}

func (d *decoder) decodeFile() (whole file) {
	d.early = true
	d.object(d.scenario.root, "a scenario", reflect.ValueOf(&whole).Elem())
	d.early = false
	d.settings = whole.Settings
	d.settings.overlay(d.scenario.loader.Settings)
	mailbox, _ := d.settings.Mailbox.Config()
	d.Secrets.Add(mailbox.Password, d.settings.Mailbox.Token, d.settings.SMTP.Password)

	roots, _ := d.settings.RootCAs() // the checks have told of any error
	var err error
	if d.Network, err = web.NewNetwork(web.Rules{Allow: d.settings.AllowHosts, Map: d.settings.MapHosts, RootCAs: roots}); err != nil {
		d.Network, _ = web.NewNetwork(web.Rules{})
	}
	return whole
}

// App returns the application, or nil.
func (b *Binding) App() (*App, error) {
	n := b.scenario.root.Find("app").Value
	if n == nil {
		return nil, nil
	}
	d, app := b.decoder(), &App{}
	d.object(n, "app", reflect.ValueOf(app).Elem())
	return app, d.err()
}

// Step returns a step with the values that there are now, and with round for ${round}.
func (b *Binding) Step(outline Outline, round int) (Step, error) {
	d := b.decoder()
	step := d.decodeStep(outline.node, round)
	step.Name = b.Secrets.Hide(step.Name)
	return step, d.err()
}

func (d *decoder) decodeStep(n *yamltree.Node, round int) (step Step) {
	if d.round = ""; n.Find("unsubscribe").Value.Find("send_again").Key != nil {
		d.round = strconv.Itoa(round)
	}
	if n.Kind == yamltree.Scalar {
		hint := suggest(n.Text, "it has one of the keys", stepKinds())
		if near := nearest(n.Text, stepKinds()); near != "" {
			hint = fmt.Sprintf("; did you mean %q?", near+":")
		}
		d.mistake(n.Position, "a step is a mapping, not %s%s", describe(n), hint)
		return step
	}
	d.object(n, aStep, reflect.ValueOf(&step).Elem())
	return step
}

// Save keeps a value for later steps.
func (b *Binding) Save(name string, value json.RawMessage) { b.saved[name] = value }
