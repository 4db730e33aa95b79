package otlp

import (
	"encoding/binary"
	"fmt"
)

const (
	// MaxExport bounds one export, after decompression.
	MaxExport = 32 << 20
	// MaxNesting bounds the depth of an attribute's value.
	MaxNesting = 30
	// maxParts bounds the spans, attributes and other parts of an export, each of which may take two bytes to write.
	maxParts = 1 << 20
	// maxLinks is how many of a span's links are kept, which is an SDK's own default.
	maxLinks = 128
)

var (
	errTooLarge = fmt.Errorf("the export is over the limit of %d MiB; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE", MaxExport>>20)
	errTooMany  = fmt.Errorf("the export has more than %d spans and attributes; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE", maxParts)
	errTooDeep  = fmt.Errorf("an attribute is nested more than %d levels deep", MaxNesting)
)

// checkJSON comes before the decoder, which recurses without a limit.
func checkJSON(export []byte) error {
	// OTLP takes four levels of JSON for each of a value's, below a dozen of its own.
	switch depth, objects := shapeOf(export); {
	case depth > 4*MaxNesting+16:
		return errTooDeep
	case objects > maxParts:
		return errTooMany
	}
	return nil
}

// shapeOf returns how deep some JSON is, and how many objects and arrays it has.
func shapeOf(text []byte) (deepest, opened int) {
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			depth++
			opened++
			deepest = max(deepest, depth)
		case '}', ']':
			depth = max(depth-1, 0)
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
	}
	return deepest, opened
}

func checkProtobuf(export []byte) error {
	// Spans and log records alike lie at field 2 of field 2 of field 1.
	if countMessages(export, 1, 2, 2) > maxParts {
		return errTooMany
	}
	return nil
}

// countMessages counts the length-prefixed fields of a message, and of those along a path
// of field numbers. It stops at a mistake, which the decoder then reports.
func countMessages(message []byte, path ...uint64) (count int) {
	const varint, fixed64, prefixed, fixed32 = 0, 1, 2, 5
	for len(message) > 0 {
		tag, n := binary.Uvarint(message)
		if n <= 0 {
			break
		}
		message = message[n:]
		value, n := binary.Uvarint(message)
		switch wire := tag & 7; {
		case wire == fixed64:
			n = 8
		case wire == fixed32:
			n = 4
		case wire == prefixed && n > 0 && value <= uint64(len(message)-n):
			if count++; len(path) > 0 && tag>>3 == path[0] {
				count += countMessages(message[n:n+int(value)], path[1:]...)
			}
			n += int(value)
		case wire != varint || n <= 0:
			return count
		}
		message = message[min(n, len(message)):]
	}
	return count
}
