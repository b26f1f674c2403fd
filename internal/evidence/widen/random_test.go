package widen_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A grammar maps a symbol to its choices, in which <symbol> is replaced in turn.
type grammar map[string][]string

var symbol = regexp.MustCompile(`<(\w+)>`)

// A tree is a text with the choices that made it.
type tree struct {
	symbol, choice string
	children       []*tree
}

func (g grammar) with(more grammar) grammar {
	all := grammar{}
	for _, part := range []grammar{g, more} {
		for name, choices := range part {
			all[name] = append(all[name], choices...)
		}
	}
	return all
}

func (g grammar) grow(rng *rand.Rand, name string) *tree {
	if g[name] == nil {
		panic(fmt.Sprintf("the grammar has no %s", name))
	}
	t := &tree{symbol: name, choice: g[name][rng.IntN(len(g[name]))]}
	for _, match := range symbol.FindAllStringSubmatch(t.choice, -1) {
		t.children = append(t.children, g.grow(rng, match[1]))
	}
	return t
}

func (t *tree) String() string {
	rest := t.children
	return symbol.ReplaceAllStringFunc(t.choice, func(string) (text string) {
		text, rest = rest[0].String(), rest[1:]
		return text
	})
}

func (t *tree) all() []*tree {
	nodes := []*tree{t}
	for _, child := range t.children {
		nodes = slices.Concat(nodes, child.all())
	}
	return nodes
}

// pair returns a text, and one in which a choice or two has been made again.
func (g grammar) pair(rng *rand.Rand, name string) (old, next string) {
	t := g.grow(rng, name)
	for old, next = t.String(), t.String(); next == old || rng.IntN(4) == 0; next = t.String() {
		nodes := t.all()
		n := nodes[1+rng.IntN(len(nodes)-1)]
		*n = *g.grow(rng, n.symbol)
	}
	return old, next
}

func words(text string) []string { return strings.Fields(text) }
