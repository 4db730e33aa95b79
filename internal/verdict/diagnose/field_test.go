package diagnose_test

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

const ana, bob, cy = "ana@example.test", "bob@example.test", "cy@example.test"

// scene builds what a sink and a log would hold, on a clock that the test moves.
type scene struct {
	diagnose.Input
	now  time.Time
	host string
}

func newScene() *scene {
	return &scene{Input: diagnose.Input{Window: diagnose.DefaultWindow}, now: time.Date(2026, 11, 1, 5, 30, 0, 0, time.UTC), host: "app-1"}
}

func (s *scene) wait(d time.Duration) { s.now = s.now.Add(d) }

// mail is one SMTP transaction. A refused recipient gets nothing.
func (s *scene) mail(to, messageID, subject, body string, failures ...inbox.Failure) {
	s.wait(time.Millisecond)
	id, named := strconv.Itoa(len(s.Attempts)), strings.Split(to, ",")
	attempt := inbox.Attempt{ID: id, Via: inbox.ViaSMTP, Connection: id, Helo: s.host, Peer: "127.0.0.1:" + id, Started: s.now, Ended: s.now, Envelope: inbox.Envelope{To: named}, Failures: failures}
	accepted := slices.DeleteFunc(slices.Clone(named), func(to string) bool {
		return slices.ContainsFunc(failures, func(f inbox.Failure) bool { return f.Recipient == to || f.At == inbox.StageBody })
	})
	headers := []string{"X-Trace-ID: t1"}
	if messageID != "" {
		headers = append(headers, "Message-ID: <"+messageID+">")
	}
	raw := []byte(testkit.Letter(to, subject, body, headers...))
	if len(accepted) > 0 {
		attempt.Delivered = []string{"m" + id}
		s.Messages = append(s.Messages, inbox.Message{ID: "m" + id, Via: inbox.ViaSMTP, Attempt: id, Received: s.now, Envelope: inbox.Envelope{To: accepted}, Raw: raw})
	} else if failures[0].At == inbox.StageBody {
		attempt.Body = raw
	}
	s.Attempts = append(s.Attempts, attempt)
}

func (s *scene) log(line record.Evidence) {
	s.wait(time.Millisecond)
	line.TraceID, line.Time = "t1", s.now
	s.Evidence = append(s.Evidence, line)
}

func (s *scene) event(id string) { s.log(record.Evidence{Kind: record.KindEvent, ID: id}) }

func (s *scene) decision(id, event, action string) {
	s.log(record.Evidence{Kind: record.KindDecision, ID: id, Parent: event, Action: action})
}

func (s *scene) command(id, decision, action string, to ...string) {
	s.log(record.Evidence{Kind: record.KindCommand, ID: id, Parent: decision, Action: action, Recipients: to})
}

func (s *scene) chain(to ...string) {
	s.event("e")
	s.decision("d", "e", "remind")
	s.command("c", "d", "remind", to...)
}

// send is a reminder with its line.
func (s *scene) send(command, to string, attempt int, result record.SendResult, failures ...inbox.Failure) {
	id := fmt.Sprintf("%d@app", len(s.Attempts))
	s.mail(to, id, "Reminder", fmt.Sprintf("Open https://%s.example.test/r?token=%x", s.host, sha256.Sum256([]byte(id))), failures...)
	s.log(record.Evidence{Kind: record.KindSend, Parent: command, MessageID: id, Recipients: strings.Split(to, ","), Attempt: attempt, Worker: s.host, Result: result})
}

func (s *scene) sent(command, to string) { s.send(command, to, 1, record.SendAccepted) }

var (
	lostAck    = inbox.Failure{At: inbox.StageAck, Unheard: true}
	failedQuit = inbox.Failure{At: inbox.StageQuit}
)

func refused(to string, code int) inbox.Failure {
	return inbox.Failure{At: inbox.StageRcpt, Recipient: to, Code: code, Permanent: code >= 500}
}

// twoHosts sends one command from two machines.
func twoHosts(apart time.Duration) func(*scene) {
	return func(s *scene) {
		s.chain(ana)
		s.sent("c", ana)
		s.wait(apart)
		s.host = "app-2"
		s.sent("c", ana)
	}
}

// eventTwice handles one event twice, an hour apart.
func eventTwice(s *scene) {
	for _, n := range []string{"1", "2"} {
		s.event("e")
		s.decision("d"+n, "e", "remind")
		s.command("c"+n, "d"+n, "remind", ana)
		s.sent("c"+n, ana)
		s.wait(time.Hour)
	}
}

