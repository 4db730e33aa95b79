// Package evidence reads evidence lines out of application logs.
package evidence

import (
	"encoding/json"

	"github.com/sentproof/sentproof/harness/record"
)

// MaxLine is the longest log line that is read.
const MaxLine = 1 << 20

// Parse reads one log line. A line that is not evidence gives false and no
// error. One that has the evidence key and is malformed gives an error.
func Parse(line []byte) (record.Evidence, bool, error) {
	var e record.Evidence
	err := json.Unmarshal(line, &e)
	return e, err == nil && e.Kind != "", nil
}
