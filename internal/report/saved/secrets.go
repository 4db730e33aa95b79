package saved

import (
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// Secrets returns a masker that knows the secrets of a record, which may be nil.
func Secrets(rec *record.Record) *mask.Masker { return secrets.Of(rec, nil) }
