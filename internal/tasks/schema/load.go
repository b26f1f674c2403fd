package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	derive "github.com/google/jsonschema-go/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/base/textio"
)

// files loads a schema, and those that it refers to, from files alone.
type files struct {
	open   func(path string) (string, error)
	limits intent.Limits
	// locations and roots are what has been loaded, the schema itself in front.
	locations []string
	roots     []*doc.Node
}

// Load implements jsonschema.URLLoader.
func (f *files) Load(location string) (any, error) {
	path, err := jsonschema.FileLoader{}.ToFile(location)
	if err != nil {
		return nil, errors.New("a schema can refer to files alone; save a copy beside it")
	}
	return f.read(location, path)
}

func (f *files) read(location, path string) (any, error) {
	text, err := f.open(path)
	if err != nil {
		return nil, err
	}
	root, err := doc.Read(path, strings.NewReader(text), f.limits)
	if err != nil {
		return nil, err
	}
	root.SetFile(path)
	f.locations, f.roots = append(f.locations, location), append(f.roots, root)
	var c doc.Checker
	checkSpelling(&c, root)
	return native(root.Value()), c.Err()
}

// Load reads a schema's files through open, and adds its patterns to the set.
// A fault that has a place in it is a doc.Problems.
func Load(path string, open func(path string) (string, error), limits intent.Limits, patterns *pattern.Set) (*Schema, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &files{open: open, limits: limits}
	location := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}).String()
	document, err := f.read(location, path)
	if err != nil {
		return nil, err
	}
	compiled, err := compile(location, document, f, patterns)
	if err != nil {
		return nil, f.explain(err)
	}
	return &Schema{f.bundle(), compiled}, nil
}

func compile(location string, document any, loader jsonschema.URLLoader, patterns *pattern.Set) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	defer func() { patterns = nil }()
	c.UseRegexpEngine(func(text string) (jsonschema.Regexp, error) {
		if patterns == nil { // An answer is being checked for "format": "regex".
			return defaultSet().Compile(text)
		}
		return patterns.Compile(text)
	})
	c.AssertFormat()
	c.UseLoader(loader)
	if err := c.AddResource(location, document); err != nil {
		return nil, err
	}
	return c.Compile(location)
}

func defaultSet() *pattern.Set { return pattern.NewSet(intent.Limits{}.OrDefault()) }

// bundle puts the files that the schema refers to inside it, since a model cannot open them.
func (f *files) bundle() jsonv.Value {
	source := f.roots[0].Value()
	folder := f.locations[0][:strings.LastIndex(f.locations[0], "/")+1]
	for i, root := range f.roots[1:] {
		name, _ := filepath.Rel(folder, f.locations[i+1]) // Both are absolute.
		name = filepath.ToSlash(name)
		source = source.With("$defs", source.Get("$defs").With(name, root.Value().With("$id", jsonv.NewString(name))))
	}
	return source
}

// explain gives a compiler's error its place in the file, where it has one.
func (f *files) explain(err error) error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		if problems, ok := errors.AsType[doc.Problems](load.Err); ok {
			return problems
		}
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		failure, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err)
		if at := slices.Index(f.locations, strings.TrimSuffix(invalid.URL, "#")); ok && at >= 0 {
			for len(failure.Causes) > 0 {
				failure = failure.Causes[0]
			}
			n := f.roots[at]
			for _, step := range failure.InstanceLocation {
				if i, err := strconv.Atoi(step); err == nil && n.Kind == jsonv.Array {
					n = n.Items[i]
				} else {
					n = cmp.Or(n.Get(step), n)
				}
			}
			var c doc.Checker
			if format, ok := failure.ErrorKind.(*kind.Format); ok && format.Want == "regex" {
				c.Fail(n, format.Err.Error())
			} else {
				subject := cmp.Or(strings.Join(failure.InstanceLocation, "."), "it")
				c.Fail(n, "this is not valid JSON Schema: "+subject+" "+requirement(failure.ErrorKind))
			}
			return c.Err()
		}
	}
	return errors.New(textio.OneLine(err.Error()))
}

var (
	// constraints are the keywords whose loss would let more answers through.
	constraints = strings.Fields(`type enum const required properties additionalProperties patternProperties items prefixItems $ref
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format minItems maxItems uniqueItems
		minProperties maxProperties allOf anyOf oneOf`)
	holdsSchemas = strings.Fields("items prefixItems additionalProperties allOf anyOf oneOf not if then else contains")
	namesSchemas = strings.Fields("properties patternProperties $defs definitions")
)

// checkSpelling notes each keyword that is a slip for a constraint. JSON Schema would ignore it.
func checkSpelling(c *doc.Checker, n *doc.Node) {
	for i, item := range n.Items {
		if n.Kind == jsonv.Array {
			checkSpelling(c, item)
			continue
		}
		switch key := n.Keys[i].Text; {
		case slices.Contains(holdsSchemas, key):
			checkSpelling(c, item)
		case slices.Contains(namesSchemas, key):
			for _, part := range item.Items {
				checkSpelling(c, part)
			}
		case !slices.Contains(constraints, key) && !strings.HasPrefix(key, "x-") && suggest.Slip(key, constraints) != "":
			c.Unknown(n.Keys[i], "keyword", constraints)
		}
	}
}

// specialTypes has the types that encoding/json writes otherwise than their kinds say.
var specialTypes = map[reflect.Type]*derive.Schema{
	reflect.TypeFor[json.RawMessage](): {},
	reflect.TypeFor[json.Number]():     {Type: "number"},
	reflect.TypeFor[[]byte]():          {Types: []string{"null", "string"}, ContentEncoding: "base64"},
	reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
}

// Derive returns the schema of what encoding/json makes of a Go type. That of a string is nil.
func Derive(t reflect.Type) (*Schema, error) {
	if t == nil {
		return nil, errors.New("it is nil; give reflect.TypeFor[T]()")
	}
	for t.Kind() == reflect.Pointer { // or null would be a valid answer
		t = t.Elem()
	}
	if t.Kind() == reflect.String && specialTypes[t] == nil {
		return nil, nil
	}
	derived, err := derive.ForType(t, &derive.ForOptions{TypeSchemas: specialTypes})
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(derived)
	if err != nil {
		return nil, err
	}
	source, err := jsonv.Parse(text, 256)
	if err != nil {
		return nil, fmt.Errorf("its schema: %w", err)
	}
	compiled, err := compile("urn:bridle:type", native(source), nil, defaultSet())
	if err != nil {
		return nil, err
	}
	return &Schema{source, compiled}, nil
}
