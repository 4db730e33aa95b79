package rpc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
)

// maxLine bounds one message.
const maxLine = 16 << 20

// The codes of errors. All but the last are those of JSON-RPC 2.0, section 5.1.
const (
	codeParse = -32700
	// CodeInvalidRequest is for JSON that is no request.
	CodeInvalidRequest = -32600
	codeNoMethod       = -32601
	codeInvalidParams  = -32602
	codeFailed         = -32000
)

// Error is an answer that is no result.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

func errorf(code int, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// Lines yields each line that is not blank: as JSON, or as the error to answer it with. It ends with the input.
func Lines(in io.Reader) iter.Seq2[json.RawMessage, *Error] {
	return func(yield func(json.RawMessage, *Error) bool) {
		reader := bufio.NewReader(in)
		for {
			line, err := readLine(reader)
			tooLong := len(line) > maxLine
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
			more := true
			switch {
			case tooLong:
				more = yield(nil, errorf(CodeInvalidRequest, "the line is past the limit of %d MiB", maxLine>>20))
			case json.Valid(line):
				more = yield(line, nil)
			case len(line) > 0:
				more = yield(nil, errorf(codeParse, "the line is not JSON: %v", json.Unmarshal(line, new(json.RawMessage))))
			}
			if !more || err != nil {
				return
			}
		}
	}
}

// readLine reads a whole line, but keeps only enough of it to tell that it is past the limit.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= maxLine {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// Writer writes whole messages. It is safe for concurrent use.
type Writer struct {
	Out io.Writer

	mu sync.Mutex
}

func (w *Writer) Write(message []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Out.Write(message)
}

type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Refuse answers a line with an error, and with its ID if that can be read. The line may be nil.
func (w *Writer) Refuse(line json.RawMessage, refusal *Error) {
	var head struct{ ID json.RawMessage }
	if json.Unmarshal(line, &head) != nil || !isID(head.ID) {
		head.ID = nil
	}
	w.send(response{ID: head.ID, Error: refusal})
}

func (w *Writer) send(r response) {
	r.Version = "2.0"
	_ = json.NewEncoder(w).Encode(r) // a client that has gone ends the input too
}

// isID says whether JSON is a string, a number or null.
func isID(id json.RawMessage) bool {
	return len(id) > 0 && !bytes.ContainsAny(id[:1], "{[tf")
}

type request struct {
	Version string `json:"jsonrpc"`
	// ID is nil in a notification, which gets no answer.
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

func readRequest(line json.RawMessage) (request, *Error) {
	var req request
	if json.Unmarshal(line, &req) != nil || req.Version != "2.0" || req.Method == "" || req.ID != nil && !isID(req.ID) {
		return req, errorf(CodeInvalidRequest, `a line is one request, such as {"jsonrpc": "2.0", "id": 1, "method": "start", "params": {}}`)
	}
	return req, nil
}

// readParams refuses a name that it does not know, since to pass one over could switch a check off.
func readParams[T any](params json.RawMessage) (T, error) {
	var into T
	if len(params) == 0 {
		return into, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(params))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "" {
		return into, errorf(codeInvalidParams, "params must be an object")
	} else if ok {
		return into, errorf(codeInvalidParams, "params: %s must be a %s", wrong.Field, wrong.Type.Kind())
	} else if err != nil {
		return into, errorf(codeInvalidParams, "params: %v", err)
	}
	return into, nil
}
