package harness

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// requestAgain repeats a request. The application may well turn it down, as with 409, but must not break.
func (a *stepRun) requestAgain(ctx context.Context, req web.Request, q Request) {
	const want = "a status below 500"
	checks := q.pageWant()
	if checks != (pageWant{within: q.Within}) || q.Times != 0 || q.Together {
		a.misused("a request that is sent again takes no page checks, and neither times nor together")
		return
	}
	a.noteHazard(record.HazardReplay)
	req.Stay = true
	page, answered := a.fetch(ctx, a.triggers, req, checks)
	if !answered {
		return
	}
	a.page = cmp.Or(a.page, page)
	got := fmt.Sprint("status ", page.Status)
	if a.broke = page.Status >= http.StatusInternalServerError; a.broke {
		a.fail(want, got+" with "+excerpt(page.Text)).Next = "answer a repeat as the first, or with 409: after a 5xx its sender tries again and again"
		return
	}
	a.pass(want, got)
}
