package mailsource

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const (
	letter   = "To: ana@example.test\nSubject: Hi\n\nHello\n"
	fromLine = "From shop@example.test Sun Mar  1 12:00:00 2026\n"
	entry    = fromLine + letter + "\n"
	rule     = mmdfRule + "\n"
	dated    = "From: shop@example.test\nDate: Sun, 1 Mar 2026 12:00:00 +0000\n" + letter
	outlook  = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	io.WriteString(w, text)
	w.Close()
	return b.String()
}

func zipped(namesAndTexts ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for i := 0; i < len(namesAndTexts); i += 2 {
		f, _ := w.Create(namesAndTexts[i])
		io.WriteString(f, namesAndTexts[i+1])
	}
	w.Close()
	return b.String()
}

func tarred(namesAndTexts ...string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for i := 0; i < len(namesAndTexts); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: namesAndTexts[i], Size: int64(len(namesAndTexts[i+1]))})
		io.WriteString(w, namesAndTexts[i+1])
	}
	w.Close()
	return b.String()
}

// outcomes reads a folder with one file, and lists each message, skipped file (!) and file that is no mail (-).
func outcomes(t *testing.T, name, content string) (list string, raws []string) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	var got []string
	for batch, err := range Read(t.Context(), []string{dir}, nil) {
		if _, skipped := errors.AsType[UnreachableError](err); skipped {
			got = append(got, "!"+err.Error())
		} else if batch.NotMail {
			got = append(got, "-"+batch.Source)
		}
		for _, m := range batch.Messages {
			got, raws = append(got, m.Location), append(raws, string(m.Raw))
		}
	}
	return strings.ReplaceAll(strings.Join(got, " "), dir+string(filepath.Separator), ""), raws
}

func TestEveryContainerGivesTheSameMessages(t *testing.T) {
	plist := "<?xml version=\"1.0\"?>\n<plist></plist>\n"
	for _, c := range []struct{ name, content, want string }{
		{"a.zip", zipped("d/", "", "d/1.eml", letter, "__MACOSX/d/._1.eml", "\x00\x05", `d\1.eml`, letter), "a.zip/d/1.eml a.zip/d/1.eml (2)"},
		{"a.tgz", gzipped(tarred("./new/1772366400.a", letter, "tmp/1772366401.b", letter, "x.txt", "hi")), "a.tgz/new/1772366400.a -a.tgz/x.txt"},
		{"a.tar", tarred("../b.zip", zipped("in.mbox.gz", gzipped(entry))), "a.tar/b.zip/in.mbox.gz#1"},
		{"old.mbox.gz", gzipped(entry + entry), "old.mbox.gz#1 old.mbox.gz#2"},
		{"1.emlx", fmt.Sprintf("%-10d\n%s%s", len(letter), letter, plist), "1.emlx"},
		{"1.emlx", "7\n" + letter + plist, "1.emlx"},
		{"box.eml", entry + entry, "box.eml#1 box.eml#2"},
		{"joined", bom + entry + bom + fromLine + letter + bom + entry, "joined#1 joined#2 joined#3"},
		{"bare.mbox", "From a\n" + letter + "\nFrom b\n" + letter, "bare.mbox#1 bare.mbox#2"},
		{"iso.mbox", entry + "From a 2026-03-01 12:00:00\n" + letter, "iso.mbox#1 iso.mbox#2"},
		{"mmdf", strings.Repeat(rule+entry+rule, 2), "mmdf#1 mmdf#2"},
		{"packed.mbox", strings.Repeat(rule+letter+rule, 2) + "\n", "packed.mbox#1 packed.mbox#2"},
		{"cut.gz", gzipped(rule + letter + rule + letter), "cut.gz#1 cut.gz#2"},
		{"notes.txt", "Notes\n\nFrom: Berlin\nTo: Paris\n\nDate: Monday\n", "-notes.txt"},
		{"app.log.gz", gzipped("started\n"), "-app.log.gz"},
		{"logo.png", "\x89PNG\r\n\x1a\n\x00", "-logo.png"},
		{"Inbox.msf", "\x00\x01", "-Inbox.msf"},
	} {
		got, raws := outcomes(t, c.name, c.content)
		testkit.Equal(t, c.name, got, c.want)
		for _, raw := range raws {
			testkit.Equal(t, c.name, raw, letter)
		}
	}
}

