//go:build interop

package interop

import (
	"bufio"
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// oldFolder is the fixture of format 1, with its first message there many times more.
func oldFolder(t *testing.T, copies int) string {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Path("internal", "serve", "store", "testdata", "format1"))))
	db, err := sql.Open("sqlite", filepath.Join(dir, "sentproof.db"))
	testkit.Must(t, err)
	defer db.Close()
	_, err = db.Exec(fmt.Sprintf(`
		WITH RECURSIVE n(i) AS (SELECT 101 UNION ALL SELECT i + 1 FROM n WHERE i < 100 + %d)
		INSERT INTO catalog SELECT i, kind, time, size, keys, flags FROM n, catalog WHERE cursor = 1;
		INSERT INTO contents SELECT c.cursor,
			json_set(json, '$.id', 'm' || c.cursor, '$.cursor', c.cursor, '$.envelope.to[0]', 'ana+old@example.test',
				'$.provider', json_object('name', 'resend', 'message_id', 'api-' || c.cursor)), raw
		FROM catalog c, contents WHERE c.cursor > 100 AND contents.cursor = 1`, copies))
	testkit.Must(t, err)
	return dir
}

func TestAMigrationSurvivesKill9(t *testing.T) {
	t.Parallel()
	const copies = 20_000
	dir, random := oldFolder(t, copies), testkit.Seeded()
	var progress string
	for round := range 16 {
		cmd := exec.Command(binary(t), "serve", "--smtp=127.0.0.1:0", "--imap=off", "--http=127.0.0.1:0", "--data", dir)
		out, err := cmd.StdoutPipe()
		cmd.Stderr = cmd.Stdout
		testkit.Must(t, cmp.Or(err, cmd.Start()))
		if round > 2 {
			line, _ := bufio.NewReader(out).ReadString('\n')
			progress += line
		}
		time.Sleep(time.Duration(random.IntN(10*(round+1))) * time.Millisecond) // where the kill lands, and no wait for anything
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	testkit.Contains(t, progress, "migrating the data folder to format 2", fmt.Sprint(" of ", copies+7))

	s := serve(t, "--data", dir)
	// The tags are the migration's, and the flags were there before.
	testkit.Contains(t, s.call(t, "GET /api/v1/search?limit=1&query=tag:old+is:read", ""), fmt.Sprintf(`"total":%d,`, copies+2), fmt.Sprintf(`"messages_count":%d,`, copies))
	testkit.Contains(t, s.call(t, "GET /api/v1/message/m5000/raw", ""), "X-Trace-ID: t-1\r\n\r\nHello\r\n\x00\xff\n")
	imap := converseWith(t, s.IMAP)
	imap("a LOGIN all x\r\nb SELECT INBOX", "* OK [UIDVALIDITY 433961176]")
	imap("c UID FETCH 5000 FLAGS", `* 4902 FETCH (UID 5000 FLAGS (\Seen $Label))`)
}

func TestMailThatOnlyItsProvidersIDNamesIsFoundAfterAMigration(t *testing.T) {
	t.Parallel()
	s := serve(t, "--data", oldFolder(t, 1))
	s.call(t, "POST /api/v1/evidence", `{"evidence": "send", "trace_id": "named", "message_id": "api-101", "recipients": ["ana+old@example.test"], "result": "accepted"}`)
	testkit.Contains(t, s.call(t, "GET /api/v1/traces/named?drained=true", ""), `"ID":"m101"`)
}

func TestCopyToADatabase(t *testing.T) {
	t.Parallel()
	_, database := startPostgres(t)
	testkit.Contains(t, mustRun(t, nil, binary(t), "copy", "--data", oldFolder(t, 200), "--database", database), "Copied 202 messages")
	testkit.Contains(t, serve(t, "--database", database).call(t, "GET /api/v1/search?query=hello", ""), `"messages_count":202,`)
}
