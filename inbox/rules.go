package inbox

import "github.com/sentproof/sentproof/internal/message/finding"

// Rule is one kind of finding.
type Rule struct {
	// Name is what [Finding.Rule] holds.
	Name string `json:"name"`
	// Severity is the highest that the rule gives: where it cannot be certain, an error is a warning.
	Severity Severity `json:"severity"`
	Remedy   string   `json:"remedy"`
}

// Rules lists every rule.
func Rules() []Rule {
	var rules []Rule
	for _, r := range finding.Rules() {
		rules = append(rules, Rule{string(r.Rule), Severity(r.Severity), r.Remedy})
	}
	return rules
}

func publish(found *finding.List) []Finding {
	findings := []Finding{}
	for _, f := range found.Sorted() {
		findings = append(findings, Finding{string(f.Rule), Severity(f.Severity), f.Message, f.Place, f.Remedy})
	}
	return findings
}
