//go:build interop

package inspect

import (
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestCorpus(t *testing.T) {
	missed, values := misses(t, testkit.Path("..", "shared", "corpus"))
	t.Logf("%d of %d values hold\n%s", values-len(missed), values, strings.Join(missed, "\n"))
	if values == 0 || len(missed)*200 > values {
		t.Error("fewer than 99.5% of the values hold")
	}
}
