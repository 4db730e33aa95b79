package inbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// TraceIDs returns the distinct trace IDs that the message carries: in
// X-Trace-ID, Traceparent, a provider's metadata and the named headers, in that order.
func (m Message) TraceIDs(headers ...string) []string {
	var own, parents, metadata, named []string
	if m.Provider != nil {
		metadata = append(metadata, m.Provider.TraceID)
	}
	for f := range mimetree.Fields(m.Raw) {
		switch {
		case f.Is("X-Trace-ID"):
			own = append(own, f.Text())
		case f.Is("Traceparent"):
			parents = append(parents, traceOfParent(f.Text()))
		case f.Is("X-PM-Metadata-trace_id"), f.Is("X-PM-Metadata-trace-id"):
			metadata = append(metadata, f.Text())
		case f.Is("X-SES-MESSAGE-TAGS"):
			metadata = append(metadata, traceOfTags(f.Text()))
		case f.Is("X-SMTPAPI"), f.Is("X-Mailgun-Variables"), f.Is("X-MT-Custom-Variables"), f.Is("X-Mailin-custom"),
			f.Is("X-MSYS-API"), f.Is("X-MC-Metadata"), f.Is("X-MJ-EventPayload"):
			metadata = append(metadata, traceOfJSON(f.Text()))
		case slices.ContainsFunc(headers, f.Is):
			named = append(named, cmp.Or(traceOfParent(f.Text()), f.Text()))
		}
	}
	return distinct(append(append(append(own, parents...), metadata...), named...))
}

// traceOfParent returns the trace ID of a valid W3C traceparent, or "".
func traceOfParent(value string) string {
	fields := strings.SplitN(value, "-", 5)
	// Only later versions may add fields.
	if len(fields) < 4 || fields[0] == "ff" || fields[0] == "00" && len(fields) > 4 {
		return ""
	}
	for i, length := range []int{2, 32, 16, 2} {
		zeroID := length > 2 && strings.Trim(fields[i], "0") == ""
		if len(fields[i]) != length || strings.Trim(fields[i], "0123456789abcdef") != "" || zeroID {
			return ""
		}
	}
	return fields[1]
}

// traceOfTags reads "name=value, name=value".
func traceOfTags(tags string) string {
	for tag := range strings.SplitSeq(tags, ",") {
		if name, value, _ := strings.Cut(tag, "="); strings.TrimSpace(name) == "trace_id" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func traceOfJSON(text string) string {
	type values struct {
		TraceID string `json:"trace_id"`
	}
	var metadata struct {
		values
		SendGrid  values `json:"unique_args"`
		SparkPost values `json:"metadata"`
	}
	// Folding may have put a space anywhere. Values of other types are passed over.
	_ = json.Unmarshal([]byte(strings.Join(strings.Fields(text), "")), &metadata)
	return cmp.Or(metadata.TraceID, metadata.SendGrid.TraceID, metadata.SparkPost.TraceID)
}
