package judge

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// These begin what was wanted of a page's text, and what was seen of it.
const (
	wantShown    = "the page shows "
	wantNotShown = "the page does not show "
	sawShown     = "it shows "
)

// CheckPage says whether a page is as wanted.
func CheckPage(subs *Subchecks, want record.PageExpectation, page *web.Page) {
	expect := func(holds bool, wanted, passed, failed string) {
		if holds {
			subs.Add(record.Pass, wanted, passed)
		} else {
			subs.Add(record.Fail, wanted, failed).Next = "compare the page with what the step wants"
		}
	}
	shown := fmt.Sprintf("%q", wording.Excerpt(page.Text, 240))
	wanted, statusHolds := "status 2xx", page.Status/100 == 2
	if want.Status == web.AnyStatus {
		wanted, statusHolds = "an answer", true
	} else if want.Status != 0 {
		wanted, statusHolds = fmt.Sprintf("status %d", want.Status), page.Status == want.Status
	}
	status := fmt.Sprintf("status %d", page.Status)
	expect(statusHolds, wanted, status, fmt.Sprintf("%s %s, showing %s", status, http.StatusText(page.Status), shown))
	// An error page has been shown already, and says nothing more about the rest.
	if !statusHolds {
		return
	}
	if want.LandsOn != "" {
		expect(page.IsAt(want.LandsOn), "to land on "+want.LandsOn, "landed on "+page.URL, "landed on "+page.URL)
	}
	if want.Sees != "" {
		expect(page.Shows(want.Sees), wantShown+strconv.Quote(want.Sees), "it does", sawShown+shown)
	}
	if want.NotSees != "" {
		expect(!page.Shows(want.NotSees), wantNotShown+strconv.Quote(want.NotSees), "it does not", sawShown+shown)
	}
}

// wrongText says in a sentence how a page's text is wrong, or "" if a check found anything else, or more.
func wrongText(check record.Check) string {
	shown, isText := strings.CutPrefix(check.Got, sawShown)
	for wanted, sentence := range map[string]string{wantShown: "%s is not on the page, which shows %s", wantNotShown: "%s is on the page, which shows %s"} {
		rest, ok := strings.CutPrefix(check.Want, wanted)
		if quoted, _ := strconv.QuotedPrefix(rest); ok && isText && quoted == rest {
			return fmt.Sprintf(sentence, quoted, shown)
		}
	}
	return ""
}

// matchPage returns nil if the step's last page is as wanted, since the step's own check says more.
func matchPage(step record.Step) *Subchecks {
	var subs Subchecks
	if len(step.Pages) == 0 {
		subs.Add(record.Unknown, "a page", "the page that this step ended on is not in the record")
		return &subs
	}
	want, page := *step.Expect.Page, &web.Page{Page: step.Pages[len(step.Pages)-1]}
	if want.Cut || strings.Contains(page.Text, mask.Hidden) {
		want.Sees, want.NotSees = "", ""
	}
	if strings.Contains(page.URL, mask.Hidden) {
		want.LandsOn = ""
	}
	if CheckPage(&subs, want, page); subs.Summary().Status == record.Pass {
		return nil
	}
	return &subs
}
