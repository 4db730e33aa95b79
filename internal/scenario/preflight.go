package scenario

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// preflight decodes all of a scenario with stand-ins for a run's values.
func (l *Loader) preflight(source Source) (*Scenario, Mistakes) {
	doc := yamltree.Parse(source.Text)
	digest := sha256.Sum256([]byte(strings.Join(doc.Lines, "\n")))
	s := l.newScenario(source.File, doc.Root)
	s.Digest, s.lines = hex.EncodeToString(digest[:8]), doc.Lines
	d := s.Bind(nil).decoder()
	for _, problem := range doc.Problems {
		d.mistake(problem.Position, "%s", problem.Message)
	}
	switch root := doc.Root; {
	case root == nil:
	case root.Find("steps").Key == nil && !slices.ContainsFunc(root.Pairs, func(p yamltree.Pair) bool { return nearest(p.Key.Text, []string{"steps"}) != "" }):
		d.mistake(root.Position, `this checks nothing: a scenario needs "steps". Other YAML is passed over if its name or its folder's starts with _`)
	default:
		d.checkSteps(d.checkHead().Steps)
		d.checkVars()
	}
	s.givenVars = d.usedVars
	for i := range d.mistakes {
		d.mistakes[i].Message = d.secrets.Hide(d.mistakes[i].Message)
	}
	return s, d.mistakes.inOrder()
}

func (l *Loader) newScenario(file string, root *yamltree.Node) *Scenario {
	s := &Scenario{
		Name: strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), File: file,
		loader: l, root: root, vars: map[string]*yamltree.Node{},
	}
	s.dir, _ = filepath.Abs(filepath.Dir(l.resolve(file))) // without a working folder, files are not found
	return s
}

// checkHead decodes all but the steps.
func (d *decoder) checkHead() file {
	s := d.scenario
	vars := s.root.Find("vars").Value
	if vars == nil {
		vars = &yamltree.Node{}
	} else if vars.Kind != yamltree.Map {
		d.texts(vars, "vars")
	}
	for _, pair := range vars.Pairs {
		if d.checkName(pair.Key) {
			s.vars[pair.Key.Text] = pair.Value
		}
	}
	d.early = true
	if dir := s.root.Find("dir").Value; dir != nil {
		d.changeDir(dir)
	}
	if name := s.root.Find("name").Value; name != nil {
		text, _ := d.filled(name, "name")
		s.Name = d.secrets.Hide(text)
	}
	whole := d.decodeFile()
	s.FixedAddr, _ = d.settings.SMTP.ListenAddr()
	d.checkWayBack()
	if explore := decodeTop[Explore](d, "explore"); explore != nil {
		s.Explore = *explore
	}
	app := decodeTop[App](d, "app")
	decodeTop[Idle](d, "idle")
	if clock := decodeTop[Clock](d, "clock"); clock != nil {
		s.ClockVia = cmp.Or(clock.Via, "call")
		d.checkFakeTime(app)
	}
	d.saves = nil
	return whole
}

// checkVars finds the mistakes of the vars that nothing has used.
func (d *decoder) checkVars() {
	d.round = "1"
	if vars := d.scenario.root.Find("vars").Value; vars != nil {
		for _, pair := range vars.Pairs {
			if d.isVar(pair.Key.Text) {
				d.variable(reference{pair.Key.Text, pair.Key})
			}
		}
	}
}

func (d *decoder) changeDir(n *yamltree.Node) {
	before := len(d.mistakes)
	text, sure := d.filled(n, "dir")
	if len(d.mistakes) > before {
		return
	}
	dir := d.scenario.path(text)
	if !sure {
		d.mistake(n.Position, "dir must be known before the run starts, so it cannot use the run's values")
	} else if err := d.scenario.loader.Limits.PermitPath(dir); err != nil {
		d.mistake(n.Position, "%v", err)
	} else if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		d.mistake(n.Position, "there is no folder %s", dir)
	} else {
		d.scenario.dir = dir
	}
}

// outline decodes a step with the values that there are.
func (d *decoder) outline(n *yamltree.Node, place string) Outline {
	outline := Outline{Place: place, Sample: d.decodeStep(n, 1), node: n}
	for _, f := range stepFields() {
		if n.Find(f.key).Key != nil {
			outline.Kind = record.StepKind(f.key)
		}
	}
	if name := n.Find("name").Value; name != nil {
		outline.Name = name.Text
	}
	return outline
}

// history is what the steps so far give to a later one.
type history struct {
	kinds map[record.StepKind]bool
	page  bool
	// last is the kind of the last step other than no_mail.
	last record.StepKind
	// unclear says that a step's kind could not be told, so that it may have given anything.
	unclear bool
}

func (h *history) add(o Outline) {
	h.kinds[o.Kind] = true
	h.page = h.page || o.Traits().GivesPage
	if o.Kind != record.StepNoMail {
		h.last = o.Kind
	}
	h.unclear = h.unclear || o.Kind == ""
}

// checkOrder reports a step that builds on what no earlier one gives.
func (d *decoder) checkOrder(o Outline, before history) {
	at := o.node.Find(string(o.Kind))
	switch traits := o.Traits(); {
	case before.unclear:
	case traits.NeedsMail && !before.kinds[record.StepMail]:
		d.mistake(at.Key.Position, "%s acts on the last mail, and no mail step comes before it", o.Kind)
	case traits.NeedsPage && !before.page:
		d.mistake(at.Key.Position, "%s acts on the last page, and no http or click step comes before it", o.Kind)
	case o.redelivers() && !before.kinds[o.Kind]:
		d.mistake(at.Key.Position, "again repeats an earlier %s step, and there is none", o.Kind)
	case o.Kind == record.StepNoMail && !d.knowsEnd(before) && at.Value.Find("for").Key == nil:
		d.mistake(at.Key.Position, `no_mail needs an end: give it "for", put a drained step just before it, or add the setting "idle"`)
	}
}

// knowsEnd says whether a no_mail step can tell when the sender has finished.
func (d *decoder) knowsEnd(before history) bool {
	return before.last == record.StepDrained || d.scenario.root.Find("idle").Key != nil ||
		before.last == record.StepAdvance && d.scenario.ClockVia == "provider"
}

// checkSteps decodes each step, and checks that what it builds on comes before it.
func (d *decoder) checkSteps(steps []deferred[Step]) {
	before := history{kinds: map[record.StepKind]bool{}}
	checks := false
	for _, held := range steps {
		mistakes := len(d.mistakes)
		outline := d.outline(held.node, fmt.Sprintf("%s:%d", d.scenario.File, held.node.Line))
		d.scenario.Steps = append(d.scenario.Steps, outline)
		for _, name := range d.saves {
			d.saved[name] = nil
		}
		d.saves = nil
		d.checkOrder(outline, before)
		before.add(outline)
		checks = checks || outline.checksSomething() || len(d.mistakes) > mistakes
	}
	given := d.scenario.root.Find("steps")
	if !checks && given.Key != nil && (given.Value.Kind == yamltree.List || given.Value.Kind == yamltree.Null) {
		d.mistake(given.Key.Position, "this scenario checks nothing; add a step such as mail, no_mail or effect")
	}
}
