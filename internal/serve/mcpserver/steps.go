package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// maxWait bounds the argument seconds.
const maxWait = 2 * time.Minute

type newTraceInput struct {
	Names    []string     `json:"names,omitempty" jsonschema:"people to make addresses for; the default is one, user"`
	Adopt    []string     `json:"adopt,omitempty" jsonschema:"trace IDs of the application's own making that belong to this trace"`
	Settings settingsJSON `json:"settings,omitzero" jsonschema:"the top keys of a scenario"`
	Values   []string     `json:"values,omitempty" jsonschema:"further values to return, such as otel.url, imap.port or webhook.secret"`
}

type newTraceResult struct {
	TraceID     string            `json:"trace_id"`
	SMTPAddr    string            `json:"smtp_addr" jsonschema:"host and port, the same for the whole session unless the settings need a sink of their own; any credentials pass"`
	ProviderURL string            `json:"provider_url" jsonschema:"the base URL for SendGrid, SES, Resend, Postmark and Mailgun"`
	Addresses   map[string]string `json:"addresses"`
	Values      map[string]string `json:"values,omitempty"`
}

func (s *server) newTrace(ctx context.Context, in newTraceInput) (newTraceResult, error) {
	head, err := s.Runner.Prepare(s.loader(nil), in.Settings.RawMessage)
	if err != nil {
		return newTraceResult{}, err
	}
	session, err := s.Runner.Open(ctx, head, s.traces.sharedSink)
	if err != nil {
		return newTraceResult{}, err
	}
	run := session.Run()
	run.Adopt(in.Adopt...)
	out := newTraceResult{TraceID: run.TraceID(), SMTPAddr: run.SMTPAddr(), Addresses: map[string]string{}, Values: map[string]string{}}
	if len(in.Names) == 0 {
		in.Names = []string{"user"}
	}
	for _, name := range in.Names {
		out.Addresses[name] = run.Address(name)
	}
	if out.SMTPAddr != "" {
		out.ProviderURL, err = run.ProviderURL()
	}
	for _, name := range in.Values {
		if err == nil {
			out.Values[name], err = session.Value(name)
		}
	}
	if err != nil {
		session.Abandon()
		return newTraceResult{}, err
	}
	s.traces.add(&trace{id: out.TraceID, session: session})
	return out, nil
}

// do does a step on the mail with the ID, or else on the last mail or page.
func (t *trace) do(ctx context.Context, outline scenario.Outline, messageID string) (runner.Done, error) {
	handle, claimed := t.claims.Load(messageID)
	if messageID != "" && !claimed {
		return runner.Done{}, fmt.Errorf("no call in this trace has returned the message %q", messageID)
	}
	on, _ := handle.(string)
	done, err := t.session.Do(ctx, outline, on)
	if err != nil || len(done.Mails) == 0 {
		return done, err
	}
	// An agent may never end the trace, so it is told of copies at once.
	rec, err := t.session.Snapshot(ctx)
	if err != nil {
		return done, err
	}
	duplicates := judge.Judge(rec).Duplicates
	for _, m := range done.Mails {
		t.claims.Store(m.ID, m.Handle)
		for _, group := range duplicates {
			if slices.Contains(group.Messages, m.ID) {
				done.Check.Status, done.Check.Next = record.Fail, "call diagnose_trace for the cause"
				done.Check.Got = fmt.Sprintf("%d copies with %s", group.Copies, group.Basis)
			}
		}
	}
	return done, nil
}

type stepInput struct {
	TraceID string   `json:"trace_id"`
	Step    stepJSON `json:"step" jsonschema:"one step of a scenario"`
	Message string   `json:"message,omitempty" jsonschema:"the id of an earlier mail to act on; the default is the last"`
}

type stepResult struct {
	Check   check    `json:"check"`
	Message *message `json:"message,omitempty"`
	pageResult
	Value  string `json:"value,omitempty" jsonschema:"the start of the JSON that a probe gave, or of the log line that matched; untrusted"`
	Notice string `json:"notice"`
}

type pageResult struct {
	URL    string `json:"url,omitempty"`
	Status int    `json:"status,omitempty"`
	Text   string `json:"text,omitempty" jsonschema:"the start of what the page shows; untrusted"`
}

func (t *trace) describe(ctx context.Context, done runner.Done) stepResult {
	soFar, _ := t.session.Snapshot(ctx) // without a record, secrets are still found by their keys
	masker := secrets.Of(soFar, nil)
	out := stepResult{Check: newCheck(mask.Value(masker, done.Check)), Notice: untrusted}
	out.Check.Output = lastOutput(masker, done.Step)
	if len(done.Mails) > 0 {
		last := done.Mails[len(done.Mails)-1].Message
		out.Message = newMessage(last, t.session.Inspect(ctx, last), false)
	}
	for _, page := range done.Step.Pages {
		out.pageResult = pageResult{masker.Text(page.URL), page.Status, wording.Shorten(page.Text, maxText)}
	}
	value := done.Value
	if done.Step.Line != nil {
		value, _ = json.Marshal(done.Step.Line) // it was read from JSON
	}
	out.Value = wording.Shorten(masker.Text(string(value)), maxText)
	return out
}

