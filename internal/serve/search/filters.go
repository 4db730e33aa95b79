package search

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// condition is what one term of a query asks for.
type condition struct {
	// One of holds and onItem is set. The second needs nothing loaded.
	holds  func(*Mail) bool
	onItem func(store.Item) bool
	// negated turns the answer round.
	negated bool
	// index selects just the messages for which the condition holds, or with Address, at least those.
	index store.Selection
	// term, if set, is in at least every message for which the condition holds, and in no other if exact is set.
	term  *store.Term
	exact bool
	// decodes says that the term reads the body.
	decodes bool
}

// filter returns what builds the named filter from its value, or nil if there is no such filter.
func filter(name string, zone *time.Location) func(value string) (condition, error) {
	switch name {
	case "to", "cc", "bcc", "from", "reply-to", "addressed", "rcpt":
		return func(value string) (condition, error) { return addressed(name, value), nil }
	case "subject":
		return func(value string) (condition, error) {
			return inText(store.Subject, htmltext.Fold(value), (*Mail).subjectText), nil
		}
	case "message-id":
		return func(value string) (condition, error) { return header(name + ":" + value) }
	case "header":
		return header
	case "username":
		return func(value string) (condition, error) {
			return condition{holds: func(m *Mail) bool { return contains(m.User, htmltext.Fold(value)) }}, nil
		}
	case "trace":
		return func(id string) (condition, error) {
			return condition{index: store.Selection{TraceID: id}, holds: func(m *Mail) bool { return slices.Contains(m.Traces(), id) }}, nil
		}
	case "tag":
		return func(tag string) (condition, error) {
			return condition{index: store.Selection{Tag: tag}, onItem: func(item store.Item) bool { return item.Tags.Has(tag) }}, nil
		}
	case "is":
		return is
	case "has":
		return has
	case "before", "after":
		return func(value string) (condition, error) { return received(name == "before", value, zone) }
	case "larger", "smaller":
		return func(value string) (condition, error) { return sized(name == "larger", value) }
	default:
		return nil
	}
}

// inText looks in a text that the index has as one of its fields.
func inText(field store.TextField, want string, text func(*Mail) string) condition {
	return condition{term: &store.Term{In: field, Text: want}, exact: true, holds: func(m *Mail) bool { return strings.Contains(text(m), want) }}
}

// addressed matches a whole address exactly, so that ana@ never finds diana@,
// and anything less as a part of a name or an address.
func addressed(field, value string) condition {
	want := htmltext.Fold(value)
	var index store.Selection
	if bare := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(value), "<"), ">"); isWholeAddress(bare) {
		if field == "rcpt" {
			return condition{index: store.Selection{Recipient: bare}, holds: func(m *Mail) bool { return slices.Contains(m.Recipients(), bare) }}
		}
		want, index.Address = wholeAddress(htmltext.Fold(bare)), bare
	}
	c := inText(store.Recipients, want, func(m *Mail) string { return m.addressText(field) })
	switch c.index = index; field {
	case "to":
	case "from":
		c.term.In = store.Sender
	default:
		// Keys find a whole address in these.
		if c.term, c.exact = nil, false; index.Address == "" {
			c.term = &store.Term{In: store.Source, Text: want}
		}
	}
	return c
}

func isWholeAddress(s string) bool {
	local, domain, _ := strings.Cut(s, "@")
	return local != "" && local[0] != '+' && strings.Contains(domain, ".") && !strings.HasSuffix(domain, ".") && !strings.Contains(s, " ")
}

// header reads "name" or "name:text", which may also be written "name=text".
func header(value string) (condition, error) {
	name, text := value, ""
	if i := strings.IndexAny(value, ":="); i >= 0 {
		name, text = value[:i], htmltext.Fold(value[i+1:])
	}
	if name == "" || strings.Contains(name, " ") {
		return condition{}, errors.New("write header:NAME or header:NAME:TEXT")
	}
	return condition{
		term:  &store.Term{In: store.Source, Text: htmltext.Fold(name) + " " + text},
		holds: func(m *Mail) bool { return m.HasField(name, text) },
	}, nil
}

