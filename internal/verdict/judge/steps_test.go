package judge_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/scene"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// row is a scene, a state, and texts that the explanation has; one that begins with ! it has not.
// Each line of the scene that begins with { is JSON that is laid over the record's last step.
type row struct {
	script string
	want   record.State
	says   []string
}

func says(texts ...string) []string { return texts }

func build(t *testing.T, script string) *record.Record {
	s := scene.New()
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "{") {
			steps := s.Record().Steps
			testkit.Must(t, json.Unmarshal([]byte(line), &steps[len(steps)-1]))
		} else {
			s.Do("%s", line)
		}
	}
	return s.Record()
}

func explain(t *testing.T, rec *record.Record, want record.State, texts ...string) {
	t.Helper()
	verdict := judge.Judge(rec)
	text := judge.Explain(rec, verdict) + strings.Join(judge.Caveats(rec, verdict), "\n")
	for _, check := range verdict.Checks {
		if check.Status == record.Pass {
			text += fmt.Sprintf("\npassed %s: wanted %s, got %s.", check.Name, check.Want, check.Got)
		}
	}
	text = strings.ReplaceAll(text, "@example.test", "")
	if verdict.State != want {
		t.Errorf("want %s:\n%s", want, text)
	}
	for _, part := range texts {
		if unwanted, never := strings.CutPrefix(part, "!"); !never {
			testkit.Contains(t, text, part)
		} else if strings.Contains(text, unwanted) {
			t.Errorf("want no %q in:\n%s", unwanted, text)
		}
	}
}

func judgeAll(t *testing.T, rows map[string]row) {
	for name, r := range rows {
		t.Run(name, func(t *testing.T) { explain(t, build(t, r.script), r.want, r.says...) })
	}
}

// step is a step that passed, with some fields of its own.
func step(fields string) string { return "\nhttp\n{" + fields + "}\n" }

