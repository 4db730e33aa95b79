package harness

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/transport/answer"
	"github.com/sentproof/sentproof/internal/transport/wayback"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

const (
	viaOneClick = "one_click"
	viaLink     = "link"
	viaMailto   = "mailto"
)

// optOut is an unsubscribe step under way.
type optOut struct {
	*stepRun
	Unsubscribe
	offer inbox.Unsubscribe
	// effect is set if it can prove anything.
	effect *watch
}

// heldEffect is an expectation that held already before an unsubscribe step.
type heldEffect struct {
	step    int
	matcher string
}

// provesNothing says whether an effect held before the unsubscribe step that is the latest action.
func (r *Run) provesNothing(w watch) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heldBefore.matcher == w.matcher.String() &&
		!slices.ContainsFunc(r.steps[r.heldBefore.step+1:], func(s record.Step) bool { return steps.Of(s.Kind).Acts })
}

func (Unsubscribe) kind() record.StepKind { return record.StepUnsubscribe }

func (u Unsubscribe) do(ctx context.Context, a *stepRun) {
	a.Step.Name = "unsubscribe"
	if !a.hasMail() || !u.valid(a) {
		return
	}
	o := &optOut{stepRun: a, Unsubscribe: u, offer: a.mail.ownOffer()}
	if u.Effect != nil {
		w, ok := a.newWatch(*u.Effect)
		if !ok {
			return
		}
		if a.read(ctx, w).holds() {
			a.remark("the effect held before, so it proves nothing")
			a.then = func(step int) { a.heldBefore = heldEffect{step, w.matcher.String()} }
		} else if w.matcher.Awaits() {
			o.effect = &w
		}
	}
	switch {
	case u.Via == viaMailto && o.offer.Mailto != "":
		o.byMailto(ctx)
	case u.Via == viaMailto:
		o.notOffered()
	case o.offer.OneClick && o.offer.Header != "" && u.Via != viaLink:
		o.byOneClick(ctx)
	case cmp.Or(o.offer.Link, o.offer.Header) != "" && u.Via != viaOneClick:
		o.byLink(ctx, cmp.Or(o.offer.Link, o.offer.Header))
	default:
		o.notOffered()
	}
	if !a.Step.Absent {
		a.Step.Recipients = []string{a.mail.recipient}
	}
	proved := o.effect != nil || u.SendAgain != nil
	a.Step.Proves, a.Step.Unproved = proved && a.ok(), !proved
}

// ownOffer leaves out the URLs that only the provider could complete.
func (m *claimedMail) ownOffer() inbox.Unsubscribe {
	offer := m.content().Unsubscribe
	for _, link := range []*string{&offer.Header, &offer.Link, &offer.Mailto} {
		if slices.ContainsFunc(m.ProviderTags(), func(tag string) bool { return strings.Contains(*link, tag) }) {
			*link = ""
		}
	}
	return offer
}

func (u Unsubscribe) valid(a *stepRun) bool {
	switch {
	case !slices.Contains([]string{"", viaOneClick, viaLink, viaMailto}, u.Via):
		a.misused("via is %q, not %q, %q or %q", u.Via, viaOneClick, viaLink, viaMailto)
	case u.Via != viaMailto && (u.Times > 1 || u.Together):
		a.misused("times and together are for unsubscribing by mailto")
	case u.Encoding != "" && u.Encoding != "multipart" && u.Encoding != "urlencoded":
		a.misused(`the encoding is %q, not "multipart" or "urlencoded"`, u.Encoding)
	case (u.SendAgain == nil) != (u.Control == ""):
		a.misused("SendAgain and Control go together: silence proves nothing unless someone else gets the mail")
	case u.Control != "" && bare(u.Control) == a.mail.recipient:
		a.misused("the control must be another person than the one who unsubscribes")
	}
	return a.ok()
}

