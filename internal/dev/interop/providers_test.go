//go:build interop

package interop

import (
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/smtpsink"
)

const welcomeAddress, refusedAddress = "ana@example.test", "gone@example.test"

// providerDouble is a sink with its APIs and a clock. It always refuses one address.
type providerDouble struct {
	*smtpsink.Sink
	env   []string
	ahead atomic.Int64
}

func (d *providerDouble) Now() time.Time { return time.Now().Add(time.Duration(d.ahead.Load())) }

func startProviderDouble(t *testing.T) *providerDouble {
	d := new(providerDouble)
	var err error
	d.Sink, err = smtpsink.Start(smtpsink.Config{Clock: d, User: "a", Password: "token"})
	testkit.Must(t, err)
	server := httptest.NewServer(d.ProviderHandler())
	t.Cleanup(func() { d.Close(); server.Close() })
	_, err = d.Inject(smtpsink.Fault{At: inbox.StageRcpt, Do: "550", To: refusedAddress, Always: true})
	testkit.Must(t, err)
	d.env = senderEnv(d.Addr(), welcomeAddress, "t-1", "PROVIDER_URL="+server.URL, "REFUSED="+refusedAddress, "AWS_EC2_METADATA_DISABLED=true")
	return d
}

// after jumps ahead, and returns the subject or the template of each mail that has arrived.
func (d *providerDouble) after(t *testing.T, jump time.Duration, q inbox.Query) (names []string) {
	d.ahead.Add(int64(jump))
	testkit.Must(t, d.ReleaseDue())
	batch, err := d.Store().Read(t.Context(), q)
	testkit.Must(t, err)
	for _, m := range batch.Messages {
		testkit.Equal(t, "recipients", m.Envelope.To, []string{welcomeAddress})
		if names = append(names, m.Decode().Subject); m.Provider != nil {
			names[len(names)-1] += m.Provider.Template
		}
	}
	return names
}

func TestBoto3(t *testing.T) {
	t.Parallel()
	d := startProviderDouble(t)
	_, err := d.Inject(smtpsink.Fault{At: inbox.StageBody, Do: "429"})
	testkit.Must(t, err)
	testkit.Equal(t, "what boto3 read", mustRun(t, d.env, "/usr/bin/python3", appPath("python", "ses.py")),
		"True True\nThrottling\nMessageRejected\nInvalidParameterValue\nInvalidAction\n36\nSuccess MessageRejected\nSUCCESS MESSAGE_REJECTED\n")
	testkit.Equal(t, "mail", d.after(t, 0, inbox.Query{TraceID: "t-1"}), []string{"Grüße; a&b", "raw", "one", "bulk", "bulk2"})
}

func TestAnymailSends(t *testing.T) {
	t.Parallel()
	for backend, want := range map[string]string{"sendgrid": "queued queued\n", "mailgun": "queued queued\n", "postmark": "sent rejected\n"} {
		d := startProviderDouble(t)
		testkit.Equal(t, backend, mustRun(t, d.env, "/usr/bin/python3", appPath("python", "through_anymail.py"), backend), want)
		testkit.Equal(t, "held by "+backend, len(d.Held()) == 1, backend != "postmark")
		testkit.Equal(t, "mail", d.after(t, 25*time.Hour, inbox.Query{TraceID: "t-1"}), []string{"Grüße"})
	}
}

func TestSDKsScheduleAndCancel(t *testing.T) {
	t.Parallel()
	d := startProviderDouble(t)
	testkit.Equal(t, "what the SDKs read", mustRun(t, d.env, "node", appPath("node", "scheduled.mjs")), "scheduled canceled\nvalidation_error\ncancel\n")
	testkit.Equal(t, "at once", d.after(t, 0, inbox.Query{}), []string{"Hi Ana"})
	testkit.Equal(t, "after a day", d.after(t, 24*time.Hour, inbox.Query{}), []string{"Hi Ana", "outside the batch"})
	testkit.Equal(t, "after three", d.after(t, 48*time.Hour, inbox.Query{}), []string{"Hi Ana", "outside the batch", "moved"})
}

func TestSendersLogInByOAuth(t *testing.T) {
	t.Parallel()
	d := startProviderDouble(t)
	letter := writeFile(t, "mail.eml", testkit.Letter(welcomeAddress, "curl", "Hello"))
	for _, token := range []string{"token", "expired"} {
		for _, args := range [][]string{
			{"node", appPath("node", "send.mjs")},
			{"curl", "-sS", "smtp://" + d.Addr(), "-u", "a:", "--oauth2-bearer", token, "--login-options", "AUTH=OAUTHBEARER",
				"--mail-from", "a@example.test", "--mail-rcpt", welcomeAddress, "-T", letter},
		} {
			if _, stderr, exit := runProgram(t, append(d.env, "SMTP_USER=a", "SMTP_TOKEN="+token), args...); (exit == 0) != (token == "token") {
				t.Errorf("%s with %q: exit %d: %s", args[0], token, exit, stderr)
			}
		}
	}
	testkit.Equal(t, "mail", d.after(t, 0, inbox.Query{}), []string{"Confirm your e-mail", "curl"})
}
