package traces

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// maxReported is how many malformed lines a receipt lists.
const maxReported = 100

// ErrCompressed refuses a log in which no line could be seen.
var ErrCompressed = errors.New("the log is compressed; send it as plain text")

var traceKey = regexp.MustCompile(`"trace_id"\s*:\s*"([^"\\]{1,256})"`)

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

// AddLog stores the evidence in a log, which is lines, or JSON objects or
// arrays in any layout. A malformed line is kept as a gap in its trace.
func (k *Keeper) AddLog(log []byte) (Receipt, error) {
	if bytes.HasPrefix(log, []byte("\x1f\x8b")) {
		return Receipt{}, ErrCompressed
	}
	log, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), log)
	if err != nil {
		return Receipt{}, err
	}
	receipt, number := Receipt{Malformed: []Malformed{}}, 0
	var keep []json.RawMessage
	for text := range bytes.Lines(asLines(log)) {
		number++
		text = bytes.TrimSpace(text)
		switch line, ok, err := evidence.Parse(text); {
		case err != nil:
			if len(receipt.Malformed) < maxReported {
				receipt.Malformed = append(receipt.Malformed, Malformed{number, err.Error()})
			}
			if trace := traceKey.FindSubmatch(text); trace != nil {
				keep = append(keep, unreadable(string(trace[1]), text))
			}
		case ok:
			receipt.Stored++
			keep = append(keep, encode(line))
		case len(text) > 0:
			receipt.Ignored++
		}
	}
	if len(keep) == 0 {
		return receipt, nil
	}
	now := time.Now()
	k.lastLog.Store(&now)
	return receipt, k.Store.AddEvidence(context.Background(), keep...)
}

// asLines puts each value of a log that is all JSON on one line, however it was
// laid out. An array gives a line for each item, since log shippers send arrays.
func asLines(log []byte) []byte {
	var lines bytes.Buffer
	reshaped := false
	for values := json.NewDecoder(bytes.NewReader(log)); ; {
		var value json.RawMessage
		if err := values.Decode(&value); errors.Is(err, io.EOF) && reshaped {
			return lines.Bytes()
		} else if err != nil {
			return log // and its lines keep their numbers
		}
		items := []json.RawMessage{value}
		if value[0] == '[' {
			items = nil
			_ = json.Unmarshal(value, &items) // it is valid, here and below
		}
		reshaped = reshaped || value[0] == '[' || bytes.Contains(value, []byte("\n"))
		for _, item := range items {
			_ = json.Compact(&lines, item)
			lines.WriteByte('\n')
		}
	}
}

// unreadable keeps a malformed line as JSON that every reader of the store will refuse as well.
func unreadable(trace string, text []byte) json.RawMessage {
	if len(text) > evidence.MaxLine || !json.Valid(text) {
		text = encode(map[string]string{"evidence": "unreadable", "trace_id": trace})
	}
	return text
}

func encode[T record.Evidence | map[string]string](line T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // or a line of HTML could outgrow the limit that it met
	_ = encoder.Encode(line)     // it was read from JSON
	return bytes.TrimSpace(out.Bytes())
}

// joins returns the values through which a line ties its trace to others.
func joins(line record.Evidence) []string {
	var values []string
	if line.Kind == record.KindEvent && line.ID != "" {
		values = append(values, string(engine.ByEvent)+line.Source+" "+line.ID)
	}
	if line.IdempotencyKey != "" {
		values = append(values, string(engine.ByIdempotencyKey)+line.IdempotencyKey)
	}
	if line.MessageID != "" {
		values = append(values, messageJoin(line.MessageID))
	}
	return values
}

func messageJoin(messageID string) string { return string(engine.BySentID) + messageID }
