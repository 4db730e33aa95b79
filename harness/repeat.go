package harness

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// maxTimes is how often one step may send.
const maxTimes = 100

// repetition is a step's Times and Together.
type repetition struct {
	times    int
	together bool
}

func (r repetition) total() int {
	if r.times == 0 && r.together {
		return 2
	}
	return max(r.times, 1)
}

// sender sends once, and makes its checks on try. It says whether the application
// bore the sending, which a refusal does too and an error of its own does not.
type sender func(ctx context.Context, try *stepRun) (borne bool)

// repeat sends as often as the step asks. One sending must pass its checks, and
// becomes the step's result. The application need only bear the others.
func (a *stepRun) repeat(ctx context.Context, r repetition, send sender) {
	switch {
	case r.times < 0 || r.times > maxTimes:
		a.misused("times is %d, and must be from 1 to %d", r.times, maxTimes)
		return
	case r.together && r.times == 1:
		a.misused("together needs times of 2 or more")
		return
	}
	tries, borne := make([]*stepRun, r.total()), make([]bool, r.total())
	once := func(ctx context.Context, i int) {
		tries[i] = &stepRun{Run: a.Run, mail: a.mail, page: a.page}
		tries[i].Step.Kind = a.Step.Kind
		borne[i] = send(ctx, tries[i])
	}
	if r.together {
		for range len(tries) - 1 {
			a.noteHazard(record.HazardRace)
		}
		web.Race(ctx, len(tries), once)
	} else {
		for i := range tries {
			if i > 0 {
				a.noteHazard(record.HazardReplay)
			}
			// What has had no answer may still be under way, and its repeat would be a race.
			if once(ctx, i); !borne[i] {
				tries = tries[:i+1]
				break
			}
		}
	}
	a.gather(tries, borne, r.total())
}

func (a *stepRun) gather(tries []*stepRun, borne []bool, total int) {
	chosen := max(0, slices.IndexFunc(tries, (*stepRun).ok))
	for i, try := range tries {
		if i == chosen {
			continue
		}
		a.Step.Pages = append(a.Step.Pages, try.Step.Pages...)
		if !borne[i] {
			a.adopt(try, fmt.Sprintf("request %d of %d: ", i+1, total))
		}
	}
	result := tries[chosen]
	a.Step.Pages = append(a.Step.Pages, result.Step.Pages...)
	a.page, a.Body = result.page, result.Body
	a.Step.Proves, a.Step.Expect = result.Step.Proves, result.Step.Expect
	if a.adopt(result, ""); !result.ok() && len(tries) > 1 {
		a.remark(fmt.Sprintf("none of the %d requests passed; this is the first", len(tries)))
	}
}

// adopt takes over what a try found, and puts a label before what it saw.
func (a *stepRun) adopt(try *stepRun, label string) {
	for _, subcheck := range try.subs.List {
		subcheck.Got = label + subcheck.Got
	}
	a.subs.List, a.broke = append(a.subs.List, try.subs.List...), a.broke || try.broke
	a.subs.Caveats = append(a.subs.Caveats, try.subs.Caveats...)
	for _, note := range try.subs.Notes {
		if !slices.Contains(a.subs.Notes, note) {
			a.subs.Notes = append(a.subs.Notes, note)
		}
	}
}

// request makes a step's request as often as it asks, and lands on the page that passes.
func (a *stepRun) request(ctx context.Context, by *visitor, req web.Request, want pageWant, r repetition) {
	a.repeat(ctx, r, func(ctx context.Context, try *stepRun) bool {
		page, answered := try.fetch(ctx, by, req, want)
		if answered {
			try.land(page, want)
		}
		try.broke = answered && !try.ok() && page.Status >= http.StatusInternalServerError
		return answered && !try.broke
	})
}
