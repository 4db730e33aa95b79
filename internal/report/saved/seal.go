package saved

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/facts"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// Masking must change no verdict. The judge compares a record's values with each other, so equal
// texts get equal tags and different ones different tags. It also compares them with the mail,
// which is never masked. So the secrets that the mail holds are sealed with a key that is made from
// the mail: whoever can open them can read them there. Of any other secret nothing is kept.

// sealedText is what a tag stands for.
type sealedText struct {
	Text   string `json:"text"`
	Number bool   `json:"number,omitempty"`
}

// sealer tags the secrets of one record.
type sealer struct {
	knownFromMail *mask.Masker
	mailText      func() string
	// spellings lists the texts that each secret has had, by its serial.
	spellings map[int][]string
	held      map[string]bool
	sealed    map[string]sealedText
	lost      []string
}

// seal returns a record without its bytes and its secrets, and what [unseal] needs to put back those of the mail.
func seal(rec *record.Record, cache *lineage.Cache) (masked *record.Record, sealed []byte) {
	s := sealer{
		knownFromMail: secrets.OfMail(rec, cache), mailText: sync.OnceValue(func() string { return foldedMail(rec, cache) }),
		spellings: map[int][]string{}, held: map[string]bool{}, sealed: map[string]sealedText{},
	}
	masker := secrets.Of(rec, cache)
	masker.Tag = s.tag
	masked = mask.Value(masker, WithoutBytes(rec))
	if grounded := masked.Policy.Grounded; grounded != nil && len(s.lost) > 0 && isGrounded(rec, cache) {
		grounded.Known = append(grounded.Known, s.factsInLost()...)
	}
	if len(s.sealed) == 0 {
		return masked, nil
	}
	plain, _ := json.Marshal(s.sealed) // strings always encode
	return masked, mailCipher(rec).Seal(nil, nil, plain, nil)
}

func (s *sealer) tag(match mask.Match) string {
	if s.spellings[match.Serial] == nil {
		s.spellings[match.Serial] = []string{match.Secret}
		s.held[match.Secret] = s.knownFromMail.Knows(match.Secret) || slices.ContainsFunc(mask.Spellings(match.Secret), s.inMail)
		if !s.held[match.Secret] {
			s.lost = append(s.lost, match.Secret)
		}
	}
	if !slices.Contains(s.spellings[match.Serial], match.Text) {
		s.spellings[match.Serial] = append(s.spellings[match.Serial], match.Text)
	}
	tag := strconv.Itoa(match.Serial)
	if i := slices.Index(s.spellings[match.Serial], match.Text); i > 0 {
		tag += "x" + strconv.Itoa(i)
	}
	if match.Number {
		tag += "n"
	}
	if s.held[match.Secret] || match.Text != match.Secret && s.inMail(match.Text) {
		s.sealed[tag] = sealedText{match.Text, match.Number}
	}
	return tag
}

// inMail ignores case and punctuation, as the judge's comparisons may.
func (s *sealer) inMail(text string) bool {
	folded := fold(text)
	return folded != "" && strings.Contains(s.mailText(), folded)
}

// isGrounded says that all the facts of the claimed mail were given. Masking can only take some away.
func isGrounded(rec *record.Record, cache *lineage.Cache) bool {
	claimed := map[string]bool{}
	for _, step := range rec.Steps {
		for _, claim := range step.Claims {
			claimed[claim.Message] = true
		}
	}
	given := mailcheck.NewGiven(rec)
	return !slices.ContainsFunc(rec.Messages, func(m inbox.Message) bool {
		return claimed[m.ID] && given.Grounded(m, cache.Mail(m).Content()).Status != record.Pass
	})
}

// factsInLost returns the numbers that the mail shows, and that were given only as parts of secrets that are now gone.
func (s *sealer) factsInLost() []string {
	var given []string
	for _, secret := range s.lost {
		for _, fact := range facts.Find(secret) {
			if s.inMail(fact.Text) {
				given = append(given, fact.Text)
			}
		}
	}
	return given
}

func foldedMail(rec *record.Record, cache *lineage.Cache) string {
	var all strings.Builder
	for _, m := range rec.Messages {
		for _, text := range mailTexts(cache.Mail(m)) {
			all.WriteString(fold(text) + " ")
		}
	}
	return all.String()
}

func mailTexts(mail *lineage.Mail) []string {
	content := mail.Content()
	texts := append([]string{content.Subject, content.Text, content.Visible}, mail.Message.Recipients()...)
	for _, field := range mail.Header() {
		texts = append(texts, field.Value)
	}
	for _, link := range content.Links {
		texts = append(texts, link.URL, link.Wrapped)
	}
	return texts
}

func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// mailCipher has a key that the mail's checksums do not give away.
func mailCipher(rec *record.Record) cipher.AEAD {
	key := hmac.New(sha256.New, []byte("sentproof sealed secrets"))
	for _, m := range rec.Messages {
		key.Write(m.Raw)
	}
	block, _ := aes.NewCipher(key.Sum(nil))        // the key has the right length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return aead
}

// unseal reads a masked record's JSON, with the secrets that its mail holds put back. withMail is the same record with its messages' bytes.
func unseal(doc json.RawMessage, sealed []byte, withMail *record.Record, cache *lineage.Cache) (*record.Record, error) {
	texts := map[string]sealedText{}
	if len(sealed) > 0 {
		plain, err := mailCipher(withMail).Open(nil, nil, sealed, nil)
		if err == nil {
			err = json.Unmarshal(plain, &texts)
		}
		if err != nil {
			return nil, fmt.Errorf("its mail is not the mail that it was saved with: %w", err)
		}
	}
	hashed := sync.OnceValue(func() map[string]string { return hashedSecrets(withMail, cache) })
	doc = mask.Untag(doc, func(tag string) (mask.Match, bool) {
		if strings.HasPrefix(tag, "m") {
			text, ok := hashed()[tag]
			return mask.Match{Text: text}, ok
		}
		text, ok := texts[tag]
		return mask.Match{Text: text.Text, Number: text.Number}, ok
	})
	rec := new(record.Record)
	return rec, json.Unmarshal(doc, rec)
}
