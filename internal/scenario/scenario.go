package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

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
	// ClockVia is "faketime", "provider", "call", or empty if it has no clock.
	ClockVia string
	// Explore narrows an exploration of it.
	Explore Explore
	Steps   []Outline

	// open says that its steps come one by one, and not from a file.
	open   bool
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
	if s.open {
		return ""
	}
	if found := s.root.Find(key).Key; found != nil {
		return fmt.Sprintf("%s:%d", s.File, found.Line)
	}
	return s.File
}

// NeedsOwnSink says whether the scenario has a setting that a sink which others use too could not follow.
func (s *Scenario) NeedsOwnSink() bool {
	return slices.ContainsFunc([]string{"smtp", "server", "mailbox", "clock", "app", "inbound", "webhooks"}, func(key string) bool {
		return s.root.Find(key).Key != nil
	})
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

// Binding is a scenario with the values of one run. After [Binding.Settings] it is safe for concurrent use.
type Binding struct {
	mu sync.Mutex
	// secrets are the credentials among the values that were put in.
	secrets credentials.Set
	// network holds the host rules, once the settings have been decoded.
	network  *web.Network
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
	if d.scenario.open {
		d.object(d.scenario.root, "settings", reflect.ValueOf(&whole.Head).Elem())
	} else {
		d.object(d.scenario.root, "a scenario", reflect.ValueOf(&whole).Elem())
	}
	d.early = false
	d.settings = whole.Settings
	d.settings.overlay(d.scenario.loader.Settings)
	mailbox, _ := d.settings.Mailbox.Config()
	d.secrets.Add(mailbox.Password, d.settings.Mailbox.Token, d.settings.SMTP.Password)
	for name, value := range d.settings.HTTPHeaders {
		d.secrets.Consider(name, value)
	}

	roots, _ := d.settings.RootCAs() // the checks have told of any error
	var err error
	if d.network, err = web.NewNetwork(web.Rules{Allow: d.settings.AllowHosts, Map: d.settings.MapHosts, RootCAs: roots}); err != nil {
		d.network, _ = web.NewNetwork(web.Rules{})
	}
	return whole
}

// App returns the application, or nil.
func (b *Binding) App() (*App, error) { return decodeLate[App](b, "app") }

// Idle returns the probe that says when the sender is idle, or nil.
func (b *Binding) Idle() (*Idle, error) { return decodeLate[Idle](b, "idle") }

// Clock returns the way in which the application follows the clock, with the time as it is now, or nil.
func (b *Binding) Clock() (*Clock, error) { return decodeLate[Clock](b, "clock") }

func decodeLate[T any](b *Binding, key string) (*T, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.decoder()
	value := decodeTop[T](d, key)
	return value, d.err()
}

// decodeTop decodes one of the file's top keys, if it is there.
func decodeTop[T any](d *decoder, key string) *T {
	n := d.scenario.root.Find(key).Value
	if n == nil {
		return nil
	}
	value := new(T)
	d.object(n, key, reflect.ValueOf(value).Elem())
	return value
}

// Step returns a step with the values that there are now, and with round for ${round}.
func (b *Binding) Step(outline Outline, round int) (Step, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.decoder()
	step := d.decodeStep(outline.node, round)
	step.Name = b.secrets.Hide(step.Name)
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
func (b *Binding) Save(name string, value json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.saved[name] = value
}

// Hide returns a text without the credentials that have been put in.
func (b *Binding) Hide(text string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.secrets.Hide(text)
}

// Scrub returns a value without the credentials that a binding has put in.
func Scrub[T any](b *Binding, value T) T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return credentials.Scrub(&b.secrets, value)
}
