package modelapi

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Question is a request of Bridle's own, for one answer in text. It offers no tools.
type Question struct {
	Format        Format
	Model, System string
	Turns         []Turn
	// Schema is the zero Value if the answer need not be JSON.
	Schema     jsonv.Value
	SchemaMode SchemaMode
	// MaxOutputTokens is 0 for the provider's own limit. TokenField, if not empty, is the name that a server of Chat has for it.
	MaxOutputTokens int
	TokenField      string
}

// A Turn is a text whose Role is user or assistant.
type Turn struct{ Role, Text string }

// A SchemaMode says what the provider is told of a schema, besides what the prompt says.
type SchemaMode string

// The modes. The zero SchemaMode is JSONSchema.
const (
	// JSONSchema sends the schema, if the format has room for one like it.
	JSONSchema SchemaMode = "json_schema"
	// JSONObject asks for any JSON object, and Prompt for nothing.
	JSONObject SchemaMode = "json_object"
	Prompt     SchemaMode = "prompt"
)

// Path returns the path to post to, below that of the provider's address.
func (q Question) Path(base string) string {
	base = strings.TrimSuffix(base, "/")
	versioned := func(version string) string {
		if strings.HasPrefix(base[strings.LastIndex(base, "/")+1:], "v1") || strings.Contains(base, "/publishers/") {
			return base
		}
		return base + "/" + version
	}
	switch q.Format {
	case Responses:
		return base + "/responses"
	case Messages:
		return versioned("v1") + "/messages"
	case Gemini:
		return versioned("v1beta") + "/models/" + strings.TrimPrefix(q.Model, "models/") + ":generateContent"
	}
	return base + "/chat/completions"
}

// Header returns the request's, with a key unless that is empty.
func (q Question) Header(key string) http.Header {
	h, name, value := http.Header{"Content-Type": {"application/json"}}, "Authorization", "Bearer "+key
	switch q.Format {
	case Messages:
		h.Set("Anthropic-Version", "2023-06-01")
		name, value = "X-Api-Key", key
	case Gemini:
		name, value = "X-Goog-Api-Key", key
	}
	if key != "" {
		h.Set(name, value)
	}
	return h
}

// messagesTokens is the limit that Anthropic's API is given if the question has none, since it needs one.
const messagesTokens = 8192

// Body returns the request's.
func (q Question) Body() []byte {
	valid := func(text string) jsonv.Value { return str(strings.ToValidUTF8(text, "\ufffd")) }
	var turns []jsonv.Value
	for _, t := range q.Turns {
		if q.Format == Messages || q.Format == Gemini { // They refuse a turn with no text.
			t.Text = cmp.Or(strings.TrimSpace(t.Text), "(empty)")
		}
		turn := jsonv.Value{}.With("role", str(t.Role)).With("content", valid(t.Text))
		if q.Format == Gemini {
			role := strings.Replace(t.Role, "assistant", "model", 1)
			turn = jsonv.Value{}.With("role", str(role)).With("parts", list(textPart(valid(t.Text).Text)))
		}
		turns = append(turns, turn)
	}
	var limit jsonv.Value
	if q.MaxOutputTokens > 0 {
		limit = number(q.MaxOutputTokens)
	}
	body, system, format := jsonv.Value{}.With("model", valid(q.Model)), valid(q.System), q.outputFormat()
	within := func(key string) (outer jsonv.Value) {
		if given(format) {
			return outer.With(key, format)
		}
		return outer
	}
	switch q.Format {
	case Chat:
		turns = slices.Insert(turns, 0, literal(`{"role":"system"}`).With("content", system))
		body = body.With("messages", list(turns...)).With("response_format", format).With(cmp.Or(q.TokenField, "max_completion_tokens"), limit)
	case Responses:
		// Its JSON mode wants to be asked for JSON in the input itself.
		turns = slices.Insert(turns, 0, literal(`{"role":"system"}`).With("content", system))
		body = body.With("input", list(turns...)).With("text", within("format"))
		body = body.With("max_output_tokens", limit).With("store", jsonv.NewBool(false))
	case Messages:
		body = body.With("system", system).With("messages", list(turns...)).With("output_config", within("format"))
		body = body.With("max_tokens", cmp.Or(limit, number(messagesTokens)))
	case Gemini:
		body = jsonv.Value{}.With("systemInstruction", jsonv.Value{}.With("parts", list(textPart(system.Text)))).With("contents", list(turns...))
		body = body.With("generationConfig", format.With("maxOutputTokens", limit))
	}
	return body.Literal()
}

// SendsSchema reports whether the request asks the provider itself for JSON.
func (q Question) SendsSchema() bool { return given(q.outputFormat()) }

// outputFormat returns what asks the provider for JSON, or the zero Value.
func (q Question) outputFormat() (none jsonv.Value) {
	text := q.Schema.Literal()
	if q.SchemaMode == Prompt || typeOf(q.Schema) != "object" {
		return none
	}
	// A server would refuse a reference to a file, or try to fetch it.
	inline := bytes.Count(text, []byte(`"$ref":"`)) == bytes.Count(text, []byte(`"$ref":"#`))
	small := len(text) < 120_000 && bytes.Count(text, []byte(",")) < 1000 // within the limits on names and enums
	named := literal(`{"name":"answer"}`).With("schema", q.Schema).With("strict", jsonv.NewBool(small && isStrict(q.Schema, 0, true)))
	asJSON := literal(`{"responseMimeType":"application/json"}`)
	switch {
	case q.Format == Gemini && (q.SchemaMode == JSONObject || !inline):
		return asJSON
	case q.Format == Gemini:
		return asJSON.With("responseJsonSchema", without(q.Schema, "$schema"))
	case q.Format == Messages && q.SchemaMode != JSONObject && small && isStrict(q.Schema, 0, false):
		return typed("json_schema").With("schema", q.Schema)
	case q.Format == Messages:
		return none
	case q.SchemaMode == JSONObject:
		return typed("json_object")
	case !inline:
		return none
	case q.Format == Responses:
		return overlay(typed("json_schema"), named)
	}
	return typed("json_schema").With("json_schema", named)
}

// isStrict reports whether a schema surely lies in the subset that providers enforce, and outside which they
// refuse to. OpenAI's has bounds, and Anthropic's has none.
func isStrict(s jsonv.Value, depth int, bounds bool) bool {
	isOther := func(key string) bool {
		return !oneOf(key, "type", "properties", "required", "additionalProperties", "items", "enum", "description", "title") &&
			(!bounds || !oneOf(key, "minimum", "maximum", "minItems", "maxItems"))
	}
	if depth == 10 || s.Get("type").Kind == jsonv.Missing || slices.ContainsFunc(s.Keys(), isOther) {
		return false
	}
	types, parts := string(s.Get("type").Literal()), s.Get("properties").Items()
	if strings.Contains(types, "object") && (s.Get("additionalProperties").Text != "false" || len(s.Get("required").Items()) != len(parts)) {
		return false
	}
	if strings.Contains(types, "array") {
		parts = append(slices.Clip(parts), s.Get("items"))
	}
	return !slices.ContainsFunc(parts, func(part jsonv.Value) bool { return !isStrict(part, depth+1, bounds) })
}
