package inbox

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-msgauth/dkim"

	"github.com/sentproof/sentproof/internal/message/dkimkey"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

const maxSignatures = 10

// VerifyDKIM checks the message's signatures, and that a valid one covers the
// headers of one-click unsubscribing. It gives at least one finding, and
// "dkim_valid" for each signature that holds.
//
// lookupTXT returns the key records of a name such as
// "selector._domainkey.example.com". Pass [net.LookupTXT] to ask DNS; nothing
// else does. A signature whose key is missing or unreadable is unverified, not invalid.
// A record may be in quoted pieces, as dig prints it.
func (m Message) VerifyDKIM(lookupTXT func(name string) ([]string, error)) []Finding {
	const place = "header DKIM-Signature"
	var found finding.List
	// A saved message may have lost its CRs, and the signature is over CRLF.
	raw := bytes.ReplaceAll(bytes.ReplaceAll(mimetree.Clean(m.Raw), []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
	header := mimetree.Parse(raw[:min(len(raw), mimetree.MaxHeaderBytes)], nil).Header
	if len(header.Named("DKIM-Signature")) == 0 {
		found.Add(finding.DKIMMissing, place, "the message is not signed")
		return publish(&found)
	}

	keys := keyLookup{lookupTXT: lookupTXT}
	results, err := dkim.VerifyWithOptions(bytes.NewReader(raw), &dkim.VerifyOptions{LookupTXT: keys.lookUp, MaxVerifications: maxSignatures})
	if errors.Is(err, dkim.ErrTooManySignatures) {
		found.Add(finding.DKIMUnverified, place, "only the first %d signatures were checked", maxSignatures)
	} else if err != nil {
		found.Add(finding.DKIMUnverified, place, "the signatures could not be checked: %v", err)
	}
	valid := slices.ContainsFunc(results, func(v *dkim.Verification) bool { return v.Err == nil })
	covered := false
	for _, v := range results {
		switch {
		case v.Err == nil:
			found.Add(finding.DKIMValid, place, "the signature of %s is valid", v.Domain)
			covered = covered || signs(v, "List-Unsubscribe") && signs(v, "List-Unsubscribe-Post")
		case dkim.IsTempFail(v.Err):
			_, cause, _ := strings.Cut(v.Err.Error(), "unavailable: ")
			found.Add(finding.DKIMUnverified, place, "the signature of %s was not checked: %s", v.Domain, cause)
		default: // one valid signature is enough for a receiver
			found.AddIf(!valid, finding.DKIMInvalid, place, "the signature of %s fails: %s", v.Domain, strings.TrimPrefix(v.Err.Error(), "dkim: "))
		}
	}
	if valid && !covered && len(header.Named("List-Unsubscribe-Post")) > 0 {
		found.Add(finding.DKIMUnsubscribe, place, "no valid signature covers both List-Unsubscribe and List-Unsubscribe-Post, so receivers will not offer one-click")
	}
	return publish(&found)
}

func signs(v *dkim.Verification, name string) bool {
	return slices.ContainsFunc(v.HeaderKeys, func(key string) bool { return strings.EqualFold(key, name) })
}

// keyLookup calls the user's function from one goroutine at a time, and makes
// each missing or bad key a temporary failure, which the library keeps apart from a bad signature.
type keyLookup struct {
	mu        sync.Mutex
	lookupTXT func(string) ([]string, error)
}

func (k *keyLookup) lookUp(name string) (records []string, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.lookupTXT != nil {
		records, err = k.lookupTXT(name)
	}
	if err == nil && len(records) == 0 {
		err = errors.New("there is no key")
	}
	if err == nil && len(records) == 1 {
		record, fault := dkimkey.Read(records[0])
		records = []string{record}
		// A revoked key is its owner's word that the signature is not to be trusted.
		if fault != nil && !errors.Is(fault, dkimkey.ErrRevoked) {
			err = fmt.Errorf("the key cannot be used: %w", fault)
		}
	}
	if err != nil {
		return nil, &net.DNSError{Err: fmt.Sprint(err), Name: name, IsTemporary: true}
	}
	return records, nil
}
