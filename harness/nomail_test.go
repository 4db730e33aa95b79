package harness_test

import (
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestANameInPlaceOfAnAddressIsNoPass(t *testing.T) {
	t.Parallel()
	for to, failed := range map[string]bool{"ana": true, "ana@example.test": false, "postmaster": false, "": false} {
		for _, step := range []harness.Step{harness.NoMail{To: to}, harness.Attempts{To: to}} {
			run, err := harness.Start(t.Context(), harness.Options{Settle: brief})
			testkit.Must(t, err)
			testkit.Equal(t, "a step for "+to+" failed", run.Do(t.Context(), harness.Label{}, step).Failed, failed)
			run.Close(t.Context())
		}
	}
}
