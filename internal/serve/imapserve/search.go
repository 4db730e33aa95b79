package imapserve

import (
	"errors"
	"net/mail"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/serve/store"
)

func (s *session) Search(kind imapserver.NumKind, criteria *imap.SearchCriteria, _ *imap.SearchOptions) (*imap.SearchData, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	matches := s.view.compile(criteria)
	var data imap.SearchData
	var numbers imap.SeqSet
	var uids imap.UIDSet
	items, err := s.store.ItemsAt(s.ctx, s.view.uids...)
	if err != nil {
		return nil, explain(err)
	}
	for _, item := range items {
		at := s.view.placeOf(item.Cursor)
		c := candidate{Item: item, place: at, load: func() (store.Mail, error) { return s.store.Load(s.ctx, item) }}
		matched := matches(&c)
		if err := errors.Join(c.err, s.ctx.Err()); errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, explain(err)
		}
		if !matched {
			continue
		}
		if data.Max = uint32(at + 1); kind == imapserver.NumKindUID {
			data.Max = uint32(item.Cursor)
		}
		if data.Count++; data.Count == 1 {
			data.Min = data.Max
		}
		numbers.AddNum(uint32(at + 1))
		uids.AddNum(imap.UID(item.Cursor))
	}
	if data.All = numbers; kind == imapserver.NumKindUID {
		data.All = uids
	}
	return &data, nil
}

// candidate is a message under test. Its bytes are loaded only if a criterion asks for them.
type candidate struct {
	store.Item
	place int
	load  func() (store.Mail, error)

	loaded *message
	body   func() string
	err    error
}

func (c *candidate) message() *message {
	if c.loaded == nil {
		var mail store.Mail
		mail, c.err = c.load()
		c.loaded = newMessage(mail.Raw)
		c.body = sync.OnceValue(func() string {
			var text strings.Builder
			writeText(&text, c.loaded.tree())
			return strings.ToLower(text.String())
		})
	}
	return c.loaded
}

func (c *candidate) bodyHas(text string) bool {
	c.message()
	return strings.Contains(c.body(), text)
}

// writeText writes the decoded text of a part and of all within it.
func writeText(text *strings.Builder, p *mimetree.Part) {
	if len(p.Children) == 0 && (strings.HasPrefix(p.Type, "text/") || strings.HasPrefix(p.Type, "message/")) {
		text.WriteString(p.Text(nil) + "\n")
	}
	text.WriteString(p.Filename + "\n")
	for _, child := range p.Children {
		if !p.IsMultipart() {
			text.WriteString(headerText(child.Header))
		}
		writeText(text, child)
	}
}

func headerText(h mimetree.Header) string {
	var text strings.Builder
	for _, f := range h {
		text.WriteString(f.Name() + ": " + f.Text() + "\n")
	}
	return text.String()
}

type test func(*candidate) bool

// compile turns criteria into one test, whose cheap parts come first. Text matches as a case-blind substring once decoded.
func (v *view) compile(criteria *imap.SearchCriteria) test {
	var tests []test
	add := func(t test) { tests = append(tests, t) }
	for _, set := range criteria.SeqNum {
		add(within(v.spans(set)))
	}
	for _, set := range criteria.UID {
		add(within(v.spans(set)))
	}
	for _, flag := range criteria.Flag {
		add(func(c *candidate) bool { return c.Flags.Has(string(flag)) })
	}
	for _, flag := range criteria.NotFlag {
		add(func(c *candidate) bool { return !c.Flags.Has(string(flag)) })
	}
	add(func(c *candidate) bool {
		size := int64(c.Size)
		return (criteria.Larger == 0 || size > criteria.Larger) && (criteria.Smaller == 0 || size < criteria.Smaller) &&
			onDays(c.Received.UTC(), criteria.Since, criteria.Before)
	})
	if !criteria.SentSince.IsZero() || !criteria.SentBefore.IsZero() {
		add(func(c *candidate) bool {
			sent, err := mail.ParseDate(c.message().header().First("Date").Raw())
			return err == nil && onDays(sent, criteria.SentSince, criteria.SentBefore)
		})
	}
	for _, field := range criteria.Header {
		want := strings.ToLower(field.Value)
		add(func(c *candidate) bool {
			return slices.ContainsFunc(c.message().header(), func(f mimetree.Field) bool {
				return f.Is(field.Key) && strings.Contains(strings.ToLower(f.Text()), want)
			})
		})
	}
	for _, text := range criteria.Body {
		want := strings.ToLower(text)
		add(func(c *candidate) bool { return c.bodyHas(want) })
	}
	for _, text := range criteria.Text {
		want := strings.ToLower(text)
		add(func(c *candidate) bool {
			return strings.Contains(strings.ToLower(headerText(c.message().header())), want) || c.bodyHas(want)
		})
	}
	for _, not := range criteria.Not {
		excluded := v.compile(&not)
		add(func(c *candidate) bool { return !excluded(c) })
	}
	for _, or := range criteria.Or {
		either, other := v.compile(&or[0]), v.compile(&or[1])
		add(func(c *candidate) bool { return either(c) || other(c) })
	}
	return func(c *candidate) bool { return !slices.ContainsFunc(tests, func(t test) bool { return !t(c) }) }
}

// within relies on the library, which keeps the ranges of a set in order.
func within(spans []span) test {
	return func(c *candidate) bool {
		i := sort.Search(len(spans), func(i int) bool { return spans[i].end > c.place })
		// Only the last span, with a "*", can reach back past the others.
		return i < len(spans) && (spans[i].first <= c.place || spans[len(spans)-1].first <= c.place)
	}
}

// onDays compares calendar days, whatever the time and zone. A zero bound is open.
func onDays(t, since, before time.Time) bool {
	day := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
	return !day.Before(since) && (before.IsZero() || day.Before(before))
}
