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
