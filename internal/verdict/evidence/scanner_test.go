package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const noonText = "2026-03-01T12:00:00Z"

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func cell(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

func docker(stream, text string) string {
	return `{"log":` + quote(text) + `,"stream":"` + stream + `","time":"` + noonText + "\"}\n"
}

func journal(text, more string) string {
	return `{"__REALTIME_TIMESTAMP":"1772366400000000",` + more + `"MESSAGE":` + quote(text) + "}\n"
}

func scanWhole(t *testing.T, log string) (lines []Line) {
	t.Helper()
	s := Scanner{Found: func(l Line) { lines = append(lines, l) }}
	testkit.Must(t, s.ReadLog(iotest.HalfReader(strings.NewReader(log))))
	return lines
}

// scanLive writes a few bytes at a time, as a pipe may.
func scanLive(log string) (lines []Line) {
	s := Scanner{Found: func(l Line) { lines = append(lines, l) }}
	for i := 0; i < len(log); i += 7 {
		io.WriteString(&s, log[i:min(i+7, len(log))])
	}
	s.Close()
	return lines
}

func TestEveryEnvelopeGivesTheSameLine(t *testing.T) {
	long := plain[:len(plain)-1] + `,"pad":"` + strings.Repeat("x", 40_000) + `"}`
	coloured := strings.ReplaceAll(fmt.Sprintf("%d", []byte("\x1b[32m"+plain)), " ", ",")
	pairs := "evidence=event trace_id=t id=e1"
	for name, log := range map[string]string{
		"Docker":                docker("stdout", "starting\n") + docker("stdout", "INFO "+plain+"\n"),
		"Docker, split":         docker("stdout", long[:16384]) + docker("stderr", "oops\n") + docker("stdout", long[16384:32768]) + docker("stdout", long[32768:]+"\n"),
		"Docker, split in key":  docker("stdout", plain[:5]) + docker("stdout", plain[5:]+"\n"),
		"Docker, logfmt":        docker("stderr", pairs+"\n"),
		"a shipper, no newline": docker("stdout", `saw {"a`) + docker("stdout", plain) + docker("stdout", "bye"),
		"journal":               journal(plain, ""),
		"journal, as bytes":     `{"__REALTIME_TIMESTAMP":"1772366400000000","MESSAGE":` + coloured + "}",
		"journal, split":        journal(plain[:5], `"_LINE_BREAK":"line-max",`) + journal(plain[5:], ""),
		"journal of Docker":     journal(plain[:5], `"CONTAINER_PARTIAL_MESSAGE":"true",`) + journal(plain[5:], ""),
		"CRI":                   noonText + " stdout F " + plain,
		"CRI, split":            noonText + " stdout P " + plain[:5] + "\n" + noonText + " stderr F\n" + noonText + " stdout F " + plain[5:],
		"Cloud Logging":         `{"timestamp":"` + noonText + `","jsonPayload":` + plain + "}",
		"Cloud Logging, text":   `{"timestamp":"` + noonText + `","textPayload":` + quote(plain) + "}",
		"Monolog":               `{"message":"x","context":{"evidence":"event","id":"e1"},"datetime":"` + noonText + `","extra":{"trace_id":"t"}}`,
		"loguru":                `{"text":"x","ts":1772366400,"record":{"extra":` + plain + "}}",
		"nested, in Docker":     docker("stdout", `{"extra":`+plain+"}\n"),
		"line and parsed form":  `{"time":"` + noonText + `","log":` + quote(plain) + `,"json":` + plain + "}",
		"CloudWatch":            `{"events":[{"timestamp":1,"message":"hi"},{"timestamp":1772366400000,"message":` + quote(plain) + "}]}",
		"Splunk":                `{"preview":false,"result":{"_time":"` + noonText + `","_raw":` + quote(plain) + "}}",
		"Datadog":               `{"data":[{"type":"log","attributes":{"timestamp":"` + noonText + `","attributes":` + plain + "}}]}",
		"Loki":                  `{"data":{"resultType":"streams","result":[{"values":[["1772366400000000000",` + quote(plain) + "]]}]}}",
		"CSV":                   "time,message\r\n" + noonText + "," + cell(plain) + "," + cell(plain) + "\r\n",
		"CSV, semicolons":       cell(noonText) + ";web, 1;" + cell("INFO "+plain),
		"CSV, nested":           noonText + "\t" + cell(`{"extra":`+plain+"}"),
		"logfmt":                "time=" + noonText + ` level=INFO source=/app/main.go:12 msg="got it" ` + pairs,
		"logfmt, prefix":        `app-1 | 2026-03-01 12:00:00 INFO "got it" ` + pairs + "\r\n",
		"logfmt, colours":       "ts=" + noonText + " \x1b[2mevidence=\x1b[0mevent trace_id=t id=e1",
		"logfmt, group":         "ts=" + noonText + " context.evidence=event context.trace_id=t context.id=e1",
		"JSON in logfmt":        "ts=" + noonText + " msg=" + quote(plain),
	} {
		for _, lines := range [][]Line{scanWhole(t, log), scanLive(log)} {
			if len(lines) != 1 || lines[0].Err != nil {
				t.Errorf("%s: got %+v", name, lines)
				continue
			}
			testkit.Equal(t, name, lines[0].Evidence, record.Evidence{Kind: record.KindEvent, TraceID: "t", ID: "e1", Time: noon})
		}
	}
}

func TestSlogsTextHandlerSaysWhatItsJSONHandlerSays(t *testing.T) {
	var text, object bytes.Buffer
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Time(a.Key, noon)
		}
		return a
	}}
	log := slog.New(slog.NewMultiHandler(slog.NewTextHandler(&text, options), slog.NewJSONHandler(&object, options))).With("trace_id", "007")
	log.Info("a b", "evidence", "event", "id", 12, "parent", nil, slog.Group("data", "name", "Ana \"B\"", "order", 42))
	log.Info("", "evidence", "decision", "action", "none", "input", map[string]any{"order": 42, "to": "Ana B"})
	log.Info("", "evidence", "command", "recipients", []string{"A@x.test", "Bo C <b@x.test>"}, "not_before", noon,
		"cta_url", "https://x.test/?a=1", "template_version", 3, "data", json.RawMessage(`{"a":[1]}`))
	log.Info("", "evidence", "send", "recipients", []string{}, "attempt", 2, "message_id", "<1@x>")
	log.Info("", "evidence", "effect", "name", "paid", "value", true)
	got, want := scanWhole(t, text.String()), scanWhole(t, object.String())
	testkit.Equal(t, "lines", []int{len(got), len(want)}, []int{5, 5})
	for i := range got {
		testkit.Must(t, got[i].Err)
		testkit.Equal(t, "line", got[i].Evidence, want[i].Evidence)
	}
}

