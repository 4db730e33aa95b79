package formpages

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/transport/web"
)

var cases = slices.Concat(values, constraints, referrers, policies, cookies)

const (
	other = "https://other.test"
	plain = "http://app.example.test"
)

func form(attributes, controls string) string {
	return "<form " + attributes + ">" + controls + "<button>Go</button></form>"
}

func postTo(action string) string { return form(`method=post action="`+action+`"`, "") }

// filled posts controls, given the names and values of fields in turn.
func filled(name, controls string, fields ...string) Case {
	c := Case{Name: name, HTML: form("method=post action=/done", controls), Input: web.Input{Fields: map[string]string{}}}
	for pair := range slices.Chunk(fields, 2) {
		c.Input.Fields[pair[0]] = pair[1]
	}
	return c
}

func served(name, html string, header ...string) Case {
	return Case{Name: name, HTML: html, Header: header}
}

func (c Case) from(origin string) Case {
	c.Origin = origin
	return c
}

const awkward = `<input name='a"b é' value="~*é +&amp;"><textarea name="t&#10;u">
x
y</textarea><input type=file name=f>`

var values = []Case{
	filled("sliders", `<input type=range name=a><input type=range name=b min=1 max=10><input type=range name=c value=500>
<input type=range name=d min=0 max=1 step=0.1 value=0.34><input type=range name=e min=5 max=1><input type=range name=f max=5 step=any>
<input type=range name=g min=0 max=10 step=4 value=10><input type=range name=h value=x><input type=range name=i min=-5 max=-2>`),
	filled("values that are cleaned", `<input name=a value="x&#10;y"><input type=email name=b value=" a@b.test ">
<input type=email multiple name=c value="a@b.test , c@d.test"><input type=url name=d value=" http://a.test "><input type=number name=e value=1,5>
<input type=date name=f value=2030-02-30><input type=color name=g><input type=color name=h value=#AABBCC><input type=time name=i value=9:00>
<input type=datetime-local name=j value="2030-01-02 03:04:00"><input type=week name=k value=2030-W53><input type=month name=l value=2030-1>
<input type=unknown name=m value="x&#10;y"><input type=hidden name=n value="x&#10;y"><input type=color name=o value=#abc>`),
	filled("choices", `<input type=radio name=a value=1 checked><input type=radio name=a value=2 checked><input type=radio name=b>
<input type=checkbox name=c checked><input type=checkbox name=c value="" checked><select name=d size=3><option>1</select>
<select name=e><optgroup disabled><option>1</optgroup><option> two  words </select><select name=f><option selected disabled>1<option>2</select>
<select name=g multiple><option selected>1<option>2<option selected>3</select><select name=h><option selected>1<option selected>2</select>`),
	filled("owners", `<fieldset disabled><legend><input name=a></legend><input name=b><legend><input name=c></legend></fieldset>
<input name=d form=""><input name=e form=none><output name=f>1</output><input type=reset name=g><button type=button name=h>No</button>`),
	filled("character set and direction", `<input type=hidden name=_charset_><input name=a dirname=a.dir>
<div dir=rtl><textarea name=b dirname=b.dir></textarea></div><input name=c dir=auto value=שלום dirname=c.dir>`),
	filled("a submit input without a value", `<input type=submit name=a>`),
	filled("an image button", `<input type=image name=a. alt=Send>`),
	filled("a button of an unknown type", `<button type=send name=a value=1>Send</button>`),
	filled("a button that overrides its form", `<button formmethod=get formaction=/other name=a>Send</button>`),
	served("urlencoded", form("method=post", awkward)),
	served("multipart", form("method=POST action=done enctype=MULTIPART/form-data", awkward)),
	served("text/plain", form("method=post action=done enctype=text/plain", awkward)),
	served("an unknown method and encoding", form("method=put action=done?old=1 enctype=application/json", awkward)),
	served("an empty GET", form("action=done?old=1", "")),
	served("no button", `<base href="/b/"><form method=post action=done><input name=a></form>`),
	served("accept-charset", form("method=post accept-charset='none ISO-8859-1'", `<input name=a value="é€✓"><input type=hidden name=_charset_>`)),
	served("a page in Latin-1", form("method=post", `<input name=a value="&eacute;">`), "Content-Type: text/html; charset=iso-8859-1"),
	served("a page without a character set", form("method=post", `<input name=a value="&eacute;">`), "Content-Type: text/html"),
	served("method=dialog", "<dialog open>"+form("method=dialog action=/done", "")+"</dialog>"),
	filled("formmethod=dialog", `<button formmethod=DIALOG>Close</button>`),
	served("a script for an action", postTo("javascript:void(0)")),
	served("from https to http", postTo(plain+"/done")),
}

