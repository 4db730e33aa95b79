package saved

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"sync"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
)

// Secrets returns a masker that knows the secrets of a record, which may be nil.
func Secrets(rec *record.Record) *mask.Masker {
	masker := new(mask.Masker)
	if rec != nil {
		if text, err := json.Marshal(WithoutBytes(rec)); err == nil {
			masker.JSON(text)
		}
	}
	return masker
}

// tagger names secrets so that masking changes no verdict.
//
// The judge compares logged values with each other, so equal secrets get equal
// tags and different ones different tags. It also compares them with the mail,
// which is never masked. So a secret that the mail holds is tagged by a hash
// that is keyed with the mail, and is found there again when the run is read.
// Any other secret gets a serial number, which says nothing about it.
type tagger struct {
	key     []byte
	inMail  func() map[string]bool
	serials map[string]int
}

func newTagger(rec *record.Record) *tagger {
	key := sha256.New()
	for _, m := range rec.Messages {
		key.Write(m.Raw)
	}
	return &tagger{
		key:     key.Sum(nil),
		inMail:  sync.OnceValue(func() map[string]bool { return mailSecrets(rec) }),
		serials: map[string]int{},
	}
}

func (t *tagger) tag(secret string) string {
	if t.inMail()[secret] {
		return t.hash(secret)
	}
	if t.serials[secret] == 0 {
		t.serials[secret] = len(t.serials) + 1
	}
	return strconv.Itoa(t.serials[secret])
}

func (t *tagger) hash(secret string) string {
	mac := hmac.New(sha256.New, t.key)
	mac.Write([]byte(secret))
	return fmt.Sprintf("m%x", mac.Sum(nil)[:8])
}

// restore puts the secrets that the mail holds back into masked JSON.
func (t *tagger) restore(masked json.RawMessage) json.RawMessage {
	byTag := sync.OnceValue(func() map[string]string {
		secrets := map[string]string{}
		for secret := range t.inMail() {
			secrets[t.hash(secret)] = secret
		}
		return secrets
	})
	return json.RawMessage(mask.Untag(string(masked), func(tag string) (string, bool) {
		secret, ok := byTag()[tag]
		literal, _ := json.Marshal(secret) // a string always encodes
		return string(literal[1 : len(literal)-1]), ok
	}))
}

// mailSecrets returns all in the mail that masking could hide, in each spelling that a URL may give it.
func mailSecrets(rec *record.Record) map[string]bool {
	secrets := map[string]bool{}
	for _, m := range rec.Messages {
		content := m.Decode()
		texts := append([]string{content.Subject, content.Text, content.Visible}, m.Recipients()...)
		for _, field := range m.Header() {
			texts = append(texts, field.Value)
		}
		for _, link := range content.Links {
			texts = append(texts, link.URL, link.Wrapped)
		}
		for _, text := range texts {
			for _, secret := range mask.Candidates(text) {
				secrets[secret] = true
				if plain, err := url.PathUnescape(secret); err == nil {
					secrets[plain], secrets[url.QueryEscape(plain)] = true, true
				}
			}
		}
	}
	return secrets
}
