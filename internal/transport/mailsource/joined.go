package mailsource

import (
	"bytes"
	"mime"
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/internal/message/mimetree"
)

var (
	// djangoRule follows each message that Django's file and console backends write.
	djangoRule = regexp.MustCompile(`\r?\n-{79}\r?\n$`)
	// daemon sends bounces, which may quote a whole message as plain text.
	daemon = regexp.MustCompile(`(?i)mailer-daemon|postmaster`)
)

// splitJoined parts messages that were written one after another with no From line,
// as Django's and Rails's file delivery do. Most files are one message.
func (f file) splitJoined(raw []byte) [][]byte {
	var messages [][]byte
	for at := nextMessage(raw); at > 0; at = nextMessage(raw) {
		messages, raw = append(messages, raw[:at]), raw[at:]
	}
	messages = append(messages, raw)
	if f.isNamedMail() { // a rule at its end is the mail's own
		return messages
	}
	for i, m := range messages {
		tail := max(0, len(m)-100)
		if rule := djangoRule.FindIndex(m[tail:]); rule != nil {
			messages[i] = m[:tail+rule[0]]
		}
	}
	return messages
}

// nextMessage returns where a second message starts, or 0. It takes only a header that the first one's
// writer could have written, and only past the first one's parts, where nothing is attached.
func nextMessage(raw []byte) int {
	first := headerOf(raw)
	if !first.isWhole() || daemon.MatchString(first["from"]) {
		return 0
	}
	at := 0
	switch kind, params, _ := mime.ParseMediaType(first["content-type"]); {
	case strings.HasPrefix(kind, "message/"):
		return 0
	case strings.HasPrefix(kind, "multipart/"):
		if at = bytes.Index(raw, []byte("\n--"+params["boundary"]+"--")); at < 0 {
			return 0
		}
	}
	name, _, _ := bytes.Cut(raw, []byte(":"))
	// A header is looked at once, from its first line that has the name.
	tried := at == 0
	for line := range bytes.Lines(raw[at:]) {
		if len(trimLineEnd(line)) == 0 {
			tried = false
		} else if rest, ok := bytes.CutPrefix(line, name); ok && !tried && bytes.HasPrefix(rest, []byte(":")) {
			if headerOf(raw[at:]).isWhole() {
				return at
			}
			tried = true
		}
		at += len(line)
	}
	return 0
}

// header holds fields under their names in lower case.
type header map[string]string

func headerOf(raw []byte) header {
	h := header{}
	for field := range mimetree.Fields(raw[:min(len(raw), peekBytes)]) {
		h[strings.ToLower(field.Name())] = field.Raw()
	}
	return h
}

// isWhole asks for the Message-ID too, which the header that a reply or a forward quotes lacks.
func (h header) isWhole() bool { return h["from"] != "" && h["date"] != "" && h["message-id"] != "" }

// isOtherMailbox tells a mailbox whose own lines come first from one message with a stray first line.
func isOtherMailbox(raw []byte) bool {
	return !mimetree.StartsWithField(mimetree.Clean(raw)) && countHeaders(raw) > 1
}

// countHeaders counts the paragraphs that have a sender, a date, and a recipient or an ID, whatever stands around them.
func countHeaders(text []byte) int {
	n := 0
	var from, date, to bool
	for line := range bytes.Lines(text) {
		name, _, _ := bytes.Cut(trimLineEnd(line), []byte(":"))
		switch strings.ToLower(string(name[:min(len(name), len("message-id")+1)])) {
		case "":
			from, date, to = false, false, false
		case "from":
			from = true
		case "date":
			date = true
		case "to", "message-id":
			to = true
		}
		if from && date && to {
			n++
			from, date, to = false, false, false
		}
	}
	return n
}
