package inspect

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
)

func read(t *testing.T, path string) Message {
	t.Helper()
	for batch, err := range mailsource.Read(t.Context(), []string{path}, nil) {
		testkit.Must(t, err)
		return Of(t.Context(), batch.Messages[0], Options{})
	}
	t.Fatalf("%s has no message", path)
	return Message{}
}

// misses holds the messages of a folder to its expected.json.
func misses(t *testing.T, dir string) (missed []string, values int) {
	text, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	testkit.Must(t, err)
	var expected map[string]map[string]json.RawMessage
	testkit.Must(t, json.Unmarshal(text, &expected))
	for name, fields := range expected {
		m := read(t, filepath.Join(dir, name))
		for key, want := range fields {
			if values++; !holds(t, m, key, want) {
				missed = append(missed, fmt.Sprintf("%s: %s is not %s in\n%s", name, key, want, m))
			}
		}
	}
	return missed, values
}

func holds(t *testing.T, m Message, key string, want json.RawMessage) bool {
	var text string
	var list, got []string
	_, _ = json.Unmarshal(want, &text), json.Unmarshal(want, &list) // it is one of them, or null
	switch key {
	case "findings":
		worst := inbox.SeverityInfo
		if len(m.Findings) > 0 {
			worst = m.Findings[0].Severity
		}
		return map[string]bool{"no warning": worst == inbox.SeverityInfo, "error": worst == inbox.SeverityError, "no error": worst != inbox.SeverityError, "warning or error": worst != inbox.SeverityInfo}[text]
	case "text_contains":
		return strings.Contains(m.Text, text)
	case "links", "html_links":
		for _, link := range m.Links {
			if key == "links" && slices.Contains(list, link.URL) || key == "html_links" && link.Source == inbox.SourceHTML && strings.HasPrefix(strings.ToLower(link.URL), "http") {
				got = append(got, link.URL)
			}
		}
		return slices.Equal(slices.Compact(slices.Sorted(slices.Values(got))), slices.Sorted(slices.Values(list)))
	case "attachments":
		for _, a := range m.Attachments {
			got = append(got, a.Filename)
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), list)
	}
	var printed map[string]any
	var wanted any
	testkit.Must(t, errors.Join(json.Unmarshal(jsonmatch.Encode(m), &printed), json.Unmarshal(want, &wanted)))
	value, has := printed[key]
	return has && reflect.DeepEqual(value, wanted)
}

func TestCases(t *testing.T) {
	missed, values := misses(t, testkit.Path("testdata", "cases"))
	testkit.Equal(t, "misses", missed, nil)
	testkit.Equal(t, "values", values, 40)
	missed, values = misses(t, testkit.Path("testdata", "cases", "content"))
	testkit.Equal(t, "misses", missed, nil)
	testkit.Equal(t, "values", values, 18)
}

func TestCalendarsAreListed(t *testing.T) {
	m := read(t, testkit.Path("testdata", "cases", "content", "sound-invitation.eml"))
	testkit.Contains(t, m.String(), "part 1.2 (text/calendar", `REQUEST "Review" at 20260105T100000Z`)
	testkit.Equal(t, "attendees", m.Events[0].Attendees, []string{"ana@example.test"})
}

func TestSavedAnyWayReadsTheSame(t *testing.T) {
	paths, err := filepath.Glob(testkit.Path("testdata", "cases", "*.eml"))
	testkit.Must(t, err)
	more, err := filepath.Glob(testkit.Path("testdata", "cases", "content", "*.eml"))
	testkit.Must(t, err)
	for _, path := range append(paths, more...) {
		raw, err := os.ReadFile(path)
		testkit.Must(t, err)
		lf := strings.ReplaceAll(strings.TrimPrefix(string(raw), "\uFEFF"), "\r\n", "\n")
		want := read(t, path)
		for name, saved := range map[string]string{
			"LF": lf, "CRLF": testkit.CRLF(lf), "CR": strings.ReplaceAll(lf, "\n", "\r"), "BOM": "\uFEFF" + lf,
			"mbox line": "From shop@example.test Mon Jan  5 10:00:00 2026\n" + lf,
		} {
			want.Source = filepath.Join(t.TempDir(), "mail.eml")
			testkit.Must(t, os.WriteFile(want.Source, []byte(saved), 0o600))
			got := read(t, want.Source)
			got.Source = want.Source
			testkit.Equal(t, filepath.Base(path)+" with "+name, string(jsonmatch.Encode(got)), string(jsonmatch.Encode(want)))
		}
	}
}

func TestHTMLCheckIsOnlyAdvice(t *testing.T) {
	inspected := func(body string) Message {
		return Of(t.Context(), inbox.Message{Raw: []byte(testkit.Letter("ana@example.test", "Hi", body))}, Options{HTMLCheck: true})
	}
	m := inspected(`<b style="border-radius:0">Hi</b>`)
	testkit.Contains(t, m.String(), "Outlook Windows lacks border-radius", "caniemail.com", m.HTMLCheck.Date)
	testkit.Equal(t, "state", m.State(), record.Complete)
	testkit.Equal(t, "plain mail", inspected("Hi").HTMLCheck, nil)
	for _, name := range mainClients {
		testkit.Contains(t, string(jsonmatch.Encode(m)), `"name":"`+name+`"`)
	}
}