var fieldCases = []struct {
	name  string
	cause record.Cause
	play  func(*scene)
}{
	{"D1 the reply to the dot is lost", record.LostAck, func(s *scene) {
		s.chain(ana)
		s.send("c", ana, 1, record.SendUnknown, lostAck)
		s.wait(10 * time.Second)
		s.send("c", ana, 2, record.SendAccepted)
	}},
	{"D2 a failed QUIT counts as a failed send", record.ExecutorRetry, func(s *scene) {
		s.chain(ana)
		s.send("c", ana, 1, record.SendFailed, failedQuit)
		s.send("c", ana, 2, record.SendAccepted)
	}},
	{"D3 one bad recipient replays the job", record.BatchReplay, func(s *scene) {
		s.chain(ana, bob)
		for round := range 2 {
			s.send("c", ana+","+bob, round+1, record.SendFailed, refused(bob, 550))
			s.wait(5 * time.Minute)
		}
	}},
	{"D4 recording the send fails", record.ExecutorRetry, func(s *scene) {
		s.chain(ana)
		s.send("c", ana, 1, record.SendFailed)
		s.wait(30 * time.Second)
		s.send("c", ana, 2, record.SendAccepted)
	}},
	{"D5 replicas read the same row", record.ConcurrentWorkers, twoHosts(0)},
	{"D6 peers do not learn of each other's send", record.ConcurrentWorkers, twoHosts(15 * time.Second)},
	{"D7 a queue delivers again", record.CallbackReplay, eventTwice},
	{"D8 a handler is registered twice", record.AgentRetry, func(s *scene) {
		s.chain(ana)
		s.sent("c", ana)
		s.decision("d2", "e", "remind")
		s.command("c2", "d2", "remind", ana)
		s.sent("c2", ana)
	}},
	{"D9 recipients pile up", record.RecipientOverlap, func(s *scene) {
		s.mail(ana, "1@app", "Your invoice", "Dear Ana, you owe 10.")
		s.mail(ana+","+bob, "2@app", "Your invoice", "Dear Bob, you owe 20.")
	}},
	{"D10 one person has two roles", record.RecipientOverlap, func(s *scene) {
		s.chain(ana, ana)
		s.sent("c", ana)
		s.sent("c", ana)
	}},
	{"D11 a batch restarts from the top", record.BatchReplay, func(s *scene) {
		s.chain(ana, bob, cy)
		for round := range 2 {
			s.send("c", ana, round+1, record.SendAccepted)
			s.send("c", bob, round+1, record.SendAccepted)
			s.wait(time.Minute)
		}
	}},
	{"D12 a scheduler fires twice as the clocks go back", record.CallbackReplay, eventTwice},
	{"D13 a restored snapshot sends again", record.ConcurrentWorkers, twoHosts(6 * time.Hour)},
	{"D14 a tool call is retried without a key", record.ExecutorRetry, func(s *scene) {
		s.chain(ana)
		s.sent("c", ana)
		s.wait(30 * time.Second)
		s.command("c2", "d", "remind", ana)
		s.sent("c2", ana)
	}},
}

func TestFieldCases(t *testing.T) {
	for _, c := range fieldCases {
		t.Run(c.name, func(t *testing.T) {
			s := newScene()
			c.play(s)
			groups := diagnose.Duplicates(s.Input)
			if len(groups) == 0 || groups[0].Recipient != ana || groups[0].Copies != 2 || groups[0].Cause != c.cause {
				t.Fatalf("got %+v", groups)
			}
			testkit.Contains(t, diagnose.Describe(groups[0]), "because", "remedy")
			if strings.HasPrefix(c.name, "D11") {
				testkit.Equal(t, "missing", groups[0].Missing, []string{cy})
			}
			random := testkit.Seeded()
			for range 10 {
				random.Shuffle(len(s.Evidence), reflect.Swapper(s.Evidence))
				random.Shuffle(len(s.Messages), reflect.Swapper(s.Messages))
				testkit.Equal(t, "in another order", diagnose.Duplicates(s.Input), groups)
			}

			neverWrong := func(with string) {
				for _, g := range diagnose.Duplicates(s.Input) {
					if g.Cause != c.cause && (g.Cause != record.Undetermined || !slices.Contains(g.Candidates, c.cause) || g.Decider == "") {
						t.Errorf("%s: %s", with, diagnose.Describe(g))
					}
				}
				testkit.Equal(t, "groups "+with, len(diagnose.Duplicates(s.Input)), len(groups))
			}
			s.Evidence = nil
			neverWrong("without the log")
			s.Attempts = nil
			neverWrong("with mail alone")
		})
	}
}

