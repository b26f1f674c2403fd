package compat_test

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/bridle/bridle/internal/testkit"
)

const module = "github.com/bridle/bridle"

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func publicAPI(t *testing.T) facts {
	all, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles}, module+"/...")
	testkit.Must(t, err)
	var public []string
	for _, p := range all {
		if p.Name != "main" && len(p.GoFiles) > 0 && !isInternal(p.PkgPath) {
			public = append(public, p.PkgPath)
		}
	}
	// With syntax, the sources are read in this process, where the cache of test results sees them.
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax}, public...)
	if testkit.Must(t, err); packages.PrintErrors(loaded) > 0 {
		t.Fatal("the public packages do not compile")
	}
	f := facts{}
	for _, p := range loaded {
		f.goPackage(p.Types)
	}
	return f
}

func qualified(o types.Object) string {
	if o.Pkg() == nil {
		return o.Name()
	}
	return strings.Replace(o.Pkg().Path(), module, "bridle", 1) + "." + o.Name()
}

func (f facts) goPackage(p *types.Package) {
	for _, name := range p.Scope().Names() {
		o := p.Scope().Lookup(name)
		if !o.Exported() {
			continue
		}
		switch o := o.(type) {
		case *types.Const:
			f.add("%s is const %s = %s", qualified(o), f.spell(o.Type()), o.Val().ExactString())
		case *types.Var:
			f.add("%s is var %s", qualified(o), f.spell(o.Type()))
		case *types.TypeName:
			if o.IsAlias() {
				f.add("%s is type %s", qualified(o), f.spell(o.Type()))
			} else {
				f.goType(o.Type().(*types.Named))
			}
		default:
			f.add("%s is %s", qualified(o), f.spell(o.Type()))
		}
	}
}

func (f facts) goType(t *types.Named) {
	name := qualified(t.Obj())
	head := name + " is a type" + f.parameters(t.TypeParams())
	if f[head] {
		return
	}
	f[head] = true
	switch under := t.Underlying().(type) {
	case *types.Struct:
		if f.add("%s is a struct", name); types.Comparable(t) {
			f.add("%s is comparable", name)
		}
		f.fields(name, under)
	case *types.Interface:
		f.add("%s is an interface", name)
		if methods := slices.Collect(under.Methods()); !slices.ContainsFunc(methods, func(m *types.Func) bool { return !m.Exported() }) {
			f.add("%s can be implemented", name)
			for _, m := range methods {
				f.need(name, m.Name(), true)
			}
		}
	default:
		f.add("%s is based on %s", name, f.spell(under))
	}
	for has, receiver := range map[string]types.Type{"has": t, "has by pointer": types.NewPointer(t)} {
		for m := range types.NewMethodSet(receiver).Methods() {
			if m.Obj().Exported() {
				f.add("%s %s method %s %s", name, has, m.Obj().Name(), f.spell(m.Type()))
			}
		}
	}
}

// fields counts those of a struct that is embedded under a hidden name as its owner's.
func (f facts) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		v := s.Field(i)
		inner := v.Type().Underlying()
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = pointer.Elem().Underlying()
		}
		if v.Exported() {
			how := map[bool]string{true: " (embedded)"}[v.Embedded()]
			f[strings.TrimSpace(fmt.Sprintf("%s has field %s%s %s %s", owner, v.Name(), how, f.spell(v.Type()), s.Tag(i)))] = true
		} else if hidden, ok := inner.(*types.Struct); ok && v.Embedded() {
			f.fields(owner, hidden)
		}
	}
}

func (f facts) parameters(list *types.TypeParamList) (text string) {
	for p := range list.TypeParams() {
		text += "[" + f.spell(p.Constraint()) + "]"
	}
	return text
}

func (f facts) tuple(list *types.Tuple) string {
	var each []string
	for v := range list.Variables() {
		each = append(each, f.spell(v.Type()))
	}
	return "(" + strings.Join(each, ", ") + ")"
}

// spell writes a type with no aliases, and no names of parameters. A hidden type that shows
// through the API is described too.
func (f facts) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := qualified(t.Obj())
		if strings.HasPrefix(name, "bridle") && (!t.Obj().Exported() || isInternal(t.Obj().Pkg().Path())) {
			f.goType(t.Origin())
		}
		for argument := range t.TypeArgs().Types() {
			name += "[" + f.spell(argument) + "]"
		}
		return name
	case *types.Signature:
		dots := map[bool]string{true: "..."}[t.Variadic()]
		return "func" + f.parameters(t.TypeParams()) + f.tuple(t.Params()) + dots + " " + f.tuple(t.Results())
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + f.spell(t.Elem())
	case *types.Slice:
		return "[]" + f.spell(t.Elem())
	case *types.Map:
		return "map[" + f.spell(t.Key()) + "]" + f.spell(t.Elem())
	case *types.Basic:
		return types.Typ[t.Kind()].Name()
	default:
		return strings.ReplaceAll(t.String(), "interface{}", "any")
	}
}
