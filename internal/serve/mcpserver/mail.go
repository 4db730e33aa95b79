package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/diagnose/gather"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// maxWait bounds one call's wait.
const maxWait = 2 * time.Minute

type newTraceInput struct {
	Names []string `json:"names,omitempty" jsonschema:"people to make addresses for; the default is one, user"`
	Adopt []string `json:"adopt,omitempty" jsonschema:"trace IDs of the application's own making that belong to this trace"`
}

type newTraceResult struct {
	TraceID     string            `json:"trace_id"`
	SMTPAddr    string            `json:"smtp_addr" jsonschema:"host and port, the same for the whole session; any credentials pass"`
	ProviderURL string            `json:"provider_url" jsonschema:"the base URL for SendGrid, SES, Resend, Postmark and Mailgun"`
	Addresses   map[string]string `json:"addresses"`
}

func (s *server) newTrace(ctx context.Context, in newTraceInput) (newTraceResult, error) {
	run, err := s.traces.start(ctx)
	if err != nil {
		return newTraceResult{}, err
	}
	run.Adopt(in.Adopt...)
	out := newTraceResult{TraceID: run.TraceID(), SMTPAddr: run.SMTPAddr(), Addresses: map[string]string{}}
	if len(in.Names) == 0 {
		in.Names = []string{"user"}
	}
	for _, name := range in.Names {
		out.Addresses[name] = run.Address(name)
	}
	out.ProviderURL, err = run.ProviderURL()
	return out, err
}

type waitInput struct {
	TraceID  string   `json:"trace_id"`
	To       string   `json:"to,omitempty" jsonschema:"an envelope recipient"`
	Subject  string   `json:"subject,omitempty" jsonschema:"a part of the subject"`
	Contains []string `json:"contains,omitempty" jsonschema:"texts that the body must show"`
	Seconds  float64  `json:"seconds,omitempty" jsonschema:"how long to wait: 5 by default, and at most 120"`
}

type waitResult struct {
	Check   check    `json:"check"`
	Message *message `json:"message,omitempty"`
	Notice  string   `json:"notice"`
}

func (s *server) waitForMail(ctx context.Context, in waitInput) (waitResult, error) {
	run, err := s.traces.live(in.TraceID)
	if err != nil {
		return waitResult{}, err
	}
	if in.Seconds < 0 || in.Seconds > maxWait.Seconds() {
		return waitResult{}, fmt.Errorf("seconds must be from 0 to %.0f", maxWait.Seconds())
	}
	result := run.Do(ctx, harness.Label{}, harness.Mail{To: in.To, Subject: in.Subject, Contains: in.Contains, Within: time.Duration(in.Seconds * float64(time.Second))})
	out := waitResult{Check: newCheck(result.Step.Checks[0]), Notice: untrusted}
	for _, m := range result.Messages {
		out.Message = newMessage(ctx, m, false)
		rec, err := run.Snapshot(ctx)
		if err != nil {
			return out, err
		}
		for _, group := range judge.Judge(rec).Duplicates {
			if slices.Contains(group.Messages, m.ID) {
				out.Check.Status, out.Check.Next = string(record.Fail), "call diagnose_trace for the cause"
				out.Check.Got = fmt.Sprintf("%d copies with %s", group.Copies, group.Basis)
			}
		}
	}
	return out, nil
}

type inspectInput struct {
	TraceID string `json:"trace_id,omitempty"`
	ID      string `json:"id,omitempty" jsonschema:"one message of the trace; the default is all"`
	File    string `json:"file,omitempty" jsonschema:"an .eml file, an mbox or a folder, under the working folder"`
}

type inspectResult struct {
	Messages []*message `json:"messages" jsonschema:"the first few"`
	Total    int        `json:"total"`
	Notice   string     `json:"notice"`
}

func (s *server) inspectMessage(ctx context.Context, in inspectInput) (inspectResult, error) {
	const most = 5
	out := inspectResult{Messages: []*message{}, Notice: untrusted}
	take := func(messages []inbox.Message) {
		for _, m := range messages {
			if in.ID != "" && in.ID != m.ID {
				continue
			}
			if out.Total++; out.Total <= most {
				out.Messages = append(out.Messages, newMessage(ctx, m, true))
			}
		}
	}
	if (in.TraceID == "") == (in.File == "") {
		return out, errors.New("give either trace_id or file")
	}
	if in.TraceID != "" {
		rec, err := s.traces.seen(ctx, in.TraceID)
		if err != nil {
			return out, err
		}
		take(rec.Messages)
	} else {
		path, err := s.underRoot(in.File)
		if err != nil {
			return out, err
		}
		for batch, err := range mailsource.Read(ctx, []string{path}, nil) {
			if err != nil {
				return out, err
			}
			take(batch.Messages)
		}
	}
	if out.Total == 0 {
		return out, errors.New("there is no such message")
	}
	return out, nil
}

