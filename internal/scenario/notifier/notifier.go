package notifier

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Config sets up a notifier.
type Config struct {
	// SMTPAddr is the host and port to send mail to.
	SMTPAddr string
	// BaseURL is where the notifier is served; the links in its mail start with it.
	BaseURL string
	// Log gets the evidence lines.
	Log  io.Writer
	Bugs []Bug
	// Agent decides what to send. The default follows fixed rules.
	Agent Agent
	// Permitted are the actions that the tool may carry out. The default is all.
	Permitted []string
	// SMTPTimeout bounds one SMTP session. The default is 30 s.
	SMTPTimeout time.Duration
	// StateDir keeps the outbox and all else across restarts, and processes may share it. The default is memory.
	StateDir string
}

// Notifier is the application. It is safe for concurrent use.
type Notifier struct {
	config    Config
	log       *slog.Logger
	routes    *http.ServeMux
	decisions *jsonschema.Resolved
	store     *store

	mu sync.Mutex
	// running holds the jobs that this process has taken, and changed wakes the scheduler.
	running map[string]bool
	changed chan struct{}

	// jobs are the sends in progress, and server is set by [Start].
	jobs     sync.WaitGroup
	jobsCtx  context.Context
	stopJobs context.CancelFunc
	server   *http.Server
}

// New returns a notifier for the caller to serve at [Config.BaseURL].
func New(config Config) (*Notifier, error) {
	if config.SMTPAddr == "" {
		return nil, errors.New("the notifier needs an SMTP address")
	}
	if err := checkBugs(config.Bugs); err != nil {
		return nil, err
	}
	decisions, err := decisionSchema()
	if err != nil {
		return nil, err
	}
	store, err := openStore(config.StateDir)
	if err != nil {
		return nil, err
	}
	config.BaseURL = strings.TrimSuffix(config.BaseURL, "/")
	config.SMTPTimeout = cmp.Or(config.SMTPTimeout, 30*time.Second)
	if config.Log == nil {
		config.Log = io.Discard
	}
	if config.Agent == nil {
		config.Agent = rules{}
	}
	if config.Permitted == nil {
		config.Permitted = []string{actionReviewRequest, actionRetryNotice, actionReminder, actionReceipt}
	}
	n := &Notifier{
		config:    config,
		routes:    http.NewServeMux(),
		decisions: decisions,
		store:     store,
		running:   map[string]bool{},
		changed:   make(chan struct{}, 1),
	}
	n.log = slog.New(slog.NewJSONHandler(config.Log, &slog.HandlerOptions{ReplaceAttr: n.stampLog}))
	n.jobsCtx, n.stopJobs = context.WithCancel(context.Background())

	n.routes.HandleFunc("POST /webhook", n.serveWebhook)
	n.routes.HandleFunc("POST /clock", n.serveClock)
	n.routes.HandleFunc("GET /queue", n.serveQueue)
	n.routes.HandleFunc("GET /customers/{email}", n.serveCustomer)
	n.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "ok\n") })
	n.routes.HandleFunc("GET /orders/{order}", n.serveOrder)
	n.routes.HandleFunc("GET /reviews/{order}", n.serveReview)
	n.routes.HandleFunc("GET /payments/{order}", n.servePayment)
	n.routes.HandleFunc("POST /payments/{order}", n.servePayment)
	n.routes.HandleFunc("GET /unsubscribe/{token}", n.serveUnsubscribe)
	n.routes.HandleFunc("POST /unsubscribe/{token}", n.serveUnsubscribe)
	n.jobs.Go(n.schedule)
	return n, nil
}

// ServeHTTP serves the routes that the package comment lists.
func (n *Notifier) ServeHTTP(w http.ResponseWriter, r *http.Request) { n.routes.ServeHTTP(w, r) }

// URL returns where the notifier is served.
func (n *Notifier) URL() string { return n.config.BaseURL }

// Close stops the sends in progress, and the server if [Start] made one.
func (n *Notifier) Close() error {
	var err error
	if n.server != nil {
		err = n.server.Close()
	}
	n.mu.Lock() // so that no job starts between the stop and the wait
	n.stopJobs()
	n.mu.Unlock()
	n.jobs.Wait()
	return err
}

// evidence logs one link of the chain.
func (n *Notifier) evidence(kind, trace string, fields ...any) {
	n.log.With("evidence", kind, "trace_id", trace).Info(kind, fields...)
}

// randomHex returns size random bytes as hexadecimal digits.
func randomHex(size int) string {
	b := make([]byte, size)
	_, _ = rand.Read(b) // it never fails
	return hex.EncodeToString(b)
}

func newID(prefix string) string { return prefix + "_" + randomHex(8) }
