package maillink

import (
	"encoding/base64"
	"net/url"
	"strings"
)

// maxWrappers is how many wrappers around one another are taken off.
const maxWrappers = 5

// unwrap takes off the wrappers that mail filters put around a link, where the wrapper holds the whole URL.
func unwrap(link string) string {
	for range maxWrappers {
		inner := unwrapOnce(link)
		if !isWeb(inner) {
			break
		}
		link = inner
	}
	return link
}

func unwrapOnce(link string) string {
	_, rest, _ := strings.Cut(link, "://")
	host, path, _ := strings.Cut(rest, "/")
	host, _, _ = strings.Cut(strings.ToLower(host), "?")
	under := func(domain string) bool {
		sub, ok := strings.CutSuffix(host, domain)
		return ok && (sub == "" || sub[len(sub)-1] == '.')
	}
	proofpoint := under("urldefense.com") || under("urldefense.proofpoint.com") || under("urldefense.us")
	switch {
	case under("safelinks.protection.outlook.com"), under("safelinks.protection.office365.us"), under("trendmicro.com") && strings.Contains(path, "clicktime"):
		return unescape(parameter(rest, "url"))
	case under("linkprotect.cudasvc.com"):
		return unescape(parameter(rest, "a"))
	case under("clicktime.symantec.com"), under("protect2.fireeye.com"), proofpoint && strings.HasPrefix(path, "v1/"):
		return unescape(parameter(rest, "u"))
	case under("google.com") && strings.HasPrefix(path, "url?"):
		return unescape(parameter(rest, "q"))
	case under("secure-web.cisco.com"):
		return unescape(path[strings.LastIndexByte(path, '/')+1:])
	case proofpoint && strings.HasPrefix(path, "v2/"):
		return unescape(strings.NewReplacer("-", "%", "_", "/").Replace(parameter(rest, "u")))
	case proofpoint && strings.HasPrefix(path, "v3/__"):
		return unwrapProofpoint3(path[len("v3/__"):])
	}
	return ""
}

func parameter(link, name string) string {
	_, query, _ := strings.Cut(link, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func unescape(value string) string {
	plain, _ := url.PathUnescape(value)
	return strings.ToValidUTF8(plain, "\uFFFD")
}

// unwrapProofpoint3 reads "URL__;CHARACTERS!…". In the URL, * stands for the
// next of the base64 characters, and ** with a letter for a run of them.
func unwrapProofpoint3(wrapped string) string {
	const runLengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	link, tail, ok := strings.Cut(wrapped, "__;")
	encoded, _, _ := strings.Cut(tail, "!")
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !ok || err != nil {
		return ""
	}
	var out strings.Builder
	for hidden := []rune(string(decoded)); ; {
		plain, rest, found := strings.Cut(link, "*")
		if out.WriteString(plain); !found {
			return strings.ToValidUTF8(out.String(), "\uFFFD")
		}
		n := 1
		if len(rest) > 1 && rest[0] == '*' {
			n, rest = strings.IndexByte(runLengths, rest[1])+2, rest[2:]
		}
		if n > len(hidden) {
			return ""
		}
		out.WriteString(string(hidden[:n]))
		link, hidden = rest, hidden[n:]
	}
}
