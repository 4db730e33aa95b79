package mcpserver

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// progressEvery is the time between signs of life during a call. Clients give up on a call that shows none.
const progressEvery = 2 * time.Second

const reads, acts = true, false

func (s *server) addTools(m *mcp.Server) {
	add(m, "new_trace", acts, s.newTrace,
		"Start a fresh trace. Returns the sink's SMTP address, a base URL for provider SDKs, the trace ID and recipient addresses. Mail belongs to the trace if it goes to one of these addresses or has the ID in X-Trace-ID.")
	add(m, "wait_for_mail", acts, s.waitForMail,
		"Wait for one mail of a trace that no earlier call took, and check it for broken links, placeholders and duplicates. If none comes, the result lists near misses and refused attempts.")
	add(m, "inspect_message", reads, s.inspectMessage,
		"Show a message's text, links, call to action, codes and findings, without requesting anything. Give trace_id, or a file.")
	add(m, "follow_link", acts, s.followLink,
		"Click a link of the last mail that wait_for_mail returned (by default its call to action), check the page, and optionally submit its form. This acts on the application and may spend the link.")
	add(m, "do_step", acts, s.doStep,
		`Do any one step of a scenario in a trace, such as {"http": {...}}, {"fault": {...}}, {"unsubscribe": {}} or {"effect": {...}}. `+schemaURI+" describes each key.")
	add(m, "end_trace", acts, s.endTrace,
		"Watch for late mail, stop the trace's application, and judge all that happened in the trace. Only the state complete is green.")
	add(m, "diagnose_trace", reads, s.diagnoseTrace,
		"Find duplicate mail and name its cause, in a trace of this session or in mail files. Log files with evidence lines sharpen the answer.")
	add(m, "validate_scenario", reads, s.validateScenario,
		"Check scenarios for mistakes without running anything. Give a path, or the YAML itself.")
	add(m, "run_scenario", acts, s.runScenario,
		"Run scenarios and judge them, each with a fresh trace and sink. Give a path, or the YAML itself. Failures come first; only the state complete is green.\n\n"+example)
	s.addExplore(m)
}

const example = `name: A reset link works
strict: true
app: {run: [./start.sh], env: {SMTP_PORT: "${smtp.port}", PORT: "${port}"}, ready: "http://127.0.0.1:${port}/"}
steps:
  - http: {url: "http://127.0.0.1:${port}/forgot", form: {email: "${address.ana}"}}
  - mail: {to: "${address.ana}", subject: Password reset}
  - click: {sees: New password}`

func add[In, Out any](m *mcp.Server, name string, readOnly bool, do func(context.Context, In) (Out, error), description string) {
	schema := inputSchema(reflect.TypeFor[In]())
	m.AddReceivingMiddleware(listArguments(name, schema))
	tool := &mcp.Tool{
		Name: name, Description: description, InputSchema: schema,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly},
	}
	mcp.AddTool(m, tool, func(ctx context.Context, call *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, out Out, err error) {
		defer showProgress(ctx, call)()
		// The SDK has passed the arguments through floats, which would round a long ID.
		if len(call.Params.Arguments) > 0 {
			err = json.Unmarshal(call.Params.Arguments, &in)
		}
		if err == nil {
			out, err = do(ctx, in)
		}
		return nil, out, err
	})
}

// showProgress tells a client that has asked for it that the call is still under way, until stop is called.
func showProgress(ctx context.Context, call *mcp.CallToolRequest) (stop func()) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	done, began := make(chan struct{}), time.Now()
	var telling sync.WaitGroup
	telling.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(progressEvery):
			}
			waited := time.Since(began)
			// A client that has gone cancels the call.
			_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: waited.Seconds(), Message: call.Params.Name + " has worked for " + wording.Duration(waited),
			})
		}
	})
	return func() { close(done); telling.Wait() }
}

// These hold parts of the scenario format, as JSON.
type (
	settingsJSON struct{ json.RawMessage }
	stepJSON     struct{ json.RawMessage }
)

// inputSchema describes a tool's arguments. Those of a [withKeys] are its own and those of its step.
func inputSchema(t reflect.Type) *jsonschema.Schema {
	if both, ok := reflect.Zero(t).Interface().(interface{ schema() *jsonschema.Schema }); ok {
		return both.schema()
	}
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[settingsJSON](): scenario.SettingsSchema(),
		reflect.TypeFor[stepJSON]():     scenario.StepSchema(),
	}}
	if t == reflect.TypeFor[clickInput]() {
		options.TypeSchemas[reflect.TypeFor[formInput]()] = formInput{}.schema()
	}
	schema, err := jsonschema.ForType(t, options)
	if err != nil {
		panic(err) // the types are fixed
	}
	return schema
}

// withKeys are the arguments of a tool that does one kind of step: its own, and any other key of that step.
// The tool's own are taken as they are, while the others are read as in a scenario.
type withKeys[Own, Step any] struct {
	own  Own
	keys map[string]json.RawMessage
}

func (withKeys[Own, Step]) schema() *jsonschema.Schema {
	schema, step := inputSchema(reflect.TypeFor[Own]()), scenario.KeysSchema[Step]()
	for _, key := range step.PropertyOrder {
		if schema.Properties[key] == nil {
			schema.Properties[key], schema.PropertyOrder = step.Properties[key], append(schema.PropertyOrder, key)
		}
	}
	return schema
}

func (w *withKeys[Own, Step]) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &w.keys); err != nil {
		return err
	}
	own := inputSchema(reflect.TypeFor[Own]()).Properties
	maps.DeleteFunc(w.keys, func(key string, _ json.RawMessage) bool { return own[key] != nil })
	return json.Unmarshal(data, &w.own)
}

// parse reads the keys that are not the tool's own as a step of a kind.
func (w withKeys[Own, Step]) parse(t *trace, kind string) (scenario.Outline, error) {
	step, err := json.Marshal(map[string]map[string]json.RawMessage{kind: w.keys})
	if err != nil {
		return scenario.Outline{}, err
	}
	return t.session.Parse(step, "")
}
