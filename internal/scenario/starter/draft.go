package starter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
)

const (
	draftComment = `Drafted from real mail. Codes, tokens and numbers are left out, since they change. Change what is marked CHANGE.`
	sinkComment  = `CHANGE: where your running application sends its mail. Or let each run start it, in place of this line:
  app: {run: [npm, start], env: {SMTP_PORT: "${smtp.port}", PORT: "${port}"}, ready: "tcp://127.0.0.1:${port}"}`
)

// FromMail drafts a scenario that expects mail like that of a source, as package mailsource reads them.
func FromMail(ctx context.Context, source string, stdin io.Reader) ([]byte, error) {
	samples, err := readSamples(ctx, source, stdin)
	if err != nil {
		return nil, err
	}
	d := drafter{Draft: scenario.NewDraft(), names: map[string]string{}}
	d.Comment = draftComment
	d.Set("name", scenario.Literal(cmp.Or(samples[0].subject, "The mail arrives once")))
	d.Set("strict", true)
	d.Explain("strict", "Warnings fail too.")
	d.Set("vars.base", baseOf(samples))
	d.Explain("vars.base", "CHANGE: where your application listens.")
	if server, err := url.Parse(source); err == nil && (server.Scheme == "http" || server.Scheme == "https") {
		server.User = nil
		d.Set("server", scenario.Literal(server.String()))
		d.Explain("server", "Your application goes on sending its mail to this sentproof serve.")
	} else {
		d.Set("smtp", "127.0.0.1:2525")
		d.Explain("smtp", sinkComment)
	}
	for _, s := range samples {
		d.addSteps(s)
	}
	if hosts := linkHosts(samples); len(hosts) > 0 {
		d.Set("link_hosts", hosts)
		d.Explain("link_hosts", "CHANGE: the only hosts that links may lead to. These are the ones that they led to.")
	}
	return d.YAML(), nil
}

type drafter struct {
	*scenario.Draft
	// names maps the real addresses to the names of the run's own.
	names map[string]string
}

func (d *drafter) add(action scenario.Action, comment ...string) {
	step := scenario.NewStep(scenario.Step{Action: action})
	step.Comment = strings.Join(comment, "\n")
	d.Steps = append(d.Steps, step)
}

var firstName = regexp.MustCompile(`^[a-z]+`)

// address returns the reference that stands for a real address.
func (d *drafter) address(actual string) string {
	actual = strings.ToLower(actual)
	if d.names[actual] == "" {
		name := cmp.Or(firstName.FindString(actual), "user")
		for _, taken := range d.names {
			if taken == name {
				name += fmt.Sprint(len(d.names) + 1)
				break
			}
		}
		d.names[actual] = name
	}
	return "${address." + d.names[actual] + "}"
}

func (d *drafter) addSteps(s sample) {
	mail := &scenario.Mail{Subject: scenario.Literal(s.subject), Attachments: attachments(s)}
	for i, recipient := range s.recipients {
		if i == 0 {
			mail.To = d.address(recipient)
		} else {
			mail.Also = append(mail.Also, d.address(recipient))
		}
	}
	mail.To = cmp.Or(mail.To, "${address.user}")
	if strings.Count(s.From, "@") == 1 && !strings.ContainsAny(s.From, " ,<>") {
		mail.From = scenario.Literal(s.From)
	}
	if phrase := s.bodyPhrase(); phrase != "" {
		mail.Contains = []string{scenario.Literal(phrase)}
	}
	notes := []string{"A second copy, or any mail that no step expects, fails the run."}
	if len(s.Codes) == 1 {
		mail.Save = scenario.Save{"code": "code"}
		notes = append(notes, "Later steps can use its one-time code as ${code}.")
	}
	if rules := brokenRules(s); rules != "" {
		notes = append(notes, "As it was, the mail fails these rules (see sentproof inspect): "+rules+". Mend it, or list them under waive.")
	}
	trigger := &scenario.HTTP{URL: "${base}/change-me", JSON: scenario.JSON(`{"email": "` + mail.To + `"}`)}
	d.add(scenario.Action{HTTP: trigger}, "CHANGE: the request that makes your application send the next mail. For a job, use run: [./job.sh].")
	d.add(scenario.Action{Mail: mail}, notes...)
	if s.CTA != nil {
		d.addClick(s)
	}
}

func (d *drafter) addClick(s sample) {
	notes := []string{"CHANGE: add what the page must show, as in click: {sees: Welcome}. A status of 200 alone proves nothing."}
	if link, ok := webLink(s.CTA.URL); ok && !web.IsLoopback(link.Hostname()) {
		notes = append(notes, fmt.Sprintf(`The link leads to %s, which is not requested unless you add map_hosts: {%[1]s: "${base}"}.`, link.Host))
	}
	d.add(scenario.Action{Click: &scenario.Click{}}, notes...)
}

// varying is a part of a file's name that changes, or that a glob would misread.
var varying = regexp.MustCompile(`[][*?\\\pN]+([_.-][][*?\\\pN]+)*`)

func attachments(s sample) []scenario.Attachment {
	list := []scenario.Attachment{}
	for _, a := range s.Attachments {
		if !a.Inline || !strings.HasPrefix(a.ContentType, "image/") {
			list = append(list, scenario.Attachment{
				Filename: scenario.Literal(varying.ReplaceAllString(a.Filename, "*")), ContentType: scenario.Literal(a.ContentType),
			})
		}
	}
	return list
}

func brokenRules(s sample) string {
	var rules []string
	for _, f := range s.Findings {
		if f.Severity == inbox.SeverityError || f.Severity == inbox.SeverityWarning {
			rules = append(rules, f.Rule)
		}
	}
	slices.Sort(rules)
	return strings.Join(slices.Compact(rules), ", ")
}

func webLink(rawURL string) (*url.URL, bool) {
	link, err := url.Parse(rawURL)
	return link, err == nil && link.Hostname() != "" && (link.Scheme == "http" || link.Scheme == "https")
}

// baseOf guesses where the application listens from the links that lead to this machine.
func baseOf(samples []sample) string {
	for _, s := range samples {
		for _, l := range s.Links {
			if link, ok := webLink(l.URL); ok && web.IsLoopback(link.Hostname()) {
				return link.Scheme + "://" + link.Host
			}
		}
	}
	return "http://127.0.0.1:3000"
}

func linkHosts(samples []sample) []string {
	var hosts []string
	for _, s := range samples {
		for _, l := range s.Links {
			if link, ok := webLink(l.URL); ok && mailcheck.ValidateLinkHosts([]string{link.Hostname()}) == nil {
				hosts = append(hosts, scenario.Literal(strings.ToLower(link.Hostname())))
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
