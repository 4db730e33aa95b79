package smtpsink

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

const (
	keyLifetime = 24 * time.Hour
	// claimLease is how long a key stays taken after its sink was killed in mid-request.
	claimLease = 30 * time.Second
)

// keyUse is what the ledger holds of the first request with an idempotency key.
type keyUse struct {
	Payload string `json:"payload"`
	Attempt string `json:"attempt"`
	// Accepted is zero while the request is in progress.
	Accepted  time.Time         `json:"accepted,omitzero"`
	Response  provider.Response `json:"response,omitzero"`
	MessageID string            `json:"message_id,omitempty"`
}

// claim is a request's hold on its idempotency key.
type claim struct {
	key string
	keyUse
	// repeat says that keyUse is an earlier request's.
	repeat bool
	// stopRenewing returns once the lease is no longer being renewed.
	stopRenewing func()
}

// ledgerStore is a store that also holds the ledger, and can write to both in one transaction.
type ledgerStore interface {
	AddWith(key string, value []byte, keep time.Duration, attempt inbox.Attempt, delivered ...inbox.Message) error
}

// claimKey takes the request's idempotency key, which must be followed by releaseKey.
// Keys are kept apart by credentials, as accounts are.
func (x *exchange) claimKey(body []byte) *provider.Refusal {
	c := &claim{key: "key/" + digest([]byte(x.request.Header.Get("Authorization")+"\n"+x.call.IdempotencyKey))}
	own := keyUse{Payload: payloadDigest(body), Attempt: x.ID}
	now := x.sink.config.now()
	expired := func(use *keyUse) bool {
		return use == nil || !use.Accepted.IsZero() && now.Sub(use.Accepted) > keyLifetime
	}
	first, err := ledger.Get[keyUse](x.sink.running, x.sink.ledger, c.key)
	if err == nil && expired(first) {
		err = ledger.Update(x.sink.running, x.sink.ledger, c.key, claimLease, func(old *keyUse) *keyUse {
			if first = old; expired(old) {
				first = &own
			}
			return first
		})
	}
	if err == nil && first != &own && !first.Accepted.IsZero() { // in case it was accepted in between, and the update cut its life short
		err = x.sink.ledger.Update(x.sink.running, c.key, keyLifetime, func(old []byte) []byte { return old })
	}
	switch {
	case err != nil:
		return &provider.Refusal{Status: http.StatusServiceUnavailable, Text: notStored(err)}
	case first.Payload != own.Payload:
		return &provider.Refusal{Status: http.StatusConflict, Reason: provider.KeyReused, Text: "This idempotency key was used for a request with another payload."}
	case first == &own:
		c.stopRenewing = x.sink.renew(c.key)
	case first.Accepted.IsZero():
		return &provider.Refusal{Status: http.StatusConflict, Reason: provider.KeyInProgress, Text: "The first request with this idempotency key is still in progress."}
	default:
		c.repeat = true
	}
	c.keyUse, x.claim = *first, c
	return nil
}

// renew keeps a lease from running out, as it would under a long stall.
func (s *Sink) renew(key string) (stop func()) {
	ctx, cancel := context.WithCancel(s.running)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(claimLease / 3):
				_ = s.ledger.Update(ctx, key, claimLease, func(old []byte) []byte { return old }) // there are two more tries
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// addAndSettle stores an accepted request together with the answer that its key gets from now on.
func (x *exchange) addAndSettle(attempt inbox.Attempt, delivered ...inbox.Message) error {
	c, s := x.claim, x.sink
	c.stopRenewing()
	c.Accepted = s.config.now()
	value, err := json.Marshal(c.keyUse)
	if store, ok := s.config.Store.(ledgerStore); ok && s.config.Ledger != nil {
		err = errors.Join(err, store.AddWith(c.key, value, keyLifetime, attempt, delivered...))
	} else if err = errors.Join(err, s.config.Store.Add(attempt, delivered...)); err == nil {
		// The mail is stored, so its sender must hear so, whatever becomes of the key.
		_ = s.ledger.Update(context.WithoutCancel(s.running), c.key, keyLifetime, func([]byte) []byte { return value })
	}
	if err != nil {
		c.Accepted = time.Time{}
	}
	return err
}

// releaseKey frees the key of a request that was not accepted.
func (x *exchange) releaseKey() {
	c := x.claim
	if c == nil || !c.Accepted.IsZero() {
		return
	}
	c.stopRenewing()
	// If this fails, the lease runs out.
	_ = ledger.Update(context.WithoutCancel(x.sink.running), x.sink.ledger, c.key, keyLifetime, func(old *keyUse) *keyUse {
		if old != nil && old.Attempt == c.Attempt {
			return nil
		}
		return old
	})
}

// payloadDigest is the same for JSON objects that differ only in layout or in the order of their keys.
func payloadDigest(body []byte) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) == nil {
		body, _ = json.Marshal(fields)
	}
	return digest(body)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
