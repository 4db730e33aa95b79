package search

import (
	"errors"
	"math"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/serve/store"
)

const filterNames = "to:, cc:, bcc:, from:, reply-to:, addressed:, rcpt:, subject:, message-id:, trace:, header:, " +
	"tag:, is:, has:, before:, after:, larger: and smaller:"

// condition is what one term of a query asks for.
type condition struct {
	holds func(*Mail) bool
	// index selects at least every message for which the condition holds.
	index store.Selection
	// decodes says that the term reads the body.
	decodes bool
}

// filter returns what builds the named filter from its value, or nil if there is no such filter.
func filter(name string, zone *time.Location) func(value string) (condition, error) {
	switch name {
	case "to", "cc", "bcc", "from", "reply-to", "addressed", "rcpt":
		return func(value string) (condition, error) { return addressed(name, value), nil }
	case "subject", "message-id":
		return func(value string) (condition, error) { return header(name + ":" + value) }
	case "header":
		return header
	case "trace":
		return func(id string) (condition, error) {
			return condition{index: store.Selection{TraceID: id}, holds: func(m *Mail) bool { return slices.Contains(m.Traces(), id) }}, nil
		}
	case "tag":
		return func(tag string) (condition, error) {
			return condition{holds: func(m *Mail) bool { return m.Tags.Has(tag) }}, nil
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

// addressed matches a whole address exactly, so that ana@ never finds diana@,
// and anything less as a part of a name or an address.
func addressed(field, value string) condition {
	want := htmltext.Fold(value)
	if bare := strings.TrimSuffix(strings.TrimPrefix(want, "<"), ">"); isWholeAddress(bare) {
		want = bare
	}
	fits := func(a mail.Address) bool { return contains(a.Address, want) || contains(a.Name, want) }
	var t condition
	if isWholeAddress(want) {
		fits = func(a mail.Address) bool { return strings.ToLower(a.Address) == want }
		t.index.Address = want
		if field == "rcpt" {
			t.index = store.Selection{Recipient: want}
		}
	}
	fields := []string{field}
	if field == "addressed" {
		fields = []string{"from", "to", "cc", "bcc", "reply-to"}
	}
	t.holds = func(m *Mail) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return slices.ContainsFunc(m.addressesIn(field), fits) })
	}
	return t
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
	return condition{holds: func(m *Mail) bool {
		return slices.ContainsFunc(m.Fields(), func(f mimetree.Field) bool { return f.Is(name) && contains(f.Text(), text) })
	}}, nil
}

func is(state string) (condition, error) {
	switch strings.ToLower(state) {
	case "read":
		return condition{holds: func(m *Mail) bool { return m.Read() }}, nil
	case "unread":
		return condition{holds: func(m *Mail) bool { return !m.Read() }}, nil
	case "tagged":
		return condition{holds: func(m *Mail) bool { return len(m.Tags) > 0 }}, nil
	default:
		return condition{}, errors.New("write is:read, is:unread or is:tagged")
	}
}

func has(part string) (condition, error) {
	part = strings.TrimSuffix(strings.ToLower(part), "s")
	if part != "attachment" && part != "inline" {
		return condition{}, errors.New("write has:attachment or has:inline")
	}
	return condition{decodes: true, holds: func(m *Mail) bool { return m.CountAttachments(part == "inline") > 0 }}, nil
}

func received(before bool, value string, zone *time.Location) (condition, error) {
	for _, day := range []string{"2006-1-2", "2006/1/2", "1/2/2006"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", "T15:04:05Z07:00", " 15:04:05Z07:00"} {
			if at, err := time.ParseInLocation(day+clock, value, zone); err == nil {
				return condition{holds: func(m *Mail) bool { return m.Received.Before(at) == before }}, nil
			}
		}
	}
	return condition{}, errors.New(`write a date such as 2026-01-31, "2026/01/31 14:30" or 2026-01-31T14:30:00Z`)
}

func sized(larger bool, value string) (condition, error) {
	value = strings.ToLower(value)
	number := strings.TrimRight(value, "kmb")
	unit := map[string]float64{"": 1, "b": 1, "k": 1 << 10, "kb": 1 << 10, "m": 1 << 20, "mb": 1 << 20}[value[len(number):]]
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || unit == 0 || n < 0 || math.IsNaN(n) {
		return condition{}, errors.New("write a size such as 2048, 500K or 2.5M")
	}
	return condition{holds: func(m *Mail) bool {
		size := float64(len(m.Raw))
		return (larger && size > n*unit) || (!larger && size < n*unit)
	}}, nil
}

// anywhere looks in the subject, the addresses, the bodies, the links and the attachments' names.
func anywhere(text string) condition {
	want := htmltext.Fold(text)
	return condition{decodes: true, holds: func(m *Mail) bool {
		return strings.Contains(m.headText(), want) || strings.Contains(m.bodyText(), want)
	}}
}

func contains(text, folded string) bool { return strings.Contains(htmltext.Fold(text), folded) }
