package mask

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strconv"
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
	{"token=***~m12ab", "token=***~m12ab"},
	{"STRIPE_KEY=sk_live_51Habc PORT=1", "STRIPE_KEY=*** PORT=1"},
	{"MAPS_KEY=abc SENDGRID_KEY: k", "MAPS_KEY=*** SENDGRID_KEY: ***"},
	{"charged with sk_live_51Habcdef, ghp_0123456789abcdefgh.", "charged with ***, ***."},
	{"got eyJhbGciOiJI.eyJzdWIiOiIx.c2ln back", "got *** back"},
	{"-----BEGIN RSA PRIVATE KEY-----\nMIIB\nAQ==\n-----END RSA PRIVATE KEY-----\nok", "***\nok"},
	{"http://a.test/in?code=4821&key=Zm9vYmFy&lang=en", "http://a.test/in?code=***&key=***&lang=en"},
	{"http://a.test/r/9f86d081884c7d659a2feaa0c55ad015/new", "http://a.test/r/***/new"},
	{"http://a.test/r/3f2504e0-4f89-41d3-9a0c-0305e82c3301.", "http://a.test/r/***."},
	{"http://a.test/reset/MQ/abc123xy/", "http://a.test/reset/MQ/***/"},
	{"http://a.test/?t=Qk-9_xZr2LmP0aW7&n=1#Qk9xZr2LmP0aW7uu", "http://a.test/?t=***&n=1#***"},
	{"http://t.test/?u=http%3A%2F%2Fa%2Fr%2F9f86d081884c7d659a2f%3Fx%3D1", "http://t.test/?u=http%3A%2F%2Fa%2Fr%2F***%3Fx%3D1"},
	{"Password: Xk3#pq&9Lm, as Xk3%23pq%269Lm or Xk3#pq&amp;9Lm", "Password: ***, as *** or ***"},
	{`Password: Xk3#pq&9Lm in "\u003cb\u003eXk3#pq\u0026amp;9Lm"`, `Password: *** in "\u003cb\u003e***"`},
	{"password=swordfish, so swordfish it is", "password=***, so *** it is"},
	{"token=abc123def456 cut to abc123d…", "token=*** cut to ***…"},
	{"PIN: 4821 at 127.0.0.1:4821 for 4821, not 48210", "PIN: *** at 127.0.0.1:4821 for ***, not 48210"},
	{"csrf=c881&pw1=My+n3w&n=1", "csrf=***&pw1=***&n=1"},
	{`{"session":"9db4e39f509f8967783e","sid":"1236bf36c6e6aa01"}`, `{"session":"***","sid":"***"}`},
	{`{"recovery_codes":["a-1"],"backupCodes":["b-2"]}`, `{"recovery_codes":[***],"backupCodes":[***]}`},
	{"curl -u ana:hunter2 --user 'bo:a b' http://a.test", "curl -u ana:*** --user 'bo:***' http://a.test"},
	{"<user>ana</user><password>a b</password>", "<user>ana</user><password>***</password>"},
	{`<input name="csrf_token" value="ab"><meta name=\"csrf-token\" content=\"cd\">`, `<input name="csrf_token" value="***"><meta name=\"csrf-token\" content=\"***\">`},
	{"send: 'AUTH PLAIN AGFuYQBodW50ZXIy\\r\\n'", "send: 'AUTH PLAIN ***\\r\\n'"},
	{"GET /reset/9f86d081884c7d659a2f 200, www.a.test/invite/Qk9xZr2LmP0aW7uu.", "GET /reset/*** 200, www.a.test/invite/***."},
	{"user: ana pass: hunter", "user: ana pass: ***"},
	{"Authorization: Bearer abc123def\nbad abc123def", "Authorization: ***\nbad ***"},
	{`{"Data":"` + strings.Repeat("U3ViamVjdDog", 30) + `"}`, `{"Data":"***"}`},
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
		"Season pass: Gold", "Boarding pass: AB1234", "Pass: Gold", "--- PASS: TestMail2 (0.1s)", "Our secret: butter", "Favourite cookie: oat",
		`{"session":"morning","status_codes":[200],"recovery_codes":8}`, "docker run -u 1000:1000 x", "sort -u a.txt", "psql -u postgres://db",
		"usage: login <token> <file>", "<code>482913</code><secret>false</secret>", `<input name="email" value="ana">`,
		"250-AUTH PLAIN XOAUTH2 CRAM-MD5", "at /app/auth/OAuth2AuthorizationService.java:12", "GET /orders/9f86d081884c7d659a2f",
		"exit code: 1", `{"code":"US","template_key":"review_v2"}`, "idempotency_key=9f86d081884c7d659a2feaa0c55ad015",
		"http://a.test/blog/how-to-get-5-stars-in-2024?utm_campaign=spring_sale_2026&code=en", "http://a.test/orders/1234567",
		"http://a.test/confirm/order-42?email=ana.sp9f86d081884c7d65%40example.test", "http://a.test/logo-9f86d081884c7d659a2f.png",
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

