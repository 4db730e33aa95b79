package imapserve

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/smtpsink"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ana, bob = "ana@example.test", "bob@example.test"

type fixture struct {
	*Server
	t    *testing.T
	sink *smtpsink.Sink
}

func start(t *testing.T, config Config, dir string) (f fixture, stop func()) {
	t.Helper()
	s, err := store.Open(store.Options{Dir: dir})
	config.Store = s
	testkit.Must(t, err)
	sink, err := smtpsink.Start(smtpsink.Config{Store: s})
	testkit.Must(t, err)
	server, err := Start(config)
	testkit.Must(t, err)
	stop = sync.OnceFunc(func() { testkit.Must(t, errors.Join(server.Close(), sink.Close(), s.Close())) })
	t.Cleanup(stop)
	return fixture{server, t, sink}, stop
}

func (f fixture) send(to, subject, body string, headers ...string) {
	f.t.Helper()
	testkit.Must(f.t, testkit.Send(f.sink.Addr(), testkit.Letter(to, subject, body, headers...), to))
}

// client speaks IMAP as text, so that the tests show the wire.
type client struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func (f fixture) dial() client {
	f.t.Helper()
	conn, err := net.Dial("tcp", f.Addr())
	testkit.Must(f.t, err)
	f.t.Cleanup(func() { conn.Close() })
	testkit.Must(f.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return client{f.t, conn, bufio.NewReader(conn)}
}

func (f fixture) open(user string) client {
	f.t.Helper()
	c := f.dial()
	c.want("LOGIN "+user+" any", "a OK")
	c.want("SELECT INBOX", "a OK")
	return c
}

func (c client) until(prefix string) string {
	c.t.Helper()
	var all string
	for {
		line, err := c.in.ReadString('\n')
		if all += line; err != nil {
			c.t.Fatalf("%v before %q, after:\n%s", err, prefix, all)
		} else if strings.HasPrefix(line, prefix) {
			return all
		}
	}
}

func (c client) want(command string, parts ...string) string {
	c.t.Helper()
	fmt.Fprintf(c.conn, "a %s\r\n", command)
	reply := c.until("a ")
	testkit.Contains(c.t, reply, parts...)
	return reply
}

func TestAnAddressSeesOnlyItsMail(t *testing.T) {
	f, _ := start(t, Config{}, "")
	f.send(ana, "one", "x")
	f.send(bob, "two", "x")
	f.open("ANA@example.test").want("FETCH 1:* ENVELOPE", `"one"`)
	for user, count := range map[string]int{ana: 1, "diana@example.test": 0, "anyone": 2} {
		f.open(user).want("STATUS INBOX (MESSAGES)", "MESSAGES "+strconv.Itoa(count))
	}
}

func TestCredentials(t *testing.T) {
	f, _ := start(t, Config{User: "qa", Password: "s3cret"}, "")
	for login, reply := range map[string]string{"qa s3cret": "a OK", ana + " s3cret": "a OK", "qa wrong": "a NO", ana + " wrong": "a NO", "other s3cret": "a NO"} {
		f.dial().want("LOGIN "+login, reply)
	}
	f.dial().want("SELECT INBOX", "a BAD")
}

func TestSearch(t *testing.T) {
	f, _ := start(t, Config{}, "")
	f.send(ana, "=?utf-8?q?Gr=C3=BC=C3=9Fe?= inside", "aW52b2ljZQ==", "Content-Transfer-Encoding: base64", "Date: Sun, 01 Mar 2026 23:00:00 -0500")
	f.send(bob, "Reset", strings.Repeat("long ", 100), "X-Trace-ID: t1")
	f.send(ana, "Reset", "short")
	c := f.open("all")
	c.want(`STORE 3 +FLAGS (\Seen done)`, "a OK")
	for criteria, found := range map[string]string{
		"ALL": " 1 2 3", "TO bob": " 2", "SUBJECT reset": " 2 3", "BODY invoice": " 1", "BODY reset": "", "TEXT inside": " 1",
		"HEADER X-Trace-ID t1": " 2", "UNSEEN": " 1 2", "KEYWORD done": " 3", "LARGER 400": " 2", "NOT TO ana": " 2",
		"OR SEEN TO bob": " 2 3", "SENTON 1-Mar-2026": " 1", "BEFORE 1-Jan-2000": "", "SINCE 1-Jan-2000 2:*": " 2 3", "1,9:*": " 1 3",
	} {
		c.want("SEARCH "+criteria, "* SEARCH"+found+"\r\n")
	}
}

func TestSectionsAreTheBytesAsSent(t *testing.T) {
	f, _ := start(t, Config{}, "")
	f.send(ana, "parts", "--b\n\nfirst\n--b\nContent-Type: message/rfc822\n\nSubject: inner\n\nsecond\n--b--", "Content-Type: multipart/mixed; boundary=b")
	c := f.open(ana)
	for section, want := range map[string]string{
		"[1]": "first", "[2.1]": "second", "[2.HEADER]": "Subject: inner\r\n\r\n", "[2.MIME]": "Content-Type: message/rfc822\r\n\r\n",
		"[HEADER.FIELDS (subject)]": "Subject: parts\r\n\r\n", "[]<6.4>": "shop", "[7]": "", "[TEXT]<0.3>": "--b",
	} {
		c.want("FETCH 1 BODY.PEEK"+section, fmt.Sprintf("{%d}\r\n%s)", len(want), want))
	}
	c.want("FETCH 1 (FLAGS BODYSTRUCTURE)", "FLAGS ()", `"inner"`, `"mixed"`)
	c.want("FETCH 1 BODY[]", `\Seen`)
}

func TestOthersHearOfFlagsAndExpunges(t *testing.T) {
	f, _ := start(t, Config{}, "")
	for _, subject := range []string{"one", "two", "three"} {
		f.send(ana, subject, "x")
	}
	c, other := f.open(ana), f.open("all")
	c.want(`STORE 2 +FLAGS (\Deleted)`, `* 2 FETCH (FLAGS (\Deleted))`)
	other.want("NOOP", "* 2 FETCH", `\Deleted`)
	c.want("EXPUNGE", "* 2 EXPUNGE")
	if reply := other.want("FETCH 3 ENVELOPE", `"three"`); strings.Contains(reply, "EXPUNGE") {
		t.Errorf("a FETCH may not renumber:\n%s", reply)
	}
	other.want("NOOP", "* 2 EXPUNGE")
	other.want("FETCH 2 ENVELOPE", `"three"`)
}

func TestIdleAnnouncesMail(t *testing.T) {
	f, _ := start(t, Config{}, "")
	c := f.open(ana)
	fmt.Fprint(c.conn, "a IDLE\r\n")
	c.until("+")
	f.send(bob, "not hers", "x")
	f.send(ana, "hers", "x")
	testkit.Equal(t, "announcement", c.until("*"), "* 1 EXISTS\r\n")
	fmt.Fprint(c.conn, "DONE\r\n")
	c.until("a OK")
}

func TestUIDsAndFlagsOutliveARestart(t *testing.T) {
	dir, validity := t.TempDir(), regexp.MustCompile(`UIDVALIDITY \d+`)
	f, stop := start(t, Config{}, dir)
	f.send(ana, "one", "x")
	f.send(ana, "two", "x")
	c := f.open(ana)
	c.want(`STORE 1 +FLAGS (\Deleted)`)
	c.want(`STORE 2 +FLAGS (\Flagged)`)
	c.want("EXPUNGE")
	before, valid := c.want("FETCH 1:* (UID FLAGS)", `\Flagged`), validity.FindString(c.want("STATUS INBOX (UIDVALIDITY)"))
	stop()

	f, _ = start(t, Config{}, dir)
	c = f.open(ana)
	testkit.Equal(t, "messages", c.want("FETCH 1:* (UID FLAGS)"), before)
	c.want("STATUS INBOX (UIDVALIDITY)", valid+")")
}

func TestClientsCannotMakeMail(t *testing.T) {
	f, _ := start(t, Config{}, "")
	f.send(ana, "one", "x")
	c := f.open(ana)
	for _, command := range []string{"COPY 1 INBOX", "APPEND INBOX {1+}\r\nx", "CREATE Other", "SELECT Other"} {
		c.want(command, "a NO", "INBOX is the only folder")
	}
	c.want("EXAMINE INBOX", "* 1 EXISTS")
	c.want(`STORE 1 +FLAGS (\Deleted)`, "a NO")
	c.want("FETCH 1 BODY[]", "a OK")
	c.want("FETCH 1 FLAGS", "FLAGS ()")
}

func TestLimitOfConnections(t *testing.T) {
	f, _ := start(t, Config{MaxConnections: 1}, "")
	f.open(ana)
	testkit.Contains(t, f.dial().until("* BYE"), "limit of 1 connections")
}

func TestTheReaderReadsIt(t *testing.T) {
	f, _ := start(t, Config{}, "")
	mailbox, err := inbox.OpenIMAP(t.Context(), inbox.IMAPConfig{Addr: f.Addr(), User: ana, Password: "any"})
	testkit.Must(t, err)
	defer mailbox.Close()
	f.send(ana, "one", "x")
	testkit.Must(t, mailbox.Wait(t.Context(), 0))
	batch, err := mailbox.Read(t.Context(), inbox.Query{})
	testkit.Must(t, err)
	testkit.Equal(t, "bytes", string(batch.Messages[0].Raw), testkit.Letter(ana, "one", "x"))
}

func TestATokenStandsInForThePassword(t *testing.T) {
	f, _ := start(t, Config{Password: "s3cret"}, "")
	f.send(bob, "not hers", "x")
	for mechanism, form := range map[string]string{"XOAUTH2": "user=%s\x01auth=Bearer %s\x01\x01", "OAUTHBEARER": "n,a=%s,\x01auth=Bearer %s\x01\x01"} {
		login := func(token string) string {
			return "AUTHENTICATE " + mechanism + " " + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, form, ana, token))
		}
		c := f.dial()
		c.want("CAPABILITY", "AUTH="+mechanism)
		c.want(login("wrong")+"\r\nAQ==", "a NO")
		c.want(login("s3cret"), "a OK")
		c.want("SELECT INBOX", "* 0 EXISTS")
	}
}

