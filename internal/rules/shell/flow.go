package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// A flow is what reaches the commands of a statement from around it.
type flow struct {
	feeders []*Command
	// redirects are places in the reader's list.
	redirects []int
	// names covers what a pipe brings, and document is a here-document, if they are known.
	names    []Word
	document *Word
	// hasInput says that the line supplies its standard input.
	hasInput bool
}

// feed has the commands from a place in the line on feed those that are read next.
func (r *reader) feed(since int) {
	if len(r.Commands) > maxTraced {
		r.Tangled = true
	} else if since < len(r.Commands) {
		r.flow.feeders = slices.Concat(r.flow.feeders, r.Commands[since:])
	}
}

// open reads a statement's redirects.
func (r *reader) open(s *syntax.Stmt) {
	commands := len(r.Commands)
	for _, to := range s.Redirs {
		opened := len(r.redirects)
		r.redirect(to, s)
		for ; opened < len(r.redirects); opened++ {
			r.Tangled = r.Tangled || opened > maxTraced
			if !r.Tangled {
				r.flow.redirects = append(slices.Clip(r.flow.redirects), opened)
			}
		}
		if to.N == nil && slices.Contains(inputs, to.Op) || to.N != nil && to.N.Value == "0" {
			r.flow.names, r.flow.document, r.flow.hasInput = nil, r.document(to), to.Word.Lit() != "/dev/null"
			if substitution, ok := to.Word.Parts[0].(*syntax.ProcSubst); ok && len(to.Word.Parts) == 1 {
				r.flow.names = r.expansions[substitution]
			}
		}
	}
	r.feed(commands)
}

var inputs = []syntax.RedirOperator{syntax.RdrIn, syntax.RdrInOut, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc}

// document returns the text of a here-document or a here-string, or nil for any other redirect.
func (r *reader) document(n *syntax.Redirect) *Word {
	switch {
	case n.Op == syntax.WordHdoc:
		return new(r.build(n.Word.Parts, false))
	case n.Op != syntax.Hdoc && n.Op != syntax.DashHdoc:
		return nil
	case n.Hdoc == nil:
		return new(Word)
	case hasQuotes(n.Word) || r.sourceOf(n.Word)[0] == '\\':
		return &Word{text: n.Hdoc.Lit()}
	}
	s := wordBuilder{expansions: r.expansions, escapable: "$`\\"}
	for _, part := range n.Hdoc.Parts {
		s.part(part, true)
	}
	return &Word{text: string(s.out)}
}

func (r *reader) pipe(n *syntax.BinaryCmd) {
	outer, since := r.flow, len(r.Commands)
	r.subshell(n.X)
	r.flow.names, r.flow.document, r.flow.hasInput = r.printed, nil, true
	r.feed(since)
	r.maybe(n.Y) // zsh runs the last command of a pipe itself.
	r.flow = outer
}
