// Package spamd asks SpamAssassin's daemon for a message's score.
package spamd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"regexp"
	"strconv"
	"strings"
)

// maxAnswerBytes is far more than the report of a message that breaks every rule.
const maxAnswerBytes = 1 << 20

// Client asks one spamd.
type Client struct{ network, addr string }

// NewClient takes a host and port, or "unix:" and a path. It does not connect.
func NewClient(addr string) (*Client, error) {
	if path, ok := strings.CutPrefix(addr, "unix:"); ok && path != "" {
		return &Client{"unix", path}, nil
	}
	_, port, _ := net.SplitHostPort(addr)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is no address; write one such as 127.0.0.1:783 or unix:/run/spamd.sock", addr)
	}
	return &Client{"tcp", addr}, nil
}

// Report is spamd's judgement. Its JSON is that of Mailpit's sa-check.
type Report struct {
	IsSpam bool
	Score  float64
	// Rules are those that the message matched. The list is never nil.
	Rules []Rule
	// Threshold is the score from which this spamd calls mail spam.
	Threshold float64 `json:"threshold"`
}

// Rule is a test that a message matched.
type Rule struct {
	Score             float64
	Name, Description string
}

// Check sends a message, and reads the report.
func (c *Client) Check(ctx context.Context, raw []byte) (Report, error) {
	answer, err := c.exchange(ctx, raw)
	if err != nil {
		return Report{}, fmt.Errorf("spamd at %s did not answer: %w", c.addr, cmp.Or(ctx.Err(), err))
	}
	report, err := parse(answer)
	if err != nil {
		return Report{}, fmt.Errorf("spamd at %s %w", c.addr, err)
	}
	return report, nil
}

func (c *Client) exchange(ctx context.Context, raw []byte) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, c.network, c.addr)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := net.Buffers{fmt.Appendf(nil, "REPORT SPAMC/1.5\r\nContent-length: %d\r\n\r\n", len(raw)), raw}
	if _, err := request.WriteTo(conn); err != nil {
		return nil, err
	}
	// spamd reads by lines, and would wait for the end of a last line that has none.
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // it may have answered and left
	}
	return io.ReadAll(io.LimitReader(conn, maxAnswerBytes))
}

const number = `(-?\d{1,9}(?:\.\d{1,9})?)`

var (
	success = regexp.MustCompile(`^SPAMD/[\d.]+ 0 `)
	verdict = regexp.MustCompile(`^(?i)(true|yes|false|no) *; *` + number + ` */ *` + number + `$`)
	// A rule's description goes on in lines that are indented far.
	ruleRow = regexp.MustCompile(`(?m)^ {0,3}` + number + ` +(\w+)(.*(?:\n {8}.*)*)`)
)

func parse(answer []byte) (Report, error) {
	lines := textproto.NewReader(bufio.NewReader(bytes.NewReader(answer)))
	if status, _ := lines.ReadLine(); !success.MatchString(status) {
		return Report{}, fmt.Errorf("answered %.200q", status)
	}
	header, _ := lines.ReadMIMEHeader() // what matters is checked next
	scores := verdict.FindStringSubmatch(header.Get("Spam"))
	if scores == nil {
		return Report{}, fmt.Errorf("gave no score, but %.200q", answer)
	}
	report := Report{
		IsSpam: strings.EqualFold(scores[1], "true") || strings.EqualFold(scores[1], "yes"),
		Score:  points(scores[2]), Threshold: points(scores[3]), Rules: []Rule{},
	}
	// The table comes last, after a preview of the message that may look like one.
	text, _ := io.ReadAll(lines.R)
	if start := bytes.LastIndex(text, []byte("\n---- ---")); start >= 0 {
		for _, row := range ruleRow.FindAllStringSubmatch(string(text[start:]), -1) {
			report.Rules = append(report.Rules, Rule{points(row[1]), row[2], strings.Join(strings.Fields(row[3]), " ")})
		}
	}
	return report, nil
}

// points reads what the pattern number matched. spamd writes "-0.0" for a rule that barely counts.
func points(text string) float64 {
	if n, _ := strconv.ParseFloat(text, 64); n != 0 {
		return n
	}
	return 0
}