func TestUIDValidityRisesWithEachNewStore(t *testing.T) {
	before := 0
	for range 4 {
		f, stop := start(t, Config{}, "")
		validity, err := strconv.Atoi(regexp.MustCompile(`UIDVALIDITY (\d+)`).FindStringSubmatch(f.open(ana).want("STATUS INBOX (UIDVALIDITY)"))[1])
		if stop(); err != nil || validity <= before {
			t.Errorf("after %d came %d", before, validity)
		}
		before = validity
	}
}

func TestIdlersShareAMailboxAndEachHearsAll(t *testing.T) {
	f, _ := start(t, Config{}, "")
	f.send(ana, "one", "x")
	f.send(ana, "two", "x")
	idlers := []client{f.open(ana), f.open(ana), f.open("all")}
	for _, c := range idlers {
		fmt.Fprint(c.conn, "a IDLE\r\n")
		c.until("+")
	}
	hear := func(news string) {
		for _, c := range idlers {
			c.until(news)
		}
	}
	other := f.open(ana)
	other.want(`STORE 2 +FLAGS.SILENT (\Deleted)`, "a OK")
	hear("* 2 FETCH")
	other.want("EXPUNGE", "* 2 EXPUNGE")
	hear("* 2 EXPUNGE")
	f.send(ana, "three", "x")
	hear("* 2 EXISTS")
}

func TestSearchOfManyUsesTheIndexAndMissesNothing(t *testing.T) {
	f, _ := start(t, Config{}, "")
	for range 20 {
		f.send(ana, "filler", "filler")
	}
	var image strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&image, "x%04d\n", i)
	}
	f.send(ana, "Markup", `<p style="color:red">Hi <img src="pixel.gif"></p>`, "Content-Type: text/html", "X-Job: nightly-7")
	f.send(ana, "Large", `<img alt="`+image.String()+`">`, "Content-Type: text/html")
	f.send(bob, "Markup", "color:red")
	c := f.open(ana)
	for criteria, found := range map[string]string{
		`BODY "color:red"`: " 21", "TEXT pixel.gi": " 21", "SUBJECT arku": " 21", "HEADER X-Job ly-7": " 21", `HEADER X-Job ""`: " 21",
		"BODY x4999": " 22", "BODY nightly": "", "20:* NOT BODY filler": " 21 22", "UNSEEN TEXT hi": " 21",
	} {
		c.want("SEARCH "+criteria, "* SEARCH"+found+"\r\n")
	}
}
