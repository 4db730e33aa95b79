package evidence

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestAnExportOfSpansGoesToItsReader(t *testing.T) {
	const export = `{"resourceSpans":[]}`
	for name, c := range map[string]struct {
		log                string
		err                error
		exports, malformed int
	}{
		"after a prefix":   {"otel | " + export, nil, 1, 0},
		"that is unsound":  {export, errors.New("unreadable"), 1, 1},
		"another object":   {`{"level":"resourceSpans"}`, nil, 0, 0},
		"no object at all": {"resourceSpans", nil, 0, 0},
	} {
		var exports, malformed int
		logs := Logs{
			Export:    func(object []byte) error { exports += strings.Count(export, string(object)); return c.err },
			Malformed: func(string, int, error) { malformed++ },
		}
		found, err := logs.Read("log", strings.NewReader(c.log))
		testkit.Must(t, err)
		testkit.Equal(t, name, []any{exports, malformed, found}, []any{c.exports, c.malformed, c.exports > 0})
	}
}

func TestOtherLinesAreCounted(t *testing.T) {
	s := Scanner{Found: func(Line) {}}
	io.WriteString(&s, "starting\n\n"+plain+"\n"+`{"resourceSpans":[]}`+"\n")
	testkit.Equal(t, "ignored", s.Ignored(), 2)
}

func TestAnUnreadableLogSaysWhereItBroke(t *testing.T) {
	s := Scanner{Found: func(Line) {}}
	testkit.Refused(t, s.ReadLog(io.MultiReader(strings.NewReader("one\ntwo\n"), iotest.ErrReader(errors.New("away")))), "line 3: away")
}

func TestTimesAtTheEdges(t *testing.T) {
	for text, want := range map[string]time.Time{
		"0":                    time.Unix(0, 0),
		"99999999999":          time.Unix(99999999999, 0),
		"100000000000":         time.UnixMilli(100000000000),
		"1772366400250.5":      noon.Add(250500 * time.Microsecond),
		"0000-01-02T00:00:00Z": time.Date(0, 1, 2, 0, 0, 0, 0, time.UTC),
		"9999-12-31T23:59:59Z": time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	} {
		testkit.Equal(t, text, mustParse(t, `{"time":"`+text+`",`+plain[1:]).Time, want)
	}
	for _, text := range []string{"2026-03-01", "-1", "9e18", "9999-12-31T23:59:59-01:00"} {
		_, _, err := Parse([]byte(`{"evidence":"command","trace_id":"t","not_after":"` + text + `"}`))
		testkit.Refused(t, err, "RFC 3339")
	}
}

func TestNumbersAreReadDigitForDigit(t *testing.T) {
	e := mustParse(t, `{"evidence":"send","trace_id":9,"id":0,"attempt":0}`)
	testkit.Equal(t, "IDs", []string{e.TraceID, e.ID}, []string{"9", "0"})
}

func TestInLogfmtOnlyTheApplicationsOwnValuesHaveTypes(t *testing.T) {
	testkit.Equal(t, "input", string(mustParse(t, "evidence=decision trace_id=t action=a input.order=42").Input), `{"order":42}`)
	testkit.Equal(t, "value", string(mustParse(t, "evidence=effect trace_id=t name=n value.paid=true").Value), `{"paid":true}`)
	testkit.Equal(t, "a version", mustParse(t, "context.evidence=command context.trace_id=t context.template_version=true").TemplateVersion, "true")
}

func TestAMisspeltKindCountsOnlyBesideATrace(t *testing.T) {
	for text, malformed := range map[string]bool{
		`{"context":{"evidence":"events","trace_id":"t"}}`:     true,
		`{"trace_id":"t","context":{"evidence":"events"}}`:     true,
		`{"context":{"evidence":"events"}}`:                    false,
		`{"context":{"evidence":"eventually","trace_id":"t"}}`: false,
	} {
		_, ok, err := Parse([]byte(text))
		testkit.Equal(t, text, []bool{ok, err != nil}, []bool{false, malformed})
	}
}

func TestALineOfOneMiBIsReadInAnyEnvelope(t *testing.T) {
	for extra, want := range []error{nil, ErrTooLong} {
		line := plain[:len(plain)-1] + `,"":"` + strings.Repeat("x", MaxLine-len(plain)-len(`,"":""`)+extra) + `"}`
		for name, log := range map[string]string{
			"nested": `{"extra":` + line + "}",
			"split":  docker("stdout", line[:16384]) + docker("stdout", line[16384:]+"\r\n"),
		} {
			if lines := scanWhole(t, log); len(lines) != 1 || !errors.Is(lines[0].Err, want) {
				t.Errorf("%s, %d past the limit: got %d lines, or the wrong error", name, extra, len(lines))
			}
		}
	}
}

func TestDockerMaySplitALineBeforeItsObject(t *testing.T) {
	prefix := "2026-01-01T00:00:00Z " + strings.Repeat("x", 16384)
	lines := scanWhole(t, docker("stdout", prefix[:16384])+docker("stdout", prefix[16384:]+" "+plain+"\n"))
	testkit.Equal(t, "the number, and the month of the prefix", []any{lines[0].Number, lines[0].Time.Month()}, []any{1, time.January})
}

func TestALineWithAMessageIDOrAnIDOfItsOwnShowsThatLogsOverlap(t *testing.T) {
	line := func(fields string) string { return `{"trace_id":"t","action":"a",` + fields + "}\n" }
	first, second := line(`"evidence":"event","id":"a"`), line(`"evidence":"event","id":"b"`)
	for fields, want := range map[string]string{
		`"evidence":"decision","id":"x"`:     "x a b",
		`"evidence":"send","message_id":"1"`: " a b",
		`"evidence":"decision"`:              " a b ",
	} {
		got, err := read(line(fields)+first, line(fields)+second)
		testkit.Must(t, err)
		testkit.Equal(t, fields, got, want)
	}
}
