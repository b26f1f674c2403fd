package widen

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/rules/call"
)

// Most rules of a large policy are the same in both versions and have no bearing on a change. They
// are sketched: one free variable says whether any of a sort matches. That can only add ways to
// widen, so a proof that holds with sketches holds without.

func sketchOf(r *rule, distrusted bool) string {
	return fmt.Sprintln("sketch", r.Action, need(r), r.SameSession, distrusted)
}

// oneOfEachSort returns a rule of each action and approval among some.
func oneOfEachSort(rules []*rule) []*rule {
	return distinct(slices.Clone(rules), func(r *rule) string { return sketchOf(r, false) })
}

// possible reports whether the formulas leave room for any widening, and if so calls try on one.
func (q *question) possible(try func()) (bool, error) {
	found, err := q.search(q.Any(q.lower, q.weaker, q.lessCovered), func() bool {
		try()
		return true
	})
	return found || q.renamedBudget() != "", err
}

// roughlyNo sketches all that it can, and so need not tell apart the tools of those rules.
func (c *comparison) roughlyNo() bool {
	sketched := oneOfEachSort(slices.DeleteFunc(slices.Clone(c.old.rules), func(r *rule) bool { return !r.sketchable }))
	for t := range c.subjects(true) {
		if possible, err := newQuestion(c, t, sketched).possible(func() {}); possible || err != nil {
			return false
		}
	}
	return true
}

// refine sketches fewer and fewer of a tool's rules, until that gives a proof or an example or none is left.
func (c *comparison) refine(t subject) (Answer, error) {
	theirs := termsOf(t.next.rules)
	sketched := slices.DeleteFunc(slices.Clone(t.old.rules), func(r *rule) bool { return !r.sketchable || !theirs[r.terms] })
	for batch := 2; len(sketched) > 0; batch *= 4 {
		answer, found, left := Answer{Widens: No}, false, termsOf(sketched)
		q := newQuestion(c, subject{t.name, t.old.less(left), t.next.less(left)}, sketched)
		possible, err := q.possible(func() {
			if q.Holds(q.lower) {
				answer, found = q.confirm()
			}
			q.prioritize(sketched)
		})
		if found || !possible || err != nil {
			return answer, err
		}
		sketched = sketched[min(batch, len(sketched)):]
	}
	return newQuestion(c, t, nil).answer()
}

func termsOf(rules []*rule) map[string]bool {
	terms := map[string]bool{}
	for _, r := range rules {
		terms[r.terms] = true
	}
	return terms
}

func (s *side) less(terms map[string]bool) *side {
	rest := *s
	rest.rules = slices.DeleteFunc(slices.Clone(s.rules), func(r *rule) bool { return terms[r.terms] })
	return &rest
}

// prioritize moves to the front the sketched rules that the call which was found really matches, and
// then those of a sort that it was taken to match.
func (q *question) prioritize(sketched []*rule) {
	priority := map[string]int{}
	for _, r := range sketched {
		if q.raised(sketchOf(r, false)) || q.raised(sketchOf(r, true)) {
			priority[r.Label] = 1
		}
	}
	if c, err := call.Decode(q.candidate(false).intent()); err == nil {
		for _, s := range []*side{q.old, q.next} {
			for _, label := range s.Inspect(c, c.Scan()).Decide().Rules {
				priority[label] = 2
			}
		}
	}
	slices.SortStableFunc(sketched, func(a, b *rule) int { return priority[b.Label] - priority[a.Label] })
}
