package sat

import (
	"errors"
	"slices"
)

// ErrWork says that the steps ran out, so that nothing is known.
var ErrWork = errors.New("the work limit was reached")

// A solver searches with unit propagation, and learns a clause from each conflict.
type solver struct {
	work *int
	// holds says for each literal whether it has been made true.
	holds []bool
	// watches lists for each literal the clauses that have it in one of their two leading places.
	watches [][]clause
	vars    []variable
	// trail is the true literals in order, of which the leading ones have been propagated.
	trail      []Lit
	propagated int
	decisions  []decision
	broken     bool
}

// A clause needs one of its literals to be true.
type clause []Lit

type variable struct {
	level  int
	reason clause
	seen   bool
}

// A decision is where in the trail, and where in the order of choices, a guess was made.
type decision struct{ trail, choice int }

func (s *solver) of(l Lit) *variable { return &s.vars[l/2] }

func (s *solver) assign(l Lit, reason clause) {
	s.holds[l], s.trail = true, append(s.trail, l)
	*s.of(l) = variable{level: len(s.decisions), reason: reason}
}

// Require rules out the values under which none of the literals is true.
func (s *solver) Require(lits ...Lit) {
	s.undo(0)
	if slices.ContainsFunc(lits, s.Holds) {
		return
	}
	c := slices.DeleteFunc(slices.Clone(lits), func(l Lit) bool { return s.holds[l.Not()] })
	slices.Sort(c)
	c = slices.Compact(c)
	switch len(c) {
	case 0:
		s.broken = true
	case 1:
		s.assign(c[0], nil)
	default:
		s.watch(c)
	}
}

func (s *solver) watch(c clause) {
	s.watches[c[0]], s.watches[c[1]] = append(s.watches[c[0]], c), append(s.watches[c[1]], c)
}

// Holds reports whether l is true in what Solve has just found.
func (s *solver) Holds(l Lit) bool { return s.holds[l] }

// Solve looks for values under which goal is true. Of those it finds the ones that best meet
// the preferences, the earlier the more, and then with each other variable false if it can be.
func (s *solver) Solve(goal Lit, preferences []Lit) (bool, error) {
	s.undo(0)
	choices := append([]Lit{goal}, preferences...)
	for l := True; int(l) < len(s.holds); l += 2 {
		choices = append(choices, l)
	}
	for next := 0; *s.work >= 0; {
		switch conflict := s.propagate(); {
		case s.broken || conflict != nil && len(s.decisions) == 0:
			s.broken = true
			return false, nil
		case conflict != nil:
			next = s.learn(conflict)
			continue
		case s.holds[goal.Not()]:
			return false, nil
		}
		for next < len(choices) && (s.holds[choices[next]] || s.holds[choices[next].Not()]) {
			next++
		}
		if next == len(choices) {
			return true, nil
		}
		s.decisions = append(s.decisions, decision{len(s.trail), next})
		s.assign(choices[next], nil)
	}
	return false, ErrWork
}

// propagate makes true the last literal of each clause whose others are false. It returns a clause that is all false, if it meets one.
func (s *solver) propagate() (conflict clause) {
	for ; s.propagated < len(s.trail) && conflict == nil; s.propagated++ {
		lost := s.trail[s.propagated].Not()
		*s.work -= 1 + len(s.watches[lost])
		s.watches[lost] = slices.DeleteFunc(s.watches[lost], func(c clause) bool {
			if c[0] == lost {
				c[0], c[1] = c[1], c[0]
			}
			if conflict != nil || s.holds[c[0]] {
				return false
			}
			for i := 2; i < len(c); i++ {
				if !s.holds[c[i].Not()] {
					c[1], c[i] = c[i], c[1]
					s.watches[c[1]] = append(s.watches[c[1]], c)
					return true
				}
			}
			if s.holds[c[0].Not()] {
				conflict = c
			} else {
				s.assign(c[0], c)
			}
			return false
		})
	}
	return conflict
}

// learn resolves a conflict with its reasons until one literal of the latest decision's level is
// left, goes back to where that literal is forced, and returns the place in the choices there.
func (s *solver) learn(conflict clause) (choice int) {
	learnt, open := clause{False}, 0
	for at := len(s.trail); ; {
		*s.work -= len(conflict)
		for _, l := range conflict {
			if v := s.of(l); !v.seen && v.level > 0 && !s.holds[l] {
				v.seen = true
				if v.level == len(s.decisions) {
					open++
				} else {
					learnt = append(learnt, l)
				}
			}
		}
		for at--; !s.of(s.trail[at]).seen; {
			at--
		}
		v := s.of(s.trail[at])
		conflict, v.seen = v.reason, false
		open--
		if open == 0 {
			learnt[0] = s.trail[at].Not()
			break
		}
	}
	level := 0
	for i := 1; i < len(learnt); i++ {
		v := s.of(learnt[i])
		v.seen = false
		if v.level > level {
			level, learnt[1], learnt[i] = v.level, learnt[i], learnt[1]
		}
	}
	choice = s.decisions[level].choice
	s.undo(level)
	if len(learnt) > 1 {
		s.watch(learnt)
	}
	s.assign(learnt[0], learnt)
	return choice
}

// undo keeps that many decisions, with what follows from them.
func (s *solver) undo(level int) {
	if level < len(s.decisions) {
		keep := s.decisions[level].trail
		for _, l := range s.trail[keep:] {
			s.holds[l] = false
		}
		s.trail, s.propagated, s.decisions = s.trail[:keep], keep, s.decisions[:level]
	}
}
