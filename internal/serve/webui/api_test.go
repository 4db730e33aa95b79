package webui

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// withAPI gives the page an API whose routes, known by the ends of their paths, have fixed answers.
// The browser tests use the real one.
func (s site) withAPI(answers map[string]string) (_ site, posted <-chan string) {
	bodies := make(chan string, 10)
	s.api = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			bodies <- name + " " + string(body)
		}
		answer, ok := answers[name]
		if !ok {
			answer = "{}"
		} else if strings.HasPrefix(answer, `{"Error"`) {
			w.WriteHeader(http.StatusBadGateway)
		}
		io.WriteString(w, answer)
	})
	return s.replica(), bodies
}

func TestAnswersAreOfferedOnlyWhereTheyCanGo(t *testing.T) {
	s := newSite(t)
	path := messagePath(s.send(order(1), ana))
	for actions, want := range map[string]string{
		``:                                "",
		`"bounce","complain","delivered"`: "Hard bounceSoft bounceComplainDelivered",
		`"bounce","complain","reply"`:     "SendReply…Out of officeHard bounceSoft bounceComplain",
	} {
		s, _ := s.withAPI(map[string]string{"replies": `{"actions":[` + actions + `]}`})
		testkit.Equal(t, actions, s.open(path, 200).Find("#answer button").Text(), want)
	}
}

func TestAnAnswerSaysWhetherTheApplicationTookIt(t *testing.T) {
	s, posted := newSite(t).withAPI(map[string]string{
		"bounce": `{"via":"smtp","person":"ana@example.test","answer":"250 <b>"}`, "reply": `{"Error":"it answered 401"}`,
	})
	path := "/ui/answer/" + s.send(order(1), ana)
	s.shows(s.page(http.MethodPost, path+"?answer=soft&recipient="+ana, 200), "body", "Soft bounce", "250 <b>")
	testkit.Contains(t, <-posted, "bounce ", `"Kind":"soft"`, `"Recipient":"ana@example.test"`)
	s.shows(s.page(http.MethodPost, path+"?answer=away", 502), "body", "it answered 401")
	testkit.Contains(t, <-posted, "reply ", `"Auto":true`)
	s.do(http.MethodPost, path+"?answer=release", 400)
}

func TestSpamScore(t *testing.T) {
	s := newSite(t)
	path := messagePath(s.send(order(1), ana)) + "?tab=spam"
	s.counts(s.open(path, 200), `.tabs [href$=spam]`, 0)
	for answer, want := range map[string]string{
		`{"IsSpam":true,"Score":7.5,"Rules":[{"Score":7.5,"Name":"LOUD","Description":"<b>"}]}`: "spam SpamAssassin scores it 7.5. +7.5<b>LOUD",
		`{"Score":0.1}`:                    "not spam SpamAssassin scores it 0.1",
		`{"Score":0,"Error":"no spamd"}`:   "gave no score: no spamd",
		`{"Error":"spamd did not answer"}`: "gave no score: spamd did not answer",
	} {
		s, _ := s.withAPI(map[string]string{"webui": `{"SpamAssassin":true}`, "sa-check": answer})
		s.shows(s.open(path, 200), ".panel", want)
	}
}

func TestALinkThatWasNotAskedIsNeitherSoundNorBroken(t *testing.T) {
	s, _ := newSite(t).withAPI(map[string]string{"link-check": `{"Links":[
		{"URL":"http://a.test/","StatusCode":200,"outcome":"ok"}, {"URL":"http://b.test/","StatusCode":404,"outcome":"broken"},
		{"URL":"http://c.test/","StatusCode":451,"Status":"not allowed","outcome":"not_checked"}]}`})
	path := "/ui/check-links/" + s.send(order(1), ana)
	s.do(http.MethodGet, path, 405)
	page := s.page(http.MethodPost, path, 200)
	s.shows(page, "li:has(.pass)", "a.test")
	s.shows(page, "li:has(.fail)", "404", "b.test")
	s.shows(page, "li:has(.unknown)", "not checkedhttp://c.test/Not allowed")
}

func TestTheFormWritesAFault(t *testing.T) {
	s, posted := newSite(t).withAPI(map[string]string{"faults": `{"faults":[{"id":"f","at":"data","do":"stall","for":86400000000000}]}`})
	page := s.submit(s.open("/ui/faults", 200).Find("#new-fault"), 200, "do", " stall", "at", "data", "to", "", "after", "2", "for", "24h", "always", "on")
	testkit.Equal(t, "request", <-posted, `faults {"after":2,"always":true,"at":"data","do":"stall","for":"24h"}`)
	s.shows(page, "#armed", "at data, once, for 24h Not fired yet")
	s.do(http.MethodPost, "/ui/faults?do=451&times=many", 400)
}