func TestLookAlikesAreIgnored(t *testing.T) {
	for _, log := range []string{
		`msg="no evidence=event here" trace_id=t`, "found evidence=photo trace_id=t", "GET /?evidence=event&trace_id=t",
		`{"context":{"evidence":"photo","trace_id":"t"}}`, `{"request":` + plain + "}", docker("stdout", "no evidence\n"),
		`{"result":` + plain + "}", `{"data":[{"attributes":` + plain + "}]}", "1," + cell(`{"request":`+plain+"}"),
		`{'evidence': 'photo'}`, `no evidence: 'send' was skipped`,
		`{"MESSAGE":null}`, "[\n", "[1] started\n{\n  a: 1\n}\n", strings.Repeat(`{"extra":`, 50) + plain + strings.Repeat("}", 50),
	} {
		if lines := scanWhole(t, log); len(lines) > 0 {
			t.Errorf("%s gives %+v", log, lines)
		}
	}
}

func TestMalformedLinesInEnvelopesKeepTheirTrace(t *testing.T) {
	huge := plain[:len(plain)-1] + `,"pad":"` + strings.Repeat("x", MaxLine)
	for log, want := range map[string]string{
		docker("stdout", plain[:40]):                                  "cut off",
		docker("stdout", plain+"\n")[:60]:                             "cut off",
		docker("stdout", huge) + docker("stdout", `"}`+"\n"):          "longer than 1 MiB",
		`{"extra":{"evidence":"comand","trace_id":"t"}}`:              "want event",
		`{"log":` + quote(plain) + ",}":                               "not valid JSON",
		`INFO:root:{'evidence': 'event', 'trace_id': 't'}`:            "json.dumps",
		`{ trace_id: 't', evidence: 'event' }`:                        "JSON.stringify",
		`evidence=decision trace_id=t`:                                `no "action"`,
		`evidence=decision trace_id=t action=a input="cut`:            "not valid logfmt",
		`{"trace_id":"t","context":{"evidence":"send","result":"1"}}`: "accepted, failed",
	} {
		lines := scanWhole(t, "\n"+log)
		if len(lines) != 1 || lines[0].Err == nil || !strings.Contains(lines[0].Err.Error(), want) || lines[0].TraceID != "t" || lines[0].Number != 2 {
			t.Errorf("%.80s gives %.300v; want %q", log, fmt.Sprint(lines), want)
		}
	}
}

func TestWholeLogsTakeAnyLayout(t *testing.T) {
	pretty := strings.NewReplacer("{", "{\n  ", ",", ",\n  ", "}", "\n}").Replace
	for log, want := range map[string]string{
		plain + "\r" + plain + "\r\n\r" + plain:                                       "1 2 4",
		"[" + plain + "," + plain + "]":                                               "1 1",
		"[\n" + pretty(`{"jsonPayload":`+plain+"}") + ",\n" + plain + "\n]\n" + plain: "2 9 11",
		"starting\n" + pretty(plain) + "\n" + plain:                                   "2 7",
		"[\n" + plain + ",\n" + plain[:30]:                                            "2 3!",
		plain[:31] + "\n" + plain + "\n" + plain:                                      "1! 2 3",
	} {
		var got []string
		for _, l := range scanWhole(t, log) {
			got = append(got, fmt.Sprint(l.Number)+map[bool]string{true: "!"}[l.Err != nil])
		}
		testkit.Equal(t, log, strings.Join(got, " "), want)
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(docker("stdout", plain[:9]) + docker("stdout", plain[9:]+"\n") + journal(plain, ""))
	f.Add("[\n" + plain + ",{}]\nevidence=command trace_id=t recipients=[a@x] data=\"map[a:1 b:c]\" data.x=1")
	f.Fuzz(func(t *testing.T, log string) {
		s := Scanner{Found: func(l Line) {
			if _, err := json.Marshal(l.Evidence); err != nil || l.Number < 1 || l.Err == nil && l.TraceID == "" {
				t.Errorf("%+v: %v", l, err)
			}
		}}
		_ = s.ReadLog(strings.NewReader(log))
	})
}
