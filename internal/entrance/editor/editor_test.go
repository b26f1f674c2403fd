package editor_test

import (
	"bytes"
	"cmp"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/editor"
	"github.com/bridle/bridle/internal/evidence/draft"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

var (
	update = flag.Bool("update", false, "write the files in schemas/")
	kinds  = strings.Split(editor.Kinds, ",")
	limits = intent.Limits{}.OrDefault()
)

func schemaOf(t *testing.T, kind string) []byte {
	text, err := editor.Schema(kind)
	testkit.Must(t, err)
	return text
}

func parse(t *testing.T, text []byte) jsonv.Value {
	root, err := doc.Read("", bytes.NewReader(text), limits)
	testkit.Must(t, err)
	return root.Value()
}

// validator compiles a schema, which checks it against its draft.
func validator(t *testing.T, kind string) func(jsonv.Value) error {
	decode := func(text []byte) any {
		v, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		testkit.Must(t, err)
		return v
	}
	compiler := jsonschema.NewCompiler()
	testkit.Must(t, compiler.AddResource(kind, decode(schemaOf(t, kind))))
	compiled, err := compiler.Compile(kind)
	testkit.Must(t, err)
	return func(v jsonv.Value) error { return compiled.Validate(decode(v.Literal())) }
}

func TestTheCommittedSchemasAreCurrent(t *testing.T) {
	for _, kind := range kinds {
		path := "../../../schemas/" + kind + ".schema.json"
		if *update {
			testkit.Must(t, os.WriteFile(path, schemaOf(t, kind), 0o644))
		}
		if committed, _ := os.ReadFile(path); !bytes.Equal(committed, schemaOf(t, kind)) {
			t.Errorf("%s is out of date; run go test ./internal/entrance/editor -update", path)
		}
	}
}

// documents returns what may be a user's file, in the whole tree and in its archives of cases.
func documents(t *testing.T) map[string][]byte {
	found := map[string][]byte{"the MCP starter": []byte(draft.FromTools([]jsonv.Value{
		parse(t, []byte(`{"name":"read","annotations":{"readOnlyHint":true}}`)),
		parse(t, []byte(`{"name":"write","inputSchema":{"properties":{"path":{"type":"string"}}}}`)),
	}))}
	for _, dir := range []string{"examples", "cmd", "internal"} {
		testkit.Must(t, filepath.WalkDir("../../../"+dir, func(path string, _ fs.DirEntry, err error) error {
			if policyset.IsDocument(path) || policyset.IsTests(path) {
				found[path], err = os.ReadFile(path)
			} else if filepath.Ext(path) == ".txtar" {
				archive, err := txtar.ParseFile(path)
				testkit.Must(t, err)
				for _, f := range archive.Files {
					found[filepath.Join(path, f.Name)] = f.Data
				}
			}
			return err
		}))
	}
	return found
}

func TestTheProjectsOwnFilesAreValid(t *testing.T) {
	all := documents(t)
	for _, kind := range kinds {
		validate, count := validator(t, kind), 0
		for path, text := range all {
			// Tests and specs load only beside other files, so just the shipped ones are taken.
			shipped := !strings.Contains(path, "testdata")
			is := ""
			if it, err := policyset.Read(path, bytes.NewReader(text), "", limits); err == nil {
				is = strings.TrimSuffix(string(it.Kind), "_policy")
			} else if shipped && policyset.IsTests(path) {
				is = "tests"
			} else if shipped && strings.HasPrefix(filepath.Base(path), "harness.") {
				is = "harness"
			}
			if is != kind {
				continue
			}
			count++
			if err := validate(parse(t, text)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		if t.Logf("%s: %d files", kind, count); count == 0 {
			t.Errorf("no file of kind %s was found", kind)
		}
	}
}

func TestTheSchemaKeyIsNoPartOfAPolicy(t *testing.T) {
	with, err := policyset.Read("a.json", strings.NewReader(`{"$schema":"guard.schema.json","agent":"a"}`), "", limits)
	without, other := policyset.Read("b.json", strings.NewReader(`{"agent":"a"}`), "", limits)
	testkit.Must(t, cmp.Or(err, other))
	if with.Hash != without.Hash || with.Guard.Digest != without.Guard.Digest {
		t.Errorf("got %s, want %s", with.Content, without.Content)
	}
	for _, text := range []string{`{"$schema":{"block":[{"tool":"*"}]}}`, `{"allow":[{"$schema":"a","tool":"a"}]}`} {
		if _, err := policyset.Read("a.json", strings.NewReader(text), "", limits); err == nil {
			t.Errorf("%s loaded", text)
		}
	}
}