func TestMailIsMatchedAgain(t *testing.T) {
	const body = `"<p>Dear Ana, your parcel 42 is on the way to the depot. <a href='https://app.test/track'>Track it</a><p hidden>draft"`
	mail := func(want string) string {
		return "mail ana,bob header=\"X-Kind: news\" body=" + body + "\nexpect bob\nexpect ana\n" + `{"expect":{"mail":{` + want + "}}}"
	}
	const hosted = "mail ana via=api template=tpl\nexpect ana\n"
	judgeAll(t, map[string]row{
		"all that chooses it": {mail(`"from":"SHOP@example.test","subject":"remind","contains":["parcel 42"],"headers":{"X-Kind":"news"},"also":["bob@example.test"]`),
			record.Complete, says(`wanted one mail to ana, also to bob, from SHOP, subject "remind", showing "parcel 42", X-Kind: news, got mail to ana`, "!Bcc", "!first a")},
		"another recipient": {mail(`"also":["cy@example.test"]`), record.Partial, says("is another: not to cy")},
		"another header":    {mail(`"headers":{"X-Kind":"bill"}`), record.Partial, says(`its X-Kind is ["news"]`)},
		"another sender":    {mail(`"from":"x@example.test"`), record.Partial, says("it is from shop")},
		"another subject":   {mail(`"subject":"Bill"`), record.Partial, says("the subject differs")},
		"another text":      {mail(`"contains":["parcel 43"]`), record.Partial, says(`but "Dear Ana, your parcel 42 is on the"`)},
		"a later passage":   {mail(`"contains":["the depots"]`), record.Partial, says(`but "the way to the depot. Track it"`)},
		"no like passage":   {mail(`"contains":["dez"]`), record.Partial, says(`but "Dear Ana, your parcel 42 is on the way to the depot. Track it"`)},
		"a Bcc that shows":  {mail(`"bcc":["bob@example.test"]`), record.Partial, says("bob as a blind copy", "the headers show bob")},
		"what it must not show": {mail(`"not_contains":["reminder","parcel","draft","app.test/track","absent"]`), record.Partial,
			says("the subject has it", "the body has it", "hidden text has it", "a link has it", "!absent")},
		"a pattern":                       {mail(`"matches":["parcel \\d+"],"not_contains":["absent"],"attachments":[]`), record.Complete, nil},
		"a pattern that fails":            {mail(`"matches":["parcel \\d{3}"]`), record.Partial, says("text that matches", "it shows")},
		"a wrong pattern":                 {mail(`"matches":["("]`), record.Unverified, says("correct the step")},
		"an attachment":                   {mail(`"attachments":[{"filename":"a.pdf"}]`), record.Partial, says("a.pdf")},
		"a link host":                     {`policy {"link_hosts":["other.test"]}` + "\n" + mail(""), record.Partial, says("app.test")},
		"a count of one":                  {mail(`"count":1`), record.Complete, says("!1 mails", "!1 of 1")},
		"a word that is cut short":        {mail(`"contains":["Track items"]`), record.Partial, says(`but "to the depot. Track it"`)},
		"a step with no check of its own": {mail(`"subject":"Bill"`) + "\n{\"checks\":[]}", record.Partial, says("the subject differs")},
		"one with no claim either":        {"expect ana\n{\"checks\":[]}", record.Unverified, says("wanted    one mail to ana")},
		"a pass with no claim":            {"expect ana\n{\"checks\":[{\"status\":\"pass\"}]}", record.Unverified, says("no such mail")},
		"what the step saw is kept":       {"expect ana\n{\"checks\":[{\"status\":\"unknown\",\"got\":\"a near miss\"}]}", record.Unverified, says("a near miss")},
		"a further recipient counts once": {mail(`"also":["bob@example.test"]`) + "\n" +
			`{"claims":[{"message":"m0","recipient":"bob@example.test"},{"message":"m0","recipient":"ana@example.test"}]}`,
			record.Complete, says("also to bob, got mail to ana")},
		"every message, unasked": {`policy {"claims_optional":true}` + "\nmail ana\nmail bob body=\"Dear {{name}}\"", record.Partial, nil},
		"too few":                {mail(`"count":2`), record.Unverified, says("2 mails to ana", "no such mail")},
		"two": {"mail ana\nmail ana\nexpect ana\n" + `{"expect":{"mail":{"count":2}},"claims":[{"message":"m0","recipient":"ana@example.test"},{"message":"m2","recipient":"ana@example.test"}]}`,
			record.Complete, says("2 of 2, the first a mail to ana")},
		"a claim that is gone":       {"expect ana\n" + `{"absent":false,"claims":[{"message":"x"}]}`, record.Unverified, says("claimed is not in the record")},
		"an old claim that is gone":  {step(`"kind":"mail","claims":[{"message":"x"}]`), record.Unverified, says("claimed is not in the record")},
		"a broken message":           {"mail ana body=\"Dear {{name}}\"\nexpect ana", record.Partial, says("a message that is not broken", "Or waive the rule")},
		"a warning":                  {"mail ana\nexpect ana", record.Complete, says("warning date_missing", "warnings: date_missing")},
		"a warning under strict":     {`policy {"strict":true}` + "\nmail ana\nexpect ana", record.Partial, says("no warning, as strict asks")},
		"a warning that is waived":   {`policy {"strict":true,"waive":["date_missing"]}` + "\nmail ana\nexpect ana", record.Complete, says("!warnings:")},
		"a hosted template":          {hosted, record.Complete, nil},
		"its subject":                {hosted + `{"expect":{"mail":{"subject":"x"}}}`, record.Unverified, says("the provider hosts its template tpl")},
		"its text":                   {hosted + `{"expect":{"mail":{"contains":["x"],"not_contains":["y"]}}}`, record.Unverified, nil},
		"its patterns and links":     {`policy {"link_hosts":["a.test"]}` + "\n" + hosted + `{"expect":{"mail":{"matches":["x"]}}}`, record.Unverified, nil},
		"mail that is scheduled":     {"mail ana via=api due=1h\nexpect ana", record.Complete, says("not checked: when the mail arrives")},
		"a caveat of the step's own": {"mail ana\nexpect ana\n" + `{"checks":[{"status":"pass","caveats":[{"kind":"not_checked","text":"its signature"}]}]}`, record.Complete, says("not checked: its signature")},
		"mail that came late":        {"expect ana\nwait 2s\nmail ana\ndrained", record.Unverified, says("came 2s after the deadline", "mend the failed step first")},
		"other mail that came late":  {"expect ana subject=Bill\nmail ana\ndrained", record.Partial, says("!after the deadline")},
		"a further recipient":        {"mail ana,bob\nexpect ana", record.SideEffect, says("bob is a further recipient")},
		"a fact that was not given":  {`policy {"grounded":{}}` + "\nhttp 1234\nmail ana body=\"Order 1234 costs 5678\"\nexpect ana", record.Partial, says("the mail is grounded", "5678")},
		"facts that were given":      {`policy {"grounded":{}}` + "\nhttp 1234\nmail ana body=\"Order 1234\"\nexpect ana", record.Complete, says("passed the mail is grounded")},
		"facts in a hosted template": {`policy {"grounded":{}}` + "\n" + hosted, record.Unverified, says("the provider hosts the template tpl")},
		"people who see each other":  {mail(""), record.Complete, says("recipients_exposed", "got 1 warning")},
		"a broken message, unasked":  {`policy {"claims_optional":true}` + "\nmail ana\nmail bob,cy body=\"Dear {{name}}\"", record.Partial, says("no message is broken")},
		"a hosted template, unasked": {`policy {"claims_optional":true}` + "\nmail ana via=api template=tpl", record.Unverified, nil},
	})
}

