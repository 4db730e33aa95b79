package jsonmatch

import (
	"encoding/json"
	"testing"
)

func TestASecretAtAPathIsHiddenAndToldApart(t *testing.T) {
	matcher, err := NewMatcher(Terms{Path: "user.token", Want: "abc"})
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{"abc": `"***~v1"`, "xyz": `"***~v2"`} {
		outcome, err := matcher.Match(json.RawMessage(`{"user":{"token":"` + value + `"}}`))
		if err != nil || outcome.Got != want || matcher.String() != `"***~v1" at user.token` {
			t.Errorf("wanted %s, saw %s: %v", matcher, outcome.Got, err)
		}
	}
}

func TestAccentsMatchHoweverTheyAreWritten(t *testing.T) {
	const composed, decomposed = "Jos\u00e9", "Jose\u0301"
	for typed, stored := range map[string]string{composed: decomposed, decomposed: composed} {
		value := Encode(map[string]any{stored: []any{stored}})
		for _, c := range []struct {
			Terms
			holds bool
		}{
			{Terms{Want: map[string]any{typed: []any{typed}}}, true},
			{Terms{Path: typed, IDs: []string{typed}}, true},
			{Terms{Path: typed, Want: []any{"Jose"}}, false},
			{Terms{Forbid: map[string]any{typed: typed}}, false},
			{Terms{Path: typed, Forbid: "Jose"}, true},
			{Terms{Path: typed, Unchanged: []any{stored}}, true},
			{Terms{Path: typed, Unchanged: []any{typed}}, false},
		} {
			matcher, _ := NewMatcher(c.Terms)
			if outcome, err := matcher.Match(value); err != nil || outcome.Holds != c.holds {
				t.Errorf("%+q against %+q: %+v, %v", matcher, value, outcome, err)
			}
		}
	}
}
