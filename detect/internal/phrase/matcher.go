package phrase

import "math"

// A matcher steps through the patterns, one word at a time.
type matcher struct {
	*Grammar
	// clock counts words. It is never set back.
	clock int64
	// marks holds the last two places where each step matched. The one before last
	// serves when the last lies within the term that follows it.
	marks [][2]mark
	// due is the latest clock at which each step could begin. Few are due at any time.
	due []int64
	// hinted holds where each hint last matched, and lastHint the clock of the latest.
	hinted   []mark
	lastHint int64
	// partial lists the terms of several words that have begun.
	partial []partialTerm
	// ledIn says that the latest word ended a lead-in.
	ledIn   bool
	matches []Match
}

// A mark says that a pattern matched up to some step.
type mark struct {
	clock int64 // Of the step's last word.
	start int   // Of the whole match, in the text.
}

type partialTerm struct {
	key   key
	clock int64 // Of its first word.
	place
}

func newMatcher(g *Grammar) matcher {
	m := matcher{Grammar: g, marks: make([][2]mark, len(g.steps)), due: make([]int64, len(g.steps)), hinted: make([]mark, len(g.hints))}
	for i, step := range g.steps {
		if step.first {
			m.due[i] = math.MaxInt64
		}
	}
	return m
}

// feed reads one word, whose term is t, or nil if the grammar doesn't know it.
func (m *matcher) feed(t *term, at place) {
	m.clock++
	m.ledIn = false
	if t == nil {
		m.partial = m.partial[:0]
		return
	}
	alive := m.partial[:0]
	for _, p := range m.partial {
		p.key, p.end = p.key.then(t.key), at.end
		if longer := m.terms.get(p.key); longer != nil {
			m.advance(longer, p.clock, p.place)
			if longer.continues {
				alive = append(alive, p)
			}
		}
	}
	m.advance(t, m.clock, at)
	if t.continues {
		alive = append(alive, partialTerm{t.key, m.clock, at})
	}
	m.partial = alive
}

// advance takes every step that accepts t, a term whose first word was read at begun.
func (m *matcher) advance(t *term, begun int64, at place) {
	m.ledIn = m.ledIn || t.leadIn
	for _, set := range t.sets {
		for _, i := range m.sets[set] {
			if m.due[i] < begun {
				continue
			}
			step := &m.steps[i]
			if step.opens && !at.opens {
				continue
			}
			start := at.start
			if !step.first || step.vetoed {
				before := &m.marks[i-1][0]
				if before.clock >= begun {
					before = &m.marks[i-1][1]
				}
				follows := before.clock < begun && begun-before.clock <= int64(step.gap)+1
				if follows == step.vetoed {
					continue
				}
				if follows {
					start = before.start
				}
			}
			switch marks := &m.marks[i]; {
			case step.hint > 0:
				m.hint(int(step.hint-1), start, at.end)
			case step.kind != "":
				m.report(step.kind, start, at.end)
			case marks[0].clock != m.clock:
				marks[0], marks[1] = mark{m.clock, start}, marks[0]
				m.due[i+1] = max(m.due[i+1], m.clock+int64(m.steps[i+1].gap)+1)
			}
		}
	}
}

// hint notes a match of the hint of that index, and reports the recent hints if they are enough.
func (m *matcher) hint(index, start, end int) {
	if m.lastHint == m.clock {
		return // Two hints that end in one word are two readings of one phrase.
	}
	m.hinted[index], m.lastHint = mark{m.clock, start}, m.clock
	var heaviest *Rule
	sum := 0
	for i, seen := range m.hinted {
		if m.clock-seen.clock > HintReach {
			continue
		}
		hint := &m.hints[i]
		sum, start = sum+hint.Weight, min(start, seen.start)
		if heaviest == nil || hint.Weight > heaviest.Weight {
			heaviest = hint
		}
	}
	if sum >= Enough {
		m.report(heaviest.Kind, start, end)
	}
}

// report adds a match, or widens a recent one of the same kind that it overlaps.
func (m *matcher) report(kind string, start, end int) {
	const recent = 4
	for i := len(m.matches) - 1; i >= max(len(m.matches)-recent, 0); i-- {
		if old := &m.matches[i]; old.Kind == kind && start < old.End {
			old.Start, old.End = min(old.Start, start), max(old.End, end)
			return
		}
	}
	m.matches = append(m.matches, Match{kind, start, end})
}
