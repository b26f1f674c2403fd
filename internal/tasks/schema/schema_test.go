package schema_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/tasks/schema"
	"github.com/bridle/bridle/internal/testkit"
)

var limits = intent.Limits{}.OrDefault()

func load(t *testing.T, source string) *schema.Schema {
	t.Helper()
	dir := testkit.Folder(t, map[string]string{"s.json": source, "parts/n.json": `{"type":"integer"}`})
	s, err := schema.Load(filepath.Join(dir, "s.json"), readFile, limits, pattern.NewSet(limits))
	testkit.Must(t, err)
	return s
}

func problems(t *testing.T, s *schema.Schema, text string) string {
	v, err := jsonv.Parse([]byte(text), 8)
	testkit.Must(t, err)
	return strings.Join(s.Check(v), "; ")
}

func TestEveryProblemHasItsPathAndNoValue(t *testing.T) {
	for _, c := range [][3]string{
		{`{"properties":{"a":{"enum":["x"]},"b":{"maximum":4}},"required":["c"]}`, `{"a":"Private","b":77}`, `a: must be one of ["x"]; b: must be at most 4; c: is required`},
		{`{"items":{"properties":{"a":{"type":"integer"}}}}`, `[{"a":1.0},{"a":"Private"}]`, `1.a: must be of type integer`},
		{`{"format":"email","pattern":"^x","maxLength":2}`, `"Private"`, `(root): must be a valid email`},
		{`{"pattern":"^x","maxLength":2}`, `"Private"`, `(root): must have at most 2 characters; (root): must match ^x`},
		{`{"maximum":9007199254740992}`, `9007199254740993`, `(root): must be at most 9007199254740992`},
		{`{"multipleOf":0.01}`, `19.99`, ``},
		{`{"uniqueItems":true}`, `["Private","Private"]`, `(root): must not repeat an item`},
		{`{"anyOf":[{"type":"null"},{"type":"string","minLength":9}]}`, `"Private"`, `(root): must have at least 9 characters`},
		{`{"anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{}`, `(root): must mend either (a: is required) or (b: is required)`},
		{`{"oneOf":[{},{}]}`, `"Private"`, `(root): must fit exactly one of the schema's alternatives`},
		{`{"properties":{"a":{"$ref":"parts/n.json"}}}`, `{"a":"Private"}`, `a: must be of type integer`},

		// Keys may be data too.
		{`{"additionalProperties":false}`, `{"extra":1,"kim@mail.test":1,"Kim Lee":1}`, `*: is not an allowed field; extra: is not an allowed field`},
		{`{"additionalProperties":{"properties":{"due":{"type":"number"}}}}`, `{"Private":{"due":""}}`, `*.due: must be of type number`},
		{`{"patternProperties":{"^P":{"additionalProperties":{"const":1}}}}`, `{"Private":{"Too":2}}`, `*.*: must be 1`},
		{`{"propertyNames":{"maxLength":2}}`, `{"Private":1}`, `(root): does not fit the schema propertyNames`},
	} {
		if got := problems(t, load(t, c[0]), c[1]); got != c[2] {
			t.Errorf("%s on %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNoStandardKeywordIsTakenForATypo(t *testing.T) {
	load(t, `{"$schema":"https://json-schema.org/draft/2020-12/schema","$id":"urn:x:y","$anchor":"a","$comment":"","$defs":{},"definitions":{},
		"title":"","description":"","default":1,"examples":[],"example":1,"deprecated":false,"readOnly":false,"writeOnly":false,"nullable":true,
		"discriminator":{},"if":{},"then":{},"else":{},"not":false,"contains":{},"minContains":0,"maxContains":1,"propertyNames":{},"additionalItems":{},
		"dependentRequired":{},"dependentSchemas":{},"dependencies":{},"unevaluatedItems":{},"unevaluatedProperties":{},"contentEncoding":"base64",
		"contentMediaType":"a/b","x-type":1,"properties":{"typo":{},"item":{}}}`)
}

func TestASchemaIsDerivedFromAType(t *testing.T) {
	type order struct {
		ID    string    `json:"id"`
		When  time.Time `json:"when"`
		Count uint8     `json:"count"`
		Note  *string   `json:"note,omitempty"`
	}
	s, err := schema.Derive(reflect.TypeFor[*order]())
	testkit.Must(t, err)
	for text, want := range map[string]string{
		`{"id":"a","when":"2030-01-01T00:00:00Z","count":1,"note":null}`: ``,
		`{"ID":"a","when":"soon","count":256}`:                           `ID: is not an allowed field; count: must be at most 255; id: is required; when: must be a valid date-time`,
		`null`:                                                           `(root): must be of type object`,
	} {
		if got := problems(t, s, text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestPatternsShareTheFilesLimit(t *testing.T) {
	half := strings.Repeat("a{1000}", 300)
	for source, want := range map[string]string{
		`{"pattern":"(?=a)"}`:                                      "s.json:1:12",
		`{"patternProperties":{"(?=a)":{}}}`:                       "RE2",
		`{"pattern":"` + half + half + `"}`:                        "longer than the limit",
		`{"patternProperties":{"` + half + half + `":{}}}`:         "longer than the limit",
		`{"pattern":"b` + half + `","items":{"$ref":"part.json"}}`: "longer than the limit",
		`{"$ref":"#/own","own":{"pattern":"` + half + half + `"}}`: "longer than the limit",
		`{"$schema":"http://json-schema.org/draft-04/schema#","patternProperties":{"` + half + half + `":{}}}`: "longer than the limit",
	} {
		dir := testkit.Folder(t, map[string]string{"s.json": source, "part.json": `{"pattern":"` + half + `"}`})
		_, err := schema.Load(filepath.Join(dir, "s.json"), readFile, limits, pattern.NewSet(limits))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %.300v, want %q", source, err, want)
		}
	}

	// Answers that are patterns are not the file's.
	s := load(t, `{"format":"regex"}`)
	for _, start := range []string{"a", "b", "c"} {
		if got := problems(t, s, `"`+start+half+`"`); got != "" {
			t.Error(got)
		}
	}
	if got := problems(t, s, `"("`); got != "(root): must be a valid regex" {
		t.Errorf("got %q", got)
	}
}

func readFile(path string) (string, error) {
	text, err := os.ReadFile(path)
	return string(text), err
}
