package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/rules/cond"
)

// variables is what a line does with them. Their values are never followed, but it matters
// whether one that arithmetic evaluates can hold anything but a number.
type variables struct {
	// numbers and texts are the names that are given one, and evaluated those that arithmetic reads.
	numbers, texts, evaluated []string
	// The home folder is taken to be one absolute path, unless the line both uses and unsettles it.
	usesHome, unsettlesHome bool
}

// These variables hold a line that programs run.
const lineVariables = "EDITOR VISUAL PAGER MANPAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_SSH_COMMAND GIT_EXTERNAL_DIFF PROMPT_COMMAND"

// Those that begin so hold code or commands in a form that is not followed.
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
			if r.arithmetic(item.Index); item.Value != nil {
				r.scan(item.Value)
			}
		}
	}
	if n.Value != nil {
		r.scan(n.Value)
		w.numeric = w.Known() && isNumber(n.Value.Parts)
		w.text += spell(n.Value.Parts, false).text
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
	if value.numeric || isNumeral(value.text) {
		r.numbers = append(r.numbers, name)
	} else if r.texts = append(r.texts, name); has(numberVariables, name) {
		r.doubt(cond.Hidden)
	}
	switch {
	case has(lineVariables, name):
		r.apart(value)
	case slices.ContainsFunc(codeVariables, func(start string) bool { return strings.HasPrefix(name, start) }):
		r.doubt(cond.Hidden)
	case name == "HOME" || name == "IFS" && value.text != "":
		r.unsettlesHome = true
	case name == "CDPATH":
		r.unmoored = true
	case name == "GLOBIGNORE" || name == "BASHOPTS":
		r.dotGlob = true
	}
}

// isScratch reports whether a name is of the kind that scripts use for themselves. Programs
// read upper-case ones and such as http_proxy, and zsh reads path.
func isScratch(name string) bool {
	return name != "" && name == strings.ToLower(name) && !strings.Contains(name[1:], "_") && !strings.HasSuffix(name, "path")
}

// count notes that arithmetic sets a variable, outright or from its old value.
func (r *reader) count(target syntax.ArithmExpr, outright bool) {
	w, ok := target.(*syntax.Word)
	if !ok || !isScratch(w.Lit()) {
		r.Alters = true
	}
	if ok && outright {
		r.numbers = append(r.numbers, w.Lit())
	}
}

func (r *reader) iterate(n *syntax.ForClause) {
	switch loop := n.Loop.(type) {
	case *syntax.CStyleLoop:
		r.arithmetic(loop.Init, loop.Cond, loop.Post)
	case *syntax.WordIter:
		r.Alters = r.Alters || !isScratch(loop.Name.Value)
		items := r.expand(loop.Items...)
		if r.spend(len(items)); len(items) == 0 {
			items = []Word{anyWords}
		}
		for _, item := range items {
			r.set(loop.Name.Value, item)
		}
	}
}

func (r *reader) settleVariables() {
	safe := map[string]bool{}
	for _, name := range slices.Concat(r.numbers, strings.Fields(numberVariables)) {
		safe[name] = true
	}
	for _, name := range slices.Concat(r.texts, strings.Fields("_ REPLY MAPFILE OPTARG BASH_REMATCH")) {
		delete(safe, name)
	}
	if r.usesHome && r.unsettlesHome || slices.ContainsFunc(r.evaluated, func(name string) bool { return !safe[name] }) {
		r.doubt(cond.Hidden)
	}
}
