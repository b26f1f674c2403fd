package shell

import (
	"cmp"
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
	r.Commands = append(r.Commands, c)
	c.program, c.place, c.roles = unlisted, r.mark(), make([]role, len(c.Words))
	if len(c.Words) == 0 {
		return r.stay()
	}
	if c.Name = c.Words[0].programName(); c.Name == "" {
		r.doubt(cond.Hidden)
	} else if sub, ok := strings.CutPrefix(c.Name, "git-"); ok {
		r.command(&Command{Words: slices.Concat([]Word{{text: "git"}, {text: sub}}, c.Words[1:]), outer: c})
	}
	if c.program = cmp.Or(programs[c.Name], unlisted); c.program.kind.isBuiltin() && c.Words[0].text != c.Name {
		c.program = unlisted
	}
	if !c.program.subcommands {
		return r.arguments(c, 1)
	}
	global := c.program
	pre := global.preamble(c.Words, 1)
	c.subcommands, c.veiled = pre.starts, pre.veiled
	first := slices.Min(pre.starts)
	global.sort(c, 1, first)
	before := r.stay()
	r.obey(c, pre.options)
	if r.here = c.place.folders; global.kind == isGit {
		r.git(c, pre)
	}
	for _, at := range pre.starts {
		if sub := programs[c.Name+" "+wordAt(c.Words, at).text]; sub != nil {
			if c.program != global && !r.spend(len(c.Words)-at) { // The words are read once more.
				break
			}
			c.program = sub
			r.arguments(c, at+1)
		} else if len(pre.starts) == 1 {
			unlisted.sort(c, at+1, len(c.Words))
		}
	}
	r.here = before.ok
	return before
}

// obey follows the options that name a folder to work in, or a line to run.
func (r *reader) obey(c *Command, options []option) {
	for _, o := range options {
		switch {
		case has(c.program.folders, o.name):
			c.place.folders = c.place.folders.or(c.place.folders.into(o.value))
		case has(c.program.lines, o.name):
			r.apart(o.value)
		case has(c.program.veiling, o.name):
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
	r.obey(c, p.sort(c, from, len(c.Words)))
	switch p.kind {
	case moves:
		return r.changeFolder(c)
	case isShell:
		r.shell(c)
	case sources:
		r.runFile(c.Words[from:])
	case defers:
		r.later(c)
	case declares, fills:
		r.declare(c)
	case tests:
		r.test(c)
	case widens:
		r.dotGlob, r.unmoored = true, r.unmoored || slices.ContainsFunc(c.Words, func(w Word) bool { return w.may("cdable_vars") })
	case isFind:
		r.find(c)
	case opaque:
		if len(c.Words) > 1 || c.Name != "let" { // The keyword's expressions have been read.
			r.doubt(cond.Hidden)
		}
	}
	return r.stay()
}
