// Package scene builds records from short scripts, so that the judge is tested with no socket and no clock.
//
// A script has one statement a line: a verb, then words and key=value pairs, quoted as in Go where they hold
// spaces. Each statement takes a millisecond. A bare name stands for NAME@example.test, and the trace is t1.
//
//	policy JSON                     sets fields of the policy
//	event, decision, command, refusal, send, effect KEY=VALUE...
//	                                logs a line; to= gives recipients, and times are durations from now, or none
//	chain NAMES KEY=VALUE...        logs the event e, the decision d and, with these keys, the command c
//	mail NAMES KEY=VALUE...         is one attempt; see [Scene.mail] for its keys
//	sent NAMES KEY=VALUE...         is mail with its send line, which takes parent, attempt, worker and result
//	http INPUT, click URLS          are steps that act
//	expect NAME [subject=TEXT]      claims the next delivery, or gives up
//	no_mail NAMES, drained, scheduled ID, attempts NAME N
//	wait DURATION, advance DURATION
//	crash, restart [idle], replay, race, replica
//	gap [blind], open               leave a gap, or leave the run without an end
//
// [Run] adds the statements that judge.
package scene

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Scene is a record in the making.
type Scene struct {
	rec     record.Record
	now     time.Time
	claimed map[record.Delivery]bool
	open    bool
}

// New starts a scene on 1 March 2026 at 08:00 UTC.
func New() *Scene {
	start := time.Date(2026, 3, 1, 8, 0, 0, 123, time.UTC)
	rec := record.Record{Format: record.Format, Name: "scene", TraceID: "t1", Started: start}
	return &Scene{rec: rec, now: start, claimed: map[record.Delivery]bool{}}
}

// Record returns the record as it would be if the run ended now.
func (s *Scene) Record() *record.Record {
	rec := s.rec
	rec.Closed, rec.End = s.now.Add(time.Millisecond), record.EndSettled
	if n := len(rec.Steps); n > 0 && rec.Steps[n-1].Kind == record.StepDrained {
		rec.End = record.EndDrained
	}
	if s.open {
		rec.End = record.EndOpen
	}
	return &rec
}

type statement struct {
	verb  string
	words []string
	keys  map[string]string
}

var token = regexp.MustCompile(`(?:([\w-]+)=)?("(?:[^"\\]|\\.)*"|\S+)`)

func parse(line string) statement {
	st := statement{keys: map[string]string{}}
	for _, match := range token.FindAllStringSubmatch(line, -1) {
		value := match[2]
		if strings.HasPrefix(value, `"`) {
			value = must(strconv.Unquote(value))
		}
		switch {
		case st.verb == "":
			st.verb = value
		case match[1] == "":
			st.words = append(st.words, value)
		default:
			st.keys[match[1]] = value
		}
	}
	return st
}

func (st statement) word(i int) string {
	if i < len(st.words) {
		return st.words[i]
	}
	return ""
}

func (st statement) or(key, fallback string) string {
	if value, given := st.keys[key]; given {
		return value
	}
	return fallback
}

// must panics, since a mistake in a script is a mistake in the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func addresses(names string) []string {
	var list []string
	for name := range strings.SplitSeq(names, ",") {
		if name != "" {
			list = append(list, name+"@example.test")
		}
	}
	return list
}

// Do plays the statements of a script.
func (s *Scene) Do(format string, values ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, values...)) {
		s.play(parse(line))
	}
}

func (s *Scene) play(st statement) {
	s.now = s.now.Add(time.Millisecond)
	switch st.verb {
	case "policy":
		must(0, json.Unmarshal([]byte(st.word(0)), &s.rec.Policy))
	case "event", "decision", "command", "refusal", "send", "effect":
		s.log(st)
	case "chain":
		s.Do("event id=e source=shop\ndecision id=d parent=e action=remind")
		st.verb, st.keys["to"] = "command", st.word(0)
		st.keys["id"], st.keys["parent"] = st.or("id", "c"), st.or("parent", "d")
		s.play(st)
	case "mail":
		s.mail(st)
	case "sent":
		id := s.mail(st)
		s.Do("send parent=%q message_id=%q to=%s attempt=%s worker=%q result=%s trace=%s", st.or("parent", "c"), id, st.word(0),
			st.or("attempt", "1"), st.keys["worker"], st.or("result", "accepted"), cmp.Or(st.keys["trace"], "t1"))
	case "wait":
		s.now = s.now.Add(must(time.ParseDuration(st.word(0))))
	case "crash", "restart", "replay", "race", "replica":
		hazard := record.Hazard{Kind: record.HazardKind(st.verb), Time: s.now, Idle: st.word(0) == "idle", Step: len(s.rec.Steps)}
		s.rec.Hazards = append(s.rec.Hazards, hazard)
	case "gap":
		s.rec.Gaps = append(s.rec.Gaps, record.Gap{Name: "all is seen", Detail: "some was not", Time: s.now, Blind: st.word(0) == "blind"})
	case "open":
		s.open = true
	default:
		s.step(st)
	}
}

