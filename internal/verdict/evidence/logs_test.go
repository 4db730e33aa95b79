package evidence

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// read gives the ID of each line found, and the place of each malformed one.
func read(files ...string) (string, error) {
	var got []string
	logs := Logs{
		Found:     func(e record.Evidence) { got = append(got, e.ID) },
		Malformed: func(file string, line int, _ error) { got = append(got, fmt.Sprint(file, ":", line)) },
	}
	for _, file := range files {
		if _, err := logs.Read("log", strings.NewReader(file)); err != nil {
			return "", err
		}
	}
	return strings.Join(got, " "), nil
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	io.WriteString(w, text)
	w.Close()
	return b.String()
}

func TestLogs(t *testing.T) {
	event := plain + "\n"
	decision := func(id string) string {
		return `{"evidence":"decision","trace_id":"t","action":"a","id":"` + id + "\"}\n"
	}
	d1, d2 := decision("d1"), decision("d2")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(event + d1)
	testkit.Must(t, err)
	long := strings.Repeat("x", 3*MaxLine)
	atLimit := strings.Repeat(" ", MaxLine-len(plain)) + plain + "\r\n"
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"empty":                    {[]string{""}, ""},
		"no final newline":         {[]string{"starting\r\n" + plain}, "e1"},
		"gzip members":             {[]string{gzipped(event) + gzipped(d1)}, "e1 d1"},
		"PowerShell":               {[]string{utf16}, "e1 d1"},
		"malformed":                {[]string{event + d1[:30] + "\n" + d2}, "e1 log:2 d2"},
		"at the limit":             {[]string{atLimit}, "e1"},
		"past the limit":           {[]string{" " + atLimit + long + event + long + "\n" + d1}, "log:1 log:2 d1"},
		"a replay in one file":     {[]string{event + d1 + event + d2}, "e1 d1 e1 d2"},
		"a file given twice":       {[]string{event + event, event + event}, "e1 e1"},
		"overlap":                  {[]string{event + d1, "app | " + event + d1 + d2}, "e1 d1 d2"},
		"overlap, then a replay":   {[]string{event + d1, event + d1 + event + d2}, "e1 d1 e1 d2"},
		"overlap of one line":      {[]string{d1 + event, event + d2}, "d1 e1 d2"},
		"the same, newest first":   {[]string{event + d2, d1 + event}, "e1 d2 d1"},
		"a replay to each replica": {[]string{event + d1, event + d2}, "e1 d1 d2 e1"},
	} {
		if got, err := read(c.files...); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestATruncatedArchiveIsAnError(t *testing.T) {
	archive := gzipped(strings.Repeat(plain+"\n", 100))
	if _, err := read(archive[:len(archive)-9]); err == nil || !strings.Contains(err.Error(), "unexpected EOF") {
		t.Errorf("got %v", err)
	}
}
