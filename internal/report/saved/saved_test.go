package saved

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// The mail has bare line feeds and a byte that is not UTF-8, and a soft break splits its token.
const rawMail = "Subject: Hi\nContent-Transfer-Encoding: quoted-printable\n\nOpen http://a.test/r?token=3Dab=\nc%2B9 \xff\n"

func sample() *record.Record {
	return &record.Record{
		Format: record.Format, Name: "reset", TraceID: "t1",
		Steps:    []record.Step{{Kind: record.StepClick, Screenshots: []record.Screenshot{{Of: "page", PNG: []byte("\x89PNG")}}}},
		Messages: []inbox.Message{{ID: "../../m", Raw: []byte(rawMail)}},
		Attempts: []inbox.Attempt{{ID: "a", Body: []byte("half a mail")}},
		Evidence: []record.Evidence{
			{Kind: record.KindCommand, CTAURL: "http://a.test/r?token=abc%2B9", IdempotencyKey: "token=one"},
			{Kind: record.KindCommand, CTAURL: "http://a.test/r?token=other", IdempotencyKey: "token=two"},
			{Kind: record.KindDecision, Input: json.RawMessage(`{"password":"hunter2"}`), IdempotencyKey: "token=one"},
		},
	}
}

func save(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "run")
	testkit.Must(t, WriteRun(dir, sample(), record.Verdict{State: record.Partial, Missing: []string{"a login with hunter2"}}))
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	testkit.Must(t, err)
	return string(data)
}

func names(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testkit.Must(t, err)
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return strings.Join(all, " ")
}

func TestMailIsSavedAsSentAndTheJSONIsMasked(t *testing.T) {
	dir := save(t)
	if got := names(t, dir); got != "mail-1.eml run.json step-1-1.png undelivered-1.eml" {
		t.Errorf("files: %s", got)
	}
	if got := read(t, dir, "mail-1.eml"); got != rawMail {
		t.Errorf("mail: %q", got)
	}
	for _, secret := range []string{"abc%2B9", "hunter2", "=other", "=one", `"raw"`, `"png"`, `"body"`} {
		if strings.Contains(read(t, dir, RunFile), secret) {
			t.Errorf("run.json holds %s", secret)
		}
	}
}

func TestWritingLeavesTheRecordAlone(t *testing.T) {
	rec := sample()
	testkit.Must(t, WriteRun(t.TempDir(), rec, record.Verdict{}))
	if diff := cmp.Diff(sample(), rec); diff != "" {
		t.Error(diff)
	}
}

func TestWhatTheJudgeComparesSurvives(t *testing.T) {
	dir := save(t)
	for range 2 { // a merged report saves a run that was read
		rec, verdict, err := ReadRun(dir)
		testkit.Must(t, err)
		right, wrong, again := rec.Evidence[0], rec.Evidence[1], rec.Evidence[2]
		if right.CTAURL != sample().Evidence[0].CTAURL || !strings.Contains(wrong.CTAURL, "token=***") {
			t.Errorf("links: %s and %s", right.CTAURL, wrong.CTAURL)
		}
		if right.IdempotencyKey != again.IdempotencyKey || right.IdempotencyKey == wrong.IdempotencyKey {
			t.Errorf("keys: %s, %s and %s", right.IdempotencyKey, wrong.IdempotencyKey, again.IdempotencyKey)
		}
		want := sample()
		want.Evidence = rec.Evidence
		if diff := cmp.Diff(want, rec); diff != "" || verdict.State != record.Partial {
			t.Errorf("state %s\n%s", verdict.State, diff)
		}
		dir = t.TempDir()
		testkit.Must(t, WriteRun(dir, rec, verdict))
	}
}

func TestANewRunReplacesTheOldOneAndNothingElse(t *testing.T) {
	dir := save(t)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o644))
	testkit.Must(t, WriteRun(dir, &record.Record{}, record.Verdict{}))
	if got := names(t, dir); got != "notes.txt run.json" {
		t.Errorf("files: %s", got)
	}
}

func TestOtherFilesAreNotOverwritten(t *testing.T) {
	for _, name := range []string{RunFile, "mail-1.eml"} {
		dir := t.TempDir()
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(`{"mine":1}`), 0o644))
		if err := WriteRun(dir, sample(), record.Verdict{}); err == nil || read(t, dir, name) != `{"mine":1}` || names(t, dir) != name {
			t.Errorf("%s: error %v, files %s", name, err, names(t, dir))
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	edit := func(name, from, to string) func(string) error {
		return func(dir string) error {
			return os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(read(t, dir, name), from, to, 1)), 0o644)
		}
	}
	mail := func(dir string) string { return filepath.Join(dir, "mail-1.eml") }
	for want, damage := range map[string]func(dir string) error{
		"mail-1.eml has changed":    edit("mail-1.eml", "\n", "\r\n"),
		"has format 2":              edit(RunFile, `"format": 1`, `"format": 2`),
		"names no format":           edit(RunFile, `"format": 1,`, ``),
		"is not a sentproof run":    edit(RunFile, `sentproof run`, `other`),
		"lacks its record":          edit(RunFile, `"record"`, `"other"`),
		"belongs to nothing":        edit(RunFile, `"mail-1.eml"`, `"../mail-1.eml"`),
		"cannot unmarshal":          edit(RunFile, `"name": "reset"`, `"name": 1`),
		"unexpected end":            func(dir string) error { return os.Truncate(filepath.Join(dir, RunFile), 100) },
		"mail-1.eml is missing":     func(dir string) error { return os.Remove(mail(dir)) },
		"larger than the limit":     func(dir string) error { return os.Truncate(mail(dir), maxFile+1) },
		"mail-1.eml is not a plain": func(dir string) error { _ = os.Remove(mail(dir)); return os.Mkdir(mail(dir), 0o755) },
	} {
		dir := save(t)
		testkit.Must(t, damage(dir))
		if _, _, err := ReadRun(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestJSONAsAnEditorSavesItIsRead(t *testing.T) {
	dir := save(t)
	text := "\uFEFF" + strings.ReplaceAll(read(t, dir, RunFile), "\n", "\r\n")
	testkit.Must(t, os.WriteFile(filepath.Join(dir, RunFile), []byte(text), 0o644))
	if rec, _, err := ReadRun(dir); err != nil || rec.Evidence[0].CTAURL != sample().Evidence[0].CTAURL {
		t.Errorf("got %v", err)
	}
}
