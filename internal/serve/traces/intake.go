package traces

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

// maxReported is how many malformed lines a receipt lists.
const maxReported = 100

// ErrCompressed refuses a log in which no line could be seen.
var ErrCompressed = errors.New("the log is compressed; send it as plain text")

// Receipt says what became of the lines of a log.
type Receipt struct {
	Stored int `json:"stored"`
	// Ignored counts the lines that are not evidence.
	Ignored   int         `json:"ignored"`
	Malformed []Malformed `json:"malformed"`
}

// Malformed is an evidence line that cannot be read. Lines count from 1.
type Malformed struct {
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// AddLog stores the evidence in a log, in any form that [evidence.Scanner] reads. A malformed line is kept as a gap in its trace.
func (k *Keeper) AddLog(ctx context.Context, log []byte) (Receipt, error) {
	if bytes.HasPrefix(log, []byte("\x1f\x8b")) {
		return Receipt{}, ErrCompressed
	}
	receipt := Receipt{Malformed: []Malformed{}}
	var keep []json.RawMessage
	scanner := evidence.Scanner{Found: func(line evidence.Line) {
		if line.Err == nil {
			receipt.Stored++
			keep = append(keep, encode(line.Evidence))
			return
		}
		if len(receipt.Malformed) < maxReported {
			receipt.Malformed = append(receipt.Malformed, Malformed{line.Number, line.Err.Error()})
		}
		if line.TraceID != "" {
			keep = append(keep, unreadable(line))
		}
	}}
	if err := scanner.ReadLog(bytes.NewReader(log)); err != nil {
		return Receipt{}, err
	}
	receipt.Ignored = scanner.Ignored()
	if len(keep) == 0 {
		return receipt, nil
	}
	return receipt, k.Store.AddEvidence(ctx, keep...)
}

// AddSpans stores spans among the evidence lines.
func (k *Keeper) AddSpans(ctx context.Context, all []record.Span) error {
	rows := make([]json.RawMessage, len(all))
	for i := range all {
		rows[i] = spans.Stored(&all[i])
	}
	return k.Store.AddEvidence(ctx, rows...)
}

// unreadable keeps a malformed line as JSON that every reader of the store will refuse as well.
func unreadable(line evidence.Line) json.RawMessage {
	if text := []byte(line.Text); json.Valid(text) {
		if _, _, err := evidence.Parse(text); err != nil {
			return text
		}
	}
	return encode(map[string]string{"evidence": "unreadable", "trace_id": line.TraceID})
}

func encode[T record.Evidence | map[string]string | string](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // or a line of HTML could outgrow the limit that it met
	_ = encoder.Encode(value)    // it was read from JSON
	return bytes.TrimSpace(out.Bytes())
}
