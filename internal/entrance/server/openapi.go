package server

import (
	"cmp"
	stdjson "encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
)

// The parts of OpenAPI 3.1 that the routes need.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	components struct {
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
		SecuritySchemes map[string]map[string]string  `json:"securitySchemes"`
	}
	operation struct {
		OperationID string                `json:"operationId"`
		Summary     string                `json:"summary"`
		Description string                `json:"description,omitzero"`
		Security    []map[string][]string `json:"security"`
		Scopes      []string              `json:"x-service-scopes,omitempty"`
		Parameters  []parameter           `json:"parameters,omitzero"`
		RequestBody *body                 `json:"requestBody,omitzero"`
		Responses   map[string]*body      `json:"responses"`
	}
	parameter struct {
		Name     string             `json:"name"`
		In       string             `json:"in"`
		Required bool               `json:"required"`
		Schema   *jsonschema.Schema `json:"schema"`
	}
	body struct {
		Description string                                   `json:"description"`
		Content     map[string]map[string]*jsonschema.Schema `json:"content,omitzero"`
	}
)

func enum[T ~string](schemas map[reflect.Type]*jsonschema.Schema, values ...T) {
	schema := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		schema.Enum = append(schema.Enum, string(v))
	}
	schemas[reflect.TypeFor[T]()] = schema
}

func specialSchemas() map[reflect.Type]*jsonschema.Schema {
	schemas := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[stdjson.RawMessage](): {Description: "A JSON value."},
		reflect.TypeFor[jsontext.Value]():     {Types: []string{"object", "null"}},
		reflect.TypeFor[stdjson.Number]():     {Type: "number"},
		reflect.TypeFor[time.Time]():          {Type: "string", Format: "date-time"},
	}
	enum(schemas, intent.Allow, intent.Redact, intent.Hold, intent.Block)
	enum(schemas, intent.User, intent.System, intent.UntrustedContent)
	enum(schemas, intent.Succeeded, intent.Failed, intent.Unknown)
	enum(schemas, intent.Prompt, intent.Result, intent.Gap)
	enum(schemas, intent.Approve, intent.Reject)
	enum(schemas, intent.Agent, intent.Human, intent.Service)
	enum(schemas, intent.ActionPolicy, intent.GuardPolicy, intent.Connector, intent.TaskSpec,
		intent.Person, intent.Retirement, intent.Reinstatement, intent.Retention)
	enum(schemas, intent.ChangePending, intent.ChangeApproved, intent.ChangeRejected)
	enum(schemas, intent.RunCompleted, intent.RunBlocked, intent.RunEscalated, intent.RunFailed)
	enum(schemas, statuses[1:]...)
	return schemas
}

// describe derives the OpenAPI document from the routes and their Go types.
func describe(routes []route) (d document, failed error) {
	d = document{
		OpenAPI: "3.1.0", Info: map[string]string{"title": "Bridle", "version": "1"}, Paths: map[string]map[string]operation{},
		Components: components{map[string]*jsonschema.Schema{}, map[string]map[string]string{"apiKey": {"type": "http", "scheme": "bearer"}}},
	}
	options := &jsonschema.ForOptions{TypeSchemas: specialSchemas()}
	content := func(description, mediaType string, t reflect.Type) *body {
		if t == nil {
			return &body{Description: description}
		}
		schema, err := jsonschema.ForType(t, options)
		d.Components.Schemas[t.Name()] = schema
		if err != nil {
			failed = err
		} else {
			leaveOpen(schema)
		}
		return &body{description, map[string]map[string]*jsonschema.Schema{mediaType: {"schema": {Ref: "#/components/schemas/" + t.Name()}}}}
	}
	for _, r := range routes {
		method, path, _ := strings.Cut(r.pattern, " ")
		op := r.operation(method, path)
		op.Responses = map[string]*body{
			strconv.Itoa(cmp.Or(r.status, http.StatusOK)): content("Done.", "application/json", r.out),
			"default": content("Refused, or not served.", "application/problem+json", reflect.TypeFor[wire.Problem]()),
		}
		if r.in != nil {
			op.RequestBody = content("Strict JSON: an unknown or repeated key is refused.", "application/json", r.in)
		}
		if d.Paths[path] == nil {
			d.Paths[path] = map[string]operation{}
		}
		d.Paths[path][strings.ToLower(method)] = op
	}
	return d, failed
}

// leaveOpen lets a client that is generated today take the fields of a later release.
func leaveOpen(s *jsonschema.Schema) {
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	for _, property := range s.Properties {
		leaveOpen(property)
	}
	if s.Items != nil {
		leaveOpen(s.Items)
	}
}

func (r route) operation(method, path string) operation {
	name := strings.NewReplacer("/", "_", ".", "_", "-", "_", "{", "", "}", "").Replace(path)
	op := operation{OperationID: strings.ToLower(method) + name, Summary: r.summary, Scopes: r.need.Scopes()}
	if r.need != identity.Enter {
		op.Security, op.Description = []map[string][]string{{"apiKey": nil}}, "Needs "+string(r.need.Audience())+"."
	}
	for segment := range strings.SplitSeq(path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			op.Parameters = append(op.Parameters, parameter{name, "path", true, &jsonschema.Schema{Type: "string"}})
		}
	}
	for _, name := range r.query {
		op.Parameters = append(op.Parameters, parameter{name, "query", false, &jsonschema.Schema{Type: "string"}})
	}
	return op
}

func (s *Server) openAPI(x *exchange) error {
	document, err := describe(s.routes())
	if err != nil {
		return err
	}
	return reply(x, http.StatusOK, "application/json", document)
}
