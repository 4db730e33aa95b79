package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/text/term"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Type    record.State `xml:"type,attr"`
	Message string       `xml:"message,attr"`
	Text    string       `xml:",chardata"`
}

// writeJUnit writes a test case for each run. Every state but complete is a
// failure, since CI shows a skipped test as green. The encoder replaces the
// characters that XML cannot hold.
func (s *Suite) writeJUnit(w io.Writer, doc Document) error {
	suite := junitSuite{junitCounts: junitCounts{Name: "sentproof"}}
	seconds, repeated := 0.0, anyRepeated(doc.Scenarios)
	for i, run := range s.results() {
		verdict := doc.Runs[i].Verdict
		c := junitCase{
			Name: term.Line(run.label(repeated)), Class: "sentproof", File: filepath.ToSlash(run.File),
			Time: fmt.Sprintf("%.3f", run.seconds()), Output: checkList(verdict),
		}
		if c.File != "" {
			c.Class = c.File
		}
		if verdict.State != record.Complete {
			c.Failure = &junitFailure{verdict.State, term.Line(string(verdict.State) + ": " + firstFault(verdict)), run.Explain()}
		}
		seconds += run.seconds()
		suite.Cases = append(suite.Cases, c)
	}
	problems := s.problems
	if len(suite.Cases)+len(problems) == 0 {
		problems = []string{"no run was planned, so nothing was checked"}
	}
	if len(problems) > 0 {
		suite.Cases = append(suite.Cases, junitCase{
			Name: "the suite is whole", Class: "sentproof", Time: "0.000",
			Failure: &junitFailure{record.Unverified, problems[0], strings.Join(problems, "\n")},
		})
	}
	for _, c := range suite.Cases {
		if suite.Tests++; c.Failure != nil {
			suite.Failures++
		}
	}
	suite.Time = fmt.Sprintf("%.3f", seconds)

	io.WriteString(w, xml.Header)
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	err := encoder.Encode(junitSuites{junitCounts: suite.junitCounts, Suite: suite})
	io.WriteString(w, "\n")
	return err
}

func checkList(v record.Verdict) string {
	var lines strings.Builder
	if v.TraceID != "" {
		fmt.Fprintf(&lines, "trace %s\n", term.Line(v.TraceID))
	}
	for _, check := range v.Checks {
		fmt.Fprintf(&lines, "%-7s %s\n", check.Status, term.Line(check.Name))
	}
	return lines.String()
}

// firstFault names the check that decided a verdict's state.
func firstFault(v record.Verdict) string {
	if checks := view.ByUrgency(v.Checks); len(checks) > 0 && checks[0].Status != record.Pass {
		return checks[0].Name
	}
	return "nothing was checked"
}
