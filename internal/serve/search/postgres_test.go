//go:build interop

package search

import (
	"testing"

	"github.com/sentproof/sentproof/internal/serve/store"
)

func init() {
	stores["postgres"] = func(t *testing.T) store.Options { return store.Options{Database: databases.Database(t)} }
}
