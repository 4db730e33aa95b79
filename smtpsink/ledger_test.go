package smtpsink

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
)

func TestSinksShareFaultsAndKeys(t *testing.T) {
	config := Config{Store: inbox.NewMemory(), Ledger: new(ledger.Memory), ShareFaults: true}
	a, b := started(t, config), started(t, config)
	once := inject(t, a, Fault{At: inbox.StageRcpt, Do: "451"})
	testkit.Refused(t, testkit.Send(b.Addr(), "hi", ana), "451")
	testkit.Must(t, testkit.Send(a.Addr(), "hi", ana))
	testkit.Equal(t, "fired", once.Fired(), 1)

	stall := inject(t, a, Fault{At: inbox.StageData, Do: "stall"})
	first := make(chan string)
	go func() { first <- post(b, "/emails", resendMail, "Idempotency-Key", "k").Body.String() }()
	testkit.Must(t, stall.Await(t.Context(), 1))
	testkit.Contains(t, post(a, "/emails", resendMail, "Idempotency-Key", "k").Body.String(), "concurrent_idempotent_requests")
	testkit.Must(t, a.Disarm(""))
	answer := <-first
	testkit.Equal(t, "the repeat's answer", post(a, "/emails", resendMail, "Idempotency-Key", "k").Body.String(), answer)
	testkit.Equal(t, "messages", len(stored(t, a).Messages), 2)
}

type brokenLedger struct{ Ledger }

func (brokenLedger) Get(context.Context, string) ([]byte, error) { return nil, errors.New("away") }

func TestBrokenLedgerIsATemporaryFailure(t *testing.T) {
	s := started(t, Config{Ledger: brokenLedger{}, ShareFaults: true})
	testkit.Refused(t, testkit.Send(s.Addr(), "hi", ana), "421", "away")
	testkit.Equal(t, "status", post(s, "/emails", resendMail).Code, 503)
	s = started(t, Config{Ledger: brokenLedger{}})
	testkit.Equal(t, "status", post(s, "/emails", resendMail, "Idempotency-Key", "k").Code, 503)
}

// oneDatabase is a store that holds the ledger too, and can refuse a write.
type oneDatabase struct {
	inbox.Memory
	keys   ledger.Memory
	refuse atomic.Bool
}

func (d *oneDatabase) AddWith(key string, value []byte, keep time.Duration, attempt inbox.Attempt, delivered ...inbox.Message) error {
	if d.refuse.Swap(false) {
		return errors.New("disk full")
	}
	return errors.Join(d.Add(attempt, delivered...), d.keys.Update(context.Background(), key, keep, func([]byte) []byte { return value }))
}

func TestKeyIsKeptWithItsMailAndOutlastsTheSink(t *testing.T) {
	database := new(oneDatabase)
	database.refuse.Store(true)
	for _, status := range []int{503, 200, 200} {
		s := started(t, Config{Store: database, Ledger: &database.keys})
		testkit.Equal(t, "status", post(s, "/emails", resendMail, "Idempotency-Key", "k").Code, status)
		testkit.Equal(t, "has the one message", len(stored(t, s).Messages) == 1, status == 200)
		testkit.Must(t, s.Close())
	}
}

func TestKeyStaysTakenThroughALongStallUntilForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := unlistening(t)
		stall := inject(t, s, Fault{At: inbox.StageData, Do: "stall", For: time.Hour})
		go post(s, "/emails", resendMail, "Idempotency-Key", "k")
		testkit.Must(t, stall.Await(t.Context(), 1))
		time.Sleep(10 * claimLease)
		testkit.Equal(t, "meanwhile", post(s, "/emails", resendMail, "Idempotency-Key", "k").Code, 409)
		time.Sleep(time.Hour)
		post(s, "/emails", resendMail, "Idempotency-Key", "k")
		testkit.Equal(t, "messages", len(stored(t, s).Messages), 1)
		s.Forget()
		post(s, "/emails", resendMail, "Idempotency-Key", "k")
		testkit.Equal(t, "messages once it is forgotten", len(stored(t, s).Messages), 2)
	})
}
