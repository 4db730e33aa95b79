package webhook

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

// sent is what a provider remembers of a mail, and repeats in its events.
type sent struct {
	// id is what its API answered with. For mail over SMTP it is made up, and the same in every event.
	id       string
	metadata map[string]string
	tags     []string
	stream   string
	header   inbox.Header
}

func sentOf(o answer.Original) sent {
	s := sent{metadata: map[string]string{}, tags: []string{}, header: o.Header()}
	for _, field := range s.header {
		s.readField(field)
	}
	if p := o.Provider; p != nil {
		maps.Copy(s.metadata, p.Metadata)
		s.id, s.tags, s.stream = p.MessageID, append(s.tags, p.Tags...), cmp.Or(p.Stream, s.stream)
	}
	if s.id == "" {
		sum := sha256.Sum256(append([]byte(o.ID), o.Raw...))
		s.id = asUUID(sum[:])
	}
	return s
}

// readField reads the headers by which mail over SMTP tells a provider what its API takes as fields.
func (s *sent) readField(field inbox.Field) {
	const postmarkMetadata = "x-pm-metadata-"
	switch name := strings.ToLower(field.Name); {
	case name == "x-smtpapi":
		var options struct {
			UniqueArgs json.RawMessage `json:"unique_args"`
			Category   json.RawMessage
		}
		_ = json.Unmarshal([]byte(field.Value), &options) // what is not JSON says nothing
		s.readVariables(options.UniqueArgs)
		var categories []string
		if json.Unmarshal(options.Category, &categories) != nil && len(options.Category) > 0 {
			categories = []string{textOf(options.Category)}
		}
		s.tags = append(s.tags, categories...)
	case name == "x-mailgun-variables":
		s.readVariables([]byte(field.Value))
	case name == "x-ses-message-tags":
		for pair := range strings.SplitSeq(field.Value, ",") {
			key, value, _ := strings.Cut(pair, "=")
			s.metadata[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	case strings.HasPrefix(name, postmarkMetadata):
		s.metadata[field.Name[len(postmarkMetadata):]] = field.Value
	case name == "x-mailgun-tag", name == "x-pm-tag":
		s.tags = append(s.tags, field.Value)
	case name == "x-pm-message-stream", name == "x-ses-configuration-set":
		s.stream = field.Value
	}
}

func (s *sent) readVariables(object []byte) {
	var variables map[string]json.RawMessage
	_ = json.Unmarshal(object, &variables) // what is no object has none
	for name, value := range variables {
		s.metadata[name] = textOf(value)
	}
}

func textOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// bracketed returns a message's ID as its header has it, or "".
func bracketed(m inbox.Message) string {
	if id := m.MessageID(); id != "" {
		return "<" + id + ">"
	}
	return ""
}
