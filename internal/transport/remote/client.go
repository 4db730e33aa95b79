// Package remote is the client of a running "sentproof serve".
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink"
)

// AuthVariable names the environment variable that holds "user:password" for a URL without credentials.
const AuthVariable = "SENTPROOF_HTTP_AUTH"

const (
	// pollTime is how long one wait is left with the server: less than proxies allow an idle request.
	pollTime = 25 * time.Second
	// answerTime is how long a server may take to begin an answer.
	answerTime = pollTime + 15*time.Second
	maxProblem = 4096
)

var retryPauses = []time.Duration{0, 25 * time.Millisecond, 100 * time.Millisecond}

// Client is attached to one server. It is an [inbox.Source], safe for concurrent use.
type Client struct {
	base *url.URL // without credentials, so that no error shows them
	user *url.Userinfo
	http *http.Client
	sink Sink
}

// Attach connects to the server at an http or https URL.
func Attach(ctx context.Context, serverURL string) (*Client, error) {
	base, err := url.Parse(serverURL)
	// An @ after the host is a password with an unescaped character, which must not be shown either.
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") ||
		strings.Contains(base.Path+base.RawQuery+base.Fragment, "@") {
		return nil, errors.New("the server's URL must look like http://127.0.0.1:8025 or http://user:password@host:8025, " +
			"with the password percent-encoded")
	}
	c := &Client{
		base: &url.URL{Scheme: base.Scheme, Host: base.Host, Path: strings.TrimRight(base.Path, "/")},
		user: base.User,
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:                 http.ProxyFromEnvironment,
				DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
				TLSHandshakeTimeout:   10 * time.Second,
				ResponseHeaderTimeout: answerTime,
				MaxIdleConnsPerHost:   32,
				MaxConnsPerHost:       32,
				IdleConnTimeout:       time.Minute,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if user, password, ok := strings.Cut(os.Getenv(AuthVariable), ":"); ok && c.user == nil {
		c.user = url.UserPassword(user, password)
	}
	err = c.call(ctx, http.MethodGet, "sink", nil, nil, &c.sink)
	if err == nil && c.sink.Format != Format {
		err = fmt.Errorf("%s speaks format %d and this client format %d: use the same version of sentproof for both", c.base, c.sink.Format, Format)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// End returns the end of the server's store at the time of [Attach].
func (c *Client) End() inbox.Cursor { return c.sink.End }

// SMTPAddr returns where senders on this side reach the server's sink.
func (c *Client) SMTPAddr() string {
	host, port, err := net.SplitHostPort(c.sink.SMTP)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort(c.base.Hostname(), port)
	}
	return c.sink.SMTP
}

// CA returns the PEM certificate that senders must trust, or nil if the server made none.
func (c *Client) CA() []byte {
	if c.sink.CA == "" {
		return nil
	}
	return []byte(c.sink.CA)
}

// ProviderURL returns the base URL of the providers' APIs, which is the server's own, without credentials.
func (c *Client) ProviderURL() string { return c.base.String() }

// Read implements [inbox.Source].
func (c *Client) Read(ctx context.Context, q inbox.Query) (inbox.Batch, error) {
	all := inbox.Batch{Next: q.After}
	for {
		params := c.after(all.Next)
		params.Set("trace_id", q.TraceID)
		params.Set("recipient", q.Recipient)
		params.Set("limit", strconv.Itoa(max(q.Limit, 0)))
		var page Feed
		if err := c.call(ctx, http.MethodGet, "feed", params, nil, &page); err != nil {
			return inbox.Batch{}, err
		}
		if page.More && page.Next <= all.Next {
			return inbox.Batch{}, fmt.Errorf("%s has more to read but does not move on from cursor %d", c.base, all.Next)
		}
		if page.Messages == nil {
			return inbox.Batch{}, fmt.Errorf("%s does not answer as sentproof serve does: its feed has no list of messages", c.base)
		}
		all.Messages = append(all.Messages, page.Messages...)
		all.Attempts = append(all.Attempts, page.Attempts...)
		all.Evidence = append(all.Evidence, page.Evidence...)
		all.Lost = append(all.Lost, page.Lost...)
		all.Next = page.Next
		if !page.More || q.Limit > 0 {
			all.Attempts = Newest(all.Attempts)
			return all, nil
		}
	}
}

// Newest keeps the last version of each attempt, for attempts gathered from several reads.
func Newest(attempts []inbox.Attempt) []inbox.Attempt {
	var kept []inbox.Attempt
	seen := map[string]bool{}
	for _, a := range slices.Backward(attempts) {
		if !seen[a.ID] {
			seen[a.ID] = true
			kept = append(kept, a)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Wait implements [inbox.Source].
func (c *Client) Wait(ctx context.Context, after inbox.Cursor) error {
	params := c.after(after)
	params.Set("timeout", pollTime.String())
	for {
		var change Change
		if err := c.call(ctx, http.MethodGet, "feed/wait", params, nil, &change); err != nil || change.Changed {
			return err
		}
	}
}

// after names the store with the cursor, so that the server refuses a cursor of a store that it no longer has.
func (c *Client) after(cursor inbox.Cursor) url.Values {
	return url.Values{"store": {c.sink.Store}, "after": {strconv.FormatUint(uint64(cursor), 10)}}
}

// InFlight returns the attempts that have begun and are not yet stored.
func (c *Client) InFlight(ctx context.Context) ([]inbox.Attempt, error) {
	var open Attempts
	err := c.call(ctx, http.MethodGet, "in-flight", url.Values{"store": {c.sink.Store}}, nil, &open)
	return open.Attempts, err
}

// Inject arms a fault, and returns its ID.
func (c *Client) Inject(ctx context.Context, fault smtpsink.Fault) (id string, err error) {
	body, err := json.Marshal(fault)
	if err != nil {
		return "", err
	}
	var armed Fault
	err = c.call(ctx, http.MethodPost, "faults", nil, body, &armed)
	return armed.ID, err
}

// Fired returns how often a fault has fired. A fault that was removed, or lost in a restart, is an error.
func (c *Client) Fired(ctx context.Context, id string) (int, error) {
	var armed Fault
	err := c.call(ctx, http.MethodGet, "faults/"+url.PathEscape(id), nil, nil, &armed)
	return armed.Fired, err
}

// Remove disarms a fault. Removing it twice is harmless.
func (c *Client) Remove(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, "faults/"+url.PathEscape(id), nil, nil, nil)
}

// PostRun gives the server the record of a run that has ended.
func (c *Client) PostRun(ctx context.Context, packed json.RawMessage) error {
	return c.call(ctx, http.MethodPost, "runs", nil, packed, nil)
}

// Close lets go of the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// call asks again where that is harmless, since behind a balancer another replica stands in for one that has stopped.
func (c *Client) call(ctx context.Context, method, route string, params url.Values, body []byte, answer any) error {
	pauses := retryPauses
	if method == http.MethodPost && route == "faults" {
		pauses = nil // it might be armed twice
	}
	for i := 0; ; i++ {
		passing, err := c.try(ctx, method, route, params, body, answer)
		if passing && i < len(pauses) {
			c.http.CloseIdleConnections() // they may lead to the same replica
			select {
			case <-time.After(pauses[i]):
				continue
			case <-ctx.Done():
			}
		}
		switch {
		case err == nil || ctx.Err() == nil:
			return err
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("sentproof serve at %s did not answer in time: %w", c.base, ctx.Err())
		default:
			return ctx.Err()
		}
	}
}

// try makes one request, and says whether its failure may be a passing one.
func (c *Client) try(ctx context.Context, method, route string, params url.Values, body []byte, answer any) (passing bool, err error) {
	target := c.base.String() + "/api/v1/" + route + "?" + params.Encode()
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.user != nil {
		password, _ := c.user.Password()
		req.SetBasicAuth(c.user.Username(), password)
	}
	res, err := c.http.Do(req)
	if err != nil {
		return !os.IsTimeout(err), fmt.Errorf("cannot reach sentproof serve at %s: %w", c.base, errors.Unwrap(err))
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return isUnavailable(res.StatusCode), c.refusal(res)
	}
	data, err := io.ReadAll(res.Body)
	if err != nil {
		return true, fmt.Errorf("the answer of sentproof serve at %s was cut off: %w", c.base, err)
	}
	if answer != nil {
		if err := json.Unmarshal(data, answer); err != nil {
			return false, fmt.Errorf("%s does not answer as sentproof serve does: %w", c.base, err)
		}
	}
	return false, nil
}

func isUnavailable(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}

func (c *Client) refusal(res *http.Response) error {
	var problem Problem
	switch {
	case res.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s wants the right user and password: put them in the URL, or in %s as user:password", c.base, AuthVariable)
	case json.NewDecoder(io.LimitReader(res.Body, maxProblem)).Decode(&problem) == nil && problem.Error != "":
		return fmt.Errorf("%s: %s", c.base, problem.Error)
	case isUnavailable(res.StatusCode):
		return fmt.Errorf("%s answered with status %d: a proxy in front of sentproof serve finds no server that is ready; see the server's log",
			c.base, res.StatusCode)
	default:
		return fmt.Errorf("%s answered with status %d: is it the HTTP address of sentproof serve?", c.base, res.StatusCode)
	}
}
