package notifier

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"
)

const purposeUnsubscribe = "unsubscribe"

// Customer is the system of record for one address. Its maps are keyed by order.
type Customer struct {
	Subscribed bool `json:"subscribed"`
	// Reviews are "pending" or "opened".
	Reviews  map[int]string  `json:"reviews"`
	Payments map[int]Payment `json:"payments"`
}

// Payment is one that failed.
type Payment struct {
	// State is "failed" or "retried".
	State   string `json:"state"`
	Retries int    `json:"retries"`
}

// link is what a token stands for.
type link struct {
	trace, email string
	order        int
}

type grant struct{ purpose, token string }

// state stands in for a database.
type state struct {
	mu         sync.Mutex
	customers  map[string]*Customer
	links      map[grant]link
	usedKeys   map[string]bool
	pending    map[string]int // jobs by trace
	lastReview link
}

func newState() *state {
	return &state{
		customers: map[string]*Customer{}, links: map[grant]link{},
		usedKeys: map[string]bool{}, pending: map[string]int{},
	}
}

func (s *state) update(email string, change func(*Customer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	email = strings.ToLower(email)
	if s.customers[email] == nil {
		s.customers[email] = &Customer{Subscribed: true, Reviews: map[int]string{}, Payments: map[int]Payment{}}
	}
	change(s.customers[email])
}

// takeKey checks and spends a key in one step, so that two callers cannot both get it.
func (s *state) takeKey(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	free := !s.usedKeys[key]
	s.usedKeys[key] = true
	return free
}

// openCase records what a mail is about to ask for, and returns the token of its call to action.
func (s *state) openCase(action string, l link) string {
	token := randomHex(16)
	s.update(l.email, func(c *Customer) {
		s.links[grant{action, token}] = l
		if action == actionReviewRequest {
			c.Reviews[l.order], s.lastReview = "pending", l
		} else {
			c.Payments[l.order] = Payment{State: "failed"}
		}
	})
	return token
}

func (s *state) unsubscribeToken(l link) string {
	token := randomHex(16)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[grant{purposeUnsubscribe, token}] = l
	return token
}

func (s *state) link(purpose, token string) (link, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, ok := s.links[grant{purpose, token}]
	return l, ok
}

func (s *state) finishJob(trace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending[trace]--; s.pending[trace] == 0 {
		delete(s.pending, trace)
	}
}

// Customer returns the record of an address.
func (n *Notifier) Customer(email string) (customer Customer) {
	n.state.update(email, func(c *Customer) {
		customer = Customer{c.Subscribed, maps.Clone(c.Reviews), maps.Clone(c.Payments)}
	})
	return customer
}

// CustomerProbe returns a probe of [Notifier.Customer], for tests that share a notifier.
func (n *Notifier) CustomerProbe(email string) func(context.Context) (Customer, error) {
	return func(context.Context) (Customer, error) { return n.Customer(email), nil }
}

// ReviewState is a probe of the review that was asked for last: "none", "pending" or "opened".
func (n *Notifier) ReviewState(context.Context) (string, error) {
	n.state.mu.Lock()
	last := n.state.lastReview
	n.state.mu.Unlock()
	return cmp.Or(n.Customer(last.email).Reviews[last.order], "none"), nil
}

// Pending returns how many of a trace's events still have mail to send. The empty trace counts all.
func (n *Notifier) Pending(trace string) int {
	n.state.mu.Lock()
	defer n.state.mu.Unlock()
	if trace != "" {
		return n.state.pending[trace]
	}
	total := 0
	for _, jobs := range n.state.pending {
		total += jobs
	}
	return total
}

func (n *Notifier) serveCustomer(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, n.Customer(r.PathValue("email")))
}

func (n *Notifier) serveQueue(w http.ResponseWriter, r *http.Request) {
	pending := n.Pending(r.URL.Query().Get("trace"))
	writeJSON(w, http.StatusOK, struct {
		Pending int  `json:"pending"`
		Drained bool `json:"drained"`
	}{pending, pending == 0})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // only the client leaving can fail it
}
