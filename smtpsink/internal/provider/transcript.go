package provider

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// maxTranscribedBody bounds the second copy of the content that a transcript is.
const maxTranscribedBody = 256 << 10

// RequestLines returns a request's line and header as evidence, with credentials masked.
func RequestLines(r *http.Request) []string {
	target := r.URL.EscapedPath()
	if r.URL.RawQuery != "" {
		parameters := strings.Split(r.URL.RawQuery, "&")
		for i, parameter := range parameters {
			if name, _, _ := strings.Cut(parameter, "="); isCredential(name) {
				parameters[i] = name + "=***"
			}
		}
		target += "?" + strings.Join(parameters, "&")
	}
	return append([]string{r.Method + " " + target + " " + r.Proto}, headerLines(r.Header)...)
}

// Lines returns a response as evidence.
func (r Response) Lines() []string {
	lines := append([]string{fmt.Sprint(r.Status, " ", http.StatusText(r.Status))}, headerLines(r.Header)...)
	if len(r.Body) > 0 {
		lines = append(lines, BodyText(r.Body))
	}
	return lines
}

// BodyText returns a body as evidence.
func BodyText(body []byte) string {
	if len(body) > maxTranscribedBody {
		return fmt.Sprintf("%s... (%d bytes in all)", body[:maxTranscribedBody], len(body))
	}
	return string(body)
}

func headerLines(header http.Header) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(header)) {
		value := strings.Join(header[name], ", ")
		if isCredential(name) {
			value = "***"
		}
		lines = append(lines, name+": "+value)
	}
	return lines
}

func isCredential(name string) bool {
	name = strings.ToLower(name)
	return name != "idempotency-key" && slices.ContainsFunc(
		[]string{"auth", "token", "key", "secret", "password", "cookie", "signature", "credential"},
		func(word string) bool { return strings.Contains(name, word) })
}
