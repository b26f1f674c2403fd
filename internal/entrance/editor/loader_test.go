package editor_test

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/cases"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/tasks/spec"
	"github.com/bridle/bridle/internal/testkit"
)

// load is Bridle's own verdict on a file in place of the sample at path.
func load(t *testing.T, path string, v jsonv.Value) (err error) {
	dir, name := filepath.Dir(path), strings.Split(filepath.Base(path), ".")
	switch kind := name[0]; kind {
	case "tests":
		text, failed := os.ReadFile(filepath.Join(dir, name[1]+".yaml"))
		testkit.Must(t, failed)
		policy, failed := policyset.Read("", bytes.NewReader(text), "", limits)
		testkit.Must(t, failed)
		_, err = cases.Load("", bytes.NewReader(v.Literal()), policy, limits)
	case "harness":
		testkit.Must(t, os.WriteFile(path, v.Literal(), 0o600))
		_, err = spec.Load(spec.Config{Path: path})
	case "guard", "action":
		_, err = policyset.Read("", bytes.NewReader(v.Literal()), intent.ChangeKind(kind+"_policy"), limits)
	default:
		_, err = policyset.Read("", bytes.NewReader(v.Literal()), intent.ChangeKind(kind), limits)
	}
	return err
}

// stranger is so far from any name that a loader answers it with all that it knows.
const stranger = "zzzzzzzz"

// edits yields v with one value replaced, removed or given a new key, in every way, and where that is.
func edits(v jsonv.Value, others []jsonv.Value) iter.Seq2[string, jsonv.Value] {
	return func(yield func(string, jsonv.Value) bool) {
		for _, other := range others {
			yield(" = "+string(other.Literal()), other)
		}
		if v.Kind == jsonv.Object {
			yield(" + a key", v.With(stranger, jsonv.NewBool(true)))
		}
		for i, item := range v.Items() {
			for where, edited := range edits(item, others) {
				if v.Kind == jsonv.Object {
					yield("."+v.Keys()[i]+where, v.With(v.Keys()[i], edited))
				} else {
					yield(fmt.Sprint(".", i, where), jsonv.NewArray(slices.Replace(slices.Clone(v.Items()), i, i+1, edited)))
				}
			}
			if v.Kind == jsonv.Object {
				yield("."+v.Keys()[i]+" removed", v.With(v.Keys()[i], jsonv.Value{}))
			}
		}
	}
}

func set(names []string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "$schema" })
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
}

// vocabularies adds the keys of each object that a schema describes, and the words of each enum.
func vocabularies(t *testing.T, s jsonv.Value, into map[string]bool) {
	if members := s.Get("properties"); members.Kind == jsonv.Object {
		into[set(members.Keys())] = true
		for i, member := range members.Items() {
			if member.Get("description").Text == "" {
				t.Errorf("%s has no description", members.Keys()[i])
			}
		}
	}
	var words []string
	for _, word := range s.Get("enum").Items() {
		if word.Kind == jsonv.String {
			words = append(words, word.Text)
		}
	}
	if words != nil {
		into[set(words)] = true
	}
	for _, part := range s.Items() {
		vocabularies(t, part, into)
	}
}

var (
	known = regexp.MustCompile(`(?m)(?:unknown .*"` + stranger + `"; use one of|is unknown; use) (.*)$`)
	// plainFault is a fault of shape. Others, such as a bad pattern, are for the loader alone to find.
	plainFault = regexp.MustCompile(`unknown (key|field)|must be an? \w+, not|must be (a whole number|at least)|is an empty list|has no value|\w+ is missing$`)
)

// Each sample is edited in every way, and put to both the loader and the schema.
func TestSchemasAgreeWithTheLoaders(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/samples.txtar")
	testkit.Must(t, err)
	others := parse(t, []byte(`["`+stranger+`", null, true, -1, 0, 1, 1.5, 10, 11, 100, 101, 1000, 1001, 100000, 100001, [], ["a"], {}]`)).Items()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			dir, validate := t.TempDir(), validator(t, kind)
			testkit.Must(t, txtar.Write(archive, dir))
			inLoader, inSchema := map[string]bool{}, map[string]bool{}
			for _, sample := range archive.Files {
				if !strings.HasPrefix(sample.Name, kind+".") {
					continue
				}
				path, whole := filepath.Join(dir, sample.Name), parse(t, sample.Data)
				testkit.Must(t, load(t, path, whole))
				testkit.Must(t, validate(whole))
				for where, edited := range edits(whole, others) {
					fault, invalid := load(t, path, edited), validate(edited)
					lists := known.FindAllStringSubmatch(fmt.Sprint(fault), -1)
					for _, list := range lists {
						names := strings.Split(strings.ReplaceAll(list[1], " or ", ", "), ", ")
						if slices.Contains(names, "idempotencyKey") { // A case takes the outcome off a call before that is read.
							names = append(names, "outcome")
						}
						inLoader[set(names)] = true
					}
					if fault == nil && invalid != nil {
						t.Errorf("%s%s loads, and is not valid: %v", sample.Name, where, invalid)
					}
					if invalid == nil && (lists != nil || plainFault.MatchString(fmt.Sprint(fault))) && !lenient(sample.Name+where) {
						t.Errorf("%s%s is valid, and does not load: %v", sample.Name, where, fault)
					}
				}
			}
			vocabularies(t, parse(t, schemaOf(t, kind)), inSchema)
			// The loader refuses a hold rule's keys later.
			delete(inSchema, "after carrying context does escalatesTo id origin reason runs sendsTo tool touches unless when")
			// It does not list the detectors' kinds, which both take from detect.Kinds.
			maps.DeleteFunc(inSchema, func(words string, _ bool) bool { return strings.Contains(words, "github_token") })
			if !maps.Equal(inLoader, inSchema) {
				lines := func(m map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(m)), "\n") }
				t.Errorf("the loader takes\n%s\n\nand the schema\n%s", lines(inLoader), lines(inSchema))
			}
		})
	}
}

// lenient matches the faults that a schema lets by: what would do in an overlay, keys that depend on one another,
// and a kind of finding, which may be the policy's own.
var lenient = regexp.MustCompile(`^harness.*( removed| = null| = \{\})$|\.operator removed$|^guard.*\.(carrying|kind|detectors\b)`).MatchString
