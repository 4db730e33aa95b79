package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/htmlcheck"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// mainClients are those that a terminal has room for.
var mainClients = []string{
	"Apple Mail iOS", "Apple Mail macOS", "Gmail Android", "Gmail Desktop Webmail", "Gmail iOS",
	"Outlook Windows", "Outlook.com", "Yahoo! Mail Desktop Webmail",
}

// clientLines says what the main clients lack, and whose word that is.
func clientLines(report *htmlcheck.Report) []string {
	titles := map[string]string{}
	for _, f := range report.Features {
		titles[f.Slug] = strings.TrimSpace(f.Title)
	}
	var lines []string
	for _, c := range report.Clients {
		if len(c.Unsupported) == 0 || !slices.Contains(mainClients, c.Name) {
			continue
		}
		var lacks []string
		for _, slug := range c.Unsupported {
			lacks = append(lacks, titles[slug])
		}
		lines = append(lines, c.Name+" lacks "+wording.List(lacks, 4, ""))
	}
	if len(lines) == 0 {
		lines = append(lines, "the main clients support all of the HTML, at least in part")
	}
	return append(lines, fmt.Sprintf("Advice only; --json has all %d clients. Data of %s from %s.", len(report.Clients), report.Date, report.Credit))
}
