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

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
)

func (s *session) Search(kind imapserver.NumKind, criteria *imap.SearchCriteria, _ *imap.SearchOptions) (*imap.SearchData, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	matches := s.view.compile(criteria)
	var data imap.SearchData
	var numbers imap.SeqSet
	var uids imap.UIDSet
	items, err := s.candidates(criteria)
	if err != nil {
		return nil, explain(err)
	}
	for _, item := range items {
		at, mine := slices.BinarySearch(s.view.uids, item.Cursor)
		c := candidate{Item: item, place: at, session: s}
		matched := mine && matches(&c)
		if err := errors.Join(c.err, s.ctx.Err()); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, explain(err)
		}
		if !matched || c.err != nil {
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

// candidates narrows a search by those of its criteria that the store's indexes know.
func (s *session) candidates(criteria *imap.SearchCriteria) ([]store.Item, error) {
	selection := store.Selection{Recipient: s.recipient}
	if slices.Contains(criteria.Flag, imap.FlagSeen) {
		selection.State = store.Read
	} else if slices.Contains(criteria.NotFlag, imap.FlagSeen) {
		selection.State = store.Unread
	}
	for _, set := range criteria.UID {
		selection.After = max(selection.After, s.view.before(set))
	}
	for _, set := range criteria.SeqNum {
		selection.After = max(selection.After, s.view.before(set))
	}
	var terms []store.Term
	for _, text := range slices.Concat(criteria.Body, criteria.Text) {
		terms = append(terms, store.Term{In: store.Source, Text: htmltext.Fold(text)})
	}
	for _, field := range criteria.Header {
		term := store.Term{In: store.Source, Text: htmltext.Fold(field.Key + " " + field.Value)}
		if text := htmltext.Fold(field.Value); strings.EqualFold(field.Key, "Subject") && text != "" {
			term = store.Term{In: store.Subject, Text: text}
		}
		terms = append(terms, term)
	}
	return s.finder.Candidates(s.ctx, selection, terms[:min(len(terms), search.MaxTerms)]...)
}

// before returns a cursor that all of a set's messages come after.
func (v *view) before(set imap.NumSet) inbox.Cursor {
	first := len(v.uids)
	for _, s := range v.spans(set) {
		first = min(first, s.first)
	}
	if first == 0 {
		return 0
	}
	return v.uids[first-1]
}

// candidate is a message under test. Its bytes are loaded only if a criterion asks for them.
type candidate struct {
	store.Item
	place   int
	session *session

	loaded *search.Mail
	body   func() string
	err    error
}

func (c *candidate) mail() *search.Mail {
	if c.loaded == nil {
		var stored store.Mail
		stored, c.err = c.session.store.Load(c.session.ctx, c.Item)
		c.loaded = c.session.finder.Mail(stored)
		c.body = sync.OnceValue(c.loaded.SourceText)
	}
	return c.loaded
}

func (c *candidate) bodyHas(text string) bool {
	c.mail()
	return strings.Contains(c.body(), text)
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
			sent, err := mail.ParseDate(c.mail().Fields().First("Date").Raw())
			return err == nil && onDays(sent, criteria.SentSince, criteria.SentBefore)
		})
	}
	for _, field := range criteria.Header {
		want := htmltext.Fold(field.Value)
		add(func(c *candidate) bool { return c.mail().HasField(field.Key, want) })
	}
	for _, text := range criteria.Body {
		want := htmltext.Fold(text)
		add(func(c *candidate) bool { return c.bodyHas(want) })
	}
	for _, text := range criteria.Text {
		want := htmltext.Fold(text)
		add(func(c *candidate) bool {
			return strings.Contains(c.mail().HeaderText(), want) || c.bodyHas(want)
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
