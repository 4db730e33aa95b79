package mcpserver

import (
	"context"
	"errors"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/inspect"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/diagnose/gather"
)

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
				out.Messages = append(out.Messages, newMessage(m, inspect.Of(ctx, m, inspect.Options{}), true))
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

type diagnoseInput struct {
	TraceID string   `json:"trace_id,omitempty"`
	Mail    []string `json:"mail,omitempty" jsonschema:"mail files or folders under the working folder, in place of this session's mail"`
	Logs    []string `json:"logs,omitempty" jsonschema:"log files under the working folder"`
	Tools   []string `json:"tools,omitempty" jsonschema:"the agent's tools that send mail, for logs of OpenTelemetry spans"`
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
	job := gather.Job{Sources: in.Mail, Logs: in.Logs, Tools: in.Tools, Trace: in.TraceID, Window: diagnose.DefaultWindow}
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