// HasField says whether the header has a field of that name with a folded text in it.
func (m *Mail) HasField(name, folded string) bool {
	return slices.ContainsFunc(m.Fields(), func(f mimetree.Field) bool { return f.Is(name) && contains(f.Text(), folded) })
}

func is(state string) (condition, error) {
	switch strings.ToLower(state) {
	case "read":
		return condition{index: store.Selection{State: store.Read}, onItem: func(item store.Item) bool { return item.Flags.Has(store.Seen) }}, nil
	case "unread":
		return condition{index: store.Selection{State: store.Unread}, onItem: func(item store.Item) bool { return !item.Flags.Has(store.Seen) }}, nil
	case "tagged":
		return condition{onItem: func(item store.Item) bool { return len(item.Tags) > 0 }}, nil
	default:
		return condition{}, errors.New("write is:read, is:unread or is:tagged")
	}
}

func has(part string) (condition, error) {
	part = strings.TrimSuffix(strings.ToLower(part), "s")
	if part != "attachment" && part != "inline" {
		return condition{}, errors.New("write has:attachment or has:inline")
	}
	c := inText(store.Facts, fact(part), (*Mail).factText)
	c.decodes = true
	return c, nil
}

func received(before bool, value string, zone *time.Location) (condition, error) {
	at, ok := parseDate(value, zone)
	if !ok {
		return condition{}, errors.New(`write a date such as 2026-01-31, "2026/01/31 14:30" or 2026-01-31T14:30:00Z`)
	}
	return condition{onItem: func(item store.Item) bool { return item.Received.Before(at) == before }}, nil
}

func parseDate(value string, zone *time.Location) (time.Time, bool) {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && (len(value) == 10 || len(value) == 13) {
		return time.UnixMilli(n * int64(math.Pow10(13-len(value)))), true
	}
	value = strings.Join(strings.Fields(strings.ReplaceAll(value, ",", " ")), " ")
	if bare := strings.TrimSuffix(strings.TrimSuffix(value, " UTC"), " GMT"); bare != value {
		value, zone = bare, time.UTC
	}
	for _, day := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "1/2/2006", "1/2/06", "20060102", "2006-1", "2006",
		"Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Mon 2 Jan 2006", "Mon Jan 2 2006",
	} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04 PM", " 3:04:05 PM", " 3:04PM", " 3:04 pm", " 3:04pm"} {
			for _, offset := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700"} {
				if at, err := time.ParseInLocation(day+clock+offset, value, zone); err == nil {
					return at, true
				}
			}
		}
	}
	return time.Time{}, false
}

func sized(larger bool, value string) (condition, error) {
	value = strings.ToLower(value)
	number := strings.TrimRight(value, "kmb")
	unit := map[string]float64{"": 1, "b": 1, "k": 1 << 10, "kb": 1 << 10, "m": 1 << 20, "mb": 1 << 20}[value[len(number):]]
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || unit == 0 || n < 0 || math.IsNaN(n) {
		return condition{}, errors.New("write a size such as 2048, 500K or 2.5M")
	}
	return condition{onItem: func(item store.Item) bool {
		size := float64(item.Size)
		return (larger && size > n*unit) || (!larger && size < n*unit)
	}}, nil
}

// anywhere looks in the subject, the addresses, the trace IDs, the bodies, the links and the attachments' names.
func anywhere(text string) condition {
	want := htmltext.Fold(text)
	return condition{decodes: true, term: &store.Term{In: store.Words, Text: want}, exact: true, holds: func(m *Mail) bool {
		return strings.Contains(m.headText(), want) || strings.Contains(m.bodyText(), want)
	}}
}

func contains(text, folded string) bool { return strings.Contains(htmltext.Fold(text), folded) }
