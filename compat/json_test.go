package compat_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/editor"
	"github.com/bridle/bridle/internal/entrance/server"
	"github.com/bridle/bridle/internal/testkit"
)

func parse(t *testing.T, text []byte) jsonv.Value {
	t.Helper()
	v, err := jsonv.Parse(text, 64)
	testkit.Must(t, err)
	return v
}

func each(object jsonv.Value, visit func(key string, value jsonv.Value)) {
	for i, key := range object.Keys() {
		visit(key, object.Items()[i])
	}
}

// texts reads a string or a list of them.
func texts(v jsonv.Value) (all []string) {
	if v.Kind == jsonv.String {
		return []string{v.Text}
	}
	for _, item := range v.Items() {
		all = append(all, item.Text)
	}
	return all
}

func target(schema jsonv.Value) string {
	ref := schema.Get("$ref").Text
	return ref[strings.LastIndex(ref, "/")+1:]
}

// input describes a schema of what users write, which may come to take more.
func (f facts) input(at string, s jsonv.Value) {
	if s.Kind != jsonv.Object {
		return
	}
	if name := target(s); name != "" {
		f.add("%s takes a %s", at, name)
	}
	for _, word := range s.Get("enum").Items() {
		f.add("%s takes %s", at, word.Literal())
	}
	if s.Get("enum").Kind == jsonv.Missing {
		for _, kind := range texts(s.Get("type")) {
			f.add("%s takes any %s", at, kind)
		}
	}
	for _, bound := range []string{"minimum", "maximum", "minItems", "format"} {
		if v := s.Get(bound); v.Kind != jsonv.Missing {
			f.need(at, bound+" "+v.Text, true)
		}
	}
	each(s.Get("properties"), func(key string, member jsonv.Value) {
		f.add("%s has %s", at, key)
		f.need(at, key, slices.Contains(texts(s.Get("required")), key))
		f.input(at+"."+key, member)
	})
	for _, form := range s.Get("anyOf").Items() {
		f.input(at, form)
	}
	f.input(at+"[]", s.Get("items"))
	f.input(at+".*", s.Get("additionalProperties"))
}

// output describes a schema of what users read, which may gain fields and words, and no types.
func (f facts) output(at string, s jsonv.Value) {
	if s.Kind != jsonv.Object {
		return
	}
	f.add("%s is %s", at, slices.Concat(texts(s.Get("type")), texts(s.Get("format"))))
	for _, word := range s.Get("enum").Items() {
		f.add("%s may be %s", at, word.Literal())
	}
	for _, key := range texts(s.Get("required")) {
		f.add("%s always has %s", at, key)
	}
	each(s.Get("properties"), func(key string, member jsonv.Value) { f.output(at+"."+key, member) })
	f.output(at+"[]", s.Get("items"))
	f.output(at+".*", s.Get("additionalProperties"))
}

func openAPI(document jsonv.Value) facts {
	f, schemas := facts{}, document.Get("components").Get("schemas")
	each(document.Get("paths"), func(path string, methods jsonv.Value) {
		each(methods, func(method string, op jsonv.Value) {
			route := strings.ToUpper(method) + " " + path
			f.add("%s is %s", route, op.Get("operationId").Text)
			if audience := op.Get("description").Text; audience != "" {
				f.need(route, strings.TrimPrefix(audience, "Needs "), true)
			}
			for _, p := range op.Get("parameters").Items() {
				name := p.Get("in").Text + " parameter " + p.Get("name").Text
				f.need(route, name, p.Get("required").Text == "true")
			}
			f.need(route, "a body", op.Get("requestBody").Kind != jsonv.Missing)
			each(op.Get("requestBody").Get("content"), func(media string, body jsonv.Value) {
				name := target(body.Get("schema"))
				f.add("%s takes %s %s", route, media, name)
				f.input("request "+name, schemas.Get(name))
			})
			each(op.Get("responses"), func(status string, response jsonv.Value) {
				f.add("%s answers %s", route, status)
				each(response.Get("content"), func(media string, body jsonv.Value) {
					name := target(body.Get("schema"))
					f.add("%s answers %s with %s %s", route, status, media, name)
					f.output("response "+name, schemas.Get(name))
				})
			})
		})
	})
	return f
}

func servedAPI(t *testing.T) facts {
	e := open(t, core.Config{Data: t.TempDir()})
	s, err := server.New(t.Context(), server.Config{Core: e, Log: slog.New(slog.DiscardHandler), MaxQueue: 1})
	testkit.Must(t, err)
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	return openAPI(parse(t, answer.Body.Bytes()))
}

// fileSchemas stand for the loaders, which the tests of package editor hold them to.
func fileSchemas(t *testing.T) facts {
	f := facts{}
	for kind := range strings.SplitSeq(editor.Kinds, ",") {
		text, err := editor.Schema(kind)
		testkit.Must(t, err)
		s := parse(t, text)
		f.input(kind, s)
		each(s.Get("definitions"), func(name string, part jsonv.Value) { f.input(kind+":"+name, part) })
	}
	return f
}
