package report

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

const ana = "ana@example.test"

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// mailed returns a run that claimed one mail.
func mailed(trace, subject, body string, more ...record.Step) *record.Record {
	return &record.Record{
		Name: trace, TraceID: trace, Started: noon, Closed: noon.Add(time.Second), End: record.EndDrained,
		Messages: []inbox.Message{{ID: "m1", Received: noon, Raw: []byte(testkit.Letter(ana, subject, body))}},
		Steps: append([]record.Step{{
			Kind: record.StepMail, Claims: []record.Delivery{{Message: "m1", Recipient: ana}}, Checks: []record.Check{{Status: record.Pass}},
		}}, more...),
	}
}

func suiteOf(records ...*record.Record) *Suite {
	s := new(Suite)
	for _, rec := range records {
		planned := Planned{Scenario: rec.Name, File: rec.Name + ".yaml", Repeat: 1}
		s.Plan, s.Runs = append(s.Plan, planned), append(s.Runs, Run{Planned: planned, Record: rec, Verdict: judge.Judge(rec)})
	}
	return s
}

// writeShards writes each record as a shard of one suite, to the folders 1, 2 and so on.
func writeShards(t *testing.T, dir string, records ...*record.Record) {
	t.Helper()
	whole := suiteOf(records...)
	for i := range records {
		whole.Plan[i].Shard, whole.Runs[i].Shard = i+1, i+1
	}
	for i := range records {
		shard := Suite{Shard: Shard{i + 1, len(records)}, Plan: whole.Plan, Runs: whole.Runs[i : i+1]}
		testkit.Must(t, shard.Write(filepath.Join(dir, fmt.Sprint(i+1))))
	}
}

func written(t *testing.T, s *Suite) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Must(t, s.Write(dir))
	return dir
}

func fileText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	testkit.Must(t, err)
	return string(data)
}
