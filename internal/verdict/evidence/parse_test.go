package evidence

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sentproof/sentproof/harness/record"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

const plain = `{"evidence":"event","trace_id":"t","id":"e1"}`

func mustParse(t *testing.T, text string) record.Evidence {
	t.Helper()
	e, ok, err := Parse([]byte(text))
	if !ok || err != nil {
		t.Fatalf("Parse(%q) = %v, %v", text, ok, err)
	}
	return e
}

func TestWhatSurroundsTheObjectIsIgnored(t *testing.T) {
	want := record.Evidence{Kind: record.KindEvent, TraceID: "t", ID: "e1"}
	for _, text := range []string{
		plain, plain + "\r\n", "\ufeff" + plain, "app-1  | " + plain, "\x1b[36mapp-1 |\x1b[0m " + plain + "\x1b[0m",
		`INFO [{main}] "quoted {x} ` + plain + " (3 ms)", `{"pod":"a"} ` + plain, "caf\xe9 " + plain,
		"{ \x1b[34m\"evidence\"\x1b[0m : \"event\", \"trace_id\": \"t\", \"id\": \"e1\", \"msg\": \"a } \\\" {\" }",
		`{"source":{"file":"a.go"},"name":"app","date":20260301,"result":7,"parent":null,` + plain[1:],
	} {
		if diff := cmp.Diff(want, mustParse(t, text)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestOtherUsesOfTheWordAreNotEvidence(t *testing.T) {
	for _, text := range []string{
		"", "no evidence here", `the "evidence": none`, `{"msg":"evidence"}`, `{"tags":["evidence"]}`, `{"Evidence":"event"}`,
		`{"case":{"evidence":"event"}}`, `{"case":{"evidence":"photo"},"cut`, `{"msg":"{\"evidence\":\"send\"}"}`,
	} {
		if _, ok, err := Parse([]byte(text)); ok || err != nil {
			t.Errorf("Parse(%q) = %v, %v", text, ok, err)
		}
	}
}

func TestMalformedLinesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		plain[:30]:                          "cut off",
		`app | {"evidence":`:                "cut off",
		`"INFO",` + plain[1:]:               "start is missing",
		`{"msg":"hel` + plain:               "ran into it",
		`  "evidence": "send",`:             "not one JSON object",
		plain + plain:                       "two evidence objects",
		`{"evidence":"event",}`:             "not valid JSON",
		`{"evidence":"comand"}`:             `"comand"; want event, decision`,
		`{"evidence":null}`:                 `"evidence" is null`,
		`{"evidence":"event"}`:              `no "trace_id"`,
		`{"evidence":"decision"}`:           `no "action"`,
		`{"evidence":"effect"}`:             `no "name"`,
		`{"evidence":"send","result":"ok"}`: "accepted, failed or unknown",
		`{"evidence":"send","attempt":1.5}`: "whole number",

		`{"evidence":"send","recipients":[{}]}`:                       "list of addresses",
		`{"evidence":"event","trace_id":[1]}`:                         `"trace_id" is [1]`,
		`{"evidence":"event","trace_id":1,"time":"noon"}`:             "RFC 3339",
		`{"evidence":"command","not_after":"2026-03-01T12:00:00"}`:    "zone is required",
		`{"data":"` + strings.Repeat("x", MaxLine) + `",` + plain[1:]: "longer than 1 MiB",
	} {
		if _, ok, err := Parse([]byte(text)); ok || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.80q) = %v, %v; want an error with %q", text, ok, err, want)
		}
	}
}

func TestTimes(t *testing.T) {
	want := noon.Add(250 * time.Millisecond)
	for _, field := range []string{
		`"time":"2026-03-01T13:00:00.25+01:00"`, `"time":"2026-03-01 12:00:00,250"`, `"time":"2026-03-01T07:00:00.250-0500"`,
		`"time":1772366400.25`, `"time":1772366400250`, `"time":"1772366400250"`, `"time":1772366400250000`,
		`"time":1772366400250000000`, `"time":1.77236640025e9`, `"ts":1772366400.25`, `"timestamp":"2026-03-01T12:00:00.250Z"`,
	} {
		if got := mustParse(t, "{"+field+","+plain[1:]).Time; !got.Equal(want) {
			t.Errorf("%s gives %v", field, got)
		}
	}
	if got := mustParse(t, "app-1 | 2026-03-01T12:00:00.250000000Z "+plain).Time; !got.Equal(want) {
		t.Errorf("the prefix gives %v", got)
	}
}

func TestIDsAndAddressesAreNormalized(t *testing.T) {
	got := mustParse(t, `{"evidence":"send","trace_id":7,"id":12345678901234567890,"parent":3,"worker":41,
		"message_id":"<M1@x>","attempt":"2","result":"Accepted","recipients":"Ana <Ana@x.test>, \"B, C\" <b@x.test>"}`)
	want := record.Evidence{
		Kind: record.KindSend, TraceID: "7", ID: "12345678901234567890", Parent: "3", Worker: "41",
		MessageID: "M1@x", Attempt: 2, Result: record.SendAccepted, Recipients: []string{"ana@x.test", "b@x.test"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	got = mustParse(t, `{"evidence":"command","trace_id":"t","recipients":["A@x","Doe, Jo <a@x>","b@x; c@x","user 7"]}`)
	if diff := cmp.Diff([]string{"a@x", "a@x", "b@x", "c@x", "user 7"}, got.Recipients); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("app | " + plain)
	f.Add(`{"evidence":"command","trace_id":1,"time":1.5e9,"not_after":"2026-03-01T12:00:00Z","recipients":"A <a@x>"}`)
	f.Fuzz(func(t *testing.T, text string) {
		e, ok, err := Parse([]byte(text))
		if !ok {
			return
		}
		if _, unsaved := json.Marshal(e); err != nil || unsaved != nil || e.TraceID == "" {
			t.Errorf("%+v: %v, %v", e, err, unsaved)
		}
	})
}

func FuzzFieldsAreThoseOfTheDecoder(f *testing.F) {
	f.Add([]byte(` { "a" : [1,"]"] ,"b\n":{"c":"\\"},"a":-1e3,"":null}`))
	f.Fuzz(func(t *testing.T, object []byte) {
		want := map[string]json.RawMessage{}
		wantErr := json.Unmarshal(object, &want)
		if got, err := fieldsOf(object); (err == nil) != (wantErr == nil) || !cmp.Equal(got.values, want) {
			t.Errorf("got %q, %v; want %q, %v", got.values, err, want, wantErr)
		}
	})
}
