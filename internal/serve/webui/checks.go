package webui

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmlcheck"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// health sums up a message's findings.
type health struct {
	Errors, Warnings int
	// Worst is the text of the first of the worst findings.
	Worst string
}

func healthOf(findings []inbox.Finding) health {
	var h health
	for _, f := range slices.Backward(findings) {
		switch f.Severity {
		case inbox.SeverityError:
			h.Errors++
			h.Worst = f.Message
		case inbox.SeverityWarning:
			if h.Warnings++; h.Errors == 0 {
				h.Worst = f.Message
			}
		default:
		}
	}
	return h
}

// Tone is the class of the worst finding.
func (h health) Tone() inbox.Severity {
	switch {
	case h.Errors > 0:
		return inbox.SeverityError
	case h.Warnings > 0:
		return inbox.SeverityWarning
	default:
		return ""
	}
}

// support is the HTML check, by feature and by client.
type support struct {
	Date, Credit string
	// Features come with those that most clients lack first.
	Features []gaps
	Clients  []gaps
	// Whole counts the clients that lack nothing.
	Whole int
}

// gaps names the clients that lack a feature, or the features that a client lacks.
type gaps struct {
	Title, URL           string
	Found                int
	Unsupported, Partial []string
}

func supportOf(html string) *support {
	report := htmlcheck.Check(html)
	s := &support{Date: report.Date, Credit: report.Credit, Features: make([]gaps, len(report.Features))}
	bySlug := map[string]*gaps{}
	for i, f := range report.Features {
		s.Features[i] = gaps{Title: f.Title, URL: f.URL, Found: f.Found}
		bySlug[f.Slug] = &s.Features[i]
	}
	for _, c := range report.Clients {
		client := gaps{Title: c.Name}
		for _, slug := range c.Unsupported {
			bySlug[slug].Unsupported = append(bySlug[slug].Unsupported, c.Name)
			client.Unsupported = append(client.Unsupported, bySlug[slug].Title)
		}
		for _, slug := range c.Partial {
			bySlug[slug].Partial = append(bySlug[slug].Partial, c.Name)
			client.Partial = append(client.Partial, bySlug[slug].Title)
		}
		if len(c.Unsupported)+len(c.Partial) == 0 {
			s.Whole++
		}
		s.Clients = append(s.Clients, client)
	}
	slices.SortStableFunc(s.Features, func(a, b gaps) int {
		return cmp.Or(len(b.Unsupported)-len(a.Unsupported), len(b.Partial)-len(a.Partial))
	})
	return s
}

// spam is the answer of the API's sa-check.
type spam struct {
	IsSpam           bool
	Error            string
	Score, Threshold float64
	Rules            []struct {
		Score             float64
		Name, Description string
	}
}

// spamOf leaves a failure in the result, so that the rest of the message's page is still shown.
func (p *inboxPage) spamOf(ctx context.Context, id string) *spam {
	var s spam
	if err := p.call(ctx, "GET "+apiPath(id, "sa-check"), nil, &s); err != nil {
		s.Error = err.Error()
	}
	return &s
}

type checkedLink struct {
	URL, Status string
	StatusCode  int
	Outcome     web.Outcome
}

// Tone is unknown for a link that was not asked, or that gave no answer.
func (l checkedLink) Tone() record.Status {
	switch l.Outcome {
	case web.Works:
		return record.Pass
	case web.Broken:
		return record.Fail
	default:
		return record.Unknown
	}
}

// checkLinks takes a POST, since a request may spend a link's token.
func (p *inboxPage) checkLinks(w http.ResponseWriter, r *http.Request) error {
	var checked struct{ Links []checkedLink }
	route := "link-check?follow=true&spare=" + strconv.FormatBool(r.FormValue("spend") == "")
	if err := p.call(r.Context(), "GET "+apiPath(r.PathValue("id"), route), nil, &checked); err != nil {
		return err
	}
	return p.render(w, http.StatusOK, "checked-links", checked.Links)
}
