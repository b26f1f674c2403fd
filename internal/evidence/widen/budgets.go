package widen

import (
	"math/big"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
)

// Both versions are taken to have released the same calls before this one. Otherwise any
// stricter policy would widen, by leaving room in a budget with the calls that it refused.

// overBudget says whether a budget blocks the call: for its amount alone, or for lack of room.
func (q *question) overBudget(s *side) sat.Lit {
	var over []sat.Lit
	for _, b := range s.budgets {
		limit := &cond.Compare{Op: cond.Gt, Operand: exact(b.Limit)}
		var exceeds truth
		if b.Sum != "" {
			a := q.args.get(b.Sum)
			exceeds = a.compare(limit)
			over = append(over, a.test(&cond.Compare{Op: cond.Lt, Operand: number("0")}).maybe)
		} else {
			exceeds = q.claimedCost().compare(limit)
			exceeds.maybe = q.And(exceeds.maybe, q.cost.is(jsonv.Number))
			over = append(over, sat.Const(s.tool.Cost.Rat().Cmp(b.Limit) > 0))
		}
		if s == q.old {
			over = append(over, exceeds.maybe, q.flag(oneLine, "full "+b.Name))
		} else {
			over = append(over, exceeds.yes)
		}
	}
	for _, b := range q.old.budgets {
		if s == q.next && q.keeps(b) {
			over = append(over, q.flag(oneLine, "full "+b.Name))
		}
	}
	return q.Any(over...)
}

// claimedCost takes a blurred cost for one of the numbers beside it, since a cost is added exactly.
func (q *question) claimedCost() *field {
	if q.cost == nil {
		q.cost = q.field("cost")
		absent := q.cost.is(jsonv.Missing)
		q.prefer(unambiguous, absent)
		q.Require(absent, q.cost.compare(&cond.Compare{Op: cond.Gte, Operand: number("0")}).yes)
	}
	return q.cost
}

// successor returns the budget of next that is taken to do an old one's job, for all tools alike.
func (c *comparison) successor(b *guard.Budget) (successor *guard.Budget) {
	for i := range c.next.Budgets {
		other := &c.next.Budgets[i]
		windows := big.NewRat(int64((b.Window+other.Window-1)/other.Window), 1)
		if other.Sum == b.Sum && windows.Mul(windows, other.Limit).Cmp(b.Limit) <= 0 && (other.Name == b.Name ||
			successor == nil && (other.Tools == nil || slices.Equal(other.Tools, b.Tools))) {
			successor = other
		}
	}
	return successor
}

// keeps reports whether next has no room for the call whenever an old budget has none.
func (q *question) keeps(b *guard.Budget) bool {
	return slices.Contains(q.next.budgets, q.of.successor(b)) && (b.Sum != "" || q.next.tool.Cost.Rat().Cmp(q.old.tool.Cost.Rat()) >= 0)
}

func (v *version) budget(name string) *guard.Budget {
	if i := slices.IndexFunc(v.Budgets, func(b guard.Budget) bool { return b.Name == name }); i >= 0 {
		return &v.Budgets[i]
	}
	return nil
}

// renamedBudget names an old budget whose successor lacks its charges so far, if there is one.
func (q *question) renamedBudget() string {
	for _, b := range q.old.budgets {
		if successor := q.of.successor(b); successor != nil && successor.Name != b.Name && !q.old.Observe {
			if was := q.old.budget(successor.Name); was == nil || was.Sum != b.Sum || !slices.Equal(was.Tools, successor.Tools) {
				return b.Name
			}
		}
	}
	return ""
}

// looserBudget returns an old budget that was found to be full where next's is not, if there is one.
func (q *question) looserBudget() *guard.Budget {
	if at := slices.IndexFunc(q.old.budgets, func(b *guard.Budget) bool { return q.raised("full "+b.Name) && !q.keeps(b) }); at >= 0 {
		return q.old.budgets[at]
	}
	return nil
}

// maxRepeats bounds the calls that an example spends on filling a budget.
const maxRepeats = 2000

// histories returns lists of earlier calls that may leave a budget as full as it was found to be.
func (q *question) histories(last candidate) [][]jsonv.Value {
	b := q.looserBudget()
	if b == nil {
		return [][]jsonv.Value{nil}
	}
	charge, worth := func(s *side) *big.Rat { return s.tool.Cost.Rat() }, func(amount *big.Rat) jsonv.Value {
		other := last
		other.cost = exact(amount)
		return other.intent()
	}
	if amount, _ := b.Sum.Get(last.args); b.Sum != "" && amount.Kind == jsonv.Number {
		charge, worth = func(*side) *big.Rat { return amount.Rat() }, func(amount *big.Rat) jsonv.Value {
			other := last
			other.args = put(last.args, b.Sum, exact(amount))
			return other.intent()
		}
	}
	spent := b.Limit
	if is := q.next.budget(b.Name); slices.Contains(q.next.budgets, is) && is.Sum == b.Sum {
		if room := new(big.Rat).Sub(is.Limit, charge(q.next)); room.Cmp(spent) < 0 {
			spent = room
		}
	}
	all := [][]jsonv.Value{{worth(spent)}}
	for _, total := range []*big.Rat{b.Limit, spent} {
		if each := charge(q.old); each.Sign() > 0 && total.Sign() > 0 {
			if n, _ := new(big.Rat).Quo(total, each).Float64(); n <= maxRepeats {
				repeats := slices.Repeat([]jsonv.Value{last.intent()}, int(n))
				rest := new(big.Rat).Sub(total, new(big.Rat).Mul(each, big.NewRat(int64(n), 1)))
				all = append(all, repeats, append(slices.Clip(repeats), worth(rest)))
			}
		}
	}
	return all
}
