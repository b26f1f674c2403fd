package guard

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
)

var operators = []string{"eq", "ne", "gt", "gte", "lt", "lte", "in", "notIn", "startsWith", "matches", "exists"}

func (l *loader) when(n *doc.Node) cond.Node {
	switch {
	case n.Kind == jsonv.String:
		if _, done := l.exprCache[n.Text]; !done {
			var err error
			if l.exprCache[n.Text], err = expr.Compile(n.Text, l.tables, l.regexps, l.policy.Limits); err != nil {
				l.Fail(n, "bad expression: "+err.Error())
			}
		}
		return l.exprCache[n.Text]
	case n.Kind == jsonv.Number && len(l.funcs) > 0:
		return l.funcs[l.Int(n, "when", 0, len(l.funcs)-1, 0)]
	case len(n.Items) == 0:
		l.Fail(n, "when needs a map of arguments, as in {amount: {gt: 250}}, or an expression")
		return nil
	case n.Kind == jsonv.Array:
		var some cond.Any
		for _, item := range n.Items {
			some = append(some, l.when(item))
		}
		return some
	}
	var all cond.All
	for i, key := range n.Keys {
		l.runOnKey(key)
		all = append(all, l.comparisons(l.path(key), n.Items[i])...)
	}
	return all
}

// context is when, for comparisons alone.
func (l *loader) context(n *doc.Node) cond.Node {
	maps := []*doc.Node{n}
	if n.Kind == jsonv.Array {
		maps = n.Items
	}
	if len(maps) == 0 || slices.ContainsFunc(maps, func(m *doc.Node) bool { return m.Kind != jsonv.Object || len(m.Items) == 0 }) {
		l.Fail(n, "context needs a map of fields, as in {plan: trial}; for an expression, read intent.context in when")
		return nil
	}
	return l.when(n)
}

func recalls(n cond.Node) bool {
	switch n := n.(type) {
	case *expr.Program:
		return n != nil && n.Recalls
	case cond.Any:
		return slices.ContainsFunc(n, recalls)
	}
	return false
}

func (l *loader) comparisons(path cond.Path, n *doc.Node) cond.All {
	switch {
	case n.Kind == jsonv.Array:
		l.Fail(n, fmt.Sprintf(
			"a bare list for %s is ambiguous; write {in: [...]} for any of its values, or {eq: [...]} for the list itself", path))
	case n.Kind == jsonv.Null:
		l.noValue(path, n)
	case n.Kind != jsonv.Object:
		l.bareValue(path, n)
		return cond.All{&cond.Compare{Path: path, Op: cond.Eq, Operand: n.Value()}}
	case len(n.Keys) == 0:
		l.Fail(n, fmt.Sprintf("%s has no operator; add one, as in {gt: 250}", path))
	}
	var all cond.All
	for i, key := range n.Keys {
		c := &cond.Compare{Path: path, Op: cond.Op(key.Text), Operand: n.Items[i].Value()}
		l.operand(c, key, n.Items[i])
		all = append(all, c)
	}
	return all
}

func (l *loader) operand(c *cond.Compare, op, n *doc.Node) {
	name := "the operand of " + op.Text
	switch c.Op {
	case cond.Eq, cond.Ne:
		l.scalars(n, name)
		if c.Op == cond.Ne && n.Kind == jsonv.Null {
			l.Warn(n, "ne: null is never true, since any other type is unknown against null; write the expression args."+string(c.Path)+" != null")
		}
	case cond.In, cond.NotIn:
		if l.Is(n, name, jsonv.Array) && len(n.Items) == 0 {
			l.Fail(n, name+" is an empty list; add a value")
		}
		l.scalars(n, name)
	case cond.Gt, cond.Gte, cond.Lt, cond.Lte:
		l.Is(n, name, jsonv.Number)
	case cond.Exists:
		l.Is(n, name, jsonv.Bool)
	case cond.StartsWith:
		l.Is(n, name, jsonv.String)
	case cond.Matches:
		l.pattern(c, n, name)
	default:
		l.unknownOperator(c.Path, op, n)
	}
}

func (l *loader) pattern(c *cond.Compare, n *doc.Node, name string) {
	if !l.Is(n, name, jsonv.String) {
		return
	}
	var err error
	if c.Pattern, err = l.regexps.Compile(n.Text); err != nil {
		l.Fail(n, err.Error())
	}
}

// scalars checks that n is a scalar or a flat list.
func (l *loader) scalars(n *doc.Node, name string) {
	flat := n.Kind != jsonv.Object
	for _, item := range n.Items {
		flat = flat && item.Kind < jsonv.Array
	}
	if !flat {
		l.Fail(n, name+" holds an object or a nested list; compare its parts, naming each with a dot")
	}
}
