// Package sat finds values for boolean variables that make a formula true, or proves that there are none.
package sat

// A Lit is a variable or its negation.
type Lit int32

// The constants. The zero Lit is False.
const (
	False Lit = iota
	True
)

// Not returns the negation.
func (l Lit) Not() Lit { return l ^ 1 }

// Const returns True or False.
func Const(b bool) Lit {
	if b {
		return True
	}
	return False
}

// A Circuit is a set of variables and of requirements on them. Equal gates are made once.
type Circuit struct {
	solver
	gates map[[2]Lit]Lit
}

// New returns an empty circuit. Building and solving it take steps from *work.
func New(work *int) *Circuit {
	c := &Circuit{solver: solver{work: work}, gates: map[[2]Lit]Lit{}}
	c.Var()
	c.assign(True, nil)
	return c
}

// Var returns a new variable.
func (c *Circuit) Var() Lit {
	*c.work -= 10
	c.holds, c.watches = append(c.holds, false, false), append(c.watches, nil, nil)
	c.vars = append(c.vars, variable{})
	return Lit(len(c.holds) - 2)
}

// And returns a literal that is true when both are.
func (c *Circuit) And(a, b Lit) Lit {
	a, b = min(a, b), max(a, b)
	switch {
	case a == False || a == b.Not():
		return False
	case a == True || a == b:
		return b
	}
	gate, made := c.gates[[2]Lit{a, b}]
	if !made {
		gate = c.Var()
		c.gates[[2]Lit{a, b}] = gate
		c.Require(gate.Not(), a)
		c.Require(gate.Not(), b)
		c.Require(gate, a.Not(), b.Not())
	}
	return gate
}

// Or returns a literal that is true when either is.
func (c *Circuit) Or(a, b Lit) Lit { return c.And(a.Not(), b.Not()).Not() }

// If returns a literal that is then when the condition holds, and otherwise when it does not.
func (c *Circuit) If(condition, then, otherwise Lit) Lit {
	if then == otherwise {
		return then
	}
	return c.Or(c.And(condition, then), c.And(condition.Not(), otherwise))
}

// All is And for any number. It halves the list, so lists that differ in few places share most gates.
func (c *Circuit) All(lits ...Lit) Lit { return fold(lits, True, c.And) }

// Any is Or for any number.
func (c *Circuit) Any(lits ...Lit) Lit { return fold(lits, False, c.Or) }

func fold(lits []Lit, none Lit, join func(a, b Lit) Lit) Lit {
	switch len(lits) {
	case 0:
		return none
	case 1:
		return lits[0]
	}
	return join(fold(lits[:len(lits)/2], none, join), fold(lits[len(lits)/2:], none, join))
}

// A Term adds its weight, which is not negative, to a sum if its literal is true.
type Term struct {
	Lit    Lit
	Weight int
}

// AtLeast returns a literal that is true when the terms add up to need or more.
func (c *Circuit) AtLeast(need int, terms []Term) Lit {
	made := map[[2]int]Lit{}
	var from func(i, need int) Lit
	from = func(i, need int) Lit {
		if need <= 0 || i == len(terms) || *c.work < 0 {
			return Const(need <= 0)
		}
		key := [2]int{i, need}
		if _, ok := made[key]; !ok {
			made[key] = c.Or(from(i+1, need), c.And(terms[i].Lit, from(i+1, need-terms[i].Weight)))
		}
		return made[key]
	}
	return from(0, need)
}
