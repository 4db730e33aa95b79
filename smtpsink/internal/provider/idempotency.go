package provider

import (
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

const (
	keyLifetime = 24 * time.Hour
	maxKeys     = 100_000
)

// Keys remembers how requests with an idempotency key were answered. The zero value is ready for use.
type Keys struct {
	mu     sync.Mutex
	claims map[digest]*Claim
	// settled holds the accepted claims, oldest first.
	settled []*Claim
}

type digest = [sha256.Size]byte

// Claim is the first request with a key.
type Claim struct {
	key, payload digest
	accepted     time.Time
	// Response and MessageID are what the request was answered with, once it has been accepted.
	Response  Response
	MessageID string
}

// Claim takes a key for a request, which must be followed by [Keys.Settle]. If the
// request repeats an accepted one, it returns that one's claim instead.
// Keys are kept apart by credentials, as accounts are.
func (k *Keys) Claim(key string, r *http.Request, body []byte) (claim *Claim, repeat bool, refusal *Refusal) {
	claim = &Claim{key: sha256.Sum256([]byte(r.Header.Get("Authorization") + "\n" + key)), payload: payloadDigest(body)}
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.settled) > 0 && (len(k.settled) > maxKeys || time.Since(k.settled[0].accepted) > keyLifetime) {
		delete(k.claims, k.settled[0].key)
		k.settled[0], k.settled = nil, k.settled[1:]
	}
	switch first := k.claims[claim.key]; {
	case first == nil:
		if k.claims == nil {
			k.claims = map[digest]*Claim{}
		}
		k.claims[claim.key] = claim
		return claim, false, nil
	case first.payload != claim.payload:
		return nil, false, &Refusal{Status: http.StatusConflict, Reason: KeyReused, Text: "This idempotency key was used for a request with another payload."}
	case first.accepted.IsZero():
		return nil, false, &Refusal{Status: http.StatusConflict, Reason: KeyInProgress, Text: "The first request with this idempotency key is still in progress."}
	default:
		return first, true, nil
	}
}

// Settle keeps a claim that has its response, and frees the key of one that has none.
func (k *Keys) Settle(claim *Claim) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if claim.Response.Status == 0 {
		delete(k.claims, claim.key)
		return
	}
	claim.accepted, k.settled = time.Now(), append(k.settled, claim)
}

// payloadDigest is the same for JSON objects that differ only in layout or in the order of their keys.
func payloadDigest(body []byte) digest {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) == nil {
		body, _ = json.Marshal(fields)
	}
	return sha256.Sum256(body)
}
