package view

import (
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// maxGroups is the most groups of duplicates that a page shows of one run.
const maxGroups = 20

// Copies is a group of duplicates, with how its copies differ.
type Copies struct {
	record.Duplicate
	// Other is the number of the first copy that a reader can tell from copy 1, and Diffs says how.
	Other int
	Diffs []Diff
}

// Diff is how one part of two mails differs.
type Diff struct {
	Part  string
	Edits []Edit
}

func (b *builder) copies(groups []record.Duplicate) []Copies {
	var all []Copies
	for _, group := range groups[:min(len(groups), maxGroups)] {
		c := Copies{Duplicate: group}
		for i := 1; i < min(len(group.Messages), maxMails) && c.Diffs == nil; i++ {
			c.Other, c.Diffs = i+1, b.diffs(group.Messages[0], group.Messages[i])
		}
		all = append(all, c)
	}
	return all
}

func (b *builder) diffs(firstID, otherID string) []Diff {
	first, other := b.readable(firstID), b.readable(otherID)
	var diffs []Diff
	for i, part := range []string{"subject", "text", "links"} {
		if edits := diffWords(first[i], other[i]); edits != nil {
			diffs = append(diffs, Diff{part, edits})
		}
	}
	return diffs
}

// readable returns a message's subject, text and links, masked.
func (b *builder) readable(id string) [3]string {
	i, there := b.indexOf[id]
	if !there {
		return [3]string{}
	}
	content := b.cache.Mail(b.rec.Messages[i]).Content()
	var links []string
	for _, link := range judge.ReadersLinks(content) {
		links = append(links, link.URL)
	}
	return [3]string{b.masker.Text(content.Subject), b.masker.Text(content.Visible), b.masker.Text(strings.Join(links, " "))}
}
