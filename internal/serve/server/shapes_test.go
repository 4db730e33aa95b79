package server

import (
	"strings"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// BenchmarkOpenMessage has what GET /api/v1/message/{id} does between loading a message and writing JSON.
func BenchmarkOpenMessage(b *testing.B) {
	s := &Server{}
	long := strings.Replace(order, "<p>", strings.Repeat("<p>One more line of an order.</p>\r\n", 500)+"<p>", 1)
	for name, raw := range map[string]string{"plain": letter("ana@example.test", "hi"), "order": order, "long": long} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.message(s.finder.Mail(store.Mail{Message: inbox.Message{Raw: []byte(raw)}}))
			}
		})
	}
}
