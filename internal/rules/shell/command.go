package shell

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/cond"
)

// command records c, given its words, and whatever it runs in turn.
func (r *reader) command(c *Command) exits {
	r.depth++
	defer func() { r.depth-- }()
	if len(c.Assigns)+len(c.Words) == 0 || !r.spend(len(c.Assigns)+len(c.Words)) {
		return r.stay()
	}
	for _, w := range c.Assigns {
		r.assign(w)
	}
	outer := r.flow
	c.index, c.Feeders, c.opened, c.Document = len(r.Commands), outer.feeders, outer.redirects, outer.document
	c.Inherits, r.inherits, c.hasInput = r.inherits, nil, outer.hasInput || r.keptInput
	c.place, c.program, c.global, c.roles = r.mark(), unlisted, unlisted, make([]role, len(c.Words))
	r.Commands = append(r.Commands, c)
	if len(c.Words) == 0 {
		return r.stay()
	}
	r.feed(c.index)
	out := r.run(c)
	r.flow = outer
	r.feed(c.index + 1)
	c.Feeders, c.wraps = r.flow.feeders, len(r.Commands) > c.index+1
	r.flow = outer
	r.printed = r.output(c, outer.names)
	return out
}

// entry returns what is known of a program, or of a program and a subcommand. It is nil if nothing is.
func (r *reader) entry(name string) *program {
	if p := laterPrograms[name]; p != nil && r.follows {
		return p
	}
	return programs[name]
}

// run reads the words of c by what is known of its program.
func (r *reader) run(c *Command) exits {
	c.Name = c.Words[0].programName()
	if c.Name == "" {
		r.doubt(cond.Hidden)
	} else if sub, ok := strings.CutPrefix(c.Name, "git-"); ok {
		r.command(&Command{Words: slices.Concat([]Word{{text: "git"}, {text: sub}}, c.Words[1:]), outer: c})
	}
	if p := r.entry(c.Name); p != nil && (!p.kind.isBuiltin() || c.Words[0].text == c.Name) {
		c.program, c.global = p, p
	}
	// A bare exec keeps its redirects for the rest of the line.
	if c.Name == "exec" && len(c.Words) == 1 {
		r.Tangled, r.keptInput = true, c.hasInput
	}
	global := c.global
	if sub := r.entry(c.Name + " " + wordAt(c.Words, 1).text); sub != nil && !global.subcommands {
		c.program = sub
		return r.arguments(c, 2)
	}
	if !global.subcommands {
		return r.arguments(c, 1)
	}
	pre := global.preamble(c.Words, 1)
	c.subcommands, c.uncertain = pre.starts, pre.uncertain
	first := slices.Min(pre.starts)
	global.assignRoles(c, 1, first)
	before := r.stay()
	r.applyOptions(c, pre.options)
	r.here = c.place.folders
	if global.kind == isGit {
		r.git(c, pre)
	}
	for _, at := range pre.starts {
		if sub := r.entry(c.Name + " " + wordAt(c.Words, at).text); sub != nil {
			if c.program != global && !r.spend(len(c.Words)-at) { // The words are read once more.
				break
			}
			c.program = sub
			r.arguments(c, at+1)
		} else if len(pre.starts) == 1 {
			unlisted.assignRoles(c, at+1, len(c.Words))
		}
	}
	r.here = before.ok
	return before
}

// applyOptions follows the options that name a folder to work in, or a line to run.
func (r *reader) applyOptions(c *Command, options []option) {
	for _, o := range options {
		switch {
		case has(c.program.folders, o.name):
			c.place.folders = c.place.folders.or(c.place.folders.into(o.value))
		case has(c.program.lines, o.name):
			r.childCode(o.value)
		case has(c.program.hiding, o.name):
			r.doubt(cond.Hidden)
		}
	}
}

// arguments reads the words of c from a place on, by its program's kind.
func (r *reader) arguments(c *Command, from int) exits {
	p := c.program
	if p.kind == wraps || p.kind == joins {
		return r.wrapper(c, from)
	}
	r.applyOptions(c, p.assignRoles(c, from, len(c.Words)))
	switch p.kind {
	case moves:
		return r.changeFolder(c)
	case isShell:
		r.shell(c)
	case sources:
		r.known = nil
		r.runFile(c.Words[from:])
	case defers:
		r.deferredCode(c)
	case declares, fills:
		r.declare(c)
	case tests:
		r.test(c)
	case widens:
		r.dotGlob = true
		r.cdUnknown = r.cdUnknown || slices.ContainsFunc(c.Words, func(w Word) bool { return w.may("cdable_vars") })
	case isFind:
		r.find(c)
	case opaque:
		if len(c.Words) > 1 || c.Name != "let" { // The keyword's expressions have been read.
			r.doubt(cond.Hidden)
		}
	}
	return r.stay()
}
