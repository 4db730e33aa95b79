package diagnose_test

import (
	"testing"

	scripts "github.com/sentproof/sentproof/internal/dev/scene"
)

func TestScenes(t *testing.T) { scripts.Run(t, "testdata/*.txtar") }
