package gather

import (
	"fmt"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// maxNamed is how many files a line of the summary names.
const maxNamed = 10

// Result is a diagnosis, with what was read and all that could not be.
type Result struct {
	diagnose.Report
	// Read lists the files, mailboxes and servers that gave mail, in order.
	Read []Source `json:"read"`
	// NotMail lists the files in folders and archives that have nothing to do with mail.
	NotMail  []string `json:"not_mail"`
	Problems []string `json:"problems"`
	// Err joins the problems that are errors of a source or a file.
	Err error `json:"-"`
}

// Source is a place that mail was read from.
type Source struct {
	Name     string `json:"name"`
	Messages int    `json:"messages"`
}

// State is unverified where copies may have gone unseen.
func (r Result) State() record.State {
	switch {
	case len(r.Duplicates) > 0:
		return record.SideEffect
	case len(r.Problems) > 0:
		return record.Unverified
	default:
		return record.Complete
	}
}

// String writes the result for a terminal, without its problems.
func (r Result) String() string {
	var b strings.Builder
	b.WriteString(r.Report.String())
	total := 0
	var named []string
	for _, source := range r.Read {
		total += source.Messages
		named = append(named, fmt.Sprintf("%s (%d)", source.Name, source.Messages))
	}
	if len(r.Read) == 1 {
		named[0] = r.Read[0].Name
	}
	if total > 0 {
		fmt.Fprintf(&b, "Read %s from %s.\n", wording.Plural(total, "message"), term.Line(wording.And(named, maxNamed)))
	}
	if len(r.NotMail) > 0 {
		fmt.Fprintf(&b, "Not mail: %s.\n", term.Line(wording.And(r.NotMail, maxNamed)))
	}
	if r.State() == record.Unverified {
		b.WriteString("Not all could be read, so copies may have gone unseen.\n")
	}
	return b.String()
}
