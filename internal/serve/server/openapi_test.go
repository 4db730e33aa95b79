package server

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

type specResponse struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{ Schema *jsonschema.Schema }
}

type spec struct {
	Paths      map[string]map[string]json.RawMessage
	Components struct {
		Parameters map[string]json.RawMessage
		Responses  map[string]specResponse
		Schemas    map[string]*jsonschema.Schema
	}
}

var (
	readSpec = sync.OnceValues(func() (s spec, err error) {
		text, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(string(openAPI), "#/components/schemas/", "#/$defs/")))
		if err != nil {
			return s, err
		}
		return s, json.Unmarshal(text, &s)
	})
	pathParameter = regexp.MustCompile(`\{\w+\}`)
)

// holdToOpenAPI fails the test if a JSON response of a documented route does not fit its schema.
func holdToOpenAPI(t *testing.T, req *http.Request, res *http.Response, body []byte) {
	t.Helper()
	s, err := readSpec()
	testkit.Must(t, err)
	for path, operations := range s.Paths {
		operation := operations[strings.ToLower(req.Method)]
		isBody := path == "/view/{id}" && strings.Contains(req.URL.Path, ".")
		if operation == nil || isBody || !regexp.MustCompile("^"+pathParameter.ReplaceAllString(path, "[^/]+")+"$").MatchString(req.URL.Path) {
			continue
		}
		var documented struct{ Responses map[string]*specResponse }
		testkit.Must(t, json.Unmarshal(operation, &documented))
		response := cmp.Or(documented.Responses[strconv.Itoa(res.StatusCode)], &specResponse{Ref: "#/components/responses/Problem"})
		if name, ok := strings.CutPrefix(response.Ref, "#/components/responses/"); ok {
			response = new(s.Components.Responses[name])
		}
		if schema := response.Content["application/json"].Schema; schema != nil {
			resolved, err := (&jsonschema.Schema{AllOf: []*jsonschema.Schema{schema}, Defs: s.Components.Schemas}).Resolve(nil)
			testkit.Must(t, err)
			var document any
			if err := cmp.Or(json.Unmarshal(body, &document), resolved.Validate(document)); err != nil {
				t.Errorf("%s %s does not answer as openapi.yaml says: %v\n%.1000s", req.Method, path, err, body)
			}
		}
	}
}

func TestOpenAPIListsExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	s, err := readSpec()
	testkit.Must(t, err)
	var documented []string
	for path, operations := range s.Paths {
		for method := range operations {
			if method != "parameters" {
				documented = append(documented, strings.ToUpper(method)+" "+path)
			}
		}
	}
	served := slices.DeleteFunc(slices.Collect(maps.Keys(f.routes())), func(route string) bool { return route == "GET /view/{file}" })
	served = append(served, "GET /view/{id}", "GET /view/{id}.html", "GET /view/{id}.txt", "GET /livez", "GET /readyz")
	if diff := gocmp.Diff(slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(documented))); diff != "" {
		t.Errorf("-served +documented:\n%s", diff)
	}
	for _, ref := range regexp.MustCompile(`#/components/(\w+)/(\w+)`).FindAllStringSubmatch(string(openAPI), -1) {
		c := s.Components
		if !map[string]bool{"parameters": c.Parameters[ref[2]] != nil, "responses": c.Responses[ref[2]].Content != nil, "schemas": c.Schemas[ref[2]] != nil}[ref[1]] {
			t.Errorf("%s does not exist", ref[0])
		}
	}
	if got := f.do("GET /api/v1/openapi.yaml", ""); got.body != string(openAPI) {
		t.Errorf("the file is not served: %d %.100s", got.status, got.body)
	}
}

func TestRoutesThatAreNotServedSayWhy(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.want(501, "never relays mail", "POST /api/v1/message/x/release", "")
	f.want(404, "openapi.yaml lists the routes", "GET /api/v2/messages", "")
	if res := f.want(405, "takes DELETE, GET, PUT, not POST", "POST /api/v1/messages", ""); res.header.Get("Allow") == "" {
		t.Error("a 405 has no Allow")
	}
}
