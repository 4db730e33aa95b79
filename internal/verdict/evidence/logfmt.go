package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-logfmt/logfmt"
)

var (
	firstPair = regexp.MustCompile(`(?:^|\s)[\w.@-]+=`)
	callSite  = regexp.MustCompile(`\.go:\d+$`)
	goMap     = regexp.MustCompile(`^map\[(\w+:[^\[\]]*)?\]$`)
	goMapKey  = regexp.MustCompile(`(?:^| )(\w+):`)
)

// maxGroups is how many dots of a key open a group.
const maxGroups = 16

// group is a JSON object in the making. Its values are groups, or what [json.Marshal] takes.
type group map[string]any

// parseLogfmt reads key=value pairs that start before the given offset, as the JSON object that they stand for.
func parseLogfmt(text []byte, before int, outer envelope) []Line {
	first := firstPair.FindIndex(text[:before])
	if first == nil {
		return nil
	}
	pairs, err := decodePairs(text[first[0]:])
	object, _ := json.Marshal(pairs) // it holds only strings and valid JSON
	lines := parseNested(object, outer.after(text[:first[0]]))
	for i, line := range lines {
		if err != nil {
			lines[i] = malformed(text, fmt.Errorf("the evidence line is not valid logfmt: %w", err))
		} else if line.Err != nil {
			lines[i] = malformed(text, line.Err)
		}
	}
	return lines
}

// decodePairs returns the pairs up to the first error.
func decodePairs(text []byte) (group, error) {
	pairs := group{}
	decoder := logfmt.NewDecoderSize(bytes.NewReader(text), len(text)+1)
	decoder.ScanRecord()
	for decoder.ScanKeyval() {
		key, value := string(decoder.Key()), string(decoder.Value())
		// slog's AddSource puts the call site under the key of an event's source.
		if value == "" || value == "<nil>" || key == "source" && callSite.MatchString(value) {
			continue
		}
		pairs.set(strings.SplitN(key, ".", maxGroups), value)
	}
	return pairs, decoder.Err()
}

func (g group) set(path []string, value string) {
	key := path[len(path)-1]
	usersOwn := key == "data" || key == "input" || key == "value"
	for _, name := range path[:len(path)-1] {
		usersOwn = usersOwn || name == "data" || name == "input" || name == "value"
		inner, ok := g[name].(group)
		if !ok && g[name] != nil {
			return // source.ip must not displace source
		} else if !ok {
			inner = group{}
			g[name] = inner
		}
		g = inner
	}
	switch {
	case usersOwn:
		g[key] = typed(value)
	case key == "recipients":
		g[key] = listed(value)
	default:
		g[key] = value
	}
}

// typed undoes what a text logger does to a number, to JSON or to a flat Go map.
func typed(value string) any {
	if json.Valid([]byte(value)) {
		return json.RawMessage(value)
	}
	match := goMap.FindStringSubmatch(value)
	if match == nil {
		return value
	}
	members := group{}
	values := goMapKey.Split(match[1], -1)
	for i, key := range goMapKey.FindAllStringSubmatch(match[1], -1) {
		members[key[1]] = typed(values[i+1])
	}
	return members
}

// listed reads a list as Go, Python and JSON print one.
func listed(value string) []string {
	var entries []string
	if json.Unmarshal([]byte(value), &entries) == nil {
		return entries
	}
	value = strings.TrimSuffix(strings.TrimPrefix(value, "["), "]")
	for _, word := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ,;", r) }) {
		if strings.Contains(word, "@") {
			entries = append(entries, strings.Trim(word, `<>'"`))
		}
	}
	if entries == nil {
		return []string{value} // so that the judge can show it
	}
	return entries
}
