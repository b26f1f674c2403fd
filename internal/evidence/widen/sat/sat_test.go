package sat_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bridle/bridle/internal/evidence/widen/sat"
)

const inputs = 8

// A formula is a literal with its truth table.
type formula struct {
	sat.Lit
	table [1 << inputs]bool
}

func derive(l sat.Lit, truth func(row int) bool) formula {
	f := formula{Lit: l}
	for row := range f.table {
		f.table[row] = truth(row)
	}
	return f
}

// Rows count down from the one with every input true, so the last that fits is the best by the preferences.
func TestTheBestRowOfTheTruthTableIsFound(t *testing.T) {
	rng, solved := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 500 {
		work := 1 << 30
		c := sat.New(&work)
		var all []formula
		var preferences []sat.Lit
		for i := range inputs {
			all = append(all, derive(c.Var(), func(row int) bool { return row>>(inputs-1-i)&1 == 1 }))
			preferences = append(preferences, all[i].Lit)
		}
		pick := func() formula {
			f := all[rng.IntN(len(all))]
			if rng.IntN(2) == 0 {
				return derive(f.Not(), func(row int) bool { return !f.table[row] })
			}
			return f
		}
		for range 12 {
			x, y, z := pick(), pick(), pick()
			all = append(all,
				derive(c.All(x.Lit, y.Lit), func(row int) bool { return x.table[row] && y.table[row] }),
				derive(c.If(x.Lit, y.Lit, z.Lit), func(row int) bool { return x.table[row] && y.table[row] || !x.table[row] && z.table[row] }),
				derive(c.AtLeast(3, []sat.Term{{Lit: x.Lit, Weight: 1}, {Lit: y.Lit, Weight: 2}, {Lit: z.Lit, Weight: 3}}), func(row int) bool { return x.table[row] && y.table[row] || z.table[row] }))
		}
		allowed := derive(sat.True, func(int) bool { return true })
		for range 25 {
			x, y, z, goal := pick(), pick(), pick(), pick()
			c.Require(x.Lit, y.Lit, z.Lit)
			allowed = derive(sat.True, func(row int) bool { return allowed.table[row] && (x.table[row] || y.table[row] || z.table[row]) })
			best := len(goal.table) - 1
			for best >= 0 && (!allowed.table[best] || !goal.table[best]) {
				best--
			}
			found, err := c.Solve(goal.Lit, preferences)
			if solved[found]++; err != nil || found != (best >= 0) {
				t.Fatalf("found %v, %v; the best row is %d", found, err, best)
			}
			if found && slices.ContainsFunc(all, func(f formula) bool { return c.Holds(f.Lit) != f.table[best] }) {
				t.Fatalf("the values are not those of row %d", best)
			}
		}
	}
	if solved[true] < 1000 || solved[false] < 1000 {
		t.Errorf("one-sided cases: %v", solved)
	}
}

func TestAHardProblemIsProvedOrGivenUp(t *testing.T) {
	for pigeons, want := range map[int]error{6: nil, 14: sat.ErrWork} {
		work := 1 << 20
		c := sat.New(&work)
		holes := make([][]sat.Lit, pigeons-1)
		for range pigeons {
			var somewhere []sat.Lit
			for h := range holes {
				here := c.Var()
				for _, other := range holes[h] {
					c.Require(here.Not(), other.Not())
				}
				holes[h], somewhere = append(holes[h], here), append(somewhere, here)
			}
			c.Require(somewhere...)
		}
		if found, err := c.Solve(sat.True, nil); found || !errors.Is(err, want) {
			t.Errorf("%d pigeons: %v, %v", pigeons, found, err)
		}
	}
}
