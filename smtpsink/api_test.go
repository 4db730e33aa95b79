package smtpsink

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func newRequest(method, target, body string, headers ...string) *http.Request {
	request := httptest.NewRequest(method, target, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	if strings.Contains(target, "messages") || strings.HasPrefix(body, "Action=") {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return request
}

func call(s *Sink, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	s.ProviderHandler().ServeHTTP(response, newRequest(method, "http://127.0.0.1"+path, body, headers...))
	return response
}

func post(s *Sink, path, body string, headers ...string) *httptest.ResponseRecorder {
	return call(s, http.MethodPost, path, body, headers...)
}

const (
	resendMail = `{"from":"shop@example.test","to":"ana@example.test","bcc":["bob@example.test"],"subject":"Grüße","text":"hello","headers":{"X-Kind":"a"},
		"tags":[{"name":"trace_id","value":"t-1"}],"attachments":[{"filename":"a.txt","content":"aGk="}]}`
	postmarkMail = `{"From":"shop@example.test","To":"ana@example.test","Bcc":"bob@example.test","Subject":"Grüße","TextBody":"hello","Headers":[{"Name":"X-Kind","Value":"a"}],
		"Metadata":{"trace_id":"t-1"},"Attachments":[{"Name":"a.txt","Content":"aGk=","ContentType":"text/plain"}]}`
)

var requests = map[string]string{
	"/v3/mail/send": `{"from":{"email":"shop@example.test"},"subject":"Grüße","personalizations":[{"to":[{"email":"ana@example.test"}],"bcc":[{"email":"bob@example.test"}],
		"custom_args":{"trace_id":"t-1"}}],"headers":{"X-Kind":"a"},"content":[{"type":"text/plain","value":"hello"}],"attachments":[{"filename":"a.txt","content":"aGk="}]}`,
	"/v2/email/outbound-emails": `{"FromEmailAddress":"shop@example.test","Destination":{"ToAddresses":["ana@example.test"],"BccAddresses":["bob@example.test"]},
		"EmailTags":[{"Name":"trace_id","Value":"t-1"}],"Content":{"Simple":{"Subject":{"Data":"Grüße"},"Body":{"Text":{"Data":"hello"}},
		"Headers":[{"Name":"X-Kind","Value":"a"}],"Attachments":[{"FileName":"a.txt","RawContent":"aGk="}]}}}`,
	"/": "Action=SendEmail&Source=shop@example.test&Destination.ToAddresses.member.1=ana@example.test&Destination.BccAddresses.member.1=bob@example.test" +
		"&Message.Subject.Data=Grüße&Message.Body.Text.Data=hello&Tags.member.1.Name=trace_id&Tags.member.1.Value=t-1",
	"/emails": resendMail, "/emails/batch": "[" + resendMail + "]",
	"/email": postmarkMail, "/email/batch": "[" + postmarkMail + "]",
	"/v3/example.test/messages": "from=shop@example.test&to=ana@example.test&bcc=bob@example.test&subject=Grüße&text=hello&h:X-Kind=a&v:trace_id=t-1",
}

func TestEachProviderDelivers(t *testing.T) {
	for path, body := range requests {
		t.Run(path, func(t *testing.T) {
			s := started(t, Config{})
			testkit.Equal(t, "class of status", post(s, path, body, "Authorization", "Bearer top-secret", "X-Postmark-Server-Token", "top-secret").Code/100, 2)
			batch := stored(t, s)
			m, c := batch.Messages[0], batch.Messages[0].Decode()
			testkit.Equal(t, "mail", []string{c.Subject, strings.TrimSpace(c.Text), m.Header().Get("Bcc")}, []string{"Grüße", "hello", ""})
			testkit.Equal(t, "has its header", m.Header().Get("X-Kind") == "a", strings.Contains(body, "X-Kind"))
			testkit.Equal(t, "metadata", m.Provider.Metadata, map[string]string{"trace_id": "t-1"})
			testkit.Equal(t, "recipients", m.Envelope.To, []string{ana, bob})
			testkit.Equal(t, "traces", m.TraceIDs(), []string{"t-1"})
			testkit.Equal(t, "composed", m.Provider.Composed, true)
			testkit.Equal(t, "findings", c.Findings, nil)
			if path == "/emails/batch" {
				testkit.Equal(t, "attachments, which Resend drops from a batch", len(c.Attachments), 0)
			} else if strings.Contains(body, "a.txt") {
				testkit.Equal(t, "attachment", string(c.Attachments[0].Data), "hi")
			}
			if text := transcript(batch.Attempts[0]); strings.Contains(text, "top-secret") || !strings.Contains(text, "POST "+path) {
				t.Errorf("the request is kept as:\n%s", text)
			}

			for _, status := range []int{429, 500} {
				inject(t, s, Fault{At: inbox.StageBody, Do: strconv.Itoa(status)})
				testkit.Equal(t, "scripted status", post(s, path, body).Code, status)
			}
			testkit.Equal(t, "class of status for a broken body", post(s, path, body[:20]).Code/100, 4)
			testkit.Equal(t, "messages", len(stored(t, s).Messages), 1)
		})
	}
}

func TestRawMIMEIsKeptAsSent(t *testing.T) {
	s, raw := started(t, Config{}), testkit.Letter(ana, "hi", "hello")
	post(s, "/v2/email/outbound-emails", `{"Content":{"Raw":{"Data":"`+base64.StdEncoding.EncodeToString([]byte(raw))+`"}}}`)
	post(s, "/v3/example.test/messages.mime", "to="+ana+"&message="+url.QueryEscape(raw))
	for _, m := range stored(t, s).Messages[:2] {
		if string(m.Raw) != raw || m.Provider.Composed || !slices.Equal(m.Envelope.To, []string{ana}) {
			t.Errorf("got %+v", m)
		}
	}
}

func TestHeadersCannotBeInjected(t *testing.T) {
	s := started(t, Config{})
	post(s, "/emails", strings.Replace(resendMail, "Grüße", `a\r\nX-Evil: 1`, 1))
	post(s, "/emails", strings.Replace(resendMail, `"X-Kind":"a"`, `"X-Kind":"a\r\nX-Evil: 1"`, 1))
	post(s, "/emails", strings.Replace(resendMail, `"X-Kind"`, `"X-Evil: 1\r\nX-Kind"`, 1))
	post(s, "/emails", resendMail)
	post(s, "/email", strings.Replace(postmarkMail, "Grüße", `a\r\nX-Evil: 1`, 1))
	for _, m := range stored(t, s).Messages {
		testkit.Equal(t, "X-Evil", m.Header().Get("X-Evil"), "")
	}
}

func TestResendIdempotencyKey(t *testing.T) {
	s := started(t, Config{})
	first := post(s, "/emails", resendMail, "Idempotency-Key", "k")
	testkit.Equal(t, "the repeat's answer", post(s, "/emails", resendMail, "Idempotency-Key", "k").Body.String(), first.Body.String())
	testkit.Contains(t, post(s, "/emails", strings.Replace(resendMail, "hello", "bye", 1), "Idempotency-Key", "k").Body.String(), "409", "invalid_idempotent_request")
	testkit.Contains(t, post(s, "/emails", resendMail, "Idempotency-Key", strings.Repeat("k", 257)).Body.String(), "invalid_idempotency_key")
	batch, err := s.Store().Read(t.Context(), inbox.Query{TraceID: "t-1"})
	testkit.Must(t, err)
	if len(batch.Messages) != 1 || !newest(batch.Attempts)[1].Suppressed {
		t.Errorf("the trace has %+v", batch)
	}
}

func TestHostedTemplateIsRecorded(t *testing.T) {
	s := started(t, Config{})
	post(s, "/v3/mail/send", `{"from":{"email":"shop@example.test"},"template_id":"d-1","personalizations":[
		{"to":[{"email":"ana@example.test"}],"dynamic_template_data":{"n":1}},{"to":[{"email":"bob@example.test"}],"dynamic_template_data":{"n":2}}]}`)
	second := stored(t, s).Messages[1]
	testkit.Equal(t, "template", []string{second.Envelope.To[0], second.Provider.Template, string(second.Provider.TemplateData)}, []string{bob, "d-1", `{"n":2}`})
}

func FuzzProviderRequest(f *testing.F) {
	paths := append(slices.Sorted(maps.Keys(requests)), "/api/v1/send", "/v3/example.test/messages.mime", sesBulkPath, "/v3/user/scheduled_sends", "/other")
	for i, path := range paths {
		f.Add(uint8(i), requests[path])
		f.Add(uint8(i), sesBulk)
		f.Add(uint8(i), with(resendMail, `"scheduled_at":"tomorrow at 9am"`))
	}
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		s := unlistening(t)
		status := post(s, paths[int(route)%len(paths)], body).Code
		batch := stored(t, s)
		if _, err := json.Marshal(batch); err != nil || status >= 500 || status >= 400 && len(batch.Messages) > 0 {
			t.Errorf("status %d, %d messages, %v", status, len(batch.Messages), err)
		}
	})
}
