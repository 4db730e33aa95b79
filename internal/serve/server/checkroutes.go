package server

import (
	"net/http"
	"strconv"

	"github.com/sentproof/sentproof/internal/message/htmlcheck"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/thumbnail"
	"github.com/sentproof/sentproof/internal/transport/spamd"
	"github.com/sentproof/sentproof/internal/transport/web"
)

func checkHTML(x *exchange, m *search.Mail) error {
	html := m.Decode().HTML
	if html == "" {
		return badRequest("the message has no HTML part")
	}
	report := htmlcheck.Check(html)
	return answer(x, struct {
		htmlcheck.Mailpit
		Date   string `json:"data_date"`
		Credit string `json:"credit"`
	}{report.Mailpit(), report.Date, report.Credit})
}

type linkReport struct {
	// Errors counts the links that are not known to work, except those that the caller spared.
	Errors int
	Links  []checkedLink
}

type checkedLink struct {
	URL        string
	StatusCode int
	Status     string
	Outcome    web.Outcome `json:"outcome"`
	Detail     string      `json:"detail"`
}

// checkLinks asks as Mailpit does: for every link, with HEAD.
func (s *Server) checkLinks(x *exchange, m *search.Mail) error {
	spare := x.flag("spare")
	check := web.LinkCheck{CTA: !spare, Unsubscribe: !spare, Timeout: linkTimeout, Head: true, Stay: !x.flag("follow")}
	content := m.Decode()
	switch n := len(content.Links) + len(content.Images); {
	case x.err != nil:
		return x.err
	case x.r.Method != http.MethodGet: // or a message that links to its own check would never stop it
		x.w.Header().Set("Allow", http.MethodGet)
		return problemf(http.StatusMethodNotAllowed, "a link check takes GET")
	case isLinkFromAnotherSite(x.r):
		return problemf(http.StatusForbidden, "a link on another site may not start a link check")
	case n > maxLinks:
		return badRequest("the message has %d links and images: a check takes %d at most", n, maxLinks)
	}
	ctx, leave, err := s.checks.asking.take(x.r.Context(), checkTimeout)
	if err != nil {
		return err
	}
	defer leave()
	results := s.checks.network.CheckLinks(ctx, content, check)
	if ctx.Err() != nil {
		return problemf(http.StatusGatewayTimeout, "the message's %d links did not all answer within %.0f seconds", len(results), checkTimeout.Seconds())
	}
	report := linkReport{Links: []checkedLink{}}
	for _, result := range results {
		link := describeLink(result)
		if link.Outcome != web.Works && !result.Spared {
			report.Errors++
		}
		report.Links = append(report.Links, link)
	}
	return answer(x, report)
}

func describeLink(r web.LinkResult) checkedLink {
	link := checkedLink{URL: r.URL, Status: r.Detail, Outcome: r.Outcome, Detail: r.Detail}
	status := 0
	if len(r.Hops) > 0 {
		status = r.Hops[len(r.Hops)-1].Status
	}
	switch {
	case r.Outcome == web.NotChecked && !r.Spared:
		link.StatusCode = http.StatusUnavailableForLegalReasons // Mailpit's, for a host that it may not ask
		link.Status += "; --allow-link-host allows a host"
	case r.Outcome == web.Works || status >= http.StatusBadRequest:
		link.StatusCode, link.Status = status, http.StatusText(status)
	}
	return link
}

// checkSpam fails if spamd does. Mailpit answers 200 then, with a score of 0 that passes for good.
func (s *Server) checkSpam(x *exchange, m *search.Mail) error {
	if s.checks.spamd == nil {
		return problemf(http.StatusNotImplemented, "a spam score needs SpamAssassin: start the server with --spamd HOST:PORT")
	}
	ctx, leave, err := s.checks.asking.take(x.r.Context(), checkTimeout)
	if err != nil {
		return err
	}
	defer leave()
	report, err := s.checks.spamd.Check(ctx, m.Raw)
	if err != nil {
		return problemf(http.StatusBadGateway, "%v", err)
	}
	return answer(x, struct {
		spamd.Report
		Error string
	}{Report: report})
}

// showThumbnail gives a blank picture for what it cannot draw, as Mailpit does.
func (s *Server) showThumbnail(x *exchange, m *search.Mail) error {
	part, err := findPart(m, x.r.PathValue("part"))
	if err != nil {
		return err
	}
	ctx, leave, err := s.checks.drawing.take(x.r.Context(), thumbnailTimeout)
	if err != nil {
		return err
	}
	defer leave()
	picture, err := thumbnail.Make(ctx, part.Data)
	if err != nil {
		x.warn(err)
	}
	return x.send("image/jpeg", picture)
}

// warn says what an answer lacks, where Mailpit's clients expect no refusal.
func (x *exchange) warn(err error) {
	x.w.Header().Add("Warning", "299 sentproof "+strconv.QuoteToASCII(err.Error()))
}

// features is what Mailpit tells its own page.
type features struct {
	Label        string
	MessageRelay struct {
		Enabled, PreserveMessageIDs                              bool
		SMTPServer, ReturnPath, OverrideFrom                     string
		AllowedRecipients, BlockedRecipients, RecipientAllowlist string
	}
	SpamAssassin, ChaosEnabled, DuplicatesIgnored, HideDeleteAllButton bool
}

func (s *Server) showFeatures(x *exchange) error {
	return answer(x, features{SpamAssassin: s.checks.spamd != nil, ChaosEnabled: true})
}
