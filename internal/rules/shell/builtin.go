package shell

import (
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// declare reads the arguments of a builtin that takes variables' names, and evaluates any subscript in them.
func (r *reader) declare(c *Command) {
	for i, w := range c.Words {
		name, _, valued := strings.Cut(w.text, "=")
		switch {
		case i == 0 || c.roles[i] == text && !w.many():
		case w.splits || !(Word{text: name}).Known() || strings.Contains(name, "["):
			r.doubt(cond.Hidden)
		case strings.HasPrefix(name, "-"):
			// An integer, a reference or a list evaluates what it is given, and so does a callback.
			if strings.ContainsAny(name, c.program.evaluates) {
				r.doubt(cond.Hidden)
			}
			r.texts = append(r.texts, name[min(2, len(name)):])
		case valued:
			r.assign(w)
		case c.program.kind == fills:
			r.Alters = r.Alters || !isScratch(name)
			r.set(name, Word{text: gap})
		}
	}
}

// test reads the builtins test and printf, whose option -v takes a variable's name.
func (r *reader) test(c *Command) {
	args := c.Words[1:]
	for i, w := range args {
		if c.Name == "printf" && (i > 0 || !w.may("-v"+wild.Any)) {
			return
		}
		switch {
		case c.Name == "printf" && (w.many() || len(args) > 1):
			r.Alters = true
			r.doubt(cond.Hidden)
		case w.many():
			r.Alters = true // Unquoted, it may hold both the option and a name.
		case w.may("-v") && i+1 < len(args) && args[i+1].may(wild.Any+"["+wild.Any):
			r.doubt(cond.Hidden)
		}
	}
}
