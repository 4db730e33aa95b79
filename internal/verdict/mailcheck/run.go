package mailcheck

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/facts"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// claim is a recipient of a message, and the step that expected them to get it.
type claim struct {
	recipient string
	step      int
}

// RunFindings returns the warnings that only the whole run shows, by the ID of the claimed message that each is about.
func RunFindings(rec *record.Record, content func(inbox.Message) inbox.Content) map[string][]inbox.Finding {
	claims, people := map[string][]claim{}, map[string]bool{}
	for i, step := range rec.Steps {
		for _, d := range step.Claims {
			claims[d.Message] = append(claims[d.Message], claim{d.Recipient, i})
		}
		for _, to := range step.Recipients {
			people[to] = true
		}
	}
	for _, m := range rec.Messages {
		for _, to := range m.Recipients() {
			people[to] = true
		}
	}
	delete(people, "")
	found := map[string][]inbox.Finding{}
	if len(people) < 2 {
		return found
	}
	tokens := newTokenIndex(rec)
	for _, m := range rec.Messages {
		if claims[m.ID] == nil {
			continue
		}
		c := content(m)
		all := slices.Concat(exposed(claims[m.ID], c), tokens.shared(m.ID, claims[m.ID], c), misdirected(m, c, people))
		if len(all) > 0 {
			found[m.ID] = all
		}
	}
	return found
}

// exposed leaves alone the people of one step, whom the test expects to share a message.
func exposed(claims []claim, c inbox.Content) []inbox.Finding {
	shown := map[string]bool{}
	for _, address := range slices.Concat(c.To, c.Cc) {
		shown[strings.ToLower(address)] = true
	}
	var people []string
	steps := map[int]bool{}
	for _, claim := range claims {
		if shown[claim.recipient] {
			people, steps[claim.step] = append(people, claim.recipient), true
		}
	}
	if len(steps) < 2 {
		return nil
	}
	return []inbox.Finding{warning(finding.RecipientsExposed, "header", "%s got one message, and see each other's addresses", wording.And(people, maxListed))}
}

func misdirected(m inbox.Message, c inbox.Content, people map[string]bool) (found []inbox.Finding) {
	files := filesOf(c)
	if files == nil {
		return nil
	}
	own := map[string]bool{}
	for _, to := range m.Recipients() {
		own[to] = true
	}
	for _, f := range files {
		named := facts.Addresses(f.text().Text)
		// In a file's name, the address runs on into the extension and whatever comes before it.
		for _, guess := range facts.Addresses(f.Filename[:max(strings.LastIndexByte(f.Filename, '.'), 0)]) {
			for i := range guess {
				if i == 0 || guess[i-1] == '-' || guess[i-1] == '_' {
					named = append(named, guess[i:])
				}
			}
		}
		other := slices.IndexFunc(named, func(address string) bool { return people[address] && !strings.EqualFold(address, c.From) })
		if other >= 0 && !slices.ContainsFunc(named, func(address string) bool { return own[address] }) && len(found) < maxListed {
			found = append(found, warning(finding.AttachmentMisdirected, "part "+f.Part,
				"%s names %s, and went to %s", f.name(), named[other], wording.And(m.Recipients(), maxListed)))
		}
	}
	return found
}
