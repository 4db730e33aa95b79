package testkit

import (
	"flag"
	"sync"
	"testing"
)

var seeding sync.Once

// SeedRapid gives rapid a fixed seed unless -rapid.seed names another, and keeps it from writing files.
func SeedRapid(t testing.TB) {
	t.Helper()
	seeding.Do(func() {
		if flag.Lookup("rapid.seed").Value.String() == "0" {
			Must(t, flag.Set("rapid.seed", "1"))
		}
		Must(t, flag.Set("rapid.nofailfile", "true"))
	})
}