var constraints = []Case{
	filled("constraints that hold", `<input type=checkbox name=a required><input name=b required pattern="\d{3}|x" minlength=3 maxlength=3>
<input type=radio name=c value=1 required><input type=radio name=c value=2><select name=d required><option value="">Pick<option>1</select>
<input type=number name=e min=0.1 step=0.1 value=0.3><input type=email name=f value=a@b><input type=url name=g value=x:y>
<input type=time name=h min=22:00 max=02:00 value=23:30><input type=week name=i step=2 value=2030-W02><input name=j minlength=5 value=x>
<input type=password name=k pattern="^(?=.*\d)(?=.*[A-Z])(?!.*\s).{8,}$"><input name=l pattern="[\p{L}\-]+" value=é-a>
<select name=m required><option>1<option value="" selected></select><input type=number name=n value=1.5><input name=o pattern=x>`,
		"a", "true", "b", "123", "c", "2", "d", "1", "k", "Secret123"),
	filled("constraints that do not count", `<input type=hidden name=a required><input name=b required disabled><input name=c required readonly>
<input type=range name=d required><input name=e pattern="[\w.-]+" value="!"><input name=f pattern="[a-z(]" value=1><input name=g pattern="\@" value=1>
<input name=h maxlength=1 value=long><input type=radio required><input type=checkbox name=i required readonly>`),
	served("novalidate", form("method=post novalidate", "<input name=a required>")),
	filled("formnovalidate", `<input name=a required><button formnovalidate>Later</button>`),
	filled("an unticked box", `<input type=checkbox name=a required>`),
	filled("an empty field", `<input name=a required>`),
	filled("an empty field without a name", `<textarea required></textarea>`),
	filled("an empty field that is not shown", `<input name=a required hidden>`),
	served("an empty field outside its form", form("id=f method=post", "")+"<input form=f name=a required>"),
	filled("no radio button", `<input type=radio name=a><input type=radio name=a required>`),
	filled("a prompt", `<select name=a required><option value="" selected disabled>Pick<option>1</select>`),
	filled("no file", `<input type=file name=a required>`),
	filled("not an address", `<input type=email name=a>`, "a", "ana"),
	filled("not all addresses", `<input type=email name=a multiple value="a@b.test,">`),
	filled("not a URL", `<input type=url name=a>`, "a", "example.test"),
	filled("not the pattern", `<input name=a pattern="\d{3}|x">`, "a", "1234"),
	filled("not the lookahead", `<input name=a pattern="(?=.*\d).{3,}">`, "a", "abcd"),
	filled("too short", `<input type=password name=a minlength=8>`, "a", "short"),
	filled("too small", `<input type=number name=a min=1>`, "a", "0"),
	filled("too late", `<input type=date name=a max=2030-01-01>`, "a", "2030-01-02"),
	filled("between steps", `<input type=number name=a>`, "a", "1.5"),
	filled("between minutes", `<input type=time name=a>`, "a", "10:00:30"),
	filled("a disabled button", `<button disabled>Send</button>`),
}

var referrers = func() []Case {
	// The redirect shows what a policy gives another origin.
	page := postTo("/307?to=" + other + "/done")
	list := []Case{
		served("the default policy", page),
		served("the last known policy", page, "Referrer-Policy: no-referrer, Origin, new", "Referrer-Policy: never"),
		served("a meta element", `<meta name=Referrer content=NO-REFERRER>`+page, "Referrer-Policy: origin"),
		served("the last meta element", `<meta name=referrer content=origin><p><meta name=referrer content=never><meta name=referrer content=x>`+page),
		served("rel=noreferrer, which Chromium overlooks", form("method=post rel='noopener noreferrer'", "")),
		served("referrerpolicy, which a form lacks", form("method=post referrerpolicy=no-referrer", "")),
		served("same-origin, to another host", postTo("https://www.example.test/done"), "Referrer-Policy: same-origin"),
		served("a redirect's own policy", postTo("/303?policy=no-referrer&to=/done")),
		served("away and back", postTo(other+"/307?to=https://app.example.test/done")),
		served("from https to localhost", postTo("http://localhost/done")),
		served("plain http", postTo("/done"), "Referrer-Policy: no-referrer").from(plain),
		served("a refresh", `<meta http-equiv=refresh content="0;url=`+other+`/done">`),
	}
	for policy := range strings.FieldsSeq(`no-referrer no-referrer-when-downgrade same-origin origin strict-origin
origin-when-cross-origin unsafe-url`) {
		list = append(list, served(policy, page, "Referrer-Policy: "+policy))
	}
	return list
}()

