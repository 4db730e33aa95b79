package explore

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

// subject is the scenario that is explored.
type subject struct {
	*scenario.Scenario
	settings scenario.Settings
	// recorded are the indexes of the steps that a record has.
	recorded []int
	// app says that the run starts the application, and idle that it has an idle probe.
	app, idle bool
	clean     hazard.Outcome
}

func newSubject(file *scenario.Scenario) *subject {
	s := &subject{Scenario: file}
	// The scenario has been loaded with the same stand-ins, and had no mistakes.
	binding := file.Bind(nil)
	s.settings, _ = binding.Settings()
	app, _ := binding.App()
	idle, _ := binding.Idle()
	s.app, s.idle = app != nil && len(app.Run) > 0, idle != nil
	for i, step := range file.Steps {
		if step.Kind != scenario.StepAdopt {
			s.recorded = append(s.recorded, i)
		}
	}
	return s
}

// remoteHost returns a host beyond loopback that a scenario without an application of its own may reach, if there is one.
func (s *subject) remoteHost() string {
	if s.app {
		return ""
	}
	// Requests go only where the host rules let them. Of a program, only its arguments tell.
	targets := slices.Concat(s.settings.AllowHosts, slices.Sorted(maps.Values(s.settings.MapHosts)))
	for _, step := range s.Steps {
		if run := step.Sample.Run; run != nil {
			targets = append(targets, slices.DeleteFunc(slices.Clone(run.Args), func(arg string) bool {
				return !strings.HasPrefix(arg, "http://") && !strings.HasPrefix(arg, "https://")
			})...)
		}
	}
	for _, target := range targets {
		if !strings.Contains(target, "://") {
			target = "http://" + target
		}
		if u, err := url.Parse(target); err == nil && !web.IsLoopback(u.Hostname()) {
			return u.Hostname()
		}
	}
	return ""
}

func (s *subject) describe() hazard.Test {
	test := hazard.Test{
		App: s.app, Idle: s.idle, SharedSink: s.settings.Server != "",
		Clock: s.ClockVia == "call" || s.ClockVia == "faketime", ClockByCall: s.ClockVia == "call",
	}
	test.Skip, _ = hazard.Parse(s.Explore.Skip) // the format allows no other names
	// An application with a folder of its own is taken to keep its state there.
	_, ownFolder := s.clean.Values["tmp"]
	ownPort := slices.ContainsFunc(slices.Collect(maps.Keys(s.clean.Values)), func(name string) bool { return strings.HasPrefix(name, "port") })
	test.Isolated = ownFolder && s.FixedAddr == "" && !test.SharedSink && s.settings.Mailbox.URL == "" &&
		(ownPort || !slices.ContainsFunc(s.Steps, func(step scenario.Outline) bool { return step.Traits().GivesPage }))

	draft, savedBy, inBrowser := s.Draft(), map[string]int{}, false
	for n, i := range s.recorded {
		sample := s.Steps[i].Sample
		if s.Steps[i].Traits().GivesPage && sample.Submit == nil {
			inBrowser = sample.Click != nil && sample.Click.Browser
		}
		step := describeStep(s.Steps[i], draft.Steps[i])
		step.InBrowser = inBrowser
		step.Uses = uses(textOf(draft.Steps[i]), savedBy)
		step.LateAddress = len(uses(strings.Join(draft.Steps[i].Texts("mail.to"), ""), savedBy)) > 0
		test.Steps = append(test.Steps, step)
		for name := range sample.Saves() {
			savedBy[name] = n
		}
	}
	return test
}

func describeStep(outline scenario.Outline, written *scenario.DraftStep) hazard.Step {
	sample := outline.Sample
	step := hazard.Step{Kind: outline.Kind}
	step.Skip, _ = hazard.Parse(sample.Explore.Skip)
	for _, key := range []string{"together", "again", "scanner"} {
		step.Repeats = step.Repeats || slices.Contains(written.Texts(string(outline.Kind)+"."+key), "true")
	}
	if h := sample.HTTP; h != nil {
		hasBody := h.JSON != nil || h.Form != nil || h.Body != ""
		step.Reads = h.Method == "" && !hasBody || h.Method == http.MethodGet || h.Method == http.MethodHead
	}
	switch d := sample.Drained; {
	case d == nil:
	case d.HTTP == nil && d.Run == nil:
		step.Drains = hazard.ByWord
	case d.IDs == nil && !bytes.ContainsAny(d.Want, "123456789"):
		step.Drains = hazard.EmptyQueue
	}
	return step
}

func textOf(step *scenario.DraftStep) string {
	d := scenario.NewDraft()
	d.Steps = append(d.Steps, step)
	return string(d.YAML())
}

var referenceName = regexp.MustCompile(`\$\{([\w-]+)`)

// uses returns the steps that saved the values which a text refers to.
func uses(text string, savedBy map[string]int) []int {
	var savers []int
	for _, match := range referenceName.FindAllStringSubmatch(text, -1) {
		if step, saved := savedBy[match[1]]; saved {
			savers = append(savers, step)
		}
	}
	return savers
}
