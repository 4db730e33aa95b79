package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// listArguments adds what a tool takes to the SDK's refusal of a call, which says only what is wrong.
func listArguments(tool string, schema *jsonschema.Schema) mcp.Middleware {
	takes := fmt.Sprintf("\n%s takes %s", tool, keysOf(schema))
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			call, _ := request.(*mcp.CallToolRequest)
			if refusal, ok := result.(*mcp.CallToolResult); ok && err == nil && refusal.IsError && call.Params.Name == tool {
				if said, ok := refusal.Content[0].(*mcp.TextContent); ok && strings.HasPrefix(said.Text, `validating "arguments"`) {
					said.Text += takes
				}
			}
			return result, err
		}
	}
}

// keysOf lists an object's keys, with those of the objects in it.
func keysOf(schema *jsonschema.Schema) string {
	var keys []string
	for _, key := range schema.PropertyOrder {
		if inner := keysOf(schema.Properties[key]); inner != "" {
			key += " {" + inner + "}"
		}
		keys = append(keys, key)
	}
	return strings.Join(keys, ", ")
}
