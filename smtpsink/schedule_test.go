package smtpsink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/memnet"
	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
)

// with adds fields to a JSON object.
func with(object, fields string) string { return object[:len(object)-1] + "," + fields + "}" }

func field(t *testing.T, s *Sink, method, path, body, name string) string {
	t.Helper()
	response := call(s, method, path, body)
	var fields map[string]any
	if json.Unmarshal(response.Body.Bytes(), &fields) != nil || response.Code >= 300 {
		t.Fatalf("%s %s: %d %s", method, path, response.Code, response.Body)
	}
	return fmt.Sprint(fields[name])
}

// scheduler schedules a mail at one provider, and returns the request that cancels it.
type scheduler func(t *testing.T, s *Sink, due time.Time) (method, path, body string)

var schedulers = map[string]scheduler{
	"resend": func(t *testing.T, s *Sink, due time.Time) (string, string, string) {
		id := field(t, s, "POST", "/emails", with(resendMail, `"scheduled_at":"`+due.Format(time.RFC3339)+`"`), "id")
		return "POST", "/emails/" + id + "/cancel", ""
	},
	"sendgrid": func(t *testing.T, s *Sink, due time.Time) (string, string, string) {
		id := field(t, s, "POST", "/v3/mail/batch", "", "batch_id")
		testkit.Equal(t, "status", post(s, "/v3/mail/send", inBatch(id, due)).Code, 202)
		return "POST", "/v3/user/scheduled_sends", `{"batch_id":"` + id + `","status":"cancel"}`
	},
	"mailgun": func(t *testing.T, s *Sink, due time.Time) (string, string, string) {
		const path = "/v3/example.test/messages"
		field(t, s, "POST", path, requests[path]+"&o:deliverytime="+url.QueryEscape(due.Format(time.RFC1123Z)), "id")
		return "DELETE", "/v3/example.test/envelopes", ""
	},
}

func inBatch(id string, due time.Time) string {
	return with(requests["/v3/mail/send"], fmt.Sprintf(`"batch_id":%q,"send_at":%d`, id, due.Unix()))
}

// fate counts the mail that has arrived, is held, and was withdrawn, as a reader of the store would.
func fate(t *testing.T, s *Sink) (counts [3]int) {
	t.Helper()
	batch := stored(t, s)
	var withdrawn []string
	for _, a := range batch.Attempts {
		counts[1] += len(a.Held)
		withdrawn = append(withdrawn, a.Withdrawn...)
	}
	counts[0] = len(slices.DeleteFunc(batch.Messages, func(m inbox.Message) bool { return slices.Contains(withdrawn, m.ID) }))
	counts[2] = len(withdrawn)
	testkit.Equal(t, "mail that the sink lists as held", len(s.Held()), counts[1])
	return counts
}

func advance(t *testing.T, s *Sink, d time.Duration) {
	t.Helper()
	s.config.Clock.(*jumpingClock).jump(d)
	testkit.Must(t, s.ReleaseDue())
}

func TestScheduledMailIsHeldUntilDue(t *testing.T) {
	for name, schedule := range schedulers {
		t.Run(name, func(t *testing.T) {
			s, now := started(t, Config{Clock: new(jumpingClock)}), time.Now().Truncate(time.Second)
			method, path, body := schedule(t, s, now.Add(48*time.Hour))
			schedule(t, s, now.Add(24*time.Hour))
			advance(t, s, 23*time.Hour)
			testkit.Equal(t, "early", fate(t, s), [3]int{0, 2, 0})
			batch, err := s.Store().Read(t.Context(), inbox.Query{TraceID: "t-1"})
			if err != nil || len(batch.Attempts) != 2 || !batch.Attempts[0].Accepted() {
				t.Errorf("the trace has %+v, %v", batch.Attempts, err)
			}
			advance(t, s, 30*time.Hour)
			call(s, method, path, body) // too late
			testkit.Equal(t, "later", fate(t, s), [3]int{2, 0, 0})
			for i, m := range stored(t, s).Messages {
				testkit.Equal(t, "received after", m.Received.Sub(now), time.Duration(i+1)*24*time.Hour)
			}
		})
	}
}

func TestCancellingWithdrawsWithOrWithoutAClock(t *testing.T) {
	for name, schedule := range schedulers {
		for _, clock := range []Clock{nil, new(jumpingClock)} {
			t.Run(name, func(t *testing.T) {
				s := started(t, Config{Clock: clock, Ledger: new(ledger.Memory)})
				post(s, "/v3/example.test/messages", requests["/v3/example.test/messages"])
				method, path, body := schedule(t, s, time.Now().Add(time.Hour))
				if clock == nil {
					testkit.Equal(t, "stored at once", fate(t, s), [3]int{2, 0, 0})
					s = started(t, Config{Store: s.Store(), Ledger: s.ledger}) // a replica, or a restart
				}
				testkit.Equal(t, "class of status", call(s, method, path, body).Code/100, 2)
				if clock != nil {
					advance(t, s, 2*time.Hour)
				}
				testkit.Equal(t, "fate", fate(t, s), [3]int{1, 0, 1})
				testkit.Contains(t, transcript(stored(t, s).Attempts[1]), "cancelled: "+method+" "+path)
			})
		}
	}
}

