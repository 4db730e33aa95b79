package scenario

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
	"github.com/sentproof/sentproof/internal/text/credentials"
)

// Draft is a scenario that code builds or changes. Its texts are as in a file, so ${name} in them stays a reference.
//
// Where a method takes a value, that is of a type that the format's structs use: a string, an int, a bool, a
// time.Duration, a []string, a map[string]string, or one of the structs. Nil removes the key.
type Draft struct {
	// Steps are in order. Insert, drop and replace them as in any slice.
	Steps []*DraftStep
	// Comment stands at the top of the file.
	Comment string

	top    *yamltree.Node
	origin *Scenario
}

// DraftStep is one step of a draft.
type DraftStep struct {
	// Comment stands above the step.
	Comment string

	node *yamltree.Node
}

// NewDraft returns a draft with nothing in it.
func NewDraft() *Draft {
	return &Draft{top: &yamltree.Node{Kind: yamltree.Map}, origin: &Scenario{loader: &Loader{}}}
}

// Draft returns a copy of the scenario to change, with one step for each of [Scenario.Steps]. It has no comments.
func (s *Scenario) Draft() *Draft {
	d := &Draft{top: s.root.Clone(), origin: s}
	for _, n := range d.top.Find("steps").Value.Items {
		d.Steps = append(d.Steps, &DraftStep{node: n})
	}
	d.top.Set("steps", nil)
	return d
}

// NewStep returns a step for a draft.
func NewStep(step Step) *DraftStep { return &DraftStep{node: encode(reflect.ValueOf(step))} }

// Clone returns a copy that can be changed by itself.
func (s *DraftStep) Clone() *DraftStep { return &DraftStep{Comment: s.Comment, node: s.node.Clone()} }

// Set sets a key by its path from the step, such as "name" or "http.times", and returns the step.
func (s *DraftStep) Set(path string, value any) *DraftStep {
	set(s.node, reflect.TypeFor[Step](), path, value)
	sortKeys(s.node, reflect.TypeFor[Step]())
	return s
}

