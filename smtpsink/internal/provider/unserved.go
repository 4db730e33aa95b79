package provider

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Unserved is a request to a route that is not served, with what it shows of whose it is.
type Unserved struct {
	Route     string
	Addresses []string
	TraceID   string
}

// Refusal returns what the sender is told.
func (u Unserved) Refusal() Refusal {
	return Refusal{Status: http.StatusNotFound, Text: "sentproof does not serve " + u.Route + ", so whether it would send mail is unknown."}
}

var (
	looseAddress = regexp.MustCompile(`[\w.+-]{1,200}@[\w-]{1,63}(?:\.[\w-]{1,63})+`)
	// looseTrace finds trace_id=X, "trace_id": "X" and {"name": "trace_id", "value": "X"}.
	looseTrace = regexp.MustCompile(`(?i)(?:trace_id|x-trace-id)"?\s*(?:,\s*"value"\s*)?[:=]\s*"?([\w-]{1,200})`)
)

func readUnserved(c *Call, r *http.Request, body []byte) *Refusal {
	u := &Unserved{Route: r.Method + " " + r.URL.EscapedPath()}
	if c.action != "" {
		u.Route += " Action=" + url.QueryEscape(c.action)
	}
	text := r.URL.RawQuery + "&" + string(body[:min(len(body), maxTranscribedBody)])
	if decoded, err := url.QueryUnescape(text); err == nil && !strings.Contains(text, "@") {
		text = decoded
	}
	text = r.URL.Path + " " + text
	u.Addresses = looseAddress.FindAllString(text, maxList)
	slices.Sort(u.Addresses)
	u.Addresses = slices.Compact(u.Addresses)
	if m := looseTrace.FindStringSubmatch(text); m != nil {
		u.TraceID = m[1]
	}
	c.Unserved = u
	return nil
}

// Guess returns the API that a request to a route that is not served was meant for.
// It is no call if it only reads, and looks like no provider's: a browser's, or a probe's.
func Guess(r *http.Request) (api API, isCall bool) {
	credentials := r.Header.Get("Authorization")
	user, _, _ := r.BasicAuth()
	segments := strings.Split(r.URL.Path+"//", "/")
	among := func(segment int, names string) bool { return slices.Contains(strings.Fields(names), segments[segment]) }
	isCall = r.Method != http.MethodOptions
	switch {
	case r.Header.Get("X-Postmark-Server-Token")+r.Header.Get("X-Postmark-Account-Token") != "":
		api = postmark()
	case among(1, "v2") && among(2, "email"):
		api = ses()
	case strings.HasPrefix(credentials, "AWS4-"):
		api = sesV1()
	case strings.HasPrefix(credentials, "Bearer re_"), strings.HasPrefix(r.UserAgent(), "resend"):
		api = resend()
	case among(1, "v1 v2 v3 v4 v5") && (user == "api" || strings.Contains(segments[2], ".") || among(2, "domains lists routes")):
		api = mailgun()
	case among(1, "v3"), strings.HasPrefix(credentials, "Bearer SG."):
		api = sendGrid()
	case among(1, "email bounces messages message-streams server servers senders deliverystats"):
		api = postmark()
	case among(1, "emails broadcasts audiences contacts segments topics automations events domains templates api-keys"):
		api = resend()
	default:
		api = API{Name: "unknown", failure: listRoutes}
		isCall = isCall && r.Method != http.MethodGet && r.Method != http.MethodHead
	}
	api.read, api.queries = readUnserved, nil
	return api, isCall
}

func listRoutes(r Refusal) Response {
	lines := []string{"sentproof serves only these routes of the providers' APIs:"}
	for _, api := range APIs() {
		for _, route := range api.Routes() {
			if !strings.HasSuffix(route, "{$}") || route == "POST /{$}" {
				lines = append(lines, strings.TrimSuffix(route, "{$}"))
			}
		}
	}
	text := strings.TrimSpace(r.Text+"\n"+strings.Join(lines, "\n")) + "\n"
	return Response{Status: cmp.Or(r.Status, http.StatusBadRequest), Header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, Body: []byte(text)}
}
