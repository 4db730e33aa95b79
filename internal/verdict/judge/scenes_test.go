package judge_test

import (
	"fmt"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/scene"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

func TestScenes(t *testing.T) { scene.Run(t, "testdata/*.txtar") }

// shapes are the records whose cost once grew with the square of their size. Each script is played for every mail.
var shapes = []struct {
	name, script string
	want         record.State
}{
	{"parents", `event id=e%[1]d
		decision id=d%[1]d parent=e%[1]d action=remind
		command id=c%[1]d parent=d%[1]d to=ana cta_url=https://app.test/%[1]d
		sent ana parent=c%[1]d subject=order-%[1]d body=https://app.test/%[1]d
		click https://app.test/%[1]d https://app.test/`, record.Complete},
	{"no parents", `decision action=remind
		command to=ana subject=order-%[1]d
		sent ana parent="" subject=order-%[1]d`, record.Complete},
	{"no sends", "command to=ana\nmail ana subject=order-%d", record.Unverified},
	{"spans", "command span=s%[1]d to=ana until=1500us\nmail ana subject=order-%[1]d\nwait 10ms", record.Complete},
	{"retries", "mail ana subject=order-%[1]d fail=body:451\nmail ana subject=order-%[1]d", record.Complete},
	{"refusals", "command to=user%[1]d\nmail user%[1]d fail=rcpt:550", record.Partial},
	{"tolerated", "mail ana id=%[1]d@app subject=order-%[1]d fail=ack\nmail ana id=%[1]d@app subject=order-%[1]d", record.Complete},
	{"duplicates", "mail user%[1]d\nmail user%[1]d", record.SideEffect},
}

func large(script string, mails int) *record.Record {
	s := scene.New()
	s.Do(`policy {"claims_optional":true,"guarantee":"at_least_once"}`)
	for i := range mails {
		s.Do(script, i)
	}
	return s.Record()
}

// The size is past the number of candidates that are weighed for one line.
func TestLargeRecords(t *testing.T) {
	for _, shape := range shapes {
		testkit.Equal(t, shape.name, judge.Judge(large(shape.script, 260)).State, shape.want)
	}
}

func BenchmarkJudge(b *testing.B) {
	for _, shape := range shapes {
		for _, mails := range []int{300, 3000} {
			b.Run(fmt.Sprint(shape.name, "/", mails), func(b *testing.B) {
				rec := large(shape.script, mails)
				b.ReportAllocs()
				for b.Loop() {
					judge.Judge(rec)
				}
			})
		}
	}
}