func (o *optOut) notOffered() {
	want := "a way to unsubscribe"
	if o.Via != "" {
		want += " by " + o.Via
	}
	const next = "send List-Unsubscribe with an https URL, and List-Unsubscribe-Post: List-Unsubscribe=One-Click"
	switch ignored := o.ignoredHeader(); {
	case o.mail.ProviderUnsubscribes():
		o.unknown(want, "the provider adds it to the mail and keeps the list, so it is not known").Next =
			"test the application's own way to opt out, or what it does with the provider's event"
	case ignored != nil && (o.offer.Header == "" || o.Via == viaMailto):
		o.fail(want, "clients ignore its List-Unsubscribe: "+ignored.Message).Next = ignored.Remedy
	case o.Via == viaMailto:
		o.fail(want, "List-Unsubscribe has no mailto URL").Next = "add one, or unsubscribe another way"
	case o.Via == "" && o.offer.Mailto != "":
		o.unknown(want, "the mail offers only "+o.offer.Mailto+", and mailto is never the default").Next = "say via mailto, or " + next
	case o.offer.Header != "":
		o.fail(want, "List-Unsubscribe has a URL, but no List-Unsubscribe-Post promises one click").Next = next
	case o.offer.Mailto != "":
		o.fail(want, "the header offers only "+o.offer.Mailto).Next = next
	default:
		o.fail(want, "the mail offers none").Next = next
	}
}

// ignoredHeader returns the finding that says why List-Unsubscribe gives nothing, if there is one.
func (o *optOut) ignoredHeader() *inbox.Finding {
	for _, found := range o.mail.content().Findings {
		if found.Rule == string(finding.UnsubscribeInvalid) {
			return &found
		}
	}
	return nil
}

// byOneClick follows RFC 8058. Each request comes from a client without cookies.
func (o *optOut) byOneClick(ctx context.Context) {
	target := o.offer.Header
	if u, err := url.Parse(target); err != nil || u.Scheme != "https" && !web.IsLoopback(u.Hostname()) {
		o.fail("an https URL for one-click", target).Next = "mailbox providers ignore any other; plain http is for loopback only"
		return
	}
	if o.checkGet(ctx, target); !o.ok() {
		return
	}
	first := cmp.Or(o.Encoding, "multipart")
	if o.post(ctx, target, first, false); !o.ok() {
		return
	}
	if o.prove(ctx); !o.ok() {
		if o.Encoding == "" {
			o.remark("the body was multipart/form-data, which RFC 8058 prefers; an endpoint that cannot read it may still answer 200")
		}
		return
	}
	if o.Encoding == "" {
		o.post(ctx, target, "urlencoded", true)
	}
}

// checkGet sees that a link scanner would not opt the person out.
func (o *optOut) checkGet(ctx context.Context, target string) {
	const what = "a GET on the one-click URL"
	o.leavesAlone(ctx, what, o.Effect, func() {
		o.fetch(ctx, o.newVisitor(), web.Request{URL: target, Stay: true}, pageWant{within: o.Within})
	})
	if !o.ok() || o.effect != nil || o.SendAgain == nil || !o.sendAgain(ctx) {
		return
	}
	try := stepRun{Run: o.Run}
	try.awaitMail(ctx, Mail{To: o.mail.recipient, Within: o.Within})
	o.Step.Claims = append(o.Step.Claims, try.Step.Claims...)
	switch {
	case try.Step.Absent:
		o.sideEffect(what+" changes nothing", "after it the control got mail, and "+o.mail.recipient+" got none").Next =
			"act only on a POST: link scanners GET every link of a mail"
	case !try.ok():
		o.subs.List = append(o.subs.List, try.subs.List...)
	}
}

