package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/web"
)

func (Submit) kind() record.StepKind { return record.StepSubmit }

func (s Submit) do(ctx context.Context, a *stepRun) {
	a.Step.Name = "submit the form"
	r := repetition{s.Times, s.Together}
	switch {
	case a.page == nil:
		a.misused("there is no page yet: a click or a request must come first")
	case a.page.tab != nil && r.total() > 1:
		a.misused("a form in a browser is sent once: leave out times and together, or the browser")
	default:
		input := web.Input{Fields: s.Fields, Form: s.Form, Button: s.Button}
		a.submit(ctx, input, pageWant{s.Status, s.LandsOn, s.Sees, s.NotSees, s.Within}, r)
	}
}

func (a *stepRun) submit(ctx context.Context, input web.Input, want pageWant, r repetition) {
	from := a.page
	if from.tab != nil {
		a.submitInBrowser(ctx, input, want)
		return
	}
	form, err := from.Fill(input)
	var req web.Request
	if err == nil {
		req, err = form.Request()
	}
	if err != nil {
		a.noForm(from.Page, err)
		return
	}
	for _, constraint := range form.Unchecked {
		a.caveat(record.CaveatNotChecked, constraint)
	}
	if from.by == a.triggers {
		a.addTrace(req.Header)
		if hostOf(req.URL) == from.host {
			a.addHTTPHeaders(&req)
		}
	}
	a.addInput(form.Given())
	a.request(ctx, from.by, req, want, r)
	a.page.host = from.host
	if !a.ok() {
		a.remarkSent(req.Method + " " + req.URL + "\n" + form.String())
	}
}

func (a *stepRun) noForm(page *web.Page, err error) {
	if blocked, ok := errors.AsType[*web.BlockedError](err); ok {
		a.notSent(blocked, err)
	} else {
		next := "name the fields, the form or the button as the page has them"
		if page.HasScripts() && a.page.tab == nil {
			next += "; " + useBrowser
		}
		a.fail("a form that takes the step's fields", err.Error()).Next = next
	}
	a.remark(fmt.Sprintf("the page is %s, and shows %s", page.URL, excerpt(page.Text)))
}

const useBrowser = "if a script of the page sees to it, click with the browser option"

func (a *stepRun) notSent(blocked *web.BlockedError, err error) {
	next := blocked.Remedy
	if blocked.Scriptable && a.page.tab == nil {
		next += "; " + useBrowser
	}
	a.fail("a form that a browser sends", err.Error()).Next = next
}