func TestLinesValuesAndTriesAreMatchedAgain(t *testing.T) {
	command := func(want string) string {
		return "command id=c to=bob,ana not_before=1h data={\"n\":1,\"m\":2}\nscheduled c\n" + `{"expect":{"line":{` + want + "}}}"
	}
	effect := func(want string) string {
		return step(`"kind":"effect","proves":true,"value":[1,2],"expect":{"value":{` + want + "}}")
	}
	judgeAll(t, map[string]row{
		"a command": {command(`"action":"remind","recipients":["ana@example.test","bob@example.test"],"data":{"n":1}`), record.Complete,
			says(`a command with action remind, recipients ana, bob, data {"n":1}, not_before still ahead, got command remind v1`)},
		"any command":             {command(`"scheduled":false`) + "\nno_mail", record.Complete, says("wanted a command, got")},
		"another command":         {command(`"action":"bill","scope":"all","data":{"n":2}`), record.Partial, says(`with action remind, no scope, data {"m":2,"n":1}`)},
		"another time":            {command(`"not_before":"2026-03-02T00:00:00Z"`), record.Partial, says("not_before 2026-03-01T09:00")},
		"a time that has passed":  {"command id=c to=ana not_before=-1h\nscheduled c", record.Partial, says("which has passed")},
		"a line that is gone":     {command("") + "\n" + `{"line":{"id":"x"}}`, record.Unverified, says("met this step is not in the record")},
		"a value":                 {effect(`"want":[1,2],"ids":[2,1]`), record.Complete, nil},
		"a value keeps its check": {effect(`"want":[1,2]`) + `{"checks":[{"status":"pass","got":"at rows"}]}`, record.Complete, says("got at rows")},
		"tries for someone else":  {"mail bob fail=rcpt:451\nattempts ana 0", record.Complete, nil},
		"a try that was accepted": {"attempts ana 0\nmail ana", record.Partial, says("was accepted")},
		"another value":           {effect(`"want":3`), record.Partial, says("why the state is not as wanted")},
		"a missing ID":            {effect(`"ids":[1,2,3]`), record.Partial, says("missing   3", "add only what is missing")},
		"an extra ID":             {effect(`"ids":[1]`), record.SideEffect, says("SIDE EFFECT step 1", "extra     2", "what made this change")},
		"a value that is unread":  {effect(`"want":1`) + `{"value":{"a":1},"expect":{"value":{"want":null,"ids":[1]}}}`, record.Unverified, says("by other means")},
		"tries":                   {"mail ana fail=rcpt:451\nmail \"\" fail=mail:451\nmail bob fail=rcpt:451\nattempts ana 2", record.Complete, says("got 2 attempts")},
		"too many tries":          {"attempts ana 1\nmail ana fail=rcpt:451\nmail ana", record.Partial, says("tried again", "refused at rcpt: 451", "an attempt for ana was accepted")},
		"too few tries":           {"attempts ana 1", record.Unverified, says("allow the sender more time")},
		"too few, and drained":    {"attempts ana 1\ndrained", record.Partial, says("0 attempts, and the sender is drained")},
		"tries for a later step":  {"attempts ana 0\nhttp\nmail ana fail=rcpt:451", record.Complete, nil},
		"tries before that step":  {"attempts ana 0\nmail ana fail=rcpt:451\nhttp", record.Partial, nil},
	})
}

