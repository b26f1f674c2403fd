package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// Start is where a line starts, as absolute paths. Any may be empty.
type Start struct{ Cwd, Root, Temp string }

// following is what Follow adds to a reader.
type following struct {
	Start
	follows bool
	// known holds the variables whose value is settled at this point of the line. It is never changed in place.
	known values
	// expansions holds the words that a variable or a substitution gives, where they are known.
	expansions map[syntax.WordPart][]Word
	// unsteady lists the variables that differ from one turn of a loop to the next.
	unsteady []string
	// printed is what the latest statement prints, if that is known.
	printed []Word
	// followed counts towards maxFollowed.
	followed int
}

// Each assignment makes a new pointer, so comparing two tells whether one came between.
type values map[string]*Word

// Follow is Parse for the second edition. It also follows the variables that the line sets, its
// loops and the names that such as find and mktemp print, and it knows more programs' options.
func Follow(text string, start Start) *Line {
	f := following{Start: start, follows: true}
	for range 3 {
		f.expansions = map[syntax.WordPart][]Word{}
		r := read(text, f)
		if r.Doubt == cond.Oversized { // It may fit with its loops read once.
			break
		}
		if len(r.unsteady) == len(f.unsteady) {
			return &r.Line
		}
		f.unsteady = r.unsteady
	}
	return Parse(text)
}

// follow counts bytes of text, and reports whether there was room for them.
func (r *reader) follow(bytes int) bool {
	r.followed += bytes
	return !r.follows || r.followed <= maxFollowed || r.spend(maxWords+1)
}

// The shell itself changes these.
const shellVariables = "_ PWD OLDPWD REPLY OPTARG PIPESTATUS FUNCNAME GROUPS DIRSTACK " + numberVariables

// learn notes that a variable now has a value.
func (r *reader) learn(name string, value Word) {
	if !r.follows || r.deferred || r.changesHome || len(r.known) >= maxKnown ||
		has(shellVariables, name) || strings.HasPrefix(name, "BASH") || slices.Contains(r.unsteady, name) {
		return
	}
	known := values{name: &value}
	for other, w := range r.known {
		if other != name {
			known[other] = w
		}
	}
	r.known = known
}

func (r *reader) forget(name string) {
	if r.known[name] != nil {
		r.known = maps.Clone(r.known)
		delete(r.known, name)
	}
}

// keepUnchanged ends a part of the line that may not have run, or not in this shell.
func (r *reader) keepUnchanged(before values) {
	after := r.known
	r.known = maps.Clone(before)
	maps.DeleteFunc(r.known, func(name string, w *Word) bool { return after[name] != w })
}

// learnFrom follows a simple command that this shell has just run.
func (r *reader) learnFrom(c *Command) {
	assigns := c.Assigns
	switch {
	case c.Name == "export" && c.program.kind == declares:
		// Its operands have their braces expanded, as an assignment's do not.
		assigns = slices.DeleteFunc(slices.Clone(c.Words[1:]), func(w Word) bool { return strings.Contains(w.text, "{") })
	case c.Name == "read" && c.program.kind == fills && len(c.Words) > 1:
		options, name := c.Words[1:len(c.Words)-1], c.Words[len(c.Words)-1]
		if len(r.flow.names) == 1 && !slices.ContainsFunc(options, func(w Word) bool { return w.text != "-r" }) {
			each := r.flow.names[0]
			each.listed = false
			r.learn(name.text, each)
		}
		return
	case c.program.kind == declares:
		r.known = nil
		return
	case c.Words != nil:
		return
	}
	for _, w := range assigns {
		if name, _, valued := strings.Cut(w.text, "="); valued && syntax.ValidName(name) && !w.splits {
			value := w.from(len(name) + 1)
			value.listed, value.numeric = w.listed, w.numeric
			r.learn(name, value)
		}
	}
}

