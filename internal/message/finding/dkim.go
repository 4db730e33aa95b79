package finding

import "github.com/sentproof/sentproof/internal/message/dkimkey"

// DKIMKeys is [dkimkey.Lookup].
func DKIMKeys(records map[string]string, other func(string) ([]string, error)) func(string) ([]string, error) {
	return dkimkey.Lookup(records, other)
}
