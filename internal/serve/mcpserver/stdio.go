package mcpserver

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/sentproof/sentproof/internal/serve/rpc"
)

// screen returns the lines of the input that the SDK can take, and answers the others. At any of those the SDK would exit.
func screen(in io.Reader, out *rpc.Writer) io.ReadCloser {
	sound, forward := io.Pipe()
	go func() {
		defer forward.Close()
		var s screener
		for line, refusal := range rpc.Lines(in) {
			if refusal == nil {
				if err := s.check(line); err != nil {
					refusal = &rpc.Error{Code: rpc.CodeInvalidRequest, Message: "the line is no JSON-RPC message: " + err.Error()}
				}
			}
			if refusal != nil {
				out.Refuse(line, refusal)
			} else if _, err := forward.Write(append(line, '\n')); err != nil {
				return
			}
		}
	}()
	return sound
}

type screener struct {
	// batches says that the client has asked for a version of the protocol that has them.
	batches bool
}

func (s *screener) check(line json.RawMessage) error {
	var batch []json.RawMessage
	if line[0] == '[' && json.Unmarshal(line, &batch) == nil {
		return s.checkBatch(batch)
	}
	message, err := jsonrpc.DecodeMessage(line)
	if request, ok := message.(*jsonrpc.Request); ok && request.Method == "initialize" {
		var params struct{ ProtocolVersion string }
		_ = json.Unmarshal(request.Params, &params) // the SDK answers what is wrong with them
		s.batches = params.ProtocolVersion == "2024-11-05" || params.ProtocolVersion == "2025-03-26"
	}
	return err
}

func (s *screener) checkBatch(batch []json.RawMessage) error {
	if !s.batches || len(batch) == 0 {
		return errors.New("send one message a line, not a list")
	}
	seen := map[jsonrpc.ID]bool{}
	for _, line := range batch {
		message, err := jsonrpc.DecodeMessage(line)
		if err != nil {
			return err
		}
		if request, ok := message.(*jsonrpc.Request); ok {
			if seen[request.ID] || !request.IsCall() {
				return errors.New("each request of a batch needs an ID of its own")
			}
			seen[request.ID] = true
		}
	}
	return nil
}
