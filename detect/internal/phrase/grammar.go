// Package phrase finds sequences of words in a stream of text, however they are
// disguised by case, accents, look-alike letters, invisible characters, spacing or typos.
//
// A pattern is a list of steps, separated by spaces:
//
//	a|b|$set  any of these terms, or of the terms of a named set
//	a_b       a term of several words
//	~3        up to three other words before the next step
//	^step     the step must open a sentence, a line, a clause or a quotation
//	!step     as the first step: the rest must not follow this
//
// The signs : < > [ ] ( @ # are words, and so is each character of a script written
// without spaces. Other punctuation is ignored. The end of a sentence counts as eight
// words, so a smaller gap stays within one.
//
// Every step remembers only where it last matched, so a word costs time in proportion
// to the number of steps that name it, whatever came before.
package phrase

import (
	"slices"
	"strconv"
	"strings"
)

// A Vocabulary holds lists of terms, separated by white space.
type Vocabulary struct {
	// Sets are the lists that patterns name.
	Sets map[string]string
	// LeadIns leave a sentence open for a ^step, as "please" does.
	LeadIns string
	// Fuzzy words match with a typo too, unless the typo makes one of the Exact words.
	Fuzzy, Exact string
}

// A Rule gives the patterns for one kind of match.
type Rule struct {
	Kind     string
	Patterns []string
	// A Weight makes the rule a hint. Hints match together, once different ones that
	// weigh Enough have been seen within HintReach words. The heaviest gives the kind.
	Weight int
}

// These say how much hints must weigh together, and how many words they may span.
const (
	Enough    = 5
	HintReach = 80
)

// A Grammar is a compiled list of rules. It is safe for concurrent use.
type Grammar struct {
	terms termTable
	// sets lists, for each set of terms, the steps that accept it.
	sets  [][]int32
	steps []step
	fuzzy []fuzzyWord
	// typos holds, for each length, the fuzzy words that a word so long could be a typo of.
	typos [longestTypo + 1][]fuzzyWord
	hints []Rule
}

type step struct {
	// kind is set on the last step of a pattern.
	kind string
	// hint is the rule's index in hints plus one, or 0.
	hint int32
	// gap is how many words may come between the step before and this one.
	gap int
	// first marks the step that starts a match, and vetoed one that follows a !step.
	first, vetoed bool
	opens         bool
}

// Compile builds a grammar. The rules are part of the program, so a bad one panics.
func Compile(v Vocabulary, rules ...[]Rule) *Grammar {
	c := compiler{Grammar: new(Grammar), vocabulary: v, setIDs: make(map[string]int32, 1024)}
	c.steps, c.sets, c.terms.terms = make([]step, 0, 1024), make([][]int32, 0, 1024), make([]*term, 0, 4096)
	for _, rule := range slices.Concat(rules...) {
		var hint int32
		if rule.Weight > 0 {
			c.hints = append(c.hints, rule)
			hint = int32(len(c.hints))
		}
		for _, pattern := range rule.Patterns {
			c.pattern(pattern)
			last := &c.steps[len(c.steps)-1]
			last.kind, last.hint = rule.Kind, hint
		}
	}
	for word := range strings.FieldsSeq(v.LeadIns) {
		c.term(word).leadIn = true
	}
	for word := range strings.FieldsSeq(v.Exact) {
		c.term(word)
	}
	for word := range strings.FieldsSeq(v.Fuzzy) {
		c.term(word).fuzzy = true
		f := fuzzyWord{[]byte(word), lettersOf([]byte(word))}
		c.fuzzy = append(c.fuzzy, f)
		for n := len(word) - 1; n <= len(word)+1; n++ {
			c.typos[n] = append(c.typos[n], f)
		}
	}
	return c.Grammar
}

type compiler struct {
	*Grammar
	vocabulary Vocabulary
	setIDs     map[string]int32
}

func (c *compiler) pattern(pattern string) {
	next := step{first: true}
	for field := range strings.FieldsSeq(pattern) {
		if gap, ok := strings.CutPrefix(field, "~"); ok {
			var err error
			if next.gap, err = strconv.Atoi(gap); err != nil {
				panic("phrase: bad gap in " + pattern)
			}
			continue
		}
		field, veto := strings.CutPrefix(field, "!")
		field, next.opens = strings.CutPrefix(field, "^")
		for name := range strings.SplitSeq(field, "|") {
			id := c.set(name)
			c.sets[id] = append(c.sets[id], int32(len(c.steps)))
		}
		c.steps = append(c.steps, next)
		next = step{first: veto, vetoed: veto}
	}
}

// set returns the id of a "$set", or of the set that holds one term.
func (c *compiler) set(name string) int32 {
	id, ok := c.setIDs[name]
	if ok {
		return id
	}
	id = int32(len(c.sets))
	c.setIDs[name] = id
	c.sets = append(c.sets, nil)
	list := name
	if name[0] == '$' {
		list, ok = c.vocabulary.Sets[name[1:]]
		if !ok {
			panic("phrase: no set " + name)
		}
	}
	for text := range strings.FieldsSeq(list) {
		t := c.term(text)
		t.sets = append(t.sets, id)
	}
	return id
}

// term adds a term to the table, with each of its words and each of its beginnings.
func (c *compiler) term(text string) *term {
	var t *term
	var sofar key
	add := func(word key) {
		if t == nil {
			sofar = word
		} else {
			t.continues = true
			c.terms.add(word)
			sofar = sofar.then(word)
		}
		t = c.terms.add(sofar)
	}
	word := emptyKey
	for _, r := range text {
		class := letter
		if r < 'a' || r > 'z' {
			r, class = fold(r)
		}
		if class != letter && class != silent && word != emptyKey {
			add(word)
			word = emptyKey
		}
		switch class {
		case letter:
			word = word.withRune(r)
		case single:
			add(emptyKey.withRune(r))
		}
	}
	if word != emptyKey {
		add(word)
	}
	return t
}
