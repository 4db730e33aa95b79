package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// save keeps the parts of a result that a step names. One that is not there is a failure.
func (s *Session) save(t task, result harness.Result) {
	names, pick := t.step.Saves(), func(path string) (json.RawMessage, error) { return partOfBody(result, path) }
	if t.step.Mail != nil {
		pick = func(part string) (json.RawMessage, error) {
			text, err := partOfMail(result.Messages[len(result.Messages)-1], part)
			return jsonmatch.Encode(text), err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if value, err := pick(names[name]); err != nil {
			s.failBeside(t.outline, "save "+name, record.Check{
				Status: record.Fail, Want: "one value for " + cmp.Or(names[name], name), Got: err.Error(), Next: "compare the result with what the step saves",
			})
		} else {
			s.binding.Save(name, value)
		}
	}
}

func partOfBody(result harness.Result, path string) (json.RawMessage, error) {
	whole := result.Value
	if whole == nil {
		whole = asJSON(result.Body)
	}
	value, err := jsonmatch.Of(whole)
	if err == nil {
		value, err = jsonmatch.Pick(value, path)
	}
	return jsonmatch.Encode(value), err
}

// asJSON returns output that is JSON as it is, and any other as text.
func asJSON(output []byte) json.RawMessage {
	output = bytes.TrimSpace(bytes.TrimPrefix(output, []byte("\uFEFF")))
	if json.Valid(output) {
		return output
	}
	return jsonmatch.Encode(string(output))
}

func partOfMail(m inbox.Message, name string) (string, error) {
	content := m.Decode()
	var found []string
	switch part, which, _ := strings.Cut(name, "."); {
	case part == "subject":
		return content.Subject, nil
	case part == "code":
		found = content.Codes
	case part == "header":
		found = m.Header().Values(which)
	case part == "unsubscribe":
		found = strings.Fields(cmp.Or(content.Unsubscribe.Header, content.Unsubscribe.Link))
	case which == "" && content.CTA != nil:
		return content.CTA.URL, nil
	case which == "":
		for _, link := range content.CTACandidates {
			found = append(found, link.URL)
		}
	default:
		for _, link := range judge.ReadersLinks(content) {
			if strings.Contains(htmltext.FoldTyped(link.Text), htmltext.FoldTyped(which)) && !slices.Contains(found, link.URL) {
				found = append(found, link.URL)
			}
		}
	}
	switch len(found) {
	case 0:
		return "", errors.New("the mail has none")
	case 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("the mail has several: %s", strings.Join(found, ", "))
	}
}
