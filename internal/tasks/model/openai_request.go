package model

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
)

type responseFormat struct {
	Type   string `json:"type"`
	Schema struct {
		Name   string         `json:"name"`
		Schema jsontext.Value `json:"schema"`
		Strict bool           `json:"strict"`
	} `json:"json_schema"`
}

func (o *OpenAI) encode(chat Chat) ([]byte, error) {
	body := struct {
		Model    string          `json:"model"`
		Messages []Message       `json:"messages"`
		Format   *responseFormat `json:"response_format,omitzero"`
		Limit    int             `json:"max_completion_tokens,omitzero"`
		OldLimit int             `json:"max_tokens,omitzero"`
	}{Model: chat.Model, Messages: slices.Clone(chat.Messages), Limit: o.MaxOutputTokens}
	if o.TokenField == "max_tokens" {
		body.Limit, body.OldLimit = 0, o.MaxOutputTokens
	}
	// Some servers turn the schema into a grammar that the model never sees, and some drop it.
	schema := chat.Schema.Literal()
	if schema != nil {
		body.Messages[0].Content += "\n\nReply with JSON alone, which fits this JSON Schema:\n" + string(schema)
	}
	if chat.Schema.Get("type").Text == "object" && !refersToFile.Match(schema) {
		small := len(schema) < 120_000 && bytes.Count(schema, []byte(",")) < 1000 // within the limits on names and enums
		body.Format = &responseFormat{Type: "json_schema"}
		body.Format.Schema.Name, body.Format.Schema.Schema, body.Format.Schema.Strict = "answer", schema, small && isStrict(chat.Schema, 0)
	}
	return json.Marshal(body)
}

// refersToFile matches a reference that a server would refuse, or try to fetch.
var refersToFile = regexp.MustCompile(`"\$ref":"[^#]`)

var strictKeywords = strings.Fields(`type properties required additionalProperties items enum description title
	minimum maximum minItems maxItems`)

// isStrict reports whether a schema surely lies in the subset that OpenAI enforces. OpenAI refuses any other as strict.
func isStrict(s jsonv.Value, depth int) bool {
	hasOtherKeyword := slices.ContainsFunc(s.Keys(), func(key string) bool { return !slices.Contains(strictKeywords, key) })
	if depth == 10 || s.Get("type").Kind == jsonv.Missing || hasOtherKeyword {
		return false
	}
	types, parts := string(s.Get("type").Literal()), s.Get("properties").Items()
	if strings.Contains(types, "object") && (s.Get("additionalProperties").Text != "false" || len(s.Get("required").Items()) != len(parts)) {
		return false
	}
	if strings.Contains(types, "array") {
		parts = append(slices.Clip(parts), s.Get("items"))
	}
	return !slices.ContainsFunc(parts, func(part jsonv.Value) bool { return !isStrict(part, depth+1) })
}
