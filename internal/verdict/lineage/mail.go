package lineage

import (
	"bytes"
	"sync"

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
