package widen

import (
	"math/big"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
)

// Both versions are taken to have released the same calls before this one. Otherwise any
// stricter policy would widen, by leaving room in a budget with the calls that it refused.

// checkBudgets blocks a call that cannot be charged, and blocks or holds one that does not fit.
func (q *question) checkBudgets(s *side, v *outcome) {
	exceed := func(b *guard.Budget, over sat.Lit) {
		if !b.Holds {
			v.blocked = q.Or(v.blocked, over)
			return
		}
		v.held = q.Or(v.held, over)
		if b.Approver != "" {
			v.approvals = append(v.approvals, approval{Requirement: intent.Requirement{Role: b.Approver, Quorum: 1}, when: over})
		}
	}
	for _, b := range s.budgets {
		v.blocked = q.Or(v.blocked, q.lacksBalance(b))
		limit := &cond.Compare{Op: cond.Gt, Operand: exact(b.Limit)}
		var exceeds truth
		if b.Sum != "" {
			a := q.args.get(b.Sum)
			exceeds = a.compare(limit)
			v.blocked = q.Or(v.blocked, a.test(&cond.Compare{Op: cond.Lt, Operand: number("0")}).maybe)
		} else {
			exceeds = q.claimedCost().compare(limit)
			exceeds.maybe = q.And(exceeds.maybe, q.cost.is(jsonv.Number))
			exceed(b, sat.Const(s.tool.Cost.Rat().Cmp(b.Limit) > 0))
		}
		if s == q.old {
			exceed(b, q.Or(exceeds.maybe, q.flag(oneLine, "full "+b.Name)))
		} else {
			exceed(b, exceeds.yes)
		}
	}
	for _, b := range q.old.budgets {
		if s == q.next && q.keeps(b) {
			exceed(q.of.successor(b), q.flag(oneLine, "full "+b.Name))
		}
	}
}

// lacksBalance follows guard.Budget.Balance.
func (q *question) lacksBalance(b *guard.Budget) sat.Lit {
	part, path, _ := strings.Cut(b.By, ".")
	fields := q.context
	switch part {
	case "":
		return sat.False
	case "user", "session":
		return q.flag(plain, "has "+part).Not()
	case "args":
		fields = q.args
	}
	a := fields.get(cond.Path(path))
	blank := a.compare(&cond.Compare{Op: cond.Eq, Operand: jsonv.NewString("")}).yes
	if part == "args" { // Spaces and invisible characters do not count there.
		blank = q.Or(blank, q.And(a.is(jsonv.String), q.flag(showable, "blank "+b.By)))
	}
	return q.Any(a.lost, a.is(jsonv.Bool, jsonv.Number, jsonv.String).Not(), blank)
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

// sameBalances reports whether two budgets would put each call in the same balance.
func sameBalances(a, b *guard.Budget) bool { return a.By == b.By && (a.Window == 0) == (b.Window == 0) }

// counts reports whether a budget's balances hold all that those of another do, if they are for the same tools.
func counts(b, other *guard.Budget) bool {
	return b.Sum == other.Sum && sameBalances(b, other) && b.Window >= other.Window
}

// refuses reports whether a budget blocks what does not fit, or asks just whom another does.
func refuses(b, other *guard.Budget) bool {
	return !b.Holds || other.Holds && b.Approver == other.Approver
}

// successor returns the budget of next that is taken to do an old one's job, for all tools alike.
func (c *comparison) successor(b *guard.Budget) (successor *guard.Budget) {
	for i := range c.next.Budgets {
		other := &c.next.Budgets[i]
		if counts(other, b) && refuses(other, b) && other.Limit.Cmp(b.Limit) <= 0 && (other.Name == b.Name ||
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
			if was := q.old.budget(successor.Name); was == nil || !counts(was, b) || !slices.Equal(was.Tools, successor.Tools) {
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

// looserHold returns an old budget that holds and that next does not keep, if there is one. That may show in no decision
// on this tool, if both versions hold its calls anyway, and yet leave room for another once those are approved.
func (q *question) looserHold() *guard.Budget {
	if at := slices.IndexFunc(q.old.budgets, func(b *guard.Budget) bool { return b.Holds && !q.keeps(b) }); at >= 0 && !q.old.Observe {
		return q.old.budgets[at]
	}
	return nil
}

// whyLooser says what has become of an old budget that next does not keep.
func (q *question) whyLooser(b *guard.Budget) string {
	why := "may have more room for " + q.name + "; an example would need approvals, or calls to other tools, to fill it"
	switch is := q.next.budget(b.Name); {
	case is == nil:
	case !sameBalances(is, b):
		why = "has other balances, each of which starts empty"
	case is.Window < b.Window:
		why = "has a shorter window, so more may pass in the same time; an example would need a clock"
	case !refuses(is, b):
		why = "can be exceeded with an approval that would not have been enough"
	}
	return "budget " + b.Name + " " + why
}

// maxRepeats bounds the calls that an example spends on filling a budget.
const maxRepeats = 2000

// histories returns lists of earlier calls that may leave a budget as full as it was found to be.
func (q *question) histories(last candidate) [][]jsonv.Value {
	b := q.looserBudget()
	if b == nil {
		return [][]jsonv.Value{nil}
	}
	is := q.next.budget(b.Name)
	if is != nil && !sameBalances(is, b) {
		last = last.inAnotherBalance(is)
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
	if slices.Contains(q.next.budgets, is) && is.Sum == b.Sum && sameBalances(is, b) && refuses(is, b) {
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

// inAnotherBalance returns the call with another value for what a budget is kept by.
func (d candidate) inAnotherBalance(b *guard.Budget) candidate {
	const another = "another"
	switch part, path, _ := strings.Cut(b.By, "."); {
	case part == "session" || b.Window == 0:
		d.session = another
	case part == "user":
		d.user = another
	case part == "context":
		d.context = put(d.context, cond.Path(path), text(another))
	case part == "args":
		d.args = put(d.args, cond.Path(path), text(another))
	}
	return d
}
