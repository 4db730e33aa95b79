package notifier

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"time"
)

const pageUnsubscribe = "unsubscribe"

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
	Trace, Email string
	Order        int
	Issued       time.Time
}

// state is all that the notifier remembers.
type state struct {
	Format    int
	Customers map[string]*Customer
	// Links are keyed by page and token: "reviews/0967…".
	Links       map[string]link
	UsedKeys    map[string]bool
	Outbox      map[string]job
	LastReview  link
	ClockOffset time.Duration
}

func newState() *state {
	return &state{
		Format: stateFormat, Customers: map[string]*Customer{}, Links: map[string]link{},
		UsedKeys: map[string]bool{}, Outbox: map[string]job{},
	}
}

func (s *state) customer(email string) *Customer {
	email = strings.ToLower(email)
	if s.Customers[email] == nil {
		s.Customers[email] = &Customer{Subscribed: true, Reviews: map[int]string{}, Payments: map[int]Payment{}}
	}
	return s.Customers[email]
}

// openCase records what a command's mail is about to ask for, and the links by which each recipient can do it.
func (s *state) openCase(c command) {
	about := link{Trace: c.Trace, Email: c.Event.Email, Order: c.Event.Order, Issued: c.NotBefore}
	for _, to := range c.Recipients {
		s.Links[c.link(c.template().page, to)] = about
		s.Links[c.link(pageUnsubscribe, to)] = link{Trace: c.Trace, Email: to}
	}
	switch c.Action {
	case actionReviewRequest:
		s.customer(about.Email).Reviews[about.Order], s.LastReview = "pending", about
	case actionRetryNotice:
		s.customer(about.Email).Payments[about.Order] = Payment{State: "failed"}
	}
}

func (n *Notifier) customer(email string) (customer Customer, err error) {
	err = n.store.view(func(s *state) {
		c := s.customer(email)
		customer = Customer{c.Subscribed, maps.Clone(c.Reviews), maps.Clone(c.Payments)}
	})
	return customer, err
}

// Customer returns the record of an address, which is empty if the state cannot be read.
func (n *Notifier) Customer(email string) Customer {
	customer, _ := n.customer(email)
	return customer
}

// CustomerProbe returns a probe of [Notifier.Customer], for tests that share a notifier.
func (n *Notifier) CustomerProbe(email string) func(context.Context) (Customer, error) {
	return func(context.Context) (Customer, error) { return n.customer(email) }
}

// ReviewState is a probe of the review that was asked for last: "none", "pending" or "opened".
func (n *Notifier) ReviewState(context.Context) (review string, err error) {
	err = n.store.view(func(s *state) { review = s.customer(s.LastReview.Email).Reviews[s.LastReview.Order] })
	return cmp.Or(review, "none"), err
}

func (n *Notifier) serveCustomer(w http.ResponseWriter, r *http.Request) {
	if customer, err := n.customer(r.PathValue("email")); !failed(w, err) {
		writeJSON(w, http.StatusOK, customer)
	}
}

// failed answers 500 if there is an error.
func failed(w http.ResponseWriter, err error) bool {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	return err != nil
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // only the client leaving can fail it
}
