package evidence

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
)

// parseSearchResult reads the answer of a log search. Keys such as "result" and "data" may as well
// hold a quotation, so each product is known by more of its shape.
func parseSearchResult(f *fields, outer envelope) (lines []Line) {
	var splunk struct {
		Raw json.RawMessage `json:"_raw"`
	}
	if json.Unmarshal(f.json("result"), &splunk) == nil && splunk.Raw != nil {
		return parseNested(f.json("result"), outer)
	}
	var datadog []struct {
		Type       string
		Attributes json.RawMessage
	}
	_ = json.Unmarshal(f.json("data"), &datadog) // any other shape leaves it empty
	for _, entry := range datadog {
		if entry.Type == "log" {
			lines = append(lines, parseNested(entry.Attributes, outer)...)
		}
	}
	var loki struct {
		ResultType string
		Result     []struct{ Values [][]json.RawMessage }
	}
	if json.Unmarshal(f.json("data"), &loki) != nil || loki.ResultType != "streams" {
		return lines
	}
	for _, stream := range loki.Result {
		for _, pair := range stream.Values {
			if len(pair) >= 2 {
				lines = append(lines, parseNested(slices.Concat([]byte(`{"timestamp":`), pair[0], []byte(`,"line":`), pair[1], []byte("}")), outer)...)
			}
		}
	}
	return lines
}

// keyInCell is the evidence key as CSV quotes it.
const keyInCell = `""evidence""`

// parseRow reads a row of CSV, as the consoles of log platforms download it. Only its first line counts,
// since one column may repeat another.
func parseRow(text []byte, outer envelope) []Line {
	before, _, found := bytes.Cut(text, []byte(keyInCell))
	if !found {
		return nil
	}
	for _, comma := range ",;\t" {
		reader := csv.NewReader(bytes.NewReader(text))
		reader.Comma, reader.LazyQuotes = comma, true
		cells, _ := reader.Read() // with lazy quotes any text is a row
		for _, cell := range cells {
			if strings.Contains(cell, keyInCell) { // the row has another separator
				break
			}
			if lines := parse([]byte(cell), outer.after(before)); len(lines) > 0 {
				return lines
			}
		}
	}
	return nil
}
