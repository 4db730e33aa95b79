package judge_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/scene"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

func TestMailAfterABounceOrARobotIsNamed(t *testing.T) {
	s := scene.New()
	s.Do("mail ana subject=Welcome\nexpect ana\nwait 1h\nmail ana subject=Again header=%q", "In-Reply-To: <person@test>")
	rec := s.Record()
	between := rec.Started.Add(time.Minute)
	sent := func(kind record.SentKind, person, raw string) record.Sent {
		return record.Sent{Kind: kind, Person: person + "@example.test", Time: between, Taken: between, Raw: []byte(raw + "\r\n\r\n")}
	}
	robot := sent(record.SentAutoReply, "ana", "")
	untaken := robot
	untaken.Taken = time.Time{}
	type all = []record.Sent
	for name, c := range map[string]struct {
		sent all
		want string
	}{
		"a hard bounce":                   {all{sent(record.SentHardBounce, "ana", "")}, "hard bounce"},
		"a soft bounce":                   {all{sent(record.SentSoftBounce, "ana", "")}, ""},
		"another's complaint":             {all{sent(record.SentComplaint, "bob", "")}, ""},
		"a robot that was never heard":    {all{untaken}, ""},
		"a robot with its own address":    {all{sent(record.SentAutoReply, "bob", "From: ana@example.test")}, "automatic reply"},
		"a robot, then a reply":           {all{robot, sent(record.SentReply, "ana", "Message-ID: <person@test>")}, ""},
		"a robot, then a mail":            {all{robot, sent(record.SentMail, "ana", "Message-ID: <person@test>")}, ""},
		"a robot, then an unheeded reply": {all{robot, sent(record.SentReply, "ana", "Message-ID: <other@test>")}, "automatic reply"},
	} {
		rec.Sent = c.sent
		got := ""
		for _, check := range judge.Judge(rec).Checks {
			if what, ok := strings.CutPrefix(check.Name, "no mail after the "); ok {
				got += what
				testkit.Equal(t, name+" is a side effect", check.SideEffect, true)
			}
		}
		testkit.Equal(t, name, got, c.want)
	}
}

func TestMailThatTheApplicationNeverFetchesIsUnknown(t *testing.T) {
	for taken, want := range map[time.Time]record.Status{{}: record.Unknown, time.Unix(1, 0): record.Pass} {
		check := judge.Judge(&record.Record{
			Steps: []record.Step{{Kind: record.StepReply, Checks: []record.Check{{Status: record.Pass}}}},
			Sent:  []record.Sent{{Kind: record.SentReply, Step: 1, Via: "mailbox", Taken: taken}},
		}).Checks[0]
		testkit.Equal(t, "status", check.Status, want)
	}
	sent := record.Sent{Kind: record.SentReply, Via: "mailbox"}
	testkit.Equal(t, "wanted", judge.WantsTaken(sent), "the application reads the reply from its mailbox")
	sent.To = []string{"shop@example.test"}
	testkit.Contains(t, judge.WantsTaken(sent), "the reply, sent to shop@example.test, from")
}
