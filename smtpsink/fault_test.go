package smtpsink

import (
	"errors"
	"net/smtp"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func inject(t *testing.T, s *Sink, f Fault) *Injection {
	t.Helper()
	injection, err := s.Inject(f)
	testkit.Must(t, err)
	return injection
}

func TestEachFaultFiresAsOftenAsAsked(t *testing.T) {
	for _, stage := range []inbox.Stage{"connect", "ehlo", "auth", "mail", "rcpt", "data", "body", "ack", "quit"} {
		for _, do := range []string{"drop", "451", "554"} {
			if stage == inbox.StageAck && do != "drop" {
				continue
			}
			t.Run(string(stage)+" "+do, func(t *testing.T) {
				s := started(t, Config{})
				injection := inject(t, s, Fault{At: stage, Do: do, Times: 2, After: 1})
				var failed []bool
				for range 4 {
					failed = append(failed, login(t, s, smtp.PlainAuth("", "a", "b", "127.0.0.1")) != nil)
				}
				testkit.Equal(t, "failures", failed, []bool{false, true, true, false})
				testkit.Equal(t, "fired", injection.Fired(), 2)
				awaitFailure(t, s, func(f inbox.Failure) bool { return f.At == stage && f.Scripted && f.Permanent == (do == "554") })
				delivered := 2
				if stage == inbox.StageAck || stage == inbox.StageQuit {
					delivered = 4
				}
				testkit.Equal(t, "messages", len(stored(t, s).Messages), delivered)
			})
		}
	}
}

func TestFaultTouchesOnlyItsRecipient(t *testing.T) {
	s := started(t, Config{})
	injection := inject(t, s, Fault{At: inbox.StageBody, Do: "550", To: "ANA@example.test", Times: 5})
	testkit.Must(t, testkit.Send(s.Addr(), "hi", bob))
	testkit.Refused(t, testkit.Send(s.Addr(), "hi", ana), "550")
	injection.Remove()
	testkit.Must(t, testkit.Send(s.Addr(), "hi", ana))
}

func TestGreylistingAndRateLimit(t *testing.T) {
	s := started(t, Config{})
	inject(t, s, Fault{Do: "greylist"})
	for _, to := range []string{ana, bob} {
		testkit.Refused(t, testkit.Send(s.Addr(), "hi", to), "451", "Greylisted")
		testkit.Must(t, testkit.Send(s.Addr(), "hi", to))
	}
	s = started(t, Config{})
	inject(t, s, Fault{Do: "rate_limit", After: 2})
	for range 2 {
		testkit.Must(t, errors.Join(testkit.Send(s.Addr(), "hi", ana), testkit.Send(s.Addr(), "hi", ana)))
		testkit.Refused(t, testkit.Send(s.Addr(), "hi", ana), "421")
	}
}

func TestStallRecordsWhetherTheSenderStayed(t *testing.T) {
	for _, stays := range []bool{true, false} {
		s := started(t, Config{})
		injection := inject(t, s, Fault{At: inbox.StageAck, Do: "stall"})
		c := greeted(t, s)
		c.say(envelope+"DATA\r\nhi\r\n.\r\n", 250, 250, 354)
		awaitFailure(t, s, at(inbox.StageAck))
		if stays {
			injection.Remove()
			c.say("QUIT\r\n", 250, 221)
			testkit.Equal(t, "failures", stored(t, s).Attempts[0].Failures, nil)
		} else {
			c.Close()
			awaitFailure(t, s, func(f inbox.Failure) bool { return f.Unheard })
		}
		testkit.Equal(t, "messages", len(stored(t, s).Messages), 1)
	}
}

func TestFaultThatCannotFireIsRefused(t *testing.T) {
	for want, f := range map[string]Fault{
		`not "helo"`: {At: "helo", Do: "drop"}, `not "250"`: {At: "mail", Do: "250"}, "use body": {At: "ack", Do: "451"},
		"not known yet": {At: "mail", Do: "drop", To: ana}, "bare address": {At: "rcpt", Do: "drop", To: "ana"},
		"negative": {At: "rcpt", Do: "drop", Times: -1}, `"for" goes with`: {At: "rcpt", Do: "drop", For: 1}, "greylisting happens": {At: "mail", Do: "greylist"},
	} {
		testkit.Refused(t, f.Validate(), want)
	}
}
