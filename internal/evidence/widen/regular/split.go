package regular

import (
	"encoding/binary"
	"iter"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A state is where the automaton may be after a text.
type state struct {
	nodes []int32
	// last stands for the text's last character as far as patterns can tell, or is -1 at the start.
	last rune
	text *prefix
}

// A prefix is a text that shares all but its last character with another.
type prefix struct {
	before *prefix
	r      rune
}

func (p *prefix) String() string {
	var runes []rune
	for ; p != nil; p = p.before {
		runes = append(runes, p.r)
	}
	slices.Reverse(runes)
	return string(runes)
}

// Classes yields a shortest text of each class, in lower-case letters where it can. It takes
// steps from *work, and stops short once that is negative.
func (s *Splitter) Classes(work *int) iter.Seq[string] {
	return func(yield func(string) bool) {
		s.root(Plain)
		w := walk{Splitter: s, work: work, marks: make([]int, len(s.nodes))}
		for part := range s.roots {
			w.needed |= part & (Within | Focus)
		}
		queue := []state{{nodes: slices.Sorted(maps.Values(s.roots)), last: -1}}
		visited, classes := map[string]bool{}, map[string]bool{}
		for ; len(queue) > 0 && *work >= 0; queue = queue[1:] {
			at := queue[0]
			if class, counts := w.class(at); counts && !classes[class] {
				classes[class] = true
				if !yield(at.text.String()) {
					return
				}
			}
			for _, r := range w.alphabet(at) {
				if next, alive := w.step(at, r); alive {
					if key := keyOf(append(next.nodes, next.last)); !visited[key] {
						visited[key], queue = true, append(queue, next)
						*work -= 20
					}
				}
			}
		}
	}
}

func keyOf(numbers []int32) string {
	key, _ := binary.Append(nil, binary.LittleEndian, numbers) // It fails on types of no fixed size.
	return string(key)
}

type walk struct {
	*Splitter
	work   *int
	needed Part
	// marks holds for each node the last round in which it was reached.
	marks []int
	round int
}

// reach visits the nodes that some lead to with no character, where the conditions in met hold.
func (w *walk) reach(from []int32, met syntax.EmptyOp, visit func(*node)) {
	w.round++
	for stack := slices.Clone(from); len(stack) > 0; {
		id := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if n := &w.nodes[id]; w.marks[id] != w.round && n.need&^met == 0 {
			*w.work -= 1 + len(n.edges)/8
			w.marks[id], stack = w.round, append(stack, n.free...)
			visit(n)
		}
	}
}

func (w *walk) class(at state) (key string, counts bool) {
	var labels []int32
	var parts Part
	w.reach(at.nodes, syntax.EmptyOpContext(at.last, -1), func(n *node) {
		if n.accepts != nil {
			labels, parts = append(labels, n.accepts...), parts|n.part
		}
	})
	slices.Sort(labels)
	return keyOf(slices.Compact(labels)), parts&w.needed == w.needed
}

func (w *walk) step(at state, r rune) (next state, alive bool) {
	next = state{last: ' ', text: &prefix{at.text, r}}
	if w.context && r == '\n' {
		next.last = r
	} else if w.context && syntax.IsWordChar(r) {
		next.last = 'a'
	}
	var parts Part
	w.reach(at.nodes, syntax.EmptyOpContext(at.last, r), func(n *node) {
		for _, e := range n.edges {
			if e.lo <= r && r <= e.hi {
				next.nodes, parts = append(next.nodes, e.to), parts|n.part
			}
		}
	})
	slices.Sort(next.nodes)
	next.nodes = slices.Compact(next.nodes)
	return next, parts&w.needed == w.needed
}

// liked are the characters that read best in an example, best first.
const liked = "xabcdefghijklmnopqrstuvwyz1234567890-._ABCDEFGHIJKLMNOPQRSTUVWXYZ/:@#+ "

// alphabet returns a character from each range within which a state treats all alike.
func (w *walk) alphabet(at state) []rune {
	const surrogates, pastSurrogates = 0xD800, 0xE000
	bounds := []rune{0, surrogates, pastSurrogates, unicode.MaxRune + 1}
	if w.context {
		bounds = append(bounds, '\n', '\n'+1, '0', '9'+1, 'A', 'Z'+1, '_', '_'+1, 'a', 'z'+1)
	}
	w.reach(at.nodes, ^syntax.EmptyOp(0), func(n *node) {
		for _, e := range n.edges {
			bounds = append(bounds, e.lo, e.hi+1)
		}
	})
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	var runes []rune
	taken := make([]bool, len(bounds))
	for _, r := range liked {
		if i, _ := slices.BinarySearch(bounds, r+1); !taken[i-1] {
			taken[i-1], runes = true, append(runes, r)
		}
	}
	for i, r := range bounds {
		if !taken[i] && utf8.ValidRune(r) {
			runes = append(runes, r)
		}
	}
	return runes
}

// Pieces splits a glob at its stars, for Glob.
func Pieces[G ~string](glob G) []string { return strings.Split(string(glob), "*") }