// Texts returns the text or the list of texts at a path such as "mail.to", as it is written.
func (s *DraftStep) Texts(path string) []string {
	parent, key := descend(s.node.Clone(), reflect.TypeFor[Step](), path)
	n := parent.Find(key).Value
	if n == nil {
		return nil
	}
	var texts []string
	for _, item := range append([]*yamltree.Node{n}, n.Items...) {
		if item.Kind == yamltree.Scalar {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// Set sets a key other than steps by its path, such as "strict", "vars.base" or "app.within".
func (d *Draft) Set(path string, value any) { set(d.top, reflect.TypeFor[file](), path, value) }

// Explain puts a comment above a key that has been set.
func (d *Draft) Explain(path, comment string) {
	parent, key := descend(d.top, reflect.TypeFor[file](), path)
	parent.Find(key).Key.Comment = comment
}

func set(root *yamltree.Node, t reflect.Type, path string, value any) {
	if value != nil {
		parent, key := descend(root, t, path)
		parent.Set(key, encode(reflect.ValueOf(value)))
	} else if first, _, _ := strings.Cut(path, "."); root.Find(first).Key != nil {
		parent, key := descend(root, t, path)
		parent.Set(key, nil)
	}
}

// descend returns the mapping that holds a path's last key. It makes the mappings on the way, and spells out short forms.
func descend(n *yamltree.Node, t reflect.Type, path string) (parent *yamltree.Node, key string) {
	key, rest, nested := strings.Cut(path, ".")
	f, known := fieldOf(t, key)
	if !nested || !known {
		return n, path
	}
	inner := n.Find(key).Value
	if inner == nil || inner.Kind != yamltree.Map {
		long := &yamltree.Node{Kind: yamltree.Map}
		if short, ok := shortField(f.target()); ok && inner != nil && !isBare(inner) {
			long.Set(short.key, inner)
		}
		inner = long
		n.Set(key, inner)
	}
	return descend(inner, f.target(), rest)
}

// Pin writes into the draft all that the scenario got from outside its file: its name, its folder, and the
// caller's vars and settings. The draft then means the same wherever it is saved.
//
// A var that holds a credential is not written. Pin returns the names of those, which must be given again.
func (d *Draft) Pin() (withheld []string) {
	s := d.origin
	if d.top.Find("name").Key == nil {
		d.Set("name", Literal(s.Name))
	}
	d.Set("dir", Literal(s.dir))
	d.Explain("dir", "Paths start here. Beside the scenario that this one was made from, the line can go.")
	for _, name := range slices.Sorted(maps.Keys(s.loader.Vars)) {
		if !s.givenVars[name] || !namePattern.MatchString(name) || isReserved(name) {
			continue
		}
		value := s.loader.Vars[name]
		if !isCredential(name, value) {
			d.Set("vars."+name, Literal(value))
			continue
		}
		d.Set("vars."+name, "${env."+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"}")
		d.Explain("vars."+name, "A credential: set it in the environment, or give --var "+name+"=VALUE.")
		withheld = append(withheld, name)
	}
	d.pinSettings(s.loader.Settings)
	if isCredential("server", s.loader.Settings.Server) {
		d.Set("server", "${env.SENTPROOF_SERVER}")
		d.Explain("server", "Its URL holds a password: set it in the environment.")
	}
	return withheld
}

func isCredential(name, value string) bool {
	var secrets credentials.Set
	secrets.Consider(name, value)
	return secrets.Hide(value) != value
}

// pinSettings does to the file what [Settings.overlay] does to a run.
func (d *Draft) pinSettings(over Settings) {
	for _, key := range over.replaces() {
		d.top.Set(key, nil)
	}
	for _, pair := range encodeStruct(reflect.ValueOf(over)).Pairs {
		key, value := pair.Key.Text, pair.Value
		own := d.top.Find(key).Value
		f, _ := fieldOf(reflect.TypeFor[Settings](), key)
		short, hasShort := shortField(f.target())
		switch {
		case own == nil || own.Kind == yamltree.Null:
		case value.Kind == yamltree.List && own.Kind == yamltree.List:
			value.Items = slices.Concat(own.Items, value.Items)
		case value.Kind == yamltree.List:
			value.Items = slices.Insert(value.Items, 0, own)
		case value.Kind == yamltree.Map:
			for _, entry := range value.Pairs {
				parent, name := descend(d.top, reflect.TypeFor[file](), key+"."+entry.Key.Text)
				parent.Set(name, entry.Value)
			}
			continue
		case hasShort && own.Kind == yamltree.Map:
			own.Set(short.key, value)
			continue
		}
		d.top.Set(key, value)
	}
}

// YAML returns the draft as a file, with its top keys in the format's order.
func (d *Draft) YAML() []byte {
	steps := &yamltree.Node{Kind: yamltree.List}
	for _, step := range d.Steps {
		n := *step.node
		n.Comment = step.Comment
		steps.Items = append(steps.Items, &n)
	}
	root := &yamltree.Node{Kind: yamltree.Map, Pairs: slices.Clone(d.top.Pairs), Comment: d.Comment}
	root.Set("steps", steps)
	sortKeys(root, reflect.TypeFor[file]())
	return yamltree.Write(root)
}

func sortKeys(n *yamltree.Node, t reflect.Type) {
	order := keysOf(t)
	slices.SortStableFunc(n.Pairs, func(a, b yamltree.Pair) int {
		return slices.Index(order, a.Key.Text) - slices.Index(order, b.Key.Text)
	})
}

// Load checks the draft as if it stood in the place of the scenario that it was made from, with the same vars,
// settings and limits. The places of its steps are lines of [Draft.YAML]. Its error is [Mistakes].
func (d *Draft) Load() (*Scenario, error) {
	s, mistakes := d.origin.loader.preflight(Source{File: d.origin.File, Text: d.YAML()})
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return s, nil
}
