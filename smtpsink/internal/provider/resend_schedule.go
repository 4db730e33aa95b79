package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

const resendAhead = 30 * 24 * time.Hour

var (
	resendDelay = regexp.MustCompile(`^(?:in )?(\d{1,6}(?:\.\d+)?|an?|one) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?: from now| later)?$`)
	resendDay   = regexp.MustCompile(`^(today|tomorrow)(?: (?:at )?(\d\d?)(?::([0-5]\d))? ?(am|pm)?(?: utc)?)?$`)
	// resendWords finds a time in words that Resend may well understand, though we do not.
	resendWords = regexp.MustCompile(`(?:day|tomorrow|tonight|noon|night|morning|evening|week|month|hour|minute|\d ?[ap]m)s?\b|\b(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`)
)

func resendQueue(id string) string { return "resend/" + id }

// resendDue reads scheduled_at. The time is zero for words that may be sound and are not understood.
func resendDue(text string, now time.Time) (time.Time, *Refusal) {
	words := strings.ToLower(strings.Join(strings.Fields(text), " "))
	due := cmp.Or(parseISO(text), parseWords(words, now))
	switch {
	case due.IsZero() && resendWords.MatchString(words):
		return due, nil
	case due.IsZero():
		return due, invalid("scheduled_at", `The "scheduled_at" field is neither ISO 8601 nor words such as "in 1 min": %.200q.`, text)
	case due.Before(now.Truncate(time.Second)):
		return time.Time{}, &Refusal{Reason: Past, Field: "scheduled_at", Text: `The "scheduled_at" field must be a future date.`}
	case due.Sub(now) > resendAhead:
		return time.Time{}, tooFar("scheduled_at", due, now, resendAhead)
	}
	return due, nil
}

func parseISO(text string) time.Time {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", ""} {
			if t, err := time.Parse(time.DateOnly+clock+zone, text); err == nil {
				return t.UTC()
			}
		}
	}
	return time.Time{}
}

// parseWords reads "in 2 hours" and "tomorrow at 9am", the second in UTC.
func parseWords(words string, now time.Time) time.Time {
	const day = 24 * time.Hour
	if m := resendDelay.FindStringSubmatch(words); m != nil {
		count, err := strconv.ParseFloat(m[1], 64)
		if err != nil { // "an hour"
			count = 1
		}
		unit := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': day, 'w': 7 * day}[m[2][0]]
		return now.Add(time.Duration(min(count*float64(unit), float64(100*365*day))))
	}
	m := resendDay.FindStringSubmatch(words)
	if m == nil {
		return time.Time{}
	}
	if m[1] == "tomorrow" {
		now = now.Add(day)
	}
	if m[2] == "" {
		return now
	}
	hour, _ := strconv.Atoi(m[2])
	minute, _ := strconv.Atoi(m[3])
	switch m[4] {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	return now.UTC().Truncate(day).Add(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute)
}

// resendMail returns the note of the mail that the path names.
func (c *Call) resendMail(r *http.Request) (Queued, *Refusal) {
	p, err := c.options.Queues.page(resendQueue(r.PathValue("id")), 0)
	if p == nil || len(p.Mails) == 0 {
		return Queued{}, cmp.Or(unavailable(err), notFound("Email not found"))
	}
	return p.Mails[0], nil
}

func resendShow(c *Call, r *http.Request, body []byte) (Response, *Refusal) {
	if r.PathValue("id") == "receiving" { // a list, which has the shape of this route
		return Response{}, readUnserved(c, r, body)
	}
	q, refusal := c.resendMail(r)
	if refusal != nil {
		return Response{}, refusal
	}
	m, err := c.options.Queues.Outbox.Message(q)
	if m == nil {
		return Response{}, cmp.Or(unavailable(err), notFound("Email not found"))
	}
	return jsonResponse(http.StatusOK, newResendView(*m, q, c.options.Now)), nil
}

// resendView is a sent mail as GET /emails/{id} shows it.
type resendView struct {
	Object      string      `json:"object"`
	ID          string      `json:"id"`
	MessageID   string      `json:"message_id"`
	From        string      `json:"from"`
	To          []string    `json:"to"`
	Cc          []string    `json:"cc"`
	Bcc         []string    `json:"bcc"`
	ReplyTo     []string    `json:"reply_to"`
	Subject     string      `json:"subject"`
	Text        *string     `json:"text"`
	HTML        *string     `json:"html"`
	CreatedAt   string      `json:"created_at"`
	ScheduledAt *string     `json:"scheduled_at"`
	LastEvent   string      `json:"last_event"`
	Tags        []resendTag `json:"tags,omitempty"`
}

type resendTag struct {
	Name  string `json:"name"`
	Value scalar `json:"value"`
}

func newResendView(m inbox.Message, q Queued, now time.Time) resendView {
	const layout = "2006-01-02 15:04:05.000000-07"
	header, content := m.Header(), m.Decode()
	addresses := func(field string) (bare []string) {
		parsed, _ := parseContacts(field, contact{Email: header.Get(field)})
		for _, address := range parsed {
			bare = append(bare, address.Address)
		}
		return bare
	}
	optional := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	v := resendView{
		Object: "email", ID: m.Provider.MessageID, MessageID: header.Get("Message-ID"),
		From: header.Get("From"), To: addresses("To"), Cc: addresses("Cc"), ReplyTo: addresses("Reply-To"),
		Subject: content.Subject, Text: optional(content.Text), HTML: optional(content.HTML),
		CreatedAt: q.Accepted.UTC().Format(layout), LastEvent: "delivered",
	}
	for _, address := range m.Envelope.To {
		if !slices.Contains(v.To, address) && !slices.Contains(v.Cc, address) {
			v.Bcc = append(v.Bcc, address)
		}
	}
	for _, tag := range pairs(m.Provider.Metadata) {
		v.Tags = append(v.Tags, resendTag(tag))
	}
	if !q.Due.IsZero() {
		v.ScheduledAt = new(q.Due.UTC().Format(layout))
	}
	if q.State == Cancelled {
		v.LastEvent = "canceled"
	} else if now.Before(q.Due) {
		v.LastEvent = "scheduled"
	}
	return v
}

func resendMove(c *Call, r *http.Request, body []byte) (Response, *Refusal) {
	var request struct {
		ScheduledAt string `json:"scheduled_at"`
	}
	if refusal := decode(body, &request); refusal != nil {
		return Response{}, refusal
	}
	due, refusal := resendDue(request.ScheduledAt, c.options.Now)
	if refusal != nil {
		return Response{}, refusal
	}
	if due.IsZero() {
		return Response{}, readUnserved(c, r, body)
	}
	return c.editResendMail(r, func(q *Queued) { q.Due = due })
}

func resendCancel(c *Call, r *http.Request, _ []byte) (Response, *Refusal) {
	return c.editResendMail(r, func(q *Queued) { q.State = Cancelled })
}

func (c *Call) editResendMail(r *http.Request, change func(*Queued)) (Response, *Refusal) {
	q, refusal := c.resendMail(r)
	if refusal != nil {
		return Response{}, refusal
	}
	if q.State == Cancelled || !c.options.Now.Before(q.Due) {
		return Response{}, invalid("id", "Email is not scheduled")
	}
	err := c.editQueue(resendQueue(r.PathValue("id")), r, change)
	return jsonResponse(http.StatusOK, map[string]string{"object": "email", "id": r.PathValue("id")}), unavailable(err)
}
