package rpc

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/inspect"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/mask"
)

// excused is the status of a step whose mail was lost in a way that the guarantee allows.
const excused record.Status = "excused"

type stepParams struct {
	runParams
	Step json.RawMessage `json:"step"`
	// Place is the caller's file and line.
	Place string `json:"place"`
	// On is the ID of the mail or page to act on. The default is the last.
	On string `json:"on"`
}

type stepResult struct {
	Status record.Status `json:"status"`
	Text   string        `json:"text"`
	// Mail is the last of Mails.
	Mail   *mail            `json:"mail,omitempty"`
	Mails  []mail           `json:"mails,omitempty"`
	Page   *page            `json:"page,omitempty"`
	Line   *record.Evidence `json:"line,omitempty"`
	Value  json.RawMessage  `json:"value,omitempty"`
	Output *string          `json:"output,omitempty"`
}

type mail struct {
	ID        string `json:"id"`
	Recipient string `json:"recipient"`
	inspect.Message
}

type page struct {
	ID string `json:"id"`
	record.Page
	Body string `json:"body"`
}

func step(r *run, params stepParams) (stepResult, error) {
	outline, err := r.Parse(params.Step, params.Place)
	if err != nil {
		return stepResult{}, invalid(err)
	}
	done, err := r.Do(r.ctx, outline, params.On)
	if err != nil {
		return stepResult{}, invalid(err)
	}
	out := r.judge(done)
	out.Line, out.Value = done.Step.Line, done.Value
	for _, claimed := range done.Mails {
		out.Mails = append(out.Mails, mail{claimed.Handle, claimed.Recipient, r.Inspect(r.ctx, claimed.Message)})
		out.Mail = &out.Mails[len(out.Mails)-1]
	}
	if done.PageID != "" {
		out.Page = &page{done.PageID, done.Step.Pages[len(done.Step.Pages)-1], string(done.Body)}
	}
	if outline.Kind == record.StepRun {
		out.Output = new(string(done.Body))
	}
	return out, nil
}

// judge gives a step that failed the status and the text that it has in the verdict on the run so far.
func (r *run) judge(done runner.Done) stepResult {
	out := stepResult{Status: done.Check.Status}
	if !done.Failed {
		return out
	}
	outcome, err := r.Judge(r.ctx)
	if err != nil {
		out.Text = mask.Text(done.Check.Name+": "+done.Check.Got) + "\n" + err.Error() + "\n"
		return out
	}
	out.Text = explain(outcome)
	number := 1 + slices.IndexFunc(outcome.Record.Steps, func(s record.Step) bool {
		return s.Kind == done.Step.Kind && s.Started.Equal(done.Step.Started)
	})
	failed := func(c record.Check) bool { return c.Step == number && c.Status == record.Fail }
	if outcome.Verdict.State == record.Complete {
		out.Status = excused
	} else if number > 0 && slices.ContainsFunc(outcome.Verdict.Checks, failed) {
		out.Status = record.Fail
	}
	return out
}

// explain writes a verdict as a Go test prints it.
func explain(outcome runner.Outcome) string { return "sentproof: " + outcome.Explain() }

type checkParams struct {
	runParams
	Name    string `json:"name"`
	Failure string `json:"failure"`
	Place   string `json:"place"`
}

func check(r *run, params checkParams) (stepResult, error) {
	if params.Name == "" {
		return stepResult{}, errorf(codeInvalidParams, "a check needs a name")
	}
	return r.judge(r.Check(params.Name, params.Failure, params.Place)), nil
}

type nameParams struct {
	runParams
	Name string `json:"name"`
}

type addressResult struct {
	Address string `json:"address"`
}

func address(r *run, params nameParams) (addressResult, error) {
	if params.Name == "" {
		return addressResult{}, errorf(codeInvalidParams, "an address needs a name, such as ana")
	}
	return addressResult{r.Run().Address(params.Name)}, nil
}

type valueResult struct {
	Value string `json:"value"`
}

func value(r *run, params nameParams) (valueResult, error) {
	text, err := r.Value(params.Name)
	if err != nil {
		return valueResult{}, invalid(err)
	}
	return valueResult{text}, nil
}

type evidenceParams struct {
	runParams
	// Text is whole log lines.
	Text string `json:"text"`
}

func evidence(r *run, params evidenceParams) (struct{}, error) {
	_, err := io.WriteString(r.Run().Evidence(), params.Text+"\n")
	return struct{}{}, err
}

type idleParams struct {
	runParams
	Probe json.RawMessage `json:"probe"`
}

func idle(r *run, params idleParams) (struct{}, error) {
	if err := r.SetIdle(params.Probe); err != nil {
		return struct{}{}, invalid(err)
	}
	return struct{}{}, nil
}

func awaitFault(r *run, _ runParams) (struct{}, error) { return struct{}{}, r.Run().AwaitFault(r.ctx) }

func settle(r *run, _ runParams) (struct{}, error) {
	r.Settle(r.ctx)
	return struct{}{}, nil
}

type rawParams struct {
	runParams
	Mail string `json:"mail"`
}

type rawResult struct {
	Raw []byte `json:"raw"`
}

func raw(r *run, params rawParams) (rawResult, error) {
	m, err := r.Mail(params.Mail)
	if err != nil {
		return rawResult{}, invalid(err)
	}
	return rawResult{m.Raw}, nil
}
