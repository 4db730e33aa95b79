package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/weburl"
)

// Outcome is what became of one link.
type Outcome string

// The outcomes of a link check.
const (
	Works      Outcome = "ok"
	Broken     Outcome = "broken"
	NoAnswer   Outcome = "no_answer"
	NotChecked Outcome = "not_checked"
)

// LinkCheck says which links to request, and how long to wait for each.
type LinkCheck struct {
	// CTA and Unsubscribe include the links that a request may spend.
	CTA, Unsubscribe bool
	Timeout          time.Duration
	// Head asks with HEAD in place of GET, and Stay takes a redirect for the answer.
	Head, Stay bool
}

// LinkResult is the outcome of requesting one link or image.
type LinkResult struct {
	URL     string       `json:"url"`
	Image   bool         `json:"image"`
	Outcome Outcome      `json:"outcome"`
	Detail  string       `json:"detail"`
	Hops    []record.Hop `json:"hops"`
	// Spared says that the link was left out because a request may spend it.
	Spared bool `json:"-"`
}

func (r LinkResult) String() string {
	if len(r.Hops) > 1 {
		return fmt.Sprintf("%s: %s (%s)", r.URL, r.Detail, Route(r.Hops))
	}
	return r.URL + ": " + r.Detail
}

// Route writes a redirect chain on one line.
func Route(hops []record.Hop) string {
	steps := make([]string, len(hops))
	for i, hop := range hops {
		steps[i] = fmt.Sprintf("%s %s %d", hop.Method, hop.URL, hop.Status)
	}
	return strings.Join(steps, " -> ")
}

// CheckLinks requests each web link and image of a message once, without cookies.
func (n *Network) CheckLinks(ctx context.Context, content inbox.Content, check LinkCheck) []LinkResult {
	results := []LinkResult{}
	seen := map[string]bool{}
	add := func(link string, image bool) {
		scheme, _, _ := strings.Cut(strings.ToLower(link), ":")
		if (scheme == "http" || scheme == "https") && !seen[link] {
			seen[link] = true
			results = append(results, LinkResult{URL: link, Image: image, Hops: []record.Hop{}})
		}
	}
	for _, link := range content.Links {
		add(link.URL, false)
	}
	for _, image := range content.Images {
		add(image, true)
	}

	spared := check.spared(content)
	var group errgroup.Group
	group.SetLimit(4)
	for i := range results {
		result := &results[i]
		if reason := spared[withoutTracking(result.URL)]; reason != "" {
			result.Outcome, result.Detail, result.Spared = NotChecked, reason, true
			continue
		}
		group.Go(func() error { n.checkLink(ctx, result, check); return nil })
	}
	_ = group.Wait()
	return results
}

// spared maps the URLs that must not be requested to the reason.
func (c LinkCheck) spared(content inbox.Content) map[string]string {
	spared := map[string]string{}
	spare := func(included bool, link, what string) {
		if !included {
			spared[withoutTracking(link)] = "left out, since a request may spend " + what
		}
	}
	for _, link := range content.CTACandidates {
		spare(c.CTA, link.URL, "what may be the call to action")
	}
	for _, link := range content.Links {
		switch link.Role {
		case inbox.RoleCTA:
			spare(c.CTA, link.URL, "the call to action")
		case inbox.RoleUnsubscribe:
			spare(c.Unsubscribe, link.URL, "an unsubscribe link")
		}
	}
	return spared
}

// withoutTracking makes the same link the same, whichever part of a message it is in.
func withoutTracking(link string) string {
	if u, err := parseURL(nil, link); err == nil {
		link = u.String()
	}
	link, _, _ = strings.Cut(link, "#")
	return weburl.Key(link)
}

func (n *Network) checkLink(ctx context.Context, result *LinkResult, check LinkCheck) {
	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	request := Request{URL: result.URL, Discard: true, Stay: check.Stay}
	if check.Head {
		request.Method = http.MethodHead
	}
	page, err := n.NewClient().Do(ctx, request)
	result.Hops = append(result.Hops, page.Hops...)
	_, notAllowed := errors.AsType[*NotAllowedError](err)
	switch {
	case notAllowed:
		result.Outcome, result.Detail = NotChecked, err.Error()
	case err != nil && ctx.Err() != nil:
		result.Outcome, result.Detail = NoAnswer, fmt.Sprintf("no answer within %s", check.Timeout)
	case err != nil:
		result.Outcome, result.Detail = Broken, err.Error()
	case page.Status/100 != 2 && (!check.Stay || page.Status/100 != 3):
		result.Outcome, result.Detail = Broken, fmt.Sprintf("status %d", page.Status)
	case result.Image && page.Status/100 == 2 && page.doc != nil && page.Header.Get("Content-Type") != "":
		result.Outcome, result.Detail = Broken, "a web page, not an image"
	default:
		result.Outcome, result.Detail = Works, fmt.Sprintf("status %d", page.Status)
	}
}