func (o *optOut) post(ctx context.Context, target, encoding string, again bool) {
	contentType := web.URLEncoded
	if encoding == "multipart" {
		contentType = web.Multipart
	}
	req := web.Post(target, contentType, web.Pair{Name: "List-Unsubscribe", Value: "One-Click"})
	req.Stay = true
	page, ok := o.fetch(ctx, o.newVisitor(), req, pageWant{within: o.Within})
	want, got := fmt.Sprintf("2xx for the %s POST", encoding), fmt.Sprintf("status %d", page.Status)
	spent := page.Status == http.StatusNotFound || page.Status == http.StatusConflict || page.Status == http.StatusGone
	switch {
	case !ok:
	case page.Status/100 == 2, again && spent:
		o.pass(want, got)
	case page.Status/100 == 3:
		o.fail(want, got+", a redirect to "+page.Header.Get("Location")).Next = "answer the POST itself: RFC 8058 forbids a redirect, and it comes without cookies"
	default:
		o.fail(want, got+", showing "+excerpt(page.Text)).Next = "take the POST in both encodings, without cookies or a CSRF token"
	}
}

func (o *optOut) byLink(ctx context.Context, target string) {
	want := pageWant{within: o.Within}
	open := func() {
		if page, ok := o.fetch(ctx, o.clicks, web.Open(target), want); ok {
			o.land(page, want)
		}
	}
	if o.offer.OneClick && target == o.offer.Header {
		o.leavesAlone(ctx, "a GET on the one-click URL", o.Effect, open)
	} else {
		open()
	}
	if !o.ok() {
		return
	}
	input := web.Input{Fields: o.Fields, Form: o.Form, Button: o.Button}
	confirm := len(input.Fields) > 0 || input.Form != "" || input.Button != ""
	if !confirm && (o.effect == nil || !o.read(ctx, *o.effect).holds()) {
		input, confirm = o.page.OptOut()
	}
	if confirm {
		o.submit(ctx, input, want, repetition{})
	}
	if o.ok() {
		o.prove(ctx)
	}
}

func (o *optOut) byMailto(ctx context.Context) {
	r := repetition{o.Times, o.Together}
	o.answerMail(ctx, sending{repetition: r, within: o.Within}, func(original answer.Original) (*wayback.Parcel, error) {
		letter, err := o.back.Writer().Mailto(original, o.offer.Mailto)
		if err != nil {
			return nil, err
		}
		return o.back.Mail(record.SentUnsubscribe, original, letter)
	})
	if !o.ok() || o.effect == nil && o.SendAgain == nil {
		return
	}
	// Mail that is sent again before the application has read its mailbox proves nothing.
	o.awaitMailboxRead(ctx, time.Now())
	if sent := o.back.sent(); !slices.ContainsFunc(sent[len(sent)-r.total():], isTaken) {
		last := sent[len(sent)-1]
		o.unknown(judge.WantsTaken(last), last.Answer).Next = "have the application read its mailbox by itself, or prove the opt-out in a later step"
		return
	}
	o.prove(ctx)
}

func isTaken(sent record.Sent) bool { return !sent.Taken.IsZero() }

func (o *optOut) prove(ctx context.Context) {
	if o.effect != nil {
		o.Step.Value = o.awaitEffect(ctx, *o.effect).Value
	}
	if o.ok() && o.SendAgain != nil && o.sendAgain(ctx) {
		if o.awaitSilence(ctx, o.mail.recipient, o.settleWindow()); len(o.Step.Forbidden) > 0 {
			o.subs.List[len(o.subs.List)-1].Next = "the opt-out was answered and then ignored: store it, and check it before each send"
		}
	}
}

// sendAgain has the application send, and says whether the control got the mail.
func (o *optOut) sendAgain(ctx context.Context) bool {
	var given web.InputLog
	err := o.SendAgain(given.Into(ctx))
	o.addInput(given.String())
	if err != nil {
		o.unknown("the application sends again", err.Error())
		return false
	}
	o.awaitMail(ctx, Mail{To: o.Control, Within: o.Within})
	if o.Step.Absent {
		o.remark("the control got nothing, so silence proves nothing; each call of SendAgain must make a new mail")
	}
	return o.ok()
}