// valueOf returns what a parameter expands to, or nil if that is unknown.
func (r *reader) valueOf(n *syntax.ParamExp) []Word {
	if !r.follows || n.Param == nil || n.Excl || n.Length || n.Index != nil || n.Slice != nil || n.Repl != nil {
		return nil
	}
	name, operand := n.Param.Value, ""
	if n.Exp != nil && n.Exp.Word != nil {
		operand = n.Exp.Word.Lit()
	}
	value := r.known[name]
	switch {
	case value != nil && !r.follow(len(value.text)):
	case value != nil && n.Exp != nil:
		return trimmed(*value, n.Exp.Op, operand)
	case value != nil:
		return []Word{*value}
	case slices.Contains(r.texts, name) || r.changesHome:
	case slices.Contains(r.numbers, name) && n.Exp == nil:
		r.evaluated = append(r.evaluated, name) // The line is in doubt if it later gives the variable a text.
		return []Word{someNumber}
	case slices.Contains(r.numbers, name):
	case name == "TMPDIR" && n.Exp != nil && n.Exp.Op == syntax.DefaultUnsetOrNull && operand == "/tmp":
		return []Word{{text: "/tmp"}}
	case n.Exp != nil:
	case name == "TMPDIR" && r.Temp != "":
		return []Word{{text: r.Temp}}
	case name == "HOME":
		return []Word{{text: "~", home: true}}
	case name == "PWD":
		return r.workingFolder()
	case has("$ ! ? RANDOM", name):
		return []Word{someNumber}
	}
	return nil
}

// trimmed follows ${f%.txt}, ${f##*/} and ${f%/*}.
func trimmed(w Word, op syntax.ParExpOperator, pattern string) []Word {
	slash := strings.LastIndex(w.text, "/")
	rest, ends := strings.CutSuffix(w.text, pattern)
	switch {
	case w.listed || strings.ContainsAny(w.text, gaps) || strings.HasSuffix(w.text, wild.Any):
	case op == syntax.RemSmallSuffix && ends && pattern != "" && strings.Trim(pattern, letters+"./-_") == "":
		return []Word{{text: rest, home: w.home}}
	case op == syntax.RemLargePrefix && pattern == "*/":
		return []Word{{text: w.text[slash+1:]}}
	case op == syntax.RemSmallSuffix && pattern == "/*" && slash > 0:
		return []Word{{text: w.text[:slash], home: w.home}}
	}
	return nil
}

func (r *reader) workingFolder() []Word {
	if len(r.here) != 1 || r.Cwd == "" || r.deferred || r.repeats {
		return nil
	}
	folder := join(r.Cwd, r.here[0])
	if r.here[0] == "." {
		folder = path.Clean(folder)
	}
	return []Word{{text: folder, home: strings.HasPrefix(folder, "~")}}
}

// unroll reads a loop's body once for each of its items, and reports whether it could.
func (r *reader) unroll(name string, items []Word, body []*syntax.Stmt) bool {
	if !r.follows || len(items) > maxUnrolled || slices.ContainsFunc(items, func(w Word) bool { return w.splits }) {
		return false
	}
	size := 0
	for _, s := range body {
		syntax.Walk(s, func(n syntax.Node) bool {
			switch n := n.(type) {
			case *syntax.Lit:
				size += len(n.Value)
			case *syntax.SglQuoted:
				size += len(n.Value)
			}
			size++
			return true
		})
	}
	for _, item := range items {
		if !r.follow(size) {
			break
		}
		before := r.known
		item.listed = false
		if item.unmatched == "" {
			r.learn(name, item)
		}
		r.maybe(body...)
		r.keepUnchanged(before)
	}
	return true
}

// Variables whose names begin with one of these steer the programs that agents run most.
var steeringStarts = strings.Fields("LD_ DYLD_ GIT_ SSH_ XDG_ KUBE DOCKER_ AWS_ NODE_ NPM_CONFIG_ PYTHON PERL5 RUBY BASH LESS")

// Steers reports whether a variable is likely to be exported already, and to change which code a program runs or where it sends.
func Steers(name string) bool {
	return has("PATH HOME SHELL IFS ENV TMPDIR PS1 PS4 ZDOTDIR POSIXLY_CORRECT GOFLAGS path fpath cdpath module_path", name) ||
		strings.HasSuffix(strings.ToLower(name), "_proxy") || strings.HasPrefix(name, "npm_config_") ||
		slices.ContainsFunc(steeringStarts, func(start string) bool { return strings.HasPrefix(name, start) })
}
