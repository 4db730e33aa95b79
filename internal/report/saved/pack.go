package saved

import (
	"encoding/json"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
)

// Pack returns a record for a server that has its mail already: without bytes, and masked as a saved run is.
func Pack(rec *record.Record) (json.RawMessage, error) {
	text, err := json.Marshal(WithoutBytes(rec))
	if err != nil {
		return nil, err
	}
	masker := mask.Masker{Tag: newTagger(rec).tag}
	return masker.JSON(text), nil
}

// Unpack reads what [Pack] wrote, and takes each message's bytes from raw.
func Unpack(packed json.RawMessage, raw func(inbox.Message) ([]byte, error)) (*record.Record, error) {
	var masked, rec record.Record
	err := json.Unmarshal(packed, &masked)
	for i := 0; i < len(masked.Messages) && err == nil; i++ {
		masked.Messages[i].Raw, err = raw(masked.Messages[i])
	}
	if err == nil {
		err = json.Unmarshal(newTagger(&masked).restore(packed), &rec)
	}
	if err != nil {
		return nil, err
	}
	for i := range rec.Messages {
		rec.Messages[i].Raw = masked.Messages[i].Raw
	}
	for i := range rec.Steps {
		rec.Steps[i].Screenshots = nil
	}
	return &rec, nil
}
