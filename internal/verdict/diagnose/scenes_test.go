package diagnose_test

import (
	"testing"

	scripts "github.com/sentproof/sentproof/internal/dev/scene"
)

func TestScenes(t *testing.T) { scripts.Run(t, "testdata/*.txtar") }

// Which copies a guarantee excuses is worked out here, and shows in the judge's verdict.
func TestScenesOfToleratedCopies(t *testing.T) { scripts.Run(t, "../judge/testdata/guarantee.txtar") }