func TestWhatLaterStepsProve(t *testing.T) {
	var (
		click       = "mail ana\nexpect ana" + step(`"kind":"click","unproved":true`)
		unsubscribe = "mail ana\nexpect ana" + step(`"kind":"unsubscribe","unproved":true,"recipients":["ana@example.test"]`)
		effect      = step(`"kind":"effect","proves":true`)
		submit      = step(`"kind":"submit","proves":true`)
	)
	const four = `policy {"require_evidence":true}` + "\nchain ana\nsent ana\nexpect ana"
	judgeAll(t, map[string]row{
		"a status alone":                    {click, record.Unverified, says("nothing proves its effect", "say what the page must show")},
		"an effect":                         {click + effect, record.Complete, says("evidence  message, effect")},
		"a form":                            {click + submit, record.Complete, nil},
		"silence after a click":             {click + "no_mail ana\n{\"proves\":true}", record.Unverified, nil},
		"a form after opting out":           {unsubscribe + submit, record.Unverified, says("for a control recipient too")},
		"silence that nothing tempts":       {unsubscribe + "no_mail ana", record.Unverified, nil},
		"silence after a trigger":           {unsubscribe + "no_mail ana\n{\"proves\":true}", record.Complete, nil},
		"silence beside a control":          {unsubscribe + "mail bob\nexpect bob\nno_mail ana", record.Complete, nil},
		"silence after a decision":          {unsubscribe + "decision action=none\nno_mail ana", record.Complete, nil},
		"silence of someone else":           {unsubscribe + "no_mail bob\n{\"proves\":true}", record.Unverified, nil},
		"a click that proves nothing":       {"mail ana\nexpect ana\nclick https://app.test/", record.Complete, says("add sees or an effect")},
		"an effect before the click":        {four + effect + "click https://app.test/", record.Unverified, says("no effect")},
		"a page that shows the effect":      {four + step(`"kind":"click","proves":true`), record.Complete, says("!add sees")},
		"an effect and no click":            {four + effect, record.Complete, nil},
		"a form that follows no link":       {`policy {"require_evidence":true}` + submit, record.Unverified, says("no decision, command, message, effect")},
		"mail that a later step may be for": {"no_mail ana\nexpect bob\nmail ana", record.Unverified, says("!came after the step")},
		"no click":                          {"mail ana\nexpect ana", record.Complete, says("!add sees")},
		"an effect that came before":        {effect + click, record.Unverified, nil},
		"mail that a later step allows":     {"no_mail ana\nhttp\nmail ana\nexpect ana", record.Complete, nil},
		"silence, and then a delivery":      {"mail ana fail=auth:535:real\nmail bob\nexpect bob\nno_mail ana", record.Complete, nil},
	})
}

