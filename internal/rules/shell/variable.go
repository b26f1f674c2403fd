package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// variables is what a line does with them. Even where their values are not followed, it matters
// whether one that arithmetic evaluates can hold anything but a number.
type variables struct {
	// numbers and texts are the names that are given one, and evaluated those that arithmetic reads.
	numbers, texts, evaluated []string
	// The home folder is taken to be one absolute path, unless the line both uses it and changes HOME or IFS.
	usesHome, changesHome bool
}

// These variables hold a line that programs run.
const lineVariables = "EDITOR VISUAL PAGER MANPAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_SSH_COMMAND " +
	"GIT_EXTERNAL_DIFF PROMPT_COMMAND"

// Variables whose names begin with one of these hold code or commands in a form that is not followed.
var codeVariables = strings.Fields("PS4 BASH_ENV BASH_FUNC_ BASH_ALIASES BASH_CMDS GIT_CONFIG_KEY_ GIT_CONFIG_PARAMETERS")

// Bash keeps numbers in these, and evaluates what is assigned to most.
const numberVariables = "RANDOM SRANDOM SECONDS EPOCHSECONDS LINENO OPTIND HISTCMD BASHPID PPID UID EUID"

func (r *reader) assigns(nodes []*syntax.Assign) (words []Word) {
	for _, n := range nodes {
		r.arithmetic(n.Index)
		switch {
		case n.Name == nil:
			words = append(words, r.expand(n.Value)...)
		case n.Naked:
			words = append(words, Word{text: n.Name.Value})
		default:
			words = append(words, r.assignment(n))
			r.forget(n.Name.Value) // The next assignment sees the new value.
		}
	}
	return words
}

func (r *reader) assignment(n *syntax.Assign) Word {
	w := Word{text: n.Name.Value + "="}
	if n.Append || n.Index != nil || n.Array != nil {
		w.text += gap
	}
	if n.Array != nil {
		for _, item := range n.Array.Elems {
			r.arithmetic(item.Index)
			if item.Value != nil {
				r.scan(item.Value)
			}
		}
	}
	if n.Value != nil {
		r.scan(n.Value)
		value := r.build(n.Value.Parts, false)
		w.numeric, w.listed = w.Known() && (isNumber(n.Value.Parts) || value.numeric), value.listed
		if r.follows && !value.home && strings.HasPrefix(value.text, "~") {
			w.text += "./"
		}
		w.text += value.text
	}
	return w
}

// assign notes a word of the form NAME=value.
func (r *reader) assign(w Word) {
	name, _, _ := strings.Cut(w.text, "=")
	value := w.from(len(name) + 1)
	value.numeric = w.numeric
	r.set(name, value)
}

func (r *reader) set(name string, value Word) {
	r.forget(name)
	numeric := value.numeric || isNumeral(value.text)
	if numeric {
		r.numbers = append(r.numbers, name)
	} else {
		r.texts = append(r.texts, name)
	}
	switch {
	case !numeric && has(numberVariables, name):
		r.doubt(cond.Hidden)
	case has(lineVariables, name):
		r.childCode(value)
	case slices.ContainsFunc(codeVariables, func(start string) bool { return strings.HasPrefix(name, start) }):
		r.doubt(cond.Hidden)
	case name == "HOME" || name == "IFS" && value.text != "":
		r.changesHome, r.known = true, nil
	case name == "CDPATH":
		r.cdUnknown = true
	case name == "GLOBIGNORE" || name == "BASHOPTS":
		r.dotGlob = true
	}
}

// alters reports whether setting a variable in passing may change what a later command does.
func (r *reader) alters(name string) bool {
	if r.follows {
		return Steers(name) || !syntax.ValidName(name)
	}
	return !isScratch(name)
}

// isScratch reports whether a name is of the kind that scripts use for themselves. Programs
// read upper-case ones and such as http_proxy, and zsh reads path.
func isScratch(name string) bool {
	return name != "" && name == strings.ToLower(name) && !strings.Contains(name[1:], "_") && !strings.HasSuffix(name, "path")
}

// count notes that arithmetic sets a variable, outright or from its old value.
func (r *reader) count(target syntax.ArithmExpr, outright bool) {
	w, ok := target.(*syntax.Word)
	if !ok || r.alters(w.Lit()) {
		r.Alters = true
	}
	if ok {
		r.forget(w.Lit())
	}
	if ok && outright {
		r.numbers = append(r.numbers, w.Lit())
	}
}

func (r *reader) iterate(n *syntax.ForClause) {
	switch loop := n.Loop.(type) {
	case *syntax.CStyleLoop:
		r.loop(func() {
			r.arithmetic(loop.Init, loop.Cond, loop.Post)
			r.maybe(n.Do...)
		})
	case *syntax.WordIter:
		name, since := loop.Name.Value, len(r.Commands)
		r.Alters = r.Alters || r.alters(name)
		items := r.expand(loop.Items...)
		r.spend(len(items))
		if len(items) == 0 {
			items = []Word{anyWords}
		}
		for _, item := range items {
			r.set(name, item)
		}
		r.feed(since)
		r.loop(func() {
			if n.Select || !r.unroll(name, items, n.Do) {
				r.maybe(n.Do...)
			}
		})
	}
}

func (r *reader) checkVariables() {
	safe := map[string]bool{}
	for _, name := range slices.Concat(r.numbers, strings.Fields(numberVariables)) {
		safe[name] = true
	}
	for _, name := range slices.Concat(r.texts, strings.Fields("_ REPLY MAPFILE OPTARG BASH_REMATCH")) {
		delete(safe, name)
	}
	if r.usesHome && r.changesHome || slices.ContainsFunc(r.evaluated, func(name string) bool { return !safe[name] }) {
		r.doubt(cond.Hidden)
	}
}

// declare reads the arguments of a builtin that takes variables' names, and evaluates any subscript in them.
func (r *reader) declare(c *Command) {
	for i, w := range c.Words {
		name, _, valued := strings.Cut(w.text, "=")
		switch {
		case i == 0 || c.roles[i] == text && !w.Splits():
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
			r.Alters = r.Alters || r.alters(name)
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
		case c.Name == "printf" && (w.Splits() || len(args) > 1):
			r.Alters = true
			r.doubt(cond.Hidden)
		case w.splits || w.isGlob() && !r.follows:
			r.Alters = true // Unquoted, it may hold both the option and a name.
		case w.may("-v") && i+1 < len(args) && args[i+1].may(wild.Any+"["+wild.Any):
			r.doubt(cond.Hidden)
		}
	}
}
