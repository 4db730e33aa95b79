package spans

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// maxDepth is how deep in a tool's arguments its recipients are looked for.
const maxDepth = 4

var (
	recipientKey = regexp.MustCompile(`^(to|cc|bcc|recipients?|to(emails?|address(es)?)|recipient(emails?|address(es)?)|e?mailto)$`)
	senderKey    = regexp.MustCompile(`^(from|sender|replyto|body|text|html|subject|content)`)
	failureText  = regexp.MustCompile(`^(?i:error|exception|traceback|an error|failed|invalid)\b|^\w+(Error|Exception)\b|\bvalidation errors? for\b`)
	failureWord  = regexp.MustCompile(`^(?i:error|failed|refused|rejected|denied|blocked|skipped|duplicate|already.?sent)$`)
)

// plainKey makes one key of template_version and templateVersion.
func plainKey(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", ""))
}

func plainKeys(value json.RawMessage) object {
	plain := object{}
	for key, member := range objectOf(value) {
		plain[plainKey(key)] = member
	}
	return plain
}

// addresses are those in a tool's arguments: under a key such as "to", and under any other.
type addresses struct{ recipients, others []string }

func addressesOf(arguments json.RawMessage) addresses {
	var found addresses
	found.add(arguments, false, 0)
	return found
}

func (a *addresses) add(value json.RawMessage, isRecipient bool, depth int) {
	if depth > maxDepth || !slices.Contains(value, '@') {
		return
	}
	for _, item := range itemsOf(value) {
		a.add(item, isRecipient, depth+1)
	}
	members := plainKeys(value)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !senderKey.MatchString(key) {
			a.add(members[key], isRecipient && key != "name" || recipientKey.MatchString(key), depth+1)
		}
	}
	if !is(value, '"') {
		return
	}
	for _, address := range evidence.Addresses(textOf(value)) {
		switch {
		case !strings.Contains(address, "@") || strings.ContainsAny(address, " \n\"/"):
		case isRecipient:
			a.recipients = append(a.recipients, address)
		default:
			a.others = append(a.others, address)
		}
	}
}

// failureOf returns the reason of a tool that says in its result that it did nothing, or else "".
func failureOf(result json.RawMessage) string {
	o := plainKeys(result)
	says := func(want string, keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return o.text(key) == want })
	}
	failed := is(result, '"') && failureText.MatchString(textOf(result)) ||
		!slices.Contains([]string{"", "false", "0", "{}", "[]"}, o.text("error")) ||
		says("true", "iserror", "refused", "skipped", "duplicate", "alreadysent") ||
		says("false", "ok", "success", "sent") && o.get("queued", "scheduled") == nil ||
		failureWord.MatchString(o.text("status"))
	switch {
	case !failed:
		return ""
	case is(o.get("reason", "error", "message"), '"'):
		result = o.get("reason", "error", "message")
	}
	return cmp.Or(wording.Excerpt(textOf(result), maxReason), "failed")
}

// maxReason is how much of an error becomes a refusal's reason.
const maxReason = 200

func messageIDOf(result json.RawMessage) string {
	if id := plainKeys(result).get("messageid", "id"); is(id, '"') {
		return strings.Trim(textOf(id), "<> ")
	}
	return ""
}
