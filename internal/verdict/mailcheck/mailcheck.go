// Package mailcheck holds a mail's content to what a test asked of it, and to the rest of its run.
// Its functions are pure, and take content that is already decoded.
package mailcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// maxListed is how many things a sentence names, and maxNotes how many get a line of their own.
const (
	maxListed = 5
	maxNotes  = 10
)

// Shows says whether a text has a part, case, white space and the shape of quotes aside.
func Shows(text, part string) bool {
	return strings.Contains(htmltext.FoldTyped(text), htmltext.FoldTyped(part))
}

func warning(rule finding.Rule, place, format string, args ...any) inbox.Finding {
	return inbox.Finding{
		Rule: string(rule), Severity: inbox.SeverityWarning, Place: place,
		Message: fmt.Sprintf(format, args...), Remedy: finding.Describe(rule).Remedy,
	}
}

// unlessCutShort makes a pass unknown if a part of the message was not read.
func unlessCutShort(check record.Check, c inbox.Content) record.Check {
	i := slices.IndexFunc(c.Findings, func(f inbox.Finding) bool { return f.Rule == string(finding.LimitExceeded) })
	if i >= 0 && check.Status == record.Pass {
		check.Status, check.Got, check.Next = record.Unknown, "a message that was not read whole: "+c.Findings[i].Message, c.Findings[i].Remedy
	}
	return check
}

// text is one of the texts of a mail that a reader may see.
type text struct{ place, words string }

func bodies(c inbox.Content) []text {
	if strings.TrimSpace(c.HTML) == "" {
		return []text{{"text", c.Text}}
	}
	return []text{{"html", c.Visible}, {"text", c.Text}}
}
