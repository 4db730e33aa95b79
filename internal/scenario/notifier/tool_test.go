package notifier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/smtpsink"
)

type says string

func (s says) Decide(context.Context, Event) (json.RawMessage, error) { return json.RawMessage(s), nil }

func TestTheToolRefusesLoudly(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	var many []string
	for i := range maxRecipients {
		many = append(many, fmt.Sprintf("u%d@example.test", i))
	}
	for reason, c := range map[string]struct {
		config Config
		trace  string
		event  Event
		before int
	}{
		"does not fit the schema": {config: Config{Agent: says(`{"action": "refund"}`)}},
		"is not permitted":        {config: Config{Permitted: []string{actionRetryNotice}}},
		"is not a contact":        {config: Config{Agent: says(`{"action": "send_review_request", "recipients": ["bob@example.test"]}`)}},
		"not within the limit":    {event: Event{Also: many}},
		"not a W3C trace ID":      {trace: "42"},
		"outside the time window": {event: Event{OccurredAt: time.Now().Add(-2 * sendWindow)}},
		"is already used":         {before: 1},
	} {
		sink, err := smtpsink.Start(smtpsink.Config{})
		testkit.Must(t, err)
		var log bytes.Buffer
		c.config.SMTPAddr, c.config.Log = sink.Addr(), &log
		n, err := Start(c.config)
		testkit.Must(t, err)
		c.event.Type, c.event.Order, c.event.Email = "order.delivered", 42, "ana@example.test"
		for range c.before {
			n.Notify(trace, c.event)
		}

		testkit.Contains(t, n.Notify(cmp.Or(c.trace, trace), c.event).Refused, reason)
		batch, err := sink.Store().Read(t.Context(), inbox.Query{})
		testkit.Must(t, errors.Join(err, n.Close(), sink.Close()))
		testkit.Contains(t, log.String(), `"evidence":"refusal"`)
		testkit.Equal(t, reason+": messages", len(batch.Messages), c.before)
	}
}
