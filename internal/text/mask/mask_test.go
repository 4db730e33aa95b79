package mask

import (
	"encoding/json"
	"strings"
	"testing"
)

var textCases = [][2]string{
	{"imaps://ana:hunter2@mail.test/INBOX", "imaps://ana:***@mail.test/INBOX"},
	{"imaps://ana@x.test:p@ss@mail.test", "imaps://ana@x.test:***@mail.test"},
	{"https://ghp_abc@git.test/x", "https://***@git.test/x"},
	{"redis://:pw@db:6379", "redis://:***@db:6379"},
	{"see http://a.test/r?from=email&token=abc%2B1&x=1#top.", "see http://a.test/r?from=email&token=***&x=1#top."},
	{"(http://a.test/r?access_token=abc).", "(http://a.test/r?access_token=***)."},
	{"http://a.test/r?a=1&amp;token=abc", "http://a.test/r?a=1&amp;token=***"},
	{"http://a.test/#id_token=abc&state=1", "http://a.test/#id_token=***&state=1"},
	{"http://t.test/?u=http%3A%2F%2Fa%3Ftoken%3Dabc%26x%3D1", "http://t.test/?u=http%3A%2F%2Fa%3Ftoken%3D***%26x%3D1"},
	{"Authorization: Basic YTpi\nAccept: */*", "Authorization: ***\nAccept: */*"},
	{"Set-Cookie: sid=1; HttpOnly\r\nX-Api-Key: k", "Set-Cookie: ***\r\nX-Api-Key: ***"},
	{"X-Postmark-Server-Token: abc", "X-Postmark-Server-Token: ***"},
	{"sent with Bearer eyJhbGci0i.x", "sent with Bearer ***"},
	{"authorization=Bearer abc", "authorization=***"},
	{`{"password": "a \" b", "n": 1}`, `{"password": "***", "n": 1}`},
	{`got "{\"secret\":\"a b\",\"n\":1}"`, `got "{\"secret\":\"***\",\"n\":1}"`},
	{`{"token":123456,"n":1}`, `{"token":***,"n":1}`},
	{`{"tokens":["a","b"],"n":1}`, `{"tokens":[***],"n":1}`},
	{`{"password":"cut sho`, `{"password":"***`},
	{`{'new_password1': 'x y'}`, `{'new_password1': '***'}`},
	{`user[password]=x&a=1`, `user[password]=***&a=1`},
	{`:password => "x"`, `:password => "***"`},
	{"SMTP_PASS=x PGPASSWORD=y PORT=25", "SMTP_PASS=*** PGPASSWORD=*** PORT=25"},
	{"app --api-key k --port 1 --password=p", "app --api-key *** --port 1 --password=***"},
	{"{User:ana Password:pw}", "{User:ana Password:***}"},
	{"clientSecret = abc", "clientSecret = ***"},
	{"Reset your password: http://a.test/?token=t", "Reset your password: http://a.test/?token=***"},
	{"password=hunter22 and again hunter22.", "password=*** and again ***."},
	{"http://s3.test/f?X-Amz-Signature=ab&e=1", "http://s3.test/f?X-Amz-Signature=***&e=1"},
	{"Your new password: swordfish", "Your new password: ***"},
	{"Your password: Tr0ub4dor is temporary", "Your password: *** is temporary"},
	{"token=***~m12ab", "token=***"},
}

func TestText(t *testing.T) {
	for _, c := range textCases {
		if got := Text(c[0]); got != c[1] {
			t.Errorf("Text(%s)\n got %s\nwant %s", c[0], got, c[1])
		}
		if again := Text(c[1]); again != c[1] {
			t.Errorf("masking %s again gives %s", c[1], again)
		}
	}
}

func TestTextLeavesTheRestAlone(t *testing.T) {
	for _, text := range []string{
		"", "Password reset", "the token is spent", "idempotency_key=send:42:ana@example.test", "max_tokens=512",
		"token_count: 3", `{"password_changed":true,"token":null}`, "token= next", "mailto:ana@example.test",
		"http://a.test/@ana?to=ana@example.test", "imap://ana@example.test@mail.test", "the bearer of news",
		"New password:\nConfirm", "bypass: yes", "token == other", `"password": ""`, "--password --verbose",
		"a bad token: it has expired", "DKIM-Signature: v=1",
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestJSON(t *testing.T) {
	for _, c := range [][2]string{
		{`{"b": 1.50, "Password": "x", "a": [{"apiKey": 7}]}`, `{"b": 1.50, "Password": "***", "a": [{"apiKey": "***"}]}`},
		{`{"credentials":{"user":"u","list":["a"]},"next":"x"}`, `{"credentials":{"user":"***","list":["***"]},"next":"x"}`},
		{`{"tokens":512,"token":true,"secret":null,"idempotency_key":"k"}`, `{"tokens":512,"token":true,"secret":null,"idempotency_key":"k"}`},
		{`{"pass\u0077ord":"x\\"}`, `{"pass\u0077ord":"***"}`},
		{`{"url":"http://a/?x=1\u0026token=t"}`, `{"url":"http://a/?x=1&token=***"}`},
		{`{"body":"{\"token\":\"t\"}"}`, `{"body":"{\"token\":\"***\"}"}`},
		{`{"url":"http://a/reset/abc123xyz","token":"abc123xyz"}`, `{"url":"http://a/reset/***","token":"***"}`},
		{`{"trace_id":"abc123xyz","token":"abc123xyz"}`, `{"trace_id":"abc123xyz","token":"***"}`},
		{`{"state":"pending","token":"pending"}`, `{"state":"pending","token":"***"}`},
		{`[{"name":"API_KEY","value":"k"},{"name":"the token","value":"v"}]`, `[{"name":"API_KEY","value":"***"},{"name":"the token","value":"v"}]`},
		{`{"name":"Forgot password: expired at /?token=t"}`, `{"name":"Forgot password: expired at /?token=***"}`},
		{`password=x`, `"password=***"`},
		{``, ``},
	} {
		if got := string(JSON(json.RawMessage(c[0]))); got != c[1] {
			t.Errorf("JSON(%s)\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestTagsTellSecretsApartAndComeOffAgain(t *testing.T) {
	masker := Masker{Tag: strings.ToLower}
	const text = "token=A token=B token=A"
	got := masker.Text(text)
	if want := "token=***~a token=***~b token=***~a"; got != want || masker.Text(got) != want {
		t.Fatalf("got %q, then %q", got, masker.Text(got))
	}
	back := Untag(got, func(tag string) (string, bool) { return "A", tag == "a" })
	if back != "token=A token=***~b token=A" {
		t.Errorf("got %q", back)
	}
}

func FuzzMask(f *testing.F) {
	for _, c := range textCases {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Text(text + "\npassword=hunter2\n"); strings.HasSuffix(got, "hunter2\n") {
			t.Errorf("the password is left in %q", got)
		}
		if got := JSON(json.RawMessage(text)); text != "" && !json.Valid(got) {
			t.Errorf("JSON(%q) = %q", text, got)
		}
	})
}

// BenchmarkText should show about the same speed for every input.
func BenchmarkText(b *testing.B) {
	for _, unit := range []string{"plain words ", "password:http://", "cookie=a&", "a://", "token=[", `token="\`, "bearer ", "tokens:1,"} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Text(text)
			}
		})
	}
}
