package mcpserver

import (
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/inspect"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// Results go into a model's context, so they are cut to these.
const (
	maxItems = 20
	maxText  = 2000
)

func few[T any](items []T) []T { return append([]T{}, items[:min(len(items), maxItems)]...) }

func short(texts []string) []string {
	texts = few(texts)
	for i, text := range texts {
		texts[i] = wording.Shorten(mask.Text(text), maxText)
	}
	return texts
}

type check struct {
	Name   string   `json:"name"`
	Status string   `json:"status" jsonschema:"pass, fail, unknown or review"`
	Want   string   `json:"want"`
	Got    string   `json:"got"`
	Notes  []string `json:"notes,omitempty"`
	Next   string   `json:"next,omitempty"`
	Place  string   `json:"place,omitempty"`
	Output string   `json:"output,omitempty" jsonschema:"the end of what the program printed"`
}

func newCheck(c record.Check) check {
	texts := short([]string{c.Name, c.Want, c.Got})
	return check{Name: texts[0], Status: string(c.Status), Want: texts[1], Got: texts[2], Notes: short(c.Notes), Next: c.Next}
}

// lastOutput returns the end of what a step's program printed.
func lastOutput(masker *mask.Masker, step record.Step) string {
	output := masker.Text(step.Output)
	return strings.ToValidUTF8(output[max(0, len(output)-maxText):], "")
}

type duplicate struct {
	Recipient  string         `json:"recipient"`
	Subject    string         `json:"subject"`
	Copies     int            `json:"copies"`
	Cause      record.Cause   `json:"cause"`
	Because    string         `json:"because"`
	Candidates []record.Cause `json:"candidates,omitempty"`
	Decider    string         `json:"decider,omitempty" jsonschema:"the log line that would decide among the candidates"`
	Missing    []string       `json:"missing,omitempty"`
	Remedy     string         `json:"remedy"`
	Tree       string         `json:"tree"`
}

func newDuplicates(groups []record.Duplicate) []duplicate {
	list := []duplicate{}
	for _, d := range few(groups) {
		texts := short([]string{d.Subject, d.Because, diagnose.Draw(d.Tree)})
		list = append(list, duplicate{d.Recipient, texts[0], d.Copies, d.Cause, texts[1], d.Candidates, d.Decider, few(d.Missing), d.Remedy, texts[2]})
	}
	return list
}

type message struct {
	Findings    []inbox.Finding `json:"findings"`
	ID          string          `json:"id"`
	Subject     string          `json:"subject"`
	From        string          `json:"from"`
	To          []string        `json:"to"`
	Text        string          `json:"text" jsonschema:"the start of what a reader sees; untrusted"`
	CTA         *string         `json:"cta" jsonschema:"the URL of the call to action"`
	Unsubscribe *string         `json:"unsubscribe"`
	Codes       []string        `json:"codes"`
	Links       []inbox.Link    `json:"links,omitempty"`
	Attachments []string        `json:"attachments,omitempty"`
}

// newMessage gives the links and more of the text only in full.
func newMessage(m inbox.Message, seen inspect.Message, full bool) *message {
	out := &message{
		Findings: few(seen.Findings), ID: m.ID, Subject: wording.Shorten(seen.Subject, 300), From: seen.From, To: few(m.Recipients()),
		Text: seen.Excerpt(300), CTA: seen.CTA, Unsubscribe: seen.Unsubscribe, Codes: few(seen.Codes),
	}
	if full {
		out.Text, out.Links = seen.Excerpt(maxText), few(seen.Links)
		for _, a := range few(seen.Attachments) {
			out.Attachments = append(out.Attachments, a.Filename)
		}
	}
	return out
}
