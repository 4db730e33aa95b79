package scene

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Run plays each file of the txtar archives that match a pattern as a subtest. These statements judge the scene so far:
//
//	for VALUES...         at the top, plays the script for each value, whose parts between | are $1, $2...
//	want STATE CAUSES...  judges it. There must be one group of duplicates for each cause
//	diagnose CAUSES...    does as the diagnose command would, with no attempts; window= and trace= are its flags
//	says TEXTS, never TEXTS  look in what the last of these two gave
//	pending yes or no     says whether a run would wait for more
func Run(t *testing.T, pattern string) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts match %s: %v", pattern, err)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		testkit.Must(t, err)
		for _, file := range archive.Files {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+file.Name, func(t *testing.T) {
				runTable(t, string(file.Data))
			})
		}
	}
}

func runTable(t *testing.T, script string) {
	var rows []string
	for strings.HasPrefix(script, "for ") {
		var first string
		first, script, _ = strings.Cut(script, "\n")
		for _, row := range token.FindAllString(first, -1)[1:] {
			if strings.HasPrefix(row, `"`) {
				row = must(strconv.Unquote(row))
			}
			rows = append(rows, row)
		}
	}
	if rows == nil {
		runScript(t, script)
	}
	for _, row := range rows {
		var pairs []string
		for i, value := range strings.Split(row, "|") {
			pairs = append(pairs, fmt.Sprint("$", i+1), value)
		}
		t.Run(row, func(t *testing.T) { runScript(t, strings.NewReplacer(pairs...).Replace(script)) })
	}
}

func runScript(t *testing.T, script string) {
	s, output, judged := New(), "", false
	for line := range strings.Lines(script) {
		switch st := parse(line); st.verb {
		case "", "#":
		case "want":
			output, judged = want(t, s.Record(), st), true
		case "diagnose":
			output, judged = diagnosis(t, s.Record(), st), true
		case "says":
			testkit.Contains(t, output, st.words...)
		case "never":
			if slices.ContainsFunc(st.words, func(text string) bool { return strings.Contains(output, text) }) {
				t.Errorf("want none of %q in:\n%s", st.words, output)
			}
		case "pending":
			testkit.Equal(t, "pending", judge.Pending(s.Record(), nil), st.word(0) == "yes")
		default:
			s.play(st)
		}
	}
	if !judged {
		t.Error("the script judges nothing")
	}
}

// want also holds the verdict to that of the saved record, with its lines in the opposite order.
func want(t *testing.T, rec *record.Record, st statement) string {
	verdict := judge.Judge(rec)
	var out strings.Builder
	for _, c := range verdict.Checks {
		fmt.Fprintf(&out, "%s %s: %s\n  want: %s\n  next: %s\n  notes: %s\n", c.Status, c.Name, c.Got, c.Want, c.Next, strings.Join(c.Notes, "; "))
	}
	for _, d := range verdict.Duplicates {
		out.WriteString(diagnose.DescribeOn(lineage.ClockOf(rec), d))
	}
	fmt.Fprintf(&out, "missing: %s.\nextra: %s.\nretry: %s\n", strings.Join(verdict.Missing, "; "), strings.Join(verdict.Extra, "; "), verdict.Retry)
	output := strings.ReplaceAll(out.String(), "@example.test", "")
	if got := append([]string{string(verdict.State)}, causes(verdict.Duplicates)...); !slices.Equal(got, st.words) {
		t.Errorf("got %s, want %s:\n%s", got, st.words, output)
	}
	var saved record.Record
	testkit.Must(t, json.Unmarshal(must(json.Marshal(rec)), &saved))
	slices.Reverse(saved.Evidence)
	if again := judge.Judge(&saved); !reflect.DeepEqual(again, verdict) {
		testkit.Equal(t, "the verdict on the saved record", again, verdict)
	}
	return output
}

func diagnosis(t *testing.T, rec *record.Record, st statement) string {
	collector := diagnose.Collector{Window: must(time.ParseDuration(st.or("window", "24h")))}
	for _, m := range rec.Messages {
		collector.AddMessage(diagnose.NewDigest(m))
	}
	for _, line := range slices.Backward(rec.Evidence) {
		collector.AddEvidence(line)
	}
	report := collector.Report(st.keys["trace"])
	output := strings.ReplaceAll(report.String(), "@example.test", "")
	if got := causes(report.Duplicates); !slices.Equal(got, st.words) {
		t.Errorf("got %s, want %s:\n%s", got, st.words, output)
	}
	copies := 0
	for _, d := range report.Duplicates {
		copies += d.Copies
	}
	if st.keys["trace"] == "" {
		testkit.Equal(t, "deliveries that are marked as copies", len(collector.Copies()), copies)
	}
	return output
}

func causes(duplicates []record.Duplicate) []string {
	var list []string
	for _, d := range duplicates {
		list = append(list, string(d.Cause))
	}
	return list
}