func (s *Scene) log(st statement) {
	fields := map[string]any{"evidence": st.verb, "trace_id": st.or("trace", "t1"), "time": s.now}
	if st.verb == "command" {
		fields["action"], fields["template_version"] = "remind", "v1"
	}
	for key, value := range st.keys {
		switch key {
		case "to":
			fields["recipients"] = addresses(value)
		case "time", "until", "not_before", "not_after":
			fields[key] = s.time(value)
		case "attempt", "data":
			fields[key] = json.RawMessage(value)
		default:
			fields[key] = value
		}
	}
	var line record.Evidence
	must(0, json.Unmarshal(must(json.Marshal(fields)), &line))
	s.rec.Evidence = append(s.rec.Evidence, line)
}

// time reads a duration from now, "none", or "real" for now as if the clock had never jumped.
func (s *Scene) time(text string) time.Time {
	switch text {
	case "none", "":
		return time.Time{}
	case "real":
		at := s.now
		for _, jump := range s.rec.Jumps {
			at = at.Add(-jump.By)
		}
		return at
	default:
		return s.now.Add(must(time.ParseDuration(text)))
	}
}

func (s *Scene) step(st statement) {
	step := record.Step{Kind: record.StepKind(st.verb), Started: s.now, Checks: []record.Check{{Status: record.Pass}}}
	switch st.verb {
	case "http":
		step.Input = st.word(0)
	case "click":
		page := record.Page{}
		for _, url := range st.words {
			page.Hops = append(page.Hops, record.Hop{URL: url})
		}
		step.Pages = []record.Page{page}
	case "expect":
		s.expect(&step, st)
	case "no_mail":
		step.Recipients = addresses(st.word(0))
	case "attempts":
		want := record.AttemptsExpectation{To: addresses(st.word(0))[0], Count: must(strconv.Atoi(st.word(1)))}
		step.Expect = &record.Expectation{Attempts: &want}
	case "scheduled":
		line := s.rec.Evidence[slices.IndexFunc(s.rec.Evidence, func(e record.Evidence) bool { return e.ID == st.word(0) })]
		step.Kind, step.Line = record.StepCommand, &line
		step.Expect = &record.Expectation{Line: &record.LineExpectation{Scheduled: true}}
	case "advance":
		jump := record.Jump{From: s.now, By: must(time.ParseDuration(st.word(0)))}
		s.rec.Jumps = append(s.rec.Jumps, jump)
		s.now = s.now.Add(jump.By)
	case "drained", "check_links":
	default:
		panic("no such statement: " + st.verb)
	}
	step.Ended = s.now.Add(time.Microsecond)
	s.rec.Steps = append(s.rec.Steps, step)
}

// expect takes the first delivery that no step has claimed, as a run does.
func (s *Scene) expect(step *record.Step, st statement) {
	to, subject := strings.Join(addresses(st.word(0)), ""), st.keys["subject"]
	step.Kind, step.Recipients = record.StepMail, []string{to}
	step.Expect = &record.Expectation{Mail: &record.MailExpectation{To: to, Subject: subject}}
	tolerated := judge.Tolerated(&s.rec, nil)
	for _, m := range s.rec.Messages {
		for _, d := range judge.Deliveries(m) {
			if (to == "" || d.Recipient == to) && !s.claimed[d] && tolerated[d] == "" && strings.Contains(m.Header().Get("Subject"), subject) {
				s.claimed[d] = true
				step.Claims = []record.Delivery{d}
				return
			}
		}
	}
	step.Absent = true
	step.Checks = []record.Check{{Status: record.Unknown, Got: "no such mail"}}
}