// unreadStore is a store whose one reader is not the sink, as a run's is.
type unreadStore struct{ *inbox.Memory }

func (unreadStore) Read(context.Context, inbox.Query) (inbox.Batch, error) {
	return inbox.Batch{}, errors.New("the sink read its store")
}

func TestSinkWithoutALedgerNeverReadsItsStore(t *testing.T) {
	store := inbox.NewMemory()
	s := started(t, Config{Store: unreadStore{store}})
	for _, schedule := range schedulers {
		method, path, body := schedule(t, s, time.Now().Add(time.Hour))
		testkit.Equal(t, path, call(s, method, path, body).Code/100, 2)
	}
	id := field(t, s, "POST", "/emails", resendMail, "id")
	testkit.Equal(t, "subject", field(t, s, "GET", "/emails/"+id, "", "subject"), "Grüße")
	testkit.Equal(t, "fate", fate(t, newSink(Config{Store: store}, defaultLimits())), [3]int{1, 0, 3})

	method, path, body := schedulers["resend"](t, s, time.Now().Add(time.Hour))
	s.schedule.sent.add(new(heldAttempt), []inbox.Message{{Raw: make([]byte, sentMailBytes)}})
	testkit.Contains(t, call(s, method, path, body).Body.String(), "503", "no longer")
}

type bubbleClock struct{}

func (bubbleClock) Now() time.Time { return time.Now() }

func TestHeldMailFallsDueAsTheClockRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, _ := new(memnet.Network).Listen("")
		s, began := started(t, Config{Listener: listener, Clock: bubbleClock{}}), time.Now()
		post(s, "/emails", with(resendMail, `"scheduled_at":"in 3 days"`))
		testkit.Must(t, s.Store().Wait(t.Context(), stored(t, s).Next))
		testkit.Equal(t, "waited", time.Since(began), 72*time.Hour)
		testkit.Equal(t, "fate", fate(t, s), [3]int{1, 0, 0})
	})
}

func TestStalledAnswerDoesNotUndoARelease(t *testing.T) {
	s := started(t, Config{Clock: new(jumpingClock)})
	stall := inject(t, s, Fault{At: inbox.StageAck, Do: "stall"})
	answered := make(chan int)
	go func() { answered <- post(s, "/emails", with(resendMail, `"scheduled_at":"in 1 hour"`)).Code }()
	testkit.Must(t, stall.Await(t.Context(), 1))
	advance(t, s, 2*time.Hour)
	stall.Release()
	testkit.Equal(t, "status", <-answered, 200)
	testkit.Equal(t, "fate", fate(t, s), [3]int{1, 0, 0})
	testkit.Equal(t, "delivered", len(stored(t, s).Attempts[0].Delivered), 1)
}

func TestResendReadsAndMovesMail(t *testing.T) {
	s := started(t, Config{Clock: new(jumpingClock)})
	scheduled := with(resendMail, `"scheduled_at":"`+time.Now().Add(time.Hour).Format(time.RFC3339)+`"`)
	post(s, "/emails", scheduled)
	path := "/emails/" + s.Held()[0].Provider.MessageID
	testkit.Contains(t, call(s, "GET", path, "").Body.String(),
		`"last_event":"scheduled"`, `"subject":"Grüße"`, `"to":["`+ana+`"]`, `"bcc":["`+bob+`"]`, `"html":null`, `"name":"trace_id"`)
	field(t, s, "PATCH", path, `{"scheduled_at":"in 2 days"}`, "id")
	testkit.Equal(t, "too far", call(s, "PATCH", path, `{"scheduled_at":"in 31 days"}`).Code, 422)
	advance(t, s, 47*time.Hour)
	testkit.Equal(t, "moved", fate(t, s), [3]int{0, 1, 0})
	advance(t, s, 2*time.Hour)
	testkit.Equal(t, "event", field(t, s, "GET", path, "", "last_event"), "delivered")
	testkit.Contains(t, post(s, path+"/cancel", "").Body.String(), "422", "not scheduled")
	testkit.Contains(t, call(s, "GET", "/emails/none", "").Body.String(), "404", "not_found")

	s = started(t, Config{Clock: new(jumpingClock)})
	first := post(s, "/emails", scheduled, "Idempotency-Key", "k").Body.String()
	advance(t, s, 2*time.Hour)
	testkit.Equal(t, "a retry after the time", post(s, "/emails", scheduled, "Idempotency-Key", "k").Body.String(), first)
	advance(t, s, 23*time.Hour)
	testkit.Equal(t, "a retry after the key has expired", post(s, "/emails", scheduled, "Idempotency-Key", "k").Code, 422)
}

func TestResendTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string]time.Duration{
			"in 1 min": time.Minute, "In an Hour": time.Hour, "2 weeks from now": 336 * time.Hour, "in 30 days": 720 * time.Hour,
			"tomorrow at 9:30pm": 45*time.Hour + 30*time.Minute, "2000-01-02T03:00:00.000+02:00": 25 * time.Hour, "2000-01-02T03:00:00": 27 * time.Hour,
		} {
			s := newSink(Config{Clock: bubbleClock{}}, defaultLimits())
			field(t, s, "POST", "/emails", with(resendMail, `"scheduled_at":"`+text+`"`), "id")
			testkit.Equal(t, text, time.Until(s.Held()[0].Provider.Due), want)
		}
	})
	s := started(t, Config{})
	id := field(t, s, "POST", "/emails", with(resendMail, `"scheduled_at":"Friday at 3pm ET"`), "id")
	field(t, s, "POST", "/emails/"+id+"/cancel", "", "id")
	testkit.Equal(t, "words that are not understood", fate(t, s), [3]int{0, 0, 1})
}

func TestSendGridPausesAndResumes(t *testing.T) {
	s := started(t, Config{Clock: new(jumpingClock)})
	id := field(t, s, "POST", "/v3/mail/batch", "", "batch_id")
	const all = "/v3/user/scheduled_sends"
	status := func(method, path, body string, want int) {
		t.Helper()
		testkit.Equal(t, method+" "+path, call(s, method, path, body).Code, want)
	}
	pause := `{"batch_id":"` + id + `","status":"pause"}`
	status("POST", "/v3/mail/send", inBatch(id, time.Now().Add(time.Hour)), http.StatusAccepted)
	status("GET", "/v3/mail/batch/"+id, "", http.StatusOK)
	status("GET", "/v3/mail/batch/other", "", http.StatusBadRequest)
	status("POST", all, pause, http.StatusCreated)
	status("POST", all, pause, http.StatusBadRequest)
	status("PATCH", all+"/"+id, `{"status":"cancel"}`, http.StatusNoContent)
	status("POST", "/v3/mail/send", inBatch(id, time.Now().Add(time.Hour)), http.StatusAccepted)
	testkit.Equal(t, "cancelled", fate(t, s), [3]int{0, 0, 2})
	status("PATCH", all+"/"+id, `{"status":"pause"}`, http.StatusNoContent)
	testkit.Equal(t, "list", call(s, "GET", all, "").Body.String(), "["+pause+"]")
	advance(t, s, 5*time.Hour)
	testkit.Equal(t, "paused", fate(t, s), [3]int{0, 2, 0})
	status("DELETE", all+"/"+id, "", http.StatusNoContent)
	advance(t, s, 0)
	testkit.Equal(t, "resumed", fate(t, s), [3]int{2, 0, 0})
	testkit.Equal(t, "list", call(s, "GET", all+"/"+id, "").Body.String(), "[]")

	status("POST", "/v3/mail/send", inBatch(id, time.Now().Add(6*time.Hour)), http.StatusAccepted)
	status("POST", all, pause, http.StatusCreated)
	advance(t, s, 74*time.Hour)
	testkit.Equal(t, "expired", fate(t, s), [3]int{2, 0, 1})
}

func TestRelayHoldsWhatItsHeaderSchedules(t *testing.T) {
	due := time.Now().Add(time.Hour)
	for _, header := range []string{fmt.Sprintf(`X-SMTPAPI: {"send_at":%d}`, due.Unix()), "X-Mailgun-Deliver-By: " + due.Format(time.RFC1123Z)} {
		s, raw := started(t, Config{Clock: new(jumpingClock)}), testkit.Letter(ana, "hi", "hello", header)
		c := greeted(t, s)
		c.data(raw, 250)
		c.say("QUIT\r\n", 221)
		testkit.Equal(t, strings.Fields(header)[0], fate(t, s), [3]int{0, 1, 0})
		advance(t, s, 2*time.Hour)
		testkit.Equal(t, "bytes", string(stored(t, s).Messages[0].Raw), raw)
	}
}

func BenchmarkScheduleAndRelease(b *testing.B) {
	for _, mails := range []int{300, 3000} {
		b.Run(fmt.Sprint(mails), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				clock := new(jumpingClock)
				s := newSink(Config{Clock: clock}, defaultLimits())
				handler := s.ProviderHandler()
				body := requests[mailgunPath] + fmt.Sprint("&o:deliverytime=", time.Now().Add(time.Hour).Unix())
				for range mails {
					handler.ServeHTTP(httptest.NewRecorder(), newRequest("POST", mailgunPath, body))
				}
				clock.jump(2 * time.Hour)
				testkit.Must(b, s.ReleaseDue())
				testkit.Equal(b, "held", len(s.Held()), 0)
			}
		})
	}
}
