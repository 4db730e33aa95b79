package finding

import (
	"fmt"
	"strings"
)

// DKIMKeys returns a lookup of the given DKIM records by name, which falls back on other if that is set.
func DKIMKeys(records map[string]string, other func(string) ([]string, error)) func(string) ([]string, error) {
	return func(name string) ([]string, error) {
		for known, text := range records {
			if strings.EqualFold(strings.TrimSuffix(known, "."), name) {
				return []string{text}, nil
			}
		}
		if other != nil {
			return other(name)
		}
		return nil, fmt.Errorf("no key was given for %s", name)
	}
}