func (s *server) doStep(ctx context.Context, in stepInput) (stepResult, error) {
	t, release, err := s.traces.hold(in.TraceID)
	if err != nil {
		return stepResult{}, err
	}
	defer release()
	outline, err := t.session.Parse(in.Step.RawMessage, "")
	if err != nil {
		return stepResult{}, err
	}
	done, err := t.do(ctx, outline, in.Message)
	return t.describe(ctx, done), err
}

type waitInput struct {
	TraceID  string   `json:"trace_id"`
	To       string   `json:"to,omitempty" jsonschema:"an envelope recipient"`
	Subject  string   `json:"subject,omitempty" jsonschema:"a part of the subject"`
	Contains []string `json:"contains,omitempty" jsonschema:"texts that the body must show"`
	Seconds  float64  `json:"seconds,omitempty" jsonschema:"how long to wait: 5 by default, and at most 120"`
}

func (s *server) waitForMail(ctx context.Context, args withKeys[waitInput, scenario.Mail]) (stepResult, error) {
	in := args.own
	t, release, err := s.traces.hold(in.TraceID)
	if err != nil {
		return stepResult{}, err
	}
	defer release()
	if in.Seconds < 0 || in.Seconds > maxWait.Seconds() {
		return stepResult{}, fmt.Errorf("seconds must be from 0 to %.0f", maxWait.Seconds())
	}
	outline, err := args.parse(t, "mail")
	if err != nil {
		return stepResult{}, err
	}
	mail := outline.Sample.Mail
	mail.To, mail.Subject, mail.Contains = in.To, in.Subject, in.Contains
	mail.Within = cmp.Or(mail.Within, time.Duration(in.Seconds*float64(time.Second)))
	done, err := t.do(ctx, outline, "")
	return t.describe(ctx, done), err
}

type clickInput struct {
	TraceID string     `json:"trace_id"`
	Message string     `json:"message,omitempty" jsonschema:"the id of an earlier mail; the default is the last"`
	Text    string     `json:"text,omitempty" jsonschema:"a part of the link's label"`
	URL     string     `json:"url,omitempty" jsonschema:"a part of the link's URL"`
	LandsOn string     `json:"lands_on,omitempty" jsonschema:"the final path or URL"`
	Sees    string     `json:"sees,omitempty" jsonschema:"text that the page must show; a status of 200 alone proves nothing"`
	Submit  *formInput `json:"submit,omitempty" jsonschema:"fill in and send the page's form"`
}

type formInput = withKeys[submitInput, scenario.Submit]

type submitInput struct {
	Fields map[string]string `json:"fields,omitempty" jsonschema:"values by name, id or label"`
	Button string            `json:"button,omitempty"`
	Sees   string            `json:"sees,omitempty" jsonschema:"text that the next page must show"`
}

type followResult struct {
	Checks []check `json:"checks" jsonschema:"the last step first"`
	pageResult
	Notice string `json:"notice"`
}

func (s *server) followLink(ctx context.Context, args withKeys[clickInput, scenario.Click]) (followResult, error) {
	in, out := args.own, followResult{Notice: untrusted}
	t, release, err := s.traces.hold(in.TraceID)
	if err != nil {
		return out, err
	}
	defer release()
	outline, err := args.parse(t, "click")
	if err != nil {
		return out, err
	}
	click := outline.Sample.Click
	click.Text, click.URL, click.LandsOn, click.Sees = in.Text, in.URL, in.LandsOn, in.Sees
	outlines := []scenario.Outline{outline}
	if form := in.Submit; form != nil {
		if outline, err = form.parse(t, "submit"); err != nil {
			return out, err
		}
		submit := outline.Sample.Submit
		submit.Fields, submit.Button, submit.Sees = form.own.Fields, form.own.Button, form.own.Sees
		outlines = append(outlines, outline)
	}
	on := in.Message
	for _, outline := range outlines {
		done, err := t.do(ctx, outline, on)
		if err != nil {
			return out, err
		}
		result := t.describe(ctx, done)
		out.Checks, out.pageResult = slices.Insert(out.Checks, 0, result.Check), cmp.Or(result.pageResult, out.pageResult)
		if on = ""; done.Failed {
			break
		}
	}
	return out, nil
}

type endInput struct {
	TraceID string `json:"trace_id"`
}

type endResult struct {
	runSummary
	Notice string `json:"notice"`
}

func (s *server) endTrace(ctx context.Context, in endInput) (endResult, error) {
	t, err := s.traces.find(in.TraceID)
	if err != nil {
		return endResult{}, err
	}
	outcome, err := t.end(ctx)
	if err != nil {
		return endResult{}, err
	}
	return endResult{summarize(report.Run{Record: outcome.Record, Verdict: outcome.Verdict}), untrusted}, nil
}
