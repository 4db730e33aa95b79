package diagnose

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Digest is what diagnosis needs of a message: a few hundred bytes, whatever its size.
type Digest struct {
	lineage.Ref
	id, location, attempt string
	from, key             string
	recipients            []string
	// audience is whom the sender addressed, and greeted those whom the text names. Both are sorted.
	audience, greeted []string
	// date is the Date header.
	date  time.Time
	route route
	// identity is the same for one delivery wherever it is filed, and body for one rendering of the mail.
	identity, body sum
	fingerprints
	via   inbox.Via
	reply bool
}

// sum is a checksum. Zero stands for nothing.
type sum uint64

var sumBuffers = sync.Pool{New: func() any { return new([]byte) }}

func sumOf(parts ...string) sum {
	buffer := sumBuffers.Get().(*[]byte)
	defer sumBuffers.Put(buffer)
	*buffer = (*buffer)[:0]
	for _, part := range parts {
		*buffer = append(binary.AppendUvarint(*buffer, uint64(len(part))), part...)
	}
	hash := sha256.Sum256(*buffer)
	return sum(binary.BigEndian.Uint64(hash[:]))
}

const maxSubject = 300

// NewDigest reads a message. It may be called from several goroutines.
func NewDigest(m inbox.Message, traceHeaders ...string) *Digest {
	return digestOf(lineage.NewMail(m), traceHeaders)
}

func digestOf(mail *lineage.Mail, traceHeaders []string) *Digest {
	m, content, header := &mail.Message, mail.Content(), mail.Header()
	d := &Digest{
		Ref: lineage.NewRef(mail, traceHeaders...),
		id:  m.ID, location: m.Location, attempt: m.Attempt, via: m.Via,
		from: strings.ToLower(content.From), recipients: m.Recipients(), date: content.Date,
		key:   cmp.Or(header.Get("Idempotency-Key"), header.Get("X-Idempotency-Key"), header.Get("Resend-Idempotency-Key")),
		route: routeOf(header.Values("Received")), reply: header.Get("In-Reply-To") != "",
	}
	d.Subject = strings.Clone(wording.Shorten(content.Subject, maxSubject))
	if m.Provider != nil {
		d.key = cmp.Or(m.Provider.IdempotencyKey, d.key)
	}
	if len(d.recipients) == 0 {
		d.recipients = []string{""} // as with undisclosed recipients: the mailbox's owner
	}
	d.audience = sortedSet(slices.Concat(content.To, content.Cc, d.recipients))
	if len(m.Envelope.To) > 0 || len(d.audience) == 1 {
		d.audience = sortedSet(d.recipients)
	}
	d.greeted = greeted(d.audience, content)
	d.Arrived = firstTime(m.Received, d.route.arrived, d.date)
	if !d.Exact { // a file's or a mailbox's own time may be that of an import or a copy
		d.Arrived = firstTime(d.route.arrived, d.date, m.Received)
	}
	d.fingerprints = fingerprintsOf(content, m.Provider, d.Traces)
	d.addUnstamped(content, m.Provider)
	d.identity, d.body = identityOf(header, m.Raw)
	return d
}

func firstTime(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

func sortedSet(addresses []string) []string {
	set := make([]string, len(addresses))
	for i, address := range addresses {
		set[i] = strings.ToLower(address)
	}
	slices.Sort(set)
	return slices.Compact(set)
}

func has(sorted []string, s string) bool {
	_, found := slices.BinarySearch(sorted, s)
	return found
}

func compareDigests(a, b *Digest) int {
	return cmp.Or(a.Arrived.Compare(b.Arrived), cmp.Compare(len(a.audience), len(b.audience)),
		strings.Compare(a.id, b.id), strings.Compare(a.location, b.location), cmp.Compare(a.identity, b.identity))
}

// filingHeader matches what mail programs add to a message when they file it.
var filingHeader = regexp.MustCompile(`(?i)^(status|lines|content-length|x-(status|keywords|uidl?|tuid|label|folder|` +
	`account-key|gmail-labels|(imap|mozilla-|gm-|evolution|offlineimap|getmail-).*))$`)

func identityOf(header inbox.Header, raw []byte) (identity, body sum) {
	_, text, _ := bytes.Cut(bytes.ReplaceAll(raw, []byte("\r"), nil), []byte("\n\n"))
	body = sumOf(strings.ReplaceAll(string(bytes.TrimSpace(text)), ">From ", "From "))
	parts := make([]string, 0, 2*len(header))
	for _, field := range header {
		if !filingHeader.MatchString(field.Name) {
			parts = append(parts, field.Name, strings.Join(strings.Fields(field.Value), " "))
		}
	}
	return sumOf(parts...) ^ body, body
}

// route is what the Received headers say.
type route struct {
	arrived time.Time
	// origin is the host that handed the message in.
	origin string
	// submission stands for the first hop, if that has a queue ID and others follow it.
	submission sum
	// addressed stands for the addresses that the hops delivered for.
	addressed sum
}

var (
	receivedFrom = regexp.MustCompile(`(?i)^from\s+(\S+)`)
	receivedID   = regexp.MustCompile(`(?i)\sid\s+\S`)
	receivedFor  = regexp.MustCompile(`(?i)\sfor\s+<?([^\s<>;]+@[^\s<>;]+)`)
)

func routeOf(hops []string) (r route) {
	if len(hops) == 0 {
		return r
	}
	if i := strings.LastIndex(hops[0], ";"); i >= 0 {
		r.arrived = mimetree.ParseDate(strings.TrimSpace(hops[0][i+1:]))
	}
	first := hops[len(hops)-1]
	if from := receivedFrom.FindStringSubmatch(first); from != nil {
		r.origin = strings.Clone(strings.ToLower(from[1]))
	}
	if len(hops) > 1 && receivedID.MatchString(first) {
		r.submission = sumOf(first)
	}
	var addresses []string
	for _, hop := range hops {
		if to := receivedFor.FindStringSubmatch(hop); to != nil {
			addresses = append(addresses, to[1])
		}
	}
	r.addressed = sumOf(sortedSet(addresses)...)
	return r
}