func TestLookAlikesAreNotFlagged(t *testing.T) {
	for name, play := range map[string]func(*scene){
		"one Message-ID to two people": func(s *scene) { s.mail(ana, "1@app", "News", "hi"); s.mail(bob, "1@app", "News", "hi") },
		"no Message-IDs":               func(s *scene) { s.mail(ana, "", "Welcome", "hi"); s.mail(ana, "", "Receipt", "thanks") },
		"order 41 and order 42": func(s *scene) {
			s.mail(ana, "1@app", "Shipped", "Order 41")
			s.mail(ana, "2@app", "Shipped", "Order 42")
		},
		"outside the window": func(s *scene) {
			s.mail(ana, "1@app", "Daily", "hi")
			s.wait(25 * time.Hour)
			s.mail(ana, "2@app", "Daily", "hi")
		},
		"two actions from one event": func(s *scene) {
			s.event("e")
			for _, action := range []string{"receipt", "review"} {
				s.decision("d-"+action, "e", action)
				s.command("c-"+action, "d-"+action, action, ana)
				s.mail(ana, action+"@app", action, "Your "+action)
				s.log(record.Evidence{Kind: record.KindSend, Parent: "c-" + action, MessageID: action + "@app"})
			}
		},
		"two resets that the test asked for": func(s *scene) {
			s.mail(ana, "1@app", "Reset", "Your code is 123456")
			s.mail(ana, "2@app", "Reset", "Your code is 654321")
			testkit.Equal(t, "groups if nobody asked", len(diagnose.Duplicates(s.Input)), 1)
			s.Claimed = map[record.Delivery]bool{{Message: "m0", Recipient: ana}: true, {Message: "m1", Recipient: ana}: true}
		},
		"two events": func(s *scene) {
			for _, n := range []string{"1", "2"} {
				s.event("e" + n)
				s.decision("d"+n, "e"+n, "remind")
				s.command("c"+n, "d"+n, "remind", ana)
				s.sent("c"+n, ana)
			}
		},
		"D15 one delivery, read from two folders": func(s *scene) {
			raw := []byte(testkit.Letter(ana, "News", "hi", "Message-ID: <1@app>", "Received: from a by b id 7; Sun, 01 Nov 2026 05:30:00 +0000"))
			s.Messages = []inbox.Message{{ID: "1", Via: inbox.ViaFile, Location: "inbox/1.eml", Raw: raw}, {ID: "2", Via: inbox.ViaFile, Location: "all/1.eml", Raw: raw}}
		},
	} {
		s := newScene()
		play(s)
		testkit.Equal(t, name, diagnose.Duplicates(s.Input), nil)
	}
}

func TestDescription(t *testing.T) {
	s := newScene()
	eventTwice(s)
	testkit.Golden(t, "testdata/callback_replay.golden", diagnose.Describe(diagnose.Duplicates(s.Input)[0]))
}

func TestConduct(t *testing.T) {
	atBody := func(code int) inbox.Failure {
		return inbox.Failure{At: inbox.StageBody, Code: code, Permanent: code >= 500}
	}
	for _, c := range []struct {
		name    string
		first   inbox.Failure
		again   bool
		drained bool
		want    []record.Status
	}{
		{"a 5xx is retried", atBody(554), true, true, []record.Status{record.Fail}},
		{"a 5xx is heeded", atBody(554), false, true, []record.Status{record.Pass}},
		{"a 4xx is retried", atBody(451), true, true, []record.Status{record.Pass}},
		{"a 4xx is given up", atBody(451), false, true, []record.Status{record.Fail}},
		{"a 4xx may yet be retried", atBody(451), false, false, nil},
		{"a failed QUIT is retried", failedQuit, true, true, []record.Status{record.Fail}},
		{"a failed QUIT is ignored", failedQuit, false, true, []record.Status{record.Pass}},
	} {
		s := newScene()
		if s.mail(ana, "1@app", "Hi", "hi", c.first); c.again {
			s.mail(ana, "1@app", "Hi", "hi")
		}
		var got []record.Status
		_, checks := diagnose.Diagnose(s.Input, c.drained)
		for _, check := range checks {
			got = append(got, check.Status)
		}
		testkit.Equal(t, c.name, got, c.want)
	}
}

func TestTheFullestVersionOfAnAttemptCounts(t *testing.T) {
	s := newScene()
	s.mail(ana, "1@app", "Hi", "hi", lostAck)
	s.mail(ana, "2@app", "Hi", "hi")
	early := s.Attempts[0]
	early.Failures = nil
	for _, attempts := range [][]inbox.Attempt{append([]inbox.Attempt{early}, s.Attempts...), append(s.Attempts[:2:2], early)} {
		var c diagnose.Collector
		for _, m := range slices.Concat(s.Messages, s.Messages) {
			c.AddMessage(diagnose.NewDigest(m))
		}
		for _, attempt := range attempts {
			c.AddAttempt(attempt)
		}
		group := c.Report("").Duplicates[0]
		testkit.Equal(t, "cause and copies", fmt.Sprint(group.Cause, " ", group.Copies), "lost_ack 2")
	}
}

func TestOnlyTheFirstMissingRecipientsAreListed(t *testing.T) {
	for others, warnings := range map[int]int{100: 1, 101: 2} {
		s, to := newScene(), []string{ana}
		for i := range others {
			to = append(to, fmt.Sprintf("user%d@example.test", i))
		}
		s.chain(to...)
		s.sent("c", ana)
		s.sent("c", ana)
		group := diagnose.Duplicates(s.Input)[0]
		testkit.Equal(t, "missing and warnings", [2]int{len(group.Missing), len(group.Warnings)}, [2]int{100, warnings})
	}
}
