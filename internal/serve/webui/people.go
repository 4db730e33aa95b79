package webui

import (
	"context"
	"net/http"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// The page of recipients costs the same however much mail there is: it reads
// only the newest messages, and shows only those who were written to last.
const (
	maxScanned = 2000
	maxPeople  = 500
)

// people are the recipients of recent mail, the last written to first.
type people struct {
	Shown []*person
	// Partial says that older mail or more recipients were left out.
	Partial bool
}

type person struct {
	Address          string
	Messages, Unread int
	Last             time.Time
}

func (p *inboxPage) people(r *http.Request, s *screen) error {
	page, err := p.Store.List(r.Context(), store.Selection{}, 0, maxScanned)
	if err != nil {
		return err
	}
	recipients, err := p.recipientsOf(r.Context(), page.Items)
	if err != nil {
		return err
	}
	all, byAddress := &people{Partial: page.Total > len(page.Items)}, map[string]*person{}
	for _, item := range page.Items {
		if _, deleted := dueOf(item.Flags); deleted {
			continue
		}
		for _, address := range recipients[item.Cursor] {
			if byAddress[address] == nil {
				byAddress[address] = &person{Address: address, Last: item.Received}
				all.Shown = append(all.Shown, byAddress[address])
			}
			byAddress[address].Messages++
			if !item.Flags.Has(store.Seen) {
				byAddress[address].Unread++
			}
		}
	}
	if len(all.Shown) > maxPeople {
		all.Shown, all.Partial = all.Shown[:maxPeople], true
	}
	s.Title, s.People = "Recipients", all
	return nil
}

func (p *inboxPage) recipientsOf(ctx context.Context, items []store.Item) (map[inbox.Cursor][]string, error) {
	recipients := map[inbox.Cursor][]string{}
	var unknown []store.Item
	for _, item := range items {
		if known, ok := p.recipients.get(item.Cursor); ok {
			recipients[item.Cursor] = known
		} else {
			unknown = append(unknown, item)
		}
	}
	for m, err := range p.Store.Each(ctx, unknown) {
		if err != nil {
			return nil, err
		}
		recipients[m.Cursor] = m.Recipients()
		p.recipients.put(m.Cursor, recipients[m.Cursor])
	}
	return recipients, nil
}
