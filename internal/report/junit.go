package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
)

type junitCounts struct {
	Name     string    `xml:"name,attr"`
	Tests    int       `xml:"tests,attr"`
	Failures int       `xml:"failures,attr"`
	Errors   int       `xml:"errors,attr"`
	Time     junitTime `xml:"time,attr"`
}

func (c *junitCounts) count(test junitCase) {
	c.Tests++
	c.Time += test.Time
	if test.Failure != nil {
		c.Failures++
	}
}

// junitTime is in seconds.
type junitTime float64

func (t junitTime) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(t)), nil }

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

// junitSuite holds the runs of one file. Jenkins's schema allows a file here, and not on a test case.
type junitSuite struct {
	junitCounts
	File  string      `xml:"file,attr,omitempty"`
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    junitTime     `xml:"time,attr"`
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
	all := junitSuites{junitCounts: junitCounts{Name: "sentproof"}}
	byFile, names := map[string]*junitSuite{}, map[[2]string]int{}
	add := func(file string, test junitCase) {
		test.Class = cmp.Or(file, all.Name)
		if byFile[file] == nil {
			byFile[file] = &junitSuite{junitCounts: junitCounts{Name: test.Class}, File: file}
			all.Suites = append(all.Suites, byFile[file])
		}
		// GitLab keeps only one of the tests that share a name.
		key := [2]string{file, test.Name}
		if names[key]++; names[key] > 1 {
			test.Name += fmt.Sprintf(" (%d)", names[key])
		}
		byFile[file].Cases = append(byFile[file].Cases, test)
		byFile[file].count(test)
		all.count(test)
	}
	repeated := anyRepeated(doc.Scenarios)
	for i, run := range s.results() {
		result := doc.Runs[i]
		test := junitCase{Name: term.Line(run.label(repeated)), Time: junitTime(result.Seconds), Output: checkList(result.Verdict)}
		if result.State != record.Complete {
			// GitLab shows a failure's text, and not its message.
			message := term.Line(string(result.State) + ": " + result.Headline)
			test.Failure = &junitFailure{result.State, message, term.Line(result.Headline) + "\n\n" + run.Explain()}
		}
		add(filepath.ToSlash(run.File), test)
	}
	problems := s.problems
	if all.Tests+len(problems) == 0 {
		problems = []string{"no run was planned, so nothing was checked"}
	}
	if len(problems) > 0 {
		add("", junitCase{Name: "the suite is whole", Failure: &junitFailure{record.Unverified, problems[0], strings.Join(problems, "\n")}})
	}

	io.WriteString(w, xml.Header)
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	err := encoder.Encode(all)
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
