package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// object is a part of a document whose shape only its reader knows.
type object = map[string]any

// OpenAPI holds HTTP exchanges to a specification.
type OpenAPI struct {
	document object

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	// Seen counts the exchanges of each operation.
	Seen map[string]int
	// AnyRefusal is for a specification that does not list its errors.
	AnyRefusal bool
}

// LoadOpenAPI reads a file of the shared folder, and those that it refers to. It skips the test if that folder is absent.
func LoadOpenAPI(t testing.TB, name string, referred ...string) *OpenAPI {
	t.Helper()
	api := &OpenAPI{document: readSpecification(t, name), compiler: jsonschema.NewCompiler(), Seen: map[string]int{}}
	// Iceberg's has a single value be exactly one of some types that overlap, such as int and long, which none is.
	if _, value := api.at("#/components/schemas/PrimitiveTypeValue"); value["oneOf"] != nil {
		value["anyOf"] = value["oneOf"]
		delete(value, "oneOf")
	}
	require.NoError(t, api.compiler.AddResource("mem:///api", api.document))
	for _, other := range referred {
		require.NoError(t, api.compiler.AddResource("mem:///"+other, readSpecification(t, other)))
	}
	return api
}

func readSpecification(t testing.TB, name string) object {
	t.Helper()
	text, err := os.ReadFile(Shared(t, "specs/"+name))
	require.NoError(t, err)
	var parsed any
	require.NoError(t, yaml.Unmarshal(regexp.MustCompile(`(?m)^(\s+)(\d{3}):`).ReplaceAll(text, []byte(`$1"$2":`)), &parsed))
	text, err = json.Marshal(parsed)
	require.NoError(t, err)
	parsed, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	return parsed.(object)
}

// Guard fails the test for each request to next, or reply from it, that the specification does not allow.
func (api *OpenAPI) Guard(t testing.TB, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, reply := Body(r), httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		if err := api.Check(r, sent, reply); err != nil {
			t.Errorf("%s %s: %v\nrequest: %.2000s\nreply %d: %.2000s", r.Method, r.URL, err, sent, reply.Code, reply.Body)
		}
		Relay(w, reply)
	})
}

// Body reads a request's body, and leaves it to be read again. If the client died while sending it, the handler ends.
func Body(r *http.Request) []byte {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// Relay sends a recorded reply on.
func Relay(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

// Check validates one exchange: its route, its query, its status and both bodies.
func (api *OpenAPI) Check(r *http.Request, sent []byte, reply *httptest.ResponseRecorder) error {
	api.mu.Lock()
	defer api.mu.Unlock()
	path := api.route(r)
	if path == "" {
		return errors.New("no such operation")
	}
	api.Seen[r.Method+" "+path]++
	item := "#/paths/" + strings.ReplaceAll(path, "/", "~1")
	operation := item + "/" + strings.ToLower(r.Method)
	for name := range r.URL.Query() {
		if !api.takes(item, name) && !api.takes(operation, name) {
			return fmt.Errorf("no such parameter: %s", name)
		}
	}
	if err := api.checkBody(operation+"/requestBody", sent); err != nil {
		return fmt.Errorf("request: %w", err)
	}
	for _, status := range []string{strconv.Itoa(reply.Code), strconv.Itoa(reply.Code/100) + "XX"} {
		if _, listed := api.at(operation + "/responses/" + status); listed != nil && r.Method == http.MethodHead {
			return nil
		} else if listed != nil {
			return api.checkBody(operation+"/responses/"+status, reply.Body.Bytes())
		}
	}
	if api.AnyRefusal && reply.Code >= http.StatusBadRequest {
		return nil
	}
	return errors.New("the status is not listed")
}

var pathParameter = regexp.MustCompile(`\{[\w-]+\}`)

func (api *OpenAPI) route(r *http.Request) string {
	paths := api.document["paths"].(object)
	for _, prefix := range []string{"", "[^/]+/"} {
		for _, path := range slices.Sorted(maps.Keys(paths)) {
			pattern := pathParameter.ReplaceAllString(strings.Replace(path, "{prefix}/", prefix, 1), "[^/]+")
			if paths[path].(object)[strings.ToLower(r.Method)] != nil &&
				regexp.MustCompile("^"+pattern+"$").MatchString(r.URL.EscapedPath()) {
				return path
			}
		}
	}
	return ""
}

// at returns the object at a pointer, after any reference within the file, with its own pointer.
func (api *OpenAPI) at(pointer string) (string, object) {
	var node any = api.document
	for _, step := range strings.Split(pointer, "/")[1:] {
		if list, ok := node.([]any); ok {
			i, _ := strconv.Atoi(step)
			node = nil
			if i < len(list) {
				node = list[i]
			}
			continue
		}
		parent, _ := node.(object)
		node = parent[strings.ReplaceAll(step, "~1", "/")]
	}
	found, _ := node.(object)
	if reference, ok := found["$ref"].(string); ok && strings.HasPrefix(reference, "#") {
		return api.at(reference)
	}
	return pointer, found
}

func (api *OpenAPI) takes(owner, name string) bool {
	for i := 0; ; i++ {
		_, parameter := api.at(owner + "/parameters/" + strconv.Itoa(i))
		if parameter == nil || parameter["name"] == name && parameter["in"] == "query" {
			return parameter != nil
		}
	}
}

func (api *OpenAPI) checkBody(message string, body []byte) error {
	message, _ = api.at(message)
	pointer, schema := api.at(message + "/content/application~1json/schema")
	if schema == nil {
		if _, form := api.at(message + "/content/application~1x-www-form-urlencoded"); form == nil && len(body) > 0 {
			return errors.New("it takes no body")
		}
		return nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return errors.Join(api.validate(pointer, value), api.checkRequirements(value))
}

func (api *OpenAPI) validate(pointer string, value any) error {
	schema, err := api.compiler.Compile("mem:///api" + strings.NewReplacer("{", "%7B", "}", "%7D").Replace(pointer))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// checkRequirements follows the one discriminator that JSON Schema alone would not.
func (api *OpenAPI) checkRequirements(value any) (err error) {
	commit, _ := value.(object)
	changes, _ := commit["table-changes"].([]any)
	for _, change := range changes {
		err = errors.Join(err, api.checkRequirements(change))
	}
	requirements, _ := commit["requirements"].([]any)
	_, mapping := api.at("#/components/schemas/TableRequirement/discriminator/mapping")
	for _, requirement := range requirements {
		fields := requirement.(object)
		if pointer, ok := mapping[fields["type"].(string)].(string); !ok && fields["type"] != "assert-view-uuid" {
			err = errors.Join(err, fmt.Errorf("no such requirement: %v", fields["type"]))
		} else if id, has := fields["snapshot-id"]; ok && (!has || id != nil) { // null is allowed there in OpenAPI 3.0's way
			err = errors.Join(err, api.validate(pointer, requirement))
		}
	}
	return err
}
