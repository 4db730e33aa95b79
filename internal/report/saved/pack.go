package saved

import (
	"encoding/json"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

type packedRecord struct {
	record.Record
	Sealed []byte `json:"sealed,omitempty"`
}

// Pack returns a record for a server that has its mail already: without bytes, and masked as a saved run is.
func Pack(rec *record.Record) (json.RawMessage, error) {
	masked, sealed := seal(rec, new(lineage.Cache))
	// Of what the run sent, the judge reads only the author.
	for i, sent := range rec.Sent {
		if len(sent.Raw) > 0 {
			masked.Sent[i].Raw = []byte("From: " + inbox.Message{Raw: sent.Raw}.Decode().From + "\r\n\r\n")
		}
	}
	return json.Marshal(packedRecord{*masked, sealed})
}

// Unpack reads what [Pack] wrote, and takes each message's bytes from raw.
func Unpack(packed json.RawMessage, raw func(inbox.Message) ([]byte, error)) (*record.Record, error) {
	var masked packedRecord
	err := json.Unmarshal(packed, &masked)
	for i := 0; i < len(masked.Messages) && err == nil; i++ {
		masked.Messages[i].Raw, err = raw(masked.Messages[i])
	}
	if err != nil {
		return nil, err
	}
	rec, err := unseal(packed, masked.Sealed, &masked.Record, nil)
	if err != nil {
		// The server may hold other bytes, as of a mail that was relayed. The secrets then stay masked.
		rec = &masked.Record
	}
	for i := range rec.Messages {
		rec.Messages[i].Raw = masked.Messages[i].Raw
	}
	for i := range rec.Steps {
		rec.Steps[i].Screenshots = nil
	}
	return rec, nil
}
