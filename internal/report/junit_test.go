package report

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []element  `xml:",any"`
	Text       string     `xml:",chardata"`
}

func (e element) attribute(name string) string {
	if i := slices.IndexFunc(e.Attributes, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.Attributes[i].Value
	}
	return ""
}

// jenkinsRules are those of junit-10.xsd, in Jenkins's xUnit plugin, for the elements that we write.
var jenkinsRules = map[string]struct{ required, optional, children string }{
	"testsuites": {"", "name time tests failures errors", "testsuite"},
	"testsuite":  {"name tests failures errors", "group time skipped timestamp hostname id package file log url", "testcase system-out"},
	"testcase":   {"name", "time classname group", "failure system-out"},
	"failure":    {"", "type message", ""},
	"system-out": {},
}

func validate(t *testing.T, e element) {
	rules := jenkinsRules[e.XMLName.Local]
	for name := range strings.FieldsSeq(rules.required) {
		if e.attribute(name) == "" {
			t.Errorf("%s lacks %s", e.XMLName.Local, name)
		}
	}
	for _, a := range e.Attributes {
		if !slices.Contains(strings.Fields(rules.required+" "+rules.optional), a.Name.Local) {
			t.Errorf("%s may not have %s", e.XMLName.Local, a.Name.Local)
		}
	}
	for _, child := range e.Children {
		if !slices.Contains(strings.Fields(rules.children), child.XMLName.Local) {
			t.Errorf("%s may not hold %s", e.XMLName.Local, child.XMLName.Local)
		}
		validate(t, child)
	}
}

func TestJUnitIsValidAndSaysWhatWentWrong(t *testing.T) {
	doubled, jumped := mailed("doubled", "Hi", "Hello"), mailed("jumped", "Hi", "Hello")
	doubled.Messages = append(doubled.Messages, doubled.Messages[0])
	doubled.Messages[1].ID, doubled.Messages[1].Received = "m2", noon.Add(time.Second)
	jumped.Jumps, jumped.Closed = []record.Jump{{From: noon, By: 25 * time.Hour}}, jumped.Closed.Add(25*time.Hour)
	suite := suiteOf(doubled, jumped)
	suite.Plan = append(suite.Plan, suite.Plan[1])
	dir := written(t, suite)

	var root element
	testkit.Must(t, xml.Unmarshal([]byte(fileText(t, dir, junitFile)), &root))
	validate(t, root)
	testkit.Equal(t, "totals", []string{root.attribute("tests"), root.attribute("failures"), root.attribute("time")}, []string{"3", "2", "2.000"})
	first, second := root.Children[0], root.Children[1]
	testkit.Equal(t, "file", []string{first.attribute("file"), first.Children[0].attribute("classname")}, []string{"doubled.yaml", "doubled.yaml"})
	failure := first.Children[0].Children[0]
	testkit.Contains(t, failure.attribute("message"), "side_effect: a duplicate was sent: 2 copies to ana@example.test")
	testkit.Equal(t, "the text begins with the headline", strings.HasPrefix(failure.Text, "a duplicate was sent"), true)
	testkit.Contains(t, second.Children[1].Children[0].attribute("message"), "unverified: the scenario was not run")
	if name := second.Children[0].attribute("name"); name == second.Children[1].attribute("name") {
		t.Errorf("two tests are named %q", name)
	}
	testkit.Contains(t, fileText(t, dir, PageFile), `class="fault">A duplicate was sent: 2 copies`, `class="fault">The scenario was not run`)
}
