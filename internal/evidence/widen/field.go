package widen

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A field is one JSON value of a call. Its values are split into cells that nothing asked of it can
// tell apart, and the real comparisons are then run on one value from each.
type field struct {
	*problem
	name     string
	compares []*cond.Compare
	tests    []test
	asked    map[string]truth
	// items are those that a list is searched for, and lists those that it is compared with.
	items, lists []element

	cells []cell
	// below holds, for each place in cells and for their end, whether the field's cell comes before it.
	below []sat.Lit
}

// A cell stands for its value's whole class. If it is open, that is the lists of about its length
// which equal no operand, and variables of their own say what such a list holds.
type cell struct {
	jsonv.Value
	open bool
}

type test struct {
	truth
	run func(cell) cond.Truth
}

type element struct {
	jsonv.Value
	truth
}

func (p *problem) field(name string) *field {
	f := &field{problem: p, name: name, asked: map[string]truth{}}
	p.fields = append(p.fields, f)
	return f
}

func (f *field) ask(question string, run func(cell) cond.Truth) truth {
	if _, ok := f.asked[question]; !ok {
		t := truth{f.Var(), f.Var()}
		f.asked[question], f.tests = t, append(f.tests, test{t, run})
	}
	return f.asked[question]
}

// where may be asked what does not vary within a cell.
func (f *field) where(question string, holds func(cell) bool) sat.Lit {
	return f.ask(question, func(c cell) cond.Truth { return cond.Known(holds(c)).Truth }).yes
}

func (f *field) is(kinds ...jsonv.Kind) sat.Lit {
	return f.where(fmt.Sprintf("kinds %d", kinds), func(c cell) bool { return slices.Contains(kinds, c.Kind) })
}

func (f *field) open() sat.Lit { return f.where("open", func(c cell) bool { return c.open }) }

func (f *field) compare(c *cond.Compare) truth {
	question := fmt.Sprint(c.Op, c.Length, string(c.Operand.Literal()))
	if t, ok := f.asked[question]; ok {
		return t
	}
	f.compares = append(f.compares, c)
	t := f.ask(question, func(v cell) cond.Truth { return c.Test(v.Value).Truth })
	switch {
	case c.Op == cond.Contains:
		t = f.choose(f.open(), f.element(&f.items, c.Operand), t)
	case c.Op == cond.NotContains:
		t = f.choose(f.open(), f.element(&f.items, c.Operand).not(), t)
	case c.Op == cond.Eq && c.Operand.Kind == jsonv.Array:
		t = f.choose(f.open(), f.element(&f.lists, c.Operand), t)
	case c.Op == cond.Ne && c.Operand.Kind == jsonv.Array:
		t = f.choose(f.open(), f.element(&f.lists, c.Operand).not(), t)
	}
	f.prefer(wellTyped, f.Or(t.yes, t.maybe.Not()))
	f.asked[question] = t
	return t
}

// element says whether an open list holds a scalar, or equals a list, which is at most unknown.
func (f *field) element(among *[]element, v jsonv.Value) truth {
	if i := slices.IndexFunc(*among, func(e element) bool { return jsonv.Equal(e.Value, v) }); i >= 0 {
		return (*among)[i].truth
	}
	t := f.free(f.name + " element " + string(v.Canonical()))
	if v.Kind == jsonv.Array {
		t.yes, t.maybe = sat.False, f.And(t.maybe, sat.Const(len(v.Items()) > 0))
	} else if v.Kind != jsonv.Number {
		t = known(t.yes)
	}
	*among = append(*among, element{v, t})
	return t
}

// settle ties each answer to the cells for which it holds. Nothing may be asked after it.
func (f *field) settle() {
	if f.cells != nil {
		return
	}
	f.prefer(plain, f.is(jsonv.Missing))
	f.cells, f.below = f.split(), []sat.Lit{sat.False}
	for range f.cells[1:] {
		f.below = append(f.below, f.Var())
		f.implies(f.below[len(f.below)-2], f.below[len(f.below)-1])
	}
	f.below = append(f.below, sat.True)
	truths := make([]cond.Truth, len(f.cells))
	for _, t := range f.tests {
		*f.work -= len(f.cells)
		if *f.work < 0 {
			return
		}
		for i, c := range f.cells {
			truths[i] = t.run(c)
		}
		for from, to := 0, 1; from < len(truths); to++ {
			if to == len(truths) || truths[to] != truths[from] {
				f.Require(f.below[from], f.below[to].Not(), t.yes^sat.Const(truths[from] != cond.True))
				f.Require(f.below[from], f.below[to].Not(), t.maybe^sat.Const(truths[from] == cond.False))
				from = to
			}
		}
	}
	f.boundLists()
}

// boundLists keeps an open list from holding more than its length, which is the greatest of its cell.
func (f *field) boundLists() {
	var held []sat.Term
	for _, e := range f.items {
		held = append(held, sat.Term{Lit: e.yes, Weight: 1})
	}
	for i, c := range f.cells {
		if c.open && len(c.Items()) < len(held) {
			f.implies(f.And(f.below[i].Not(), f.below[i+1]), f.AtLeast(len(c.Items())+1, held).Not())
		}
	}
}

func (f *field) chosen() int { return slices.IndexFunc(f.below, f.Holds) - 1 }

// example returns a value like the one that was found.
func (f *field) example() jsonv.Value {
	c := f.cells[f.chosen()]
	if !c.open {
		return c.Value
	}
	var items []jsonv.Value
	for _, e := range f.items {
		if f.Holds(e.yes) {
			items = append(items, e.Value)
		}
	}
	filler := jsonv.NewString("other")
	if slices.ContainsFunc(f.items, func(e element) bool { return f.Holds(e.maybe) && !f.Holds(e.yes) }) {
		filler = blurred
	}
	for _, e := range f.lists {
		if f.Holds(e.maybe) && len(e.Items()) == len(c.Items()) {
			filler = emptyObject
		}
	}
	return jsonv.NewArray(append(items, slices.Repeat([]jsonv.Value{filler}, max(0, len(c.Items())-len(items)))...))
}
