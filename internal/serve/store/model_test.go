package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// filed is a message or an attempt in a model that is a plain list.
type filed struct {
	name, trace, to string
	cursor          inbox.Cursor
}

// Every inbox.Store answers random queries, whole and in pages, as the model does.
func TestStoresAgreeWithAModel(t *testing.T) {
	t.Run("inbox.Memory", func(t *testing.T) { agreeWithModel(t, inbox.NewMemory()) })
	conform(t, Options{}, func(t *testing.T, s *Store) { agreeWithModel(t, s) })
}

func agreeWithModel(t *testing.T, s inbox.Store) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var model []filed
	var attempts []inbox.Attempt
	var end inbox.Cursor
	file := func(name, trace, to string) {
		end++
		model = append(model, filed{name, trace, to, end})
	}
	for step := range 150 {
		trace, to := pick("t-1", "t-10", "t-2"), pick("ana@example.test", "Bob@example.test")
		attempt, message := mailFor(fmt.Sprint(step), trace, to)
		switch action := pick("deliver", "deliver", "refuse", "revise"); {
		case action == "revise" && step > 0:
			attempt = attempts[random.IntN(len(attempts))]
			at := slices.IndexFunc(model, func(f filed) bool { return f.name == attempt.ID })
			trace, to = model[at].trace, model[at].to
			model = slices.Delete(model, at, at+1)
			testkit.Must(t, s.Add(attempt))
		case action == "refuse":
			attempt.Delivered, attempt.Body = nil, message.Raw
			testkit.Must(t, s.Add(attempt))
		default:
			testkit.Must(t, s.Add(attempt, message))
			file(message.ID, trace, to)
		}
		file(attempt.ID, trace, to)
		attempts = append(attempts, attempt)

		q := inbox.Query{
			After: inbox.Cursor(random.IntN(int(end) + 1)), Limit: random.IntN(4),
			TraceID: pick("", "t-1", "t-2", "t"), Recipient: pick("", "ANA@example.test", "bob@example.test"),
		}
		var want []string
		for _, f := range model {
			if f.cursor > q.After && (q.TraceID == "" || q.TraceID == f.trace) && (q.Recipient == "" || strings.EqualFold(q.Recipient, f.to)) {
				want = append(want, f.name)
			}
		}
		slices.SortStableFunc(want, func(a, b string) int { return strings.Count(a, "attempt") - strings.Count(b, "attempt") })
		equal(t, fmt.Sprintf("step %d, %+v", step, q), readPages(t, s, q, end), want)
	}
}

// readPages returns the IDs of the messages and then of the attempts.
func readPages(t *testing.T, s inbox.Source, q inbox.Query, end inbox.Cursor) []string {
	var messages, attempts []string
	for q.After < end {
		batch := read(t, s, q)
		if batch.Next <= q.After || q.Limit > 0 && max(len(batch.Messages), len(batch.Attempts)) > q.Limit {
			t.Fatalf("%+v gave %+v", q, batch)
		}
		for _, m := range batch.Messages {
			messages = append(messages, m.ID)
		}
		for _, a := range batch.Attempts {
			attempts = append(attempts, a.ID)
		}
		q.After = batch.Next
	}
	return append(messages, attempts...)
}
