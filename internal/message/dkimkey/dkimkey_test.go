package dkimkey

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const name = "s._domainkey.example.test"

func publicKey(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, minRSABits)
	testkit.Must(t, err)
	der, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	testkit.Must(t, err)
	return base64.StdEncoding.EncodeToString(der)
}

func TestPastedRecords(t *testing.T) {
	key := publicKey(t)
	a, b := "v=DKIM1; k=rsa; p="+key[:100], key[100:]
	quoted := `"` + a + `" "` + b + `"`
	for how, text := range map[string]string{
		"bare":             a + b + "\r\n",
		"dig +short":       quoted + "\n",
		"through a CNAME":  "s.provider.example.test.\n" + quoted,
		"dig":              "; <<>> DiG 9.18 <<>> TXT " + name + "\n;; ANSWER SECTION:\n" + name + ". 300 IN TXT " + quoted + "\n\n;; Query time: 1 msec",
		"an old dig":       strings.ReplaceAll(quoted, ";", `\;`),
		"escaped by codes": strings.ReplaceAll(quoted, "; ", `\059\032`),
		"host":             name + " descriptive text " + quoted,
		"a zone file":      "s._domainkey\tIN\tTXT\t( \"" + a + "\"\n\t\"" + b + "\" )  ; the \"s\" key",
		"no outer quotes":  a + `" "` + b,
		"wrapped":          a + "\n\t" + b,
	} {
		record, err := Read(text)
		testkit.Must(t, err)
		testkit.Equal(t, how, strings.ReplaceAll(record, " ", ""), "v=DKIM1;k=rsa;p="+key)
	}
}

func TestBadRecordsAreNamed(t *testing.T) {
	key := publicKey(t)
	for text, want := range map[string]string{
		"":                           "no p=",
		"nonsense":                   "not a list of tags",
		"-----BEGIN PUBLIC KEY-----": "PEM",
		"v=spf1 -all":                "not DKIM1",
		"v=DKIM1; p=":                "revoked",
		"p=" + key[:101]:             "several quoted pieces",
		"p=" + key[:100]:             "not a whole RSA",
		"k=ed25519; p=" + key:        "Ed25519 key has 32",
		"k=dsa; p=" + key:            "neither",
	} {
		testkit.Refused(t, Check(map[string]string{name: text}), name, want)
	}
	testkit.Refused(t, Check(map[string]string{"example.test": "p=" + key}), "selector._domainkey.domain")
	testkit.Must(t, Check(map[string]string{name + ".": "p=" + key}))
}

func FuzzRead(f *testing.F) {
	f.Add(`a IN TXT ( "v=DKIM1\; k=ed25519\059" "p=AAAA" ) ; x`)
	f.Fuzz(func(t *testing.T, text string) {
		if record, err := Read(text); err == nil && !strings.Contains(record, "=") {
			t.Errorf("%q passed as a key", record)
		}
	})
}