func TestWhatMayHoldMailIsNamedWhenSkipped(t *testing.T) {
	t.Parallel()
	archive := gzipped(tarred("1.eml", letter))
	member := gzipped(strings.Repeat("x", 1<<20))
	for _, c := range []struct{ name, content, want string }{
		{"a.msg", "anything", "!a.msg was skipped: Outlook's .msg"},
		{"saved", outlook, "!saved was skipped: Outlook's .msg"},
		{"a.zip", zipped("a.msg", outlook, "1.eml", letter), "!a.zip/a.msg was skipped: Outlook's .msg format is not read; save the message as .eml a.zip/1.eml"},
		{"a.zip", zipped("1.eml", letter)[:60], "!a.zip was skipped: zip: not a valid"},
		{"a.tgz", archive[:len(archive)-4], "a.tgz/1.eml !a.tgz was skipped: unexpected EOF"},
		{"a.bin", "\x00\x01\x02", "!a.bin was skipped: its format is not known"},
		{"RMAIL", "BABYL OPTIONS:\nVersion: 5\n" + strings.Repeat("\x1f\x0c\n1,,\n"+dated, 2), "!RMAIL was skipped: it holds mail in a format"},
		{"a.mbx", "*mbx*\n\n 1-Mar-2026 12:00:00 +0000,99;0\n" + dated, "!a.mbx was skipped: it holds mail in a format"},
		{"app.log", "started\n\nmail:\n" + dated, "!app.log was skipped: it holds mail in a format"},
		{"a.eml", "", "!a.eml was skipped: it is empty"},
		{"a.emlx", "900\n" + letter, "!a.emlx was skipped: unexpected EOF"},
		{"a.gz", gzipped(gzipped(gzipped(gzipped(gzipped(letter))))), "!a.gz was skipped: it is packed more than 4"},
		{"a.gz", gzipped(gzipped(tarred("pad", "")[:512]) + strings.Repeat(gzipped(strings.Repeat("\x00", 1<<20)), 1000)), "-a.gz/pad !a.gz was skipped: it expands"},
		{"a.gz", gzipped(letter) + strings.Repeat(member, 200), "!a.gz was skipped: the message is over"},
	} {
		if got, _ := outcomes(t, c.name, c.content); !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q; want %q", got, c.want)
		}
	}
}

func TestAStrayFirstLineMakesNoMailbox(t *testing.T) {
	for name, content := range map[string]string{"saved": "Saved mail\n" + dated, "forward.eml": "Saved mail\n" + dated + "\n" + dated, "forward": dated + "\n" + dated} {
		got, _ := outcomes(t, name, content)
		testkit.Equal(t, name, got, name)
	}
}

func TestUnpackGivesEachFileOrNamesIt(t *testing.T) {
	for _, c := range []struct{ content, want, unread string }{
		{"a", "log=a", ""},
		{"", "log=", ""},
		{zipped(), "", ""},
		{gzipped(gzipped("a")), "log=a", ""},
		{zipped("1.log", "a", "old/2.log.gz", gzipped("b")), "log/1.log=a log/old/2.log.gz=b", ""},
		{gzipped(tarred("1.xz", "\xfd7zXZ\x00", "2", "b")), "log/2=b", "log/1.xz was skipped: xz is not read"},
		{zipped("1.log", "a")[:50], "", "log was skipped: zip: not a valid"},
	} {
		var got []string
		err := Unpack(t.Context(), "log", strings.NewReader(c.content), func(name string, content io.Reader) error {
			text, err := io.ReadAll(content)
			got = append(got, name+"="+string(text))
			return err
		})
		testkit.Equal(t, "files", strings.Join(got, " "), c.want)
		if _, skipped := errors.AsType[UnreachableError](err); skipped != (c.unread != "") || err != nil && !strings.HasPrefix(err.Error(), c.unread) {
			t.Errorf("got %v; want %q", err, c.unread)
		}
	}
}

func TestASentenceDoesNotSplitAMessage(t *testing.T) {
	for _, body := range []string{
		"From 10:00 to 18:00 we are open\nPhone: 123\n", "From 10:00 to 18:00\nSubject: maths\nTo: room 4\n", "From Berlin\nTo: Paris\n",
		"From Mon, 2 Mar 2026 10:00\nTo: Tue, 3 Mar 2026 10:00\n", "Content-Type: message/rfc822\n\n" + fromLine + letter,
	} {
		_, raws := outcomes(t, "a.mbox", fromLine+letter+"\n"+body+"\n"+entry)
		testkit.Equal(t, body, raws, []string{letter + "\n" + body, letter})
	}
	_, raws := outcomes(t, "a.mbox", fromLine+letter+">From a\n>>From b\n\n")
	testkit.Equal(t, "quoted", raws, []string{letter + "From a\n>From b\n"})
}

func TestTheFromLineGivesATime(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for line, want := range map[string]time.Time{
		fromLine: noon, "From 17@xxx Sun Mar 01 13:00:00 +0100 2026\r\n": noon, "From - Sun, 01 Mar 2026 12:00:00 GMT\n": noon,
		"From x Thu Jan  1 00:00:00 1970\n": {}, "From x\n": {},
	} {
		if got := timeOf([]byte(line)); !got.Equal(want) {
			t.Errorf("%q gives %v", line, got)
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add([]byte("From a Mon Jan  5 10:00:00 2026\nSubject: a\n\n>From here\n\nFrom b Mon Jan  5 10:00:00 2026\r\nSubject: b\r\n\r\nhi"))
	f.Add([]byte("\xef\xbb\xbfSubject: a\r\rhi"))
	f.Add([]byte(zipped("a.emlx", "40\n"+letter)))
	f.Add([]byte(rule + entry + rule))
	f.Add([]byte(rule + "From "))
	f.Add([]byte(tarred("a.eml", letter)))
	f.Fuzz(func(t *testing.T, data []byte) {
		outcomes := 0
		for range Read(t.Context(), []string{"-"}, bytes.NewReader(data)) {
			outcomes++
		}
		if outcomes == 0 {
			t.Error("neither a message nor an error")
		}
	})
}
