package scenario

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// preflight decodes all of a scenario with stand-ins for a run's values. It
// takes the caller's vars that the scenario has out of unused.
func (l *Loader) preflight(source Source, unused map[string]string) (*Scenario, Mistakes) {
	doc := yamltree.Parse(source.Text)
	digest := sha256.Sum256([]byte(strings.Join(doc.Lines, "\n")))
	s := &Scenario{
		Name: strings.TrimSuffix(filepath.Base(source.File), filepath.Ext(source.File)),
		File: source.File, Digest: hex.EncodeToString(digest[:8]),
		loader: l, root: doc.Root, lines: doc.Lines, vars: map[string]*yamltree.Node{},
	}
	s.dir, _ = filepath.Abs(filepath.Dir(l.resolve(source.File))) // without a working folder, files are not found
	d := s.Bind(nil).decoder()
	for _, problem := range doc.Problems {
		d.mistake(problem.Position, "%s", problem.Message)
	}
	switch root := doc.Root; {
	case root == nil:
	case root.Find("steps").Key == nil && !slices.ContainsFunc(root.Pairs, func(p yamltree.Pair) bool { return nearest(p.Key.Text, []string{"steps"}) != "" }):
		d.mistake(root.Position, `this checks nothing: a scenario needs "steps". Other YAML is passed over if its name or its folder's starts with _`)
	default:
		d.checkFile()
	}
	maps.DeleteFunc(unused, func(name, _ string) bool { return d.usedVars[name] || s.vars[name] != nil })
	for i := range d.mistakes {
		d.mistakes[i].Message = d.Secrets.Hide(d.mistakes[i].Message)
	}
	return s, d.mistakes.inOrder()
}

func (d *decoder) checkFile() {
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
	if name := s.root.Find("name").Value; name != nil {
		text, _ := d.filled(name, "name")
		s.Name = d.Secrets.Hide(text)
	}
	whole := d.decodeFile()
	s.FixedAddr, _ = d.settings.SMTP.ListenAddr()
	if whole.App.node != nil {
		d.object(whole.App.node, "app", reflect.ValueOf(new(App)).Elem())
	}
	d.checkSteps(whole.Steps)
	d.round = "1"
	for _, pair := range vars.Pairs {
		if d.isVar(pair.Key.Text) {
			d.variable(reference{pair.Key.Text, pair.Key})
		}
	}
}

// checkSteps decodes each step, and checks that what it builds on comes before it.
func (d *decoder) checkSteps(steps []deferred[Step]) {
	var previous record.StepKind
	var mail, page, checks, unclear bool
	for _, held := range steps {
		n, mistakes := held.node, len(d.mistakes)
		outline := Outline{Line: n.Line, node: n}
		step := d.decodeStep(n, 1)
		for _, kind := range stepKinds() {
			if n.Find(kind).Key != nil {
				outline.Kind = record.StepKind(kind)
			}
		}
		if name := n.Find("name").Value; name != nil {
			outline.Name = name.Text
		}
		d.scenario.Steps = append(d.scenario.Steps, outline)
		for _, name := range d.saves {
			d.saved[name] = nil
		}
		d.saves = nil

		at := n.Find(string(outline.Kind)).Key
		switch kind := outline.Kind; {
		case unclear:
		case !mail && (kind == record.StepClick || kind == record.StepCheckLinks || kind == record.StepUnsubscribe):
			d.mistake(at.Position, "%s acts on the last mail, and no mail step comes before it", kind)
		case !page && kind == record.StepSubmit:
			d.mistake(at.Position, "submit acts on the last page, and no http or click step comes before it")
		case kind == record.StepNoMail && previous != record.StepDrained && n.Find("no_mail").Value.Find("for").Key == nil:
			d.mistake(at.Position, `no_mail needs an end: give it "for", or put a drained step just before it`)
		}
		if outline.Kind != record.StepNoMail || previous != record.StepDrained {
			previous = outline.Kind // one drained serves several no_mail in a row
		}
		mail = mail || step.Mail != nil
		page = page || step.HTTP != nil || step.Click != nil || step.Unsubscribe != nil
		checks = checks || step.checksSomething() || len(d.mistakes) > mistakes
		unclear = unclear || outline.Kind == ""
	}
	if given := d.scenario.root.Find("steps"); !checks && given.Key != nil && (len(steps) > 0 || given.Value.Kind == yamltree.List || given.Value.Kind == yamltree.Null) {
		d.mistake(given.Key.Position, "this scenario checks nothing; add a step such as mail, no_mail or effect")
	}
}

func (s *Step) checksSomething() bool {
	return s.Mail != nil || s.NoMail != nil || s.Decision != nil || s.Command != nil || s.Review != nil ||
		s.Effect != nil && s.Effect.expects() ||
		s.HTTP != nil && s.HTTP.PageChecks != PageChecks{} ||
		s.Submit != nil && s.Submit.PageChecks != PageChecks{}
}
