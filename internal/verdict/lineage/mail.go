package lineage

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// Mail is a message that is decoded at most once, on first use. It is safe for concurrent use.
type Mail struct {
	Message inbox.Message
	// Content and Header return shared values, which must not be changed.
	Content func() inbox.Content
	Header  func() inbox.Header
}

// NewMail wraps a message. It decodes nothing yet.
func NewMail(m inbox.Message) *Mail {
	return &Mail{Message: m, Content: sync.OnceValue(m.Decode), Header: sync.OnceValue(m.Header)}
}

// Cache lets the steps of a run and its judge share each message's decoding.
// The zero value is ready, a nil cache keeps nothing, and both are safe for concurrent use.
type Cache struct {
	mu   sync.Mutex
	byID map[string]*Mail
}

// Mail returns the one [Mail] of a message. A message that reuses an ID for other bytes gets a new one.
func (c *Cache) Mail(m inbox.Message) *Mail {
	if c == nil {
		return NewMail(m)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byID[m.ID]; known != nil && bytes.Equal(known.Message.Raw, m.Raw) {
		return known
	}
	if c.byID == nil {
		c.byID = map[string]*Mail{}
	}
	c.byID[m.ID] = NewMail(m)
	return c.byID[m.ID]
}

// Ref is all that can tie a message to evidence lines.
type Ref struct {
	// MessageID is the header's, and ProviderID what a provider's API answered with.
	MessageID, ProviderID string
	// InboxID is ours, which the reply to the message has told the sender.
	InboxID string
	Subject string
	Traces  []string
	// Arrived is the best guess of when the message came. Exact says that a sink saw it come.
	Arrived time.Time
	Exact   bool
}

// NewRef reads a message's header.
func NewRef(m *Mail, traceHeaders ...string) Ref {
	ref := Ref{
		MessageID: m.Message.MessageID(), Subject: m.Header().Get("Subject"),
		Traces: m.Message.TraceIDs(traceHeaders...), Arrived: m.Message.Received,
		Exact: m.Message.Via != inbox.ViaFile && m.Message.Via != inbox.ViaIMAP,
	}
	if ref.Exact {
		ref.InboxID = m.Message.ID
	}
	if provider := m.Message.Provider; provider != nil {
		ref.ProviderID = strings.Trim(provider.MessageID, "<>")
	}
	return ref
}

// IDs returns what a send line may call the message.
func (r Ref) IDs() []string {
	var ids []string
	for _, id := range []string{r.MessageID, r.ProviderID, r.InboxID} {
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
