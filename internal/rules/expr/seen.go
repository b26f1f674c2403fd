package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A rule on business hours must work on a machine that has no zone files.

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Table is what conditions may know of one that a policy declares under `remember`.
type Table struct {
	Signature string
	Fields    []string
}

// surveySeen checks each use of `seen` against the declared tables, and notes whether the past is read.
func (p *Program) surveySeen(tree *ast.AST) error {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		name := strings.TrimPrefix(e.AsIdent(), ".")
		if name != "seen" && name != "now" || isLoopVariable(e) {
			continue
		}
		p.Recalls = true
		if name == "now" {
			continue
		}
		parent, ok := e.Parent()
		if !ok || parent.Kind() != ast.SelectKind || parent.AsSelect().IsTestOnly() {
			return errors.New("name a table after seen, as in seen.orders[args.order].total")
		}
		name = parent.AsSelect().FieldName()
		table, declared := p.tables[name]
		if !declared {
			return fmt.Errorf("no table %q is declared under remember; %s", name, fix(name, slices.Sorted(maps.Keys(p.tables))))
		}
		entry, _ := step(parent)
		if _, field := step(entry); field != "" && !slices.Contains(table.Fields, field) {
			return fmt.Errorf("table %s does not keep %q; %s", name, field, fix(field, table.Fields))
		}
	}
	return nil
}

func fix(name string, declared []string) string {
	if len(declared) == 0 {
		return "declare it"
	}
	return suggest.Fix(name, declared)
}

// isLoopVariable reports whether a name is bound by a macro around it, as in list.all(seen, seen > 0).
func isLoopVariable(name ast.NavigableExpr) bool {
	for inner := name; ; {
		outer, ok := inner.Parent()
		if !ok {
			return false
		}
		if outer.Kind() == ast.ComprehensionKind && outer.AsComprehension().IterVar() == name.AsIdent() &&
			outer.AsComprehension().IterRange().ID() != inner.ID() {
			return true
		}
		inner = outer
	}
}

// step returns the expression that selects from e or indexes it, if any, and the name that it gives, if that is written.
func step(e ast.NavigableExpr) (ast.NavigableExpr, string) {
	if e == nil {
		return nil, ""
	}
	switch parent, ok := e.Parent(); {
	case ok && parent.Kind() == ast.SelectKind:
		return parent, parent.AsSelect().FieldName()
	case ok && parent.Kind() == ast.CallKind && parent.AsCall().FunctionName() == operators.Index && parent.AsCall().Args()[0].ID() == e.ID():
		name, _ := parent.AsCall().Args()[1].AsLiteral().(types.String)
		return parent, string(name)
	}
	return nil, ""
}

// Key returns a value as the key of an entry, or "" if it cannot be one. A number and its digits are the
// same key, since a tool takes either for the same thing.
func Key(v jsonv.Value) string {
	switch v.Kind {
	case jsonv.String:
		return v.Text
	case jsonv.Number:
		return v.Normal()
	}
	return ""
}

// recall resolves `now` and `seen`.
func (v *vars) recall(name string) ref.Val {
	if name == "now" {
		now, err := time.Parse(time.RFC3339Nano, v.env.Recall(cond.Question{About: cond.Now}).Text)
		if err != nil {
			return types.NewErr("the time is not known")
		}
		return types.Timestamp{Time: now}
	}
	tables := make(map[ref.Val]ref.Val, len(v.tables))
	for name, t := range v.tables {
		tables[types.String(name)] = &table{vars: v, question: cond.Question{Name: name, Signature: t.Signature}}
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, tables)
}

// A table is a map that asks for just the entries that are read.
type table struct {
	vars     *vars
	question cond.Question
}

func (t *table) ask(about cond.Topic, key string) jsonv.Value {
	q := t.question
	q.About, q.Key = about, key
	answer := t.vars.env.Recall(q)
	t.vars.forgot = t.vars.forgot || answer.Kind == jsonv.Missing
	return answer
}

// Find implements traits.Mapper.
func (t *table) Find(key ref.Val) (ref.Val, bool) {
	exported, _ := export(key)
	if Key(exported) == "" {
		return types.NewErr("a key is a string or a number"), true
	}
	switch entry := t.ask(cond.Entry, Key(exported)); entry.Kind {
	case jsonv.Null:
		t.vars.unseen = t.question.Name
		return nil, false
	case jsonv.Object:
		fields := make(map[ref.Val]ref.Val, len(entry.Keys()))
		for i, name := range entry.Keys() {
			fields[types.String(name)] = convert(entry.Items()[i], false)
			if call.IsConcealed(string(entry.Items()[i].Literal())) {
				fields[types.String(name)] = types.NewErr("the field held a secret, which is not kept")
			}
		}
		return &object{Mapper: types.NewRefValMap(types.DefaultTypeAdapter, fields)}, true
	}
	return types.NewErr("the entry is not known"), true
}

func (t *table) Get(key ref.Val) ref.Val      { return (&object{Mapper: t}).Get(key) }
func (t *table) Contains(key ref.Val) ref.Val { return (&object{Mapper: t}).Contains(key) }

// keys ends the evaluation if they are not all known, since an iterator has no way to fail.
func (t *table) keys() traits.Lister {
	keys := t.ask(cond.Keys, "")
	if keys.Kind != jsonv.Array {
		panic(interpreter.EvalCancelledError{Cause: interpreter.ContextCancelled, Message: "the keys are not known"}) // Eval returns it.
	}
	return convert(keys, false).(traits.Lister)
}

func (t *table) Size() ref.Val             { return t.keys().Size() }
func (t *table) Iterator() traits.Iterator { return t.keys().Iterator() }
func (*table) Type() ref.Type              { return types.MapType }
func (t *table) Value() any                { return t }
func (*table) Equal(ref.Val) ref.Val       { return types.False } // See equal, which gets here if the sizes differ.

func (*table) ConvertToType(ref.Type) ref.Val { return types.NewErr("a table cannot be converted") }

func (*table) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a table cannot be converted")
}

// An Extract computes a key or a field to remember, from `result` and `args`. It is safe for concurrent use.
type Extract struct{ program cel.Program }

var extractEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return newEnvironment(cel.Variable("result", cel.DynType), cel.Variable("args", objectType))
})

// CompileExtract checks source.
func CompileExtract(source string, patterns *pattern.Set, limits intent.Limits) (*Extract, error) {
	env, checked, err := read(extractEnvironment, "result and args", source, limits, (*cel.Env).Compile)
	if err != nil {
		return nil, err
	}
	program, err := env.Program(checked, options(replaceOperators, patterns, limits)...)
	return &Extract{program}, err
}

// ResultValues returns what an Extract reads. The result is the zero Value if it is not JSON.
func ResultValues(result, args jsonv.Value) Values {
	v := Values{map[string]ref.Val{"result": types.NewErr("the result is not JSON"),
		"args": convert(cmp.Or(args, jsonv.NewObject(nil, nil)), true)}}
	if result.Kind != jsonv.Missing {
		v.values["result"] = convert(result, true)
	}
	return v
}

// Eval returns the zero Value if the expression fails, and says whether there may have been a value all the same.
func (e *Extract) Eval(v Values) (_ jsonv.Value, inDoubt bool) {
	value, err := (&Rule{program: e.program}).Eval(v)
	if err != nil {
		return jsonv.Value{}, TooCostly(err) || errors.Is(err, errAmbiguous)
	}
	return value, false
}
