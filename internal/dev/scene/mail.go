package scene

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// mail adds an attempt, and its message unless that was refused. It returns the ID that a sender would log.
//
//	id, subject, body, trace, header, date   are of the message; by default it has a Message-ID of its own
//	fail=STAGE[:CODE][:NAME][:left][:real]   fails it, by a fault unless it is real; several are joined by +
//	host, conn, began                        are of the attempt
//	via=api                                  with template, due, and state=held, withdrawn or suppressed
//	via=file or imap                         has no attempt; in= is its location, and received= its time
func (s *Scene) mail(st statement) string {
	n := strconv.Itoa(len(s.rec.Attempts) + len(s.rec.Messages))
	named, id := addresses(st.word(0)), st.or("id", n+"@app")
	m := inbox.Message{
		ID: "m" + n, Via: inbox.Via(st.or("via", "smtp")), Received: s.time(st.or("received", "0s")), Location: st.keys["in"],
		Raw: s.letter(st, named, id),
	}
	if m.Via == inbox.ViaFile || m.Via == inbox.ViaIMAP {
		s.rec.Messages = append(s.rec.Messages, m)
		return id
	}
	if m.Via == inbox.ViaAPI {
		id = "p" + n
		m.Provider = &inbox.Provider{Name: "resend", MessageID: id, Template: st.keys["template"], Scheduled: st.keys["due"], Due: s.time(st.keys["due"])}
	}
	attempt := inbox.Attempt{
		ID: "a" + n, Via: m.Via, Connection: st.or("conn", n), Helo: st.or("host", "app-1"), Peer: "127.0.0.1:1" + n,
		Started: s.time(st.or("began", "-100us")), Ended: s.now, Envelope: inbox.Envelope{To: named},
		Failures: failures(st.keys["fail"]), Provider: m.Provider,
	}
	m.Attempt, m.Envelope.To = attempt.ID, accepted(named, attempt.Failures)
	switch state := st.keys["state"]; {
	case len(m.Envelope.To) == 0:
		if slices.ContainsFunc(attempt.Failures, func(f inbox.Failure) bool { return f.At == inbox.StageBody }) {
			attempt.Body = m.Raw
		}
	case state == "held":
		attempt.Held = []inbox.HeldMail{{ID: m.ID, To: named, Due: m.Provider.Due}}
	case state == "suppressed":
		attempt.Suppressed = true
	default:
		attempt.Delivered = []string{m.ID}
		if state == "withdrawn" {
			attempt.Withdrawn = attempt.Delivered
		}
		s.rec.Messages = append(s.rec.Messages, m)
	}
	s.rec.Attempts = append(s.rec.Attempts, attempt)
	return id
}

func (s *Scene) letter(st statement, to []string, id string) []byte {
	var headers []string
	for _, header := range [][2]string{{"Message-ID: <%s>", id}, {"X-Trace-ID: %s", st.or("trace", "t1")}, {"Date: %s", st.keys["date"]}, {"%s", st.keys["header"]}} {
		if header[1] != "" {
			headers = append(headers, fmt.Sprintf(header[0], header[1]))
		}
	}
	return []byte(testkit.Letter(strings.Join(to, ", "), st.or("subject", "Reminder"), st.or("body", "Hello"), headers...))
}

func failures(text string) []inbox.Failure {
	var list []inbox.Failure
	for one := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '+' }) {
		parts := strings.Split(one, ":")
		f := inbox.Failure{At: inbox.Stage(parts[0]), Text: "no", Scripted: true}
		for _, part := range parts[1:] {
			code, err := strconv.Atoi(part)
			switch {
			case err == nil:
				f.Code, f.Permanent = code, code/100 != 4 || code == http.StatusUnprocessableEntity
			case part == "left":
				f.Unheard = true
			case part == "real":
				f.Scripted = false
			default:
				f.Recipient = addresses(part)[0]
			}
		}
		list = append(list, f)
	}
	return list
}

func accepted(named []string, failures []inbox.Failure) []string {
	return slices.DeleteFunc(slices.Clone(named), func(to string) bool {
		return slices.ContainsFunc(failures, func(f inbox.Failure) bool {
			aside := f.At == inbox.StageAck || f.At == inbox.StageQuit || f.At == inbox.StageCommand
			return !aside && (f.Recipient == "" || f.Recipient == to)
		})
	})
}
