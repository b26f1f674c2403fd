// Package regular splits all texts into the classes that some globs and regular expressions
// cannot tell apart, and gives one text of each.
package regular

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A Splitter holds patterns, each under a label. Texts are in one class if they match
// patterns of the same labels. The zero Splitter has none.
type Splitter struct {
	nodes []node
	// roots are where each part starts, and labels numbers the labels.
	roots  map[Part]int32
	labels map[string]int32
	// tails are nodes that accept whatever follows, by part and label.
	tails map[[2]int32]int32
	// context says that some pattern looks at the edges of words or lines.
	context bool
}

// A Part is a set of patterns.
type Part uint8

// A text counts only if it matches a pattern of Within and one of Focus, where those have any.
const (
	Plain Part = 1 << iota
	Within
	Focus
	fronts
)

// A node is a state of a nondeterministic automaton.
type node struct {
	part  Part
	edges []edge
	// free are the nodes that it leads to with no character, where need is met.
	free    []int32
	need    syntax.EmptyOp
	accepts []int32
	// star is the node after a * from here, if there is one.
	star int32
}

type edge struct {
	lo, hi rune
	to     int32
}

func (s *Splitter) node(part Part) int32 {
	if s.nodes == nil {
		s.nodes, s.roots, s.labels, s.tails = []node{{}}, map[Part]int32{}, map[string]int32{}, map[[2]int32]int32{}
	}
	s.nodes = append(s.nodes, node{part: part})
	return int32(len(s.nodes) - 1)
}

func (s *Splitter) root(part Part) int32 {
	if s.roots[part] == 0 {
		n := s.node(part)
		s.roots[part] = n
	}
	return s.roots[part]
}

func (s *Splitter) label(name string) int32 {
	if _, ok := s.labels[name]; !ok {
		s.labels[name] = int32(len(s.labels))
	}
	return s.labels[name]
}

func (s *Splitter) link(from, to int32) { s.nodes[from].free = append(s.nodes[from].free, to) }

func (s *Splitter) loop(part Part, stops string) int32 {
	n, from := s.node(part), rune(0)
	for _, r := range stops {
		s.nodes[n].edges, from = append(s.nodes[n].edges, edge{from, r - 1, n}), r+1
	}
	s.nodes[n].edges = append(s.nodes[n].edges, edge{from, unicode.MaxRune, n})
	return n
}

// tail is shared, so that it is forgotten which of a label's patterns has matched.
func (s *Splitter) tail(part Part, label string) int32 {
	key := [2]int32{int32(part), s.label(label)}
	if s.tails[key] == 0 {
		s.tails[key] = s.loop(part, "")
		s.nodes[s.tails[key]].accepts = []int32{key[1]}
	}
	return s.tails[key]
}

// Glob adds the texts that are these pieces in order, with anything between each two. So one piece is
// a literal, and a piece followed by "" a prefix. Globs that start alike share their nodes.
func (s *Splitter) Glob(part Part, label string, pieces ...string) {
	if last := len(pieces) - 1; last > 0 && pieces[last] == "" {
		s.link(s.spell(part, pieces[:last], ""), s.tail(part, label))
		return
	}
	end := s.spell(part, pieces, "")
	s.nodes[end].accepts = append(s.nodes[end].accepts, s.label(label))
}

// Front adds the texts that fit a glob up to the earliest of some characters, or their end.
// The characters are in order, none is next to another, and they are the same in every call.
func (s *Splitter) Front(label, stops string, pieces ...string) {
	if strings.ContainsAny(strings.Join(pieces, ""), stops) {
		return
	}
	end, tail := s.spell(fronts, pieces, stops), s.tail(Plain, label)
	s.nodes[end].accepts = append(s.nodes[end].accepts, s.label(label))
	for _, r := range stops {
		s.nodes[end].edges = append(s.nodes[end].edges, edge{r, r, tail})
	}
}

// spell returns the node at the end of a glob whose stars match all but the stops.
func (s *Splitter) spell(part Part, pieces []string, stops string) int32 {
	at := s.root(part)
	for i, piece := range pieces {
		if i > 0 && s.nodes[at].star == 0 {
			star := s.loop(part, stops)
			s.nodes[at].star = star
			s.link(at, star)
		}
		if i > 0 {
			at = s.nodes[at].star
		}
		for _, r := range piece {
			at = s.child(at, r)
		}
	}
	return at
}

func (s *Splitter) child(parent int32, r rune) int32 {
	if i := slices.IndexFunc(s.nodes[parent].edges, func(e edge) bool { return e.lo == r && e.hi == r }); i >= 0 {
		return s.nodes[parent].edges[i].to
	}
	n := s.node(s.nodes[parent].part)
	s.nodes[parent].edges = append(s.nodes[parent].edges, edge{r, r, n})
	return n
}

// Longer adds the texts of more than n characters.
func (s *Splitter) Longer(label string, n int) {
	at := s.root(Plain)
	for range n + 1 {
		i := slices.IndexFunc(s.nodes[at].edges, func(e edge) bool { return e.lo != e.hi })
		if i < 0 {
			next := s.node(Plain)
			i, s.nodes[at].edges = len(s.nodes[at].edges), append(s.nodes[at].edges, edge{0, unicode.MaxRune, next})
		}
		at = s.nodes[at].edges[i].to
	}
	s.link(at, s.tail(Plain, label))
}

// Regexp adds the texts in which re finds a match.
func (s *Splitter) Regexp(part Part, label string, re *regexp.Regexp) {
	// Neither fails, since the regexp package has done the same.
	tree, _ := syntax.Parse(re.String(), syntax.Perl)
	program, _ := syntax.Compile(tree.Simplify())
	start := s.root(part)
	if program.StartCond()&syntax.EmptyBeginText == 0 {
		anywhere := s.loop(part, "")
		s.link(start, anywhere)
		start = anywhere
	}
	tail := s.tail(part, label)
	base := int32(len(s.nodes))
	s.link(start, base+int32(program.Start))
	for _, inst := range program.Inst {
		n, out := node{part: part}, base+int32(inst.Out)
		switch inst.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			n.free = []int32{tail}
		case syntax.InstAlt, syntax.InstAltMatch:
			n.free = []int32{out, base + int32(inst.Arg)}
		case syntax.InstCapture, syntax.InstNop:
			n.free = []int32{out}
		case syntax.InstEmptyWidth:
			n.free, n.need = []int32{out}, syntax.EmptyOp(inst.Arg)
			s.context = s.context || n.need&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
		default:
			n.edges = edgesOf(inst, out)
		}
		s.nodes = append(s.nodes, n)
	}
}

func edgesOf(inst syntax.Inst, to int32) (edges []edge) {
	if len(inst.Rune) == 1 {
		edges = []edge{{inst.Rune[0], inst.Rune[0], to}}
		for r := unicode.SimpleFold(inst.Rune[0]); syntax.Flags(inst.Arg)&syntax.FoldCase != 0 && r != inst.Rune[0]; r = unicode.SimpleFold(r) {
			edges = append(edges, edge{r, r, to})
		}
		return edges
	}
	for pair := range slices.Chunk(inst.Rune, 2) {
		edges = append(edges, edge{pair[0], pair[1], to})
	}
	return edges
}
