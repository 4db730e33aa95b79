package inbox

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/text/wording"
)

func (r *reading) checkHeader() {
	header := r.root.Header
	if r.From == "" {
		r.found.Add(finding.FromMissing, "header From", "the message names no sender's address")
	}
	if date := header.First("Date").Text(); date == "" {
		r.found.Add(finding.DateMissing, "header Date", "the message has no date")
	} else if r.Date.IsZero() {
		r.found.Add(finding.DateMissing, "header Date", "%q is no date", wording.Shorten(date, 60))
	} else if !r.standardDate {
		r.found.Add(finding.DateMissing, "header Date", "%q is not in the format of RFC 5322", wording.Shorten(date, 60))
	}
	if strings.TrimSpace(r.Subject) == "" {
		r.found.Add(finding.SubjectMissing, "header Subject", "the message has no subject")
	}
	if r.message.MessageID() == "" {
		r.found.Add(finding.MessageIDMissing, "header Message-ID", "the message has no Message-ID")
	}
	if blind := addresses(header, "Bcc"); len(blind) > 0 {
		r.found.Add(finding.BccHeader, "header Bcc", "whoever gets this copy can see %s", wording.Shorten(strings.Join(blind, ", "), 200))
	}
	for _, name := range []string{"From", "To", "Cc", "Subject", "Date", "Message-ID", "Content-Type", "List-Unsubscribe", "List-Unsubscribe-Post"} {
		if n := len(header.Named(name)); n > 1 {
			r.found.Add(finding.HeaderRepeated, "header "+name, "the header is there %d times", n)
		}
	}
	if r.message.Junk {
		r.found.Add(finding.Junk, "mailbox", "the mailbox filed the message as spam")
	}
}

// checkEnvelope finds a recipient who is named twice, and whom some servers then deliver to twice.
func (r *reading) checkEnvelope() {
	if len(r.message.Envelope.To) < 2 {
		return
	}
	seen := map[string]bool{}
	for _, to := range r.message.Envelope.To {
		if to = strings.ToLower(to); seen[to] {
			r.found.Add(finding.RecipientRepeated, "envelope", "%s is a recipient more than once", to)
		}
		seen[to] = true
	}
}

// checkThread holds the headers that clients thread by to RFC 5322, section 3.6.4.
func (r *reading) checkThread() {
	header := r.root.Header
	own := r.messageIDs(header.First("Message-ID"), finding.MessageIDMalformed)
	if len(own) > 1 {
		r.found.Add(finding.MessageIDMalformed, "header Message-ID", "the header holds %d IDs", len(own))
	}
	parents := r.messageIDs(header.First("In-Reply-To"), finding.ThreadBroken)
	references := r.messageIDs(header.First("References"), finding.ThreadBroken)
	if len(parents) == 0 {
		return
	}
	parent := wording.Shorten(parents[0], 100)
	// Trackers let the first message of a thread name itself, but a reply needs an ID of its own.
	if len(own) > 0 && slices.Contains(parents, own[0]) && strings.HasPrefix(strings.ToLower(r.Subject), "re:") {
		r.found.Add(finding.ThreadBroken, "header In-Reply-To", "the reply has the Message-ID of what it answers, %s, so mailboxes may drop it as a copy", parent)
	}
	if len(references) > 0 && len(parents) == 1 && !slices.Contains(references, parents[0]) {
		r.found.Add(finding.ThreadBroken, "header References", "the header lacks %s, which In-Reply-To names", parent)
	}
}

var comment = regexp.MustCompile(`\([^()]*\)`)

// messageIDs returns the IDs of a field, with their brackets. If one is faulty it reports that, and returns none.
func (r *reading) messageIDs(field mimetree.Field, rule finding.Rule) (ids []string) {
	fault := func(text, what string) []string {
		r.found.Add(rule, "header "+field.Name(), "%q %s", wording.Shorten(text, 100), what)
		return nil
	}
	rest := field.Raw()
	if strings.HasPrefix(rest, "=?") {
		return fault(rest, "is written as encoded words, which clients do not decode here")
	}
	for rest != "" {
		between, after, opened := strings.Cut(rest, "<")
		if strings.Contains(between, "(") {
			between = comment.ReplaceAllString(between, "")
		}
		id, after, closed := strings.Cut(after, ">")
		left, right, _ := strings.Cut(id, "@")
		switch between = strings.TrimSpace(between); {
		case between == ",":
			return fault(field.Raw(), "has commas between its IDs, where spaces belong")
		case between != "":
			return fault(between, "is not an ID in angle brackets")
		case !opened:
			return ids
		case !closed || strings.Contains(id, "<"):
			return fault(rest, "has brackets that do not pair")
		case left == "" || right == "" || strings.Contains(right, "@") || strings.ContainsAny(id, " \t") && id[0] != '"':
			return fault("<"+id+">", "is not of the form <unique@domain>")
		case slices.Contains([]string{"undefined", "null", "None", "nil"}, left):
			return fault("<"+id+">", "lacks its unique part, so it is the same in every message")
		}
		ids, rest = append(ids, "<"+id+">"), after
	}
	return ids
}