func TestExplanation(t *testing.T) {
	review := func(answer string) string {
		return step(`"kind":"review","checks":[{"status":"review"}]` + answer)
	}
	judgeAll(t, map[string]row{
		"a failure": {
			step(`"kind":"run","name":"sync","place":"a.yaml:3","output":"one\ntwo\n","checks":[{"status":"fail","want":"0","got":"1","waited":1000000,"notes":["near"],"next":"look"}]`) +
				step(`"kind":"click","blocked":true`) + "drained",
			record.Partial,
			says("partial: something required", "the sender was drained", "next: repair only what is listed", "retry: no mail was delivered",
				"FAIL step 1, sync (a.yaml:3)\n  wanted    0\n  seen      1\n  waited    1ms\n  note      near\n  output    one\n  output    two\n  next      look\n",
				"not done: step 2 (click)", "!UNKNOWN", "!missing  "),
		},
		"a pass":               {"no_mail", record.Complete, says("every check passed", "nothing happened for", "keep the evidence", "idle or a drained step", "!retry:", "!not done")},
		"a pass over relays":   {`policy {"relayed":true}` + "\nno_mail", record.Complete, says("settle makes that longer")},
		"a drained pass":       {"no_mail\ndrained", record.Complete, says("!of quiet")},
		"a step with no check": {"no_mail" + step(`"checks":[],"absent":true`), record.Complete, nil},
		"no end":               {"no_mail\nopen", record.Unverified, says("does not decide", "end       none", "UNKNOWN the run did not come to an end", "do not retry blindly")},
		"an application":       {step(`"kind":"app","checks":[{"status":"unknown"}]`), record.Unverified, says("UNKNOWN this is not confirmed: app")},
		"a review":             {review(""), record.Unverified, says("REVIEW step 1")},
		"a review that fails":  {review(`,"answer":{"by":"Kim","note":"too dark"}`), record.Partial, says("no, says Kim: too dark")},
		"a review that holds":  {review(`,"answer":{"pass":true}`), record.Complete, says("got yes.")},
		"mail after a review":  {review("") + "mail ana", record.SideEffect, says("nobody asked for", "stop, have a person look")},
		"many duplicates": {"mail a,b,c,d,e,f,g\nmail a,b,c,d,e,f,g", record.SideEffect,
			says("e got 2 copies", "!f got 2 copies", "and 2 more groups")},
	})
	verdict := judge.Judge(build(t, "mail ana\nmail ana\nmail ana\nno_mail bob"))
	testkit.Equal(t, "extra", verdict.Extra, []string{
		`copy 2 of the mail to ana@example.test, subject "Reminder"`, `copy 3 of the mail to ana@example.test, subject "Reminder"`,
	})
}

func TestWhatTheRunCouldNotSee(t *testing.T) {
	for name, c := range map[string]struct {
		row
		change func(*record.Record)
	}{
		"mail of no test": {row{"mail ana\nexpect ana", record.Complete, says("came meanwhile (2)")}, func(r *record.Record) { r.Unowned = 2 }},
		"an application that left": {row{"no_mail", record.Complete, says("app_stopped_early", "shop was gone")},
			func(r *record.Record) { r.Gone = []string{"shop"} }},
		"one that left in doubt": {row{"mail ana fail=ack\nexpect ana", record.Unverified, says("could try again")},
			func(r *record.Record) { r.Gone = []string{"shop"} }},
		"a call that is not served": {row{"mail ana via=api state=suppressed\nno_mail", record.Unverified, says("called POST /x")},
			func(r *record.Record) { r.Attempts[0].Unserved = "POST /x" }},
		"spans that never came": {row{"no_mail", record.Unverified, says("the agent's spans came")},
			func(r *record.Record) { r.Policy.Tools = []string{"send"} }},
		"mail with no recipient": {row{"no_mail bob", record.SideEffect, says("mail to an unknown recipient")}, func(r *record.Record) {
			r.Messages = []inbox.Message{{ID: "1", Raw: []byte("Subject: Hi\r\n\r\nhi"), Received: r.Started.Add(time.Millisecond)}}
		}},
		"a trace of the application's own": {row{"command to=ana trace=none\nmail ana\nexpect ana", record.Complete, says("!came meanwhile")},
			func(r *record.Record) { r.Adopted = []string{"none"} }},
	} {
		t.Run(name, func(t *testing.T) {
			rec := build(t, c.script)
			c.change(rec)
			explain(t, rec, c.want, c.says...)
		})
	}
}
