package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func threeShards(t *testing.T, more ...record.Step) {
	t.Chdir(t.TempDir())
	writeShards(t, "shards", mailed("a", "Welcome", "Hello", more...), mailed("b", "Hi", "Hello"), mailed("c", "Hi", "Hello"))
}

func mergeInto(t *testing.T, out string, dirs ...string) Document {
	t.Helper()
	archive, err := OpenFor(out, dirs...)
	testkit.Must(t, err)
	testkit.Must(t, archive.Write(out))
	again, err := Open(out)
	testkit.Must(t, err)
	testkit.Equal(t, "problems when read again", again.problems, archive.problems)
	return again.Document()
}

func wantWhole(t *testing.T, doc Document) {
	t.Helper()
	if doc.State != record.Complete || len(doc.Runs) != 3 {
		t.Errorf("%s, with %d runs and the problems %q", doc.State, len(doc.Runs), doc.Problems)
	}
}

func TestALateShardCompletesAMergedReport(t *testing.T) {
	threeShards(t)
	testkit.Equal(t, "problems", mergeInto(t, "one", "shards/1").Problems, []string{"shards 2/3, 3/3 are missing"})
	testkit.Equal(t, "problems", mergeInto(t, "two", "shards/3", "one").Problems, []string{"shard 2/3 is missing"})
	wantWhole(t, mergeInto(t, "all", "two", "shards/2"))
	wantWhole(t, mergeInto(t, "all", "two", "shards"))
	wantWhole(t, mergeInto(t, "two", "two", "shards/2"))
}

func TestAMergedReportOfTheFirstReleaseTakesALateShard(t *testing.T) {
	threeShards(t)
	mergeInto(t, "two", "shards/1", "shards/3")
	var doc map[string]json.RawMessage
	testkit.Must(t, json.Unmarshal([]byte(fileText(t, "two", documentFile)), &doc))
	delete(doc, "merged")
	text, _ := json.Marshal(doc)
	testkit.Must(t, os.WriteFile(filepath.Join("two", documentFile), text, 0o600))
	wantWhole(t, mergeInto(t, "all", "two", "shards/2"))
}

func TestMergingIntoASubfolderOfTheInput(t *testing.T) {
	threeShards(t)
	for range 3 {
		wantWhole(t, mergeInto(t, "shards/merged", "shards"))
	}
	testkit.Must(t, os.RemoveAll("shards/2"))
	testkit.Equal(t, "the last merge fills no gap", mergeInto(t, "shards/merged", "shards").Problems, []string{"shard 2/3 is missing"})

	archive, err := OpenFor("shards/1", "shards")
	testkit.Must(t, err)
	testkit.Refused(t, archive.Write("shards/1"), "are being read")
}

func TestAShardThatRanAgainIsThereTwice(t *testing.T) {
	threeShards(t)
	mergeInto(t, "all", "shards")
	again := []*record.Record{mailed("a", "Hi", "Hello"), mailed("b", "Hi", "Hello"), mailed("c", "Hi", "Hello")}
	again[1].TraceID = "later"
	writeShards(t, "again", again...)
	doc := mergeInto(t, "out", "all", "again/2")
	testkit.Contains(t, strings.Join(doc.Problems, "\n"), "shard 2/3 is there twice")
}

func TestAnswersAreNeverErased(t *testing.T) {
	threeShards(t, record.Step{Kind: record.StepReview, Name: "tone", Checks: []record.Check{{Status: record.Review, Want: "Is it kind?"}}})
	at := noon
	answer := func(dir, by string, pass bool) {
		archive, err := Open(dir)
		testkit.Must(t, err)
		at = at.Add(time.Hour)
		testkit.Must(t, archive.Answer(map[string]record.Answer{"tone": {Pass: pass, By: by, Time: at}}))
	}
	mergeInto(t, "all", "shards")
	testkit.Contains(t, fileText(t, "all", PageFile), `About the mail <a href="#mail-a-1">“<bdi>Welcome`, `id="mail-a-1"`)
	archive, err := Open("all")
	testkit.Must(t, err)
	var summary strings.Builder
	archive.WriteSummary(&summary)
	testkit.Contains(t, summary.String(), `Is it kind? (about the mail to ana@example.test, subject "Welcome")`)

	answer("all", "ana", false)
	answer("all", "bob", true)
	wantWhole(t, mergeInto(t, "all", "shards"))
	answer("shards/1", "eve", false)
	for _, doc := range []Document{mergeInto(t, "other", "shards", "all"), mergeInto(t, "all", "shards"), mergeInto(t, "all", "shards")} {
		testkit.Equal(t, "the latest answer stands", doc.State, record.Partial)
		archive, err := Open(filepath.FromSlash(doc.Runs[0].Folder))
		testkit.Must(t, err)
		var names []string
		for _, a := range history(archive.Runs[0].Record.Steps[1]) {
			names = append(names, a.By)
		}
		testkit.Equal(t, "history", names, []string{"ana", "bob", "eve"})
	}
	testkit.Contains(t, fileText(t, "all", PageFile), "failed by ana", "passed by bob", "failed by eve")
}
