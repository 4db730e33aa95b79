package exploration

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"path/filepath"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	File  string      `xml:"file,attr"`
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Type    record.State `xml:"type,attr"`
	Message string       `xml:"message,attr"`
	Text    string       `xml:",chardata"`
}

func (c *junitCounts) count(one junitCase) {
	if c.Tests++; one.Failure != nil {
		c.Failures++
	}
}

// junit has a suite for each scenario, and a case for each trial that ran or had to.
func junit(results []*Result) ([]byte, error) {
	all := junitSuites{junitCounts: junitCounts{Name: "sentproof explore"}}
	for _, r := range results {
		suite := junitSuite{junitCounts: junitCounts{Name: term.Line(r.Name)}, File: filepath.ToSlash(r.File)}
		commands := r.commands()
		for _, t := range r.Trials {
			if !t.Ran() && (!t.Cut() || len(t.Hazards) > 1) {
				continue
			}
			c := newCase(t, commands[t])
			c.Class = suite.File
			suite.Cases = append(suite.Cases, c)
			suite.count(c)
			all.count(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return bytes.Join([][]byte{[]byte(xml.Header), text, []byte("\n")}, nil), err
}

// commands returns, for each trial that failed, the command that shows its failure again.
func (r *Result) commands() map[*hazard.Trial]string {
	commands := map[*hazard.Trial]string{}
	for i, shown := range r.Summary().Failures {
		commands[r.Failures[i].Trial] = shown.Command
		for _, other := range r.Failures[i].Others {
			commands[other] = shown.Command
		}
	}
	return commands
}

func newCase(t *hazard.Trial, command string) junitCase {
	c := junitCase{Name: term.Line(t.Name()), Time: "0.000"}
	if len(t.Hazards) == 0 && t.Variant != "" {
		c.Name += ", " + string(t.Variant)
	}
	if t.Cut() {
		c.Failure = &junitFailure{Type: record.Unverified, Message: "the trial was cut off"}
		return c
	}
	c.Time = fmt.Sprintf("%.3f", seconds(t))
	if t.Failed() {
		f := Describe(t.Explain())
		f.Command = command
		c.Failure = &junitFailure{f.State, term.Line(fmt.Sprintf("%s: %s", f.Cause, f.Happened)), f.Text() + "\n" + explain(t)}
	}
	return c
}