func csp(policy, action string) Case {
	return served(policy+" to "+action, postTo(action), "Content-Security-Policy: "+policy)
}

var policies = []Case{
	csp("form-action 'self'", "/done"),
	csp("form-action 'self'", other+"/done"),
	csp("form-action 'self'", "/303?to="+other+"/done"),
	csp("FORM-ACTION 'none'", "/done"),
	csp("form-action", "/done"),
	csp("default-src 'none'", "/done"),
	csp("form-action *; form-action 'none'", "/done"),
	csp("form-action *, form-action other.test", "/done"),
	csp("form-action http:", other+"/done"),
	csp("form-action *.example.test", "https://www.example.test/done"),
	csp("form-action *.other.test", other+"/done"),
	csp("form-action other.test:8443", other+"/done"),
	csp("form-action http://other.test:*/a/", other+"/a/done"),
	csp("form-action other.test/a", other+"/a/done"),
	csp("form-action 'self' other.test/a", "/303?to="+other+"/done"),
	csp("sandbox allow-scripts", "/done"),
	csp("sandbox allow-scripts allow-forms", "/done"),
	csp("upgrade-insecure-requests", plain+"/done"),
	csp("upgrade-insecure-requests; form-action 'self'", "/done").from(plain),
	csp("upgrade-insecure-requests; img-src *", "/done").from("http://localhost"),
	served("a policy in a meta element", `<meta http-equiv=Content-Security-Policy content="form-action 'none'">`+postTo("/done")),
	served("a policy that only reports", postTo("/done"), "Content-Security-Policy-Report-Only: form-action 'none'"),
	served("base-uri", `<base href="/b/">`+postTo("done"), "Content-Security-Policy: base-uri 'none'"),
}

func setting(name, action, lines string) Case {
	c := Case{Name: name, HTML: postTo(action)}
	for line := range strings.Lines(lines) {
		c.Header = append(c.Header, "Set-Cookie: "+strings.TrimSpace(line))
	}
	return c
}

const (
	secure = `a=1; Secure
b=1; SameSite=None
c=1; SameSite=None; Secure
__Host-d=1; Path=/
__Host-e=1; Secure; Path=/
__Host-f=1; Secure
__Host-g=1; Secure; Path=/; Domain=example.test
__secure-h=1
__Secure-i=1; Secure
j=1; Partitioned
__Http-k=1; Secure
__Http-l=1; Secure; HttpOnly
m=1`
	sameSite = `strict=1; Path=/; SameSite=Strict
lax=1; Path=/; SameSite=lax
none=1; Path=/; SameSite=None; Secure
unset=1; Path=/`
	scoped = `a=1; Domain=example.test; Path=/
b=1; Domain=.EXAMPLE.test
c=1; Domain=test
d=1; Domain=other.test
e=1; Path=/a/do
f=1; Path=/a/done
g=1; Path=relative
a=2
h=1; Domain=
i=1; Path=/b; Path=/`
)

var cookies = []Case{
	setting("names and values", "done", `koa:sess=e30=
json={"a":[1,"b c"]}
user[id]=1
quoted="x"
 spaced name = a, b ; HttpOnly
é=ü
slash=a\b
empty=
nameless
cut="a;b"
big=`+strings.Repeat("x", 4094)),
	setting("expiry", "done", `a=1
a=; Max-Age=0
b=1; Expires=Thu, 01-Jan-70 00:00:01 GMT
c=1; Expires=Thu Jan 01 1970 00:00:00 GMT+0000
d=1; Expires=soon
e=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT
f=1; Max-Age=-1
g=1; Max-Age=never
h=1; expires=Fri, 31 Dec 9999 23:59:59 GMT
i=1
j=1
i=2`),
	setting("secure, over https", "done", secure),
	setting("secure, over http", "done", secure).from(plain),
	setting("secure, on localhost", "done", secure).from("http://localhost"),
	setting("scopes, on the host", "done", scoped),
	setting("scopes, on another host", "https://www.example.test/a/done", scoped),
	setting("back from another site", other+"/303?to=https://app.example.test/done", sameSite),
	setting("a POST to another site", "https://other.test/307?to=/done&cookie=a=1%3BSameSite=Lax&cookie=b=1&cookie=c=1%3BSameSite=None%3BSecure", ""),
	setting("a GET on another site", "https://other.test/303?to=/done&cookie=a=1%3BSameSite=Lax&cookie=b=1%3BSameSite=Strict", ""),
}