func TestTagsTellSecretsApart(t *testing.T) {
	masker := New()
	got := masker.Text("token=A token=B token=A token=***~2")
	if want := "token=***~1 token=***~3 token=***~1 token=***~2"; got != want || masker.Text(got) != want || Text(got) != want {
		t.Errorf("got %q, then %q", got, masker.Text(got))
	}
}

func TestUntagPutsBackTextsAndNumbers(t *testing.T) {
	got := Untag([]byte(`["a ***~1.","***~2n","***~3"]`), func(tag string) (Match, bool) {
		match, ok := map[string]Match{"1": {Text: `x"y`}, "2n": {Text: "4821", Number: true}}[tag]
		return match, ok
	})
	if want := `["a x\"y.",4821,"***~3"]`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestALabelMayStandApartFromItsValue(t *testing.T) {
	for text, want := range map[string]string{
		"Password\nXk3#pq&9Lm\nThanks":          "Password\n***\nThanks",
		"Password\tXk3#pq&9Lm":                  "Password\t***",
		"Your password is Xk3#pq&9Lm.":          "Your password is ***.",
		"Temporary password:\nswordfish":        "Temporary password:\n***",
		"Passwort: Xk3#pq":                      "Passwort: ***",
		"API key\nQk9xZr2LmP0aW7uu":             "API key\n***",
		"Reset your password today, Ana":        "",
		"New password\nConfirm":                 "",
		"Reset password\nhttp://a.test/reset":   "",
		"Forgot your password? ana@example.com": "",
		"Password ana@example.com":              "",
		"Your password (case-sensitive)":        "",
		"The key 2026-12-01 opens it":           "",
	} {
		masker := new(Masker)
		masker.LearnProse(text)
		if got := masker.Text(text); got != cmp.Or(want, text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestProseGivesSecretsInManyWays(t *testing.T) {
	// What stands in brackets is the secret.
	for _, marked := range []string{
		"Your temporary password for Acme Cloud is [Xk3#pq9Lm].",
		"Password for ana@example.test: [Xk3#pq9Lm]",
		"Password (valid for a day):\n[Xk3#pq9Lm]",
		"Your password has been reset to [Xk3#pq9Lm]",
		"Use [Xk3#pq9Lm] as your temporary password.",
		"[4821] is your PIN",
		"API token (keep it safe): [Qk9xZr2LmP0aW7uu]",
		"Licence key: [AAAA1-BBBBB-CCCC2]",
		"Recovery codes\nKeep these secure.\n\n- [37ca-501d]\n- [acde-faeb]\n- [534a-c4c5]\nSincerely",
		"Your backup codes:\n9. [4107 2291]\n10. [8812 9034]\nOrder 123456",
		"Backup codes: [k3j4h5g6], [p2o7i4u3]\t[z5x6c7v2]",
		"Your password for Acme is expiring",
		"Reset the password for Acme. Your order is A12345",
		"Your password was changed from 192.168.1.1",
		"Your password was sent to ana@example.test",
		"Never use ana@example.test as your password. This is your password",
		"You used a recovery code on 2026-12-01 from iPhone15,2",
		"Your orders:\nA12345\nA12346",
	} {
		text := strings.NewReplacer("[", "", "]", "").Replace(marked)
		masker := new(Masker)
		masker.LearnProse(text)
		if got := masker.Text(text); got != regexp.MustCompile(`\[.*?\]`).ReplaceAllString(marked, Hidden) {
			t.Errorf("%q became %q", marked, got)
		}
	}
}

func TestNearlyEveryRandomTokenIsKnownByItsShape(t *testing.T) {
	missed := 0
	for i := range 2000 {
		sum := sha256.Sum256([]byte(strconv.Itoa(i)))
		if !opaque(base64.RawURLEncoding.EncodeToString(sum[:16])) {
			missed++
		}
	}
	if missed > 20 {
		t.Errorf("%d of 2000 were missed", missed)
	}
	for _, words := range []string{"FAQ-for-iOS-and-macOS", "ORDER-CONFIRMATION-2026", "passwordResetRequestForm", "Q4_2026_Newsletter_B2B"} {
		if opaque(words) {
			t.Errorf("%s is taken for a token", words)
		}
	}
}

func TestAKeptValueIsNoToken(t *testing.T) {
	const text = "http://a.test/trace/4bf92f3577b34da6a3ce929d0e0e4736"
	masker := New()
	if masker.Keep("4bf92f3577b34da6a3ce929d0e0e4736"); masker.Text(text) != text {
		t.Errorf("got %s", masker.Text(text))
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
	for _, unit := range []string{"plain words ", "password:http://", "cookie=a&", "a://", "token=[", `token="\`, "bearer ", "tokens:1,", "key=a-", "pass: a-", "http://a/", "eyJ.", "Ab1/", "<token>", "-u '", "auth/"} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Text(text)
			}
		})
	}
}
