package credentials

import (
	"encoding/json"
	"testing"
)

func TestEachCredentialHasItsOwnTag(t *testing.T) {
	var s Set
	s.Consider("APP_PASSWORD", "p@ss word")
	s.Consider("DATABASE_URL", "postgres://app:hunter22@db/app")
	s.Consider("SMTP_HOST", "mail.test")
	if got, want := s.Hide("p%40ss+word hunter22 p@ss word mail.test"), "***~e1 ***~e2 ***~e1 mail.test"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestScrubReachesTheAttributesOfSpans(t *testing.T) {
	var s Set
	s.Add("hunter22")
	attributes := map[string]json.RawMessage{"prompt": json.RawMessage(`["use hunter22"]`)}
	if got := string(Scrub(&s, attributes)["prompt"]); got != `["use ***~e1"]` || string(attributes["prompt"]) != `["use hunter22"]` {
		t.Errorf("got %s, and the original is %s", got, attributes["prompt"])
	}
}
