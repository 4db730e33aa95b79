package otlp

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

func (c *converter) attributes(from pcommon.Map) map[string]json.RawMessage {
	attributes := make(map[string]json.RawMessage, from.Len())
	for key, value := range from.All() {
		c.buffer = c.appendValue(c.buffer[:0], value, 0)
		attributes[key] = bytes.Clone(c.buffer)
	}
	return attributes
}

// appendValue writes a value as JSON. Most SDKs have no structured attributes and put JSON
// in a string, which is unwrapped so that it can be matched and masked by its keys.
func (c *converter) appendValue(out []byte, value pcommon.Value, depth int) []byte {
	if depth > MaxNesting {
		c.err = errTooDeep
		return append(out, "null"...)
	}
	switch value.Type() {
	case pcommon.ValueTypeStr:
		if text := []byte(value.Str()); depth == 0 && isStructure(text) {
			compact := bytes.NewBuffer(out)
			if json.Compact(compact, text) == nil {
				return compact.Bytes()
			}
		}
		return appendString(out, value.Str())
	case pcommon.ValueTypeInt:
		return strconv.AppendInt(out, value.Int(), 10)
	case pcommon.ValueTypeBool:
		return strconv.AppendBool(out, value.Bool())
	case pcommon.ValueTypeDouble:
		if math.IsNaN(value.Double()) || math.IsInf(value.Double(), 0) {
			return appendString(out, value.AsString())
		}
		return append(out, value.AsString()...)
	case pcommon.ValueTypeBytes:
		return appendString(out, value.AsString())
	case pcommon.ValueTypeSlice:
		out = append(out, '[')
		for _, item := range value.Slice().All() {
			out = append(c.appendValue(out, item, depth+1), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case pcommon.ValueTypeMap:
		out = append(out, '{')
		for key, item := range value.Map().All() {
			out = append(appendString(out, key), ':')
			out = append(c.appendValue(out, item, depth+1), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	default:
		return append(out, "null"...)
	}
}

func isStructure(text []byte) bool {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	depth, _ := shapeOf(text)
	return depth <= MaxNesting && utf8.Valid(text)
}

func appendString(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), text...), '"')
	}
	quoted := bytes.NewBuffer(out)
	encoder := json.NewEncoder(quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}