type followInput struct {
	TraceID string     `json:"trace_id"`
	Text    string     `json:"text,omitempty" jsonschema:"a part of the link's label"`
	URL     string     `json:"url,omitempty" jsonschema:"a part of the link's URL"`
	Fresh   bool       `json:"fresh,omitempty" jsonschema:"click without the cookies of earlier clicks"`
	LandsOn string     `json:"lands_on,omitempty" jsonschema:"the final path or URL"`
	Sees    string     `json:"sees,omitempty" jsonschema:"text that the page must show; a status of 200 alone proves nothing"`
	Submit  *formInput `json:"submit,omitempty" jsonschema:"fill in and send the page's form"`
}

type formInput struct {
	Fields map[string]string `json:"fields,omitempty" jsonschema:"values by name, id or label"`
	Button string            `json:"button,omitempty"`
	Sees   string            `json:"sees,omitempty" jsonschema:"text that the next page must show"`
}

type followResult struct {
	Checks []check `json:"checks" jsonschema:"the last step first"`
	URL    string  `json:"url,omitempty"`
	Status int     `json:"status,omitempty"`
	Text   string  `json:"text,omitempty" jsonschema:"the start of what the page shows; untrusted"`
	Notice string  `json:"notice"`
}

func (s *server) followLink(ctx context.Context, in followInput) (followResult, error) {
	out := followResult{Notice: untrusted}
	run, err := s.traces.live(in.TraceID)
	if err != nil {
		return out, err
	}
	steps := []harness.Step{harness.Click{Text: in.Text, URL: in.URL, Fresh: in.Fresh, LandsOn: in.LandsOn, Sees: in.Sees}}
	if form := in.Submit; form != nil {
		steps = append(steps, harness.Submit{Fields: form.Fields, Button: form.Button, Sees: form.Sees})
	}
	for _, step := range steps {
		result := run.Do(ctx, harness.Label{}, step)
		out.Checks = slices.Insert(out.Checks, 0, newCheck(result.Step.Checks[0]))
		for _, page := range result.Step.Pages {
			out.URL, out.Status, out.Text = mask.Text(page.URL), page.Status, wording.Shorten(page.Text, maxText)
		}
		if result.Failed {
			break
		}
	}
	return out, nil
}

type diagnoseInput struct {
	TraceID string   `json:"trace_id,omitempty"`
	Mail    []string `json:"mail,omitempty" jsonschema:"mail files or folders under the working folder, in place of this session's mail"`
	Logs    []string `json:"logs,omitempty" jsonschema:"log files under the working folder"`
}

type diagnoseResult struct {
	Duplicates []duplicate `json:"duplicates"`
	Groups     int         `json:"groups" jsonschema:"how many groups of duplicates there are in all"`
	Problems   []string    `json:"problems" jsonschema:"why copies may have gone unseen"`
	Warnings   []string    `json:"warnings"`
	Messages   int         `json:"messages"`
	Evidence   int         `json:"evidence_lines"`
	Notice     string      `json:"notice"`
}

func (s *server) diagnoseTrace(ctx context.Context, in diagnoseInput) (_ diagnoseResult, err error) {
	job := gather.Job{Sources: in.Mail, Logs: in.Logs, Trace: in.TraceID, Window: diagnose.DefaultWindow}
	for _, paths := range [][]string{job.Sources, job.Logs} {
		for i, path := range paths {
			if paths[i], err = s.underRoot(path); err != nil {
				return diagnoseResult{}, err
			}
		}
	}
	if len(in.Mail) == 0 {
		// All of a run's mail is its own, whether or not it carries the ID.
		job.Trace = ""
		if job.Seen, err = s.traces.seen(ctx, in.TraceID); err != nil {
			return diagnoseResult{}, err
		}
	}
	r := job.Run(ctx)
	return diagnoseResult{newDuplicates(r.Duplicates), len(r.Duplicates), short(r.Problems), short(r.Warnings), r.Messages, r.Evidence, untrusted}, nil
}
