// Package shell reads a command line as bash would, without running it, and says which
// commands it may run and which files it names. What only running would reveal is reported
// as a doubt. It does no I/O.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// Past these limits a line is in doubt. Bytes and words count again where a command hands
// them to another.
const (
	MaxBytes   = 256 << 10
	maxWords   = 10_000
	maxFiles   = 20_000
	maxDepth   = 500
	maxFolders = 8
)

// Past these limits less is followed, and so more is unknown.
const (
	maxKnown    = 64
	maxUnrolled = 64
	maxTraced   = 256
	// maxFollowed bounds the bytes that variables and unrolled loops add.
	maxFollowed = 4 * MaxBytes
)

// A Line is all that a command line may do, on any of its branches.
type Line struct {
	// Commands has a wrapper, such as sudo, and also the command that it runs.
	Commands []*Command
	// Redirects are the files that the shell itself opens.
	Redirects []File
	// Doubt, if not zero, is why the line may run and touch more than is listed.
	Doubt cond.Cause
	// Alters says that the line defines a function or sets a variable in passing, after which
	// a command's name may not mean what it did.
	Alters bool
	// Tangled says that any command may feed any other.
	Tangled bool
}

// A Command is one simple command.
type Command struct {
	// Name is the program's base name in lower case. It is "" if that is unknown, or if the
	// command does nothing but assign.
	Name string
	// Assigns are the leading assignments, and Words the program and its arguments.
	Assigns, Words []Word
	// Operands are the arguments, and parts of them, that may name files.
	Operands []File
	// Folders are where it may run.
	Folders []File
	// Feeders are the commands whose output or work is part of its own: those piped to it, those in its words
	// and redirects, the wrapper that runs it and the commands that it runs.
	Feeders []*Command
	// Redirects are those of the line that apply to it.
	Redirects []File
	// Document is the here-document that it reads, if any.
	Document *Word
	// Inherits lists the variables that it expands and the line is not known to have set.
	Inherits []string

	// program is the entry for its subcommand if there is one, and global that for the program as a whole.
	program, global *program
	// index is its place in Commands, and opened the places of its redirects in the reader's list.
	index  int
	opened []int
	// wraps says that it runs another, and hasInput that the line supplies its standard input.
	wraps, hasInput bool
	// These are filled in once sorted is set. ownWords has a plain word for each that cannot be one of its options.
	ownWords  []Word
	arguments []Argument
	options   []Option
	sorted    bool
	// subcommands are the places in Words where one may stand, and uncertain says that there may be others.
	subcommands []int
	uncertain   bool
	// roles has an entry for each of Words.
	roles []role
	// end is the place of the -- that ends the options, or 0.
	end int
	// outer is a wrapper whose words end with this command's, after offset others.
	outer  *Command
	offset int
	place  *place
}

// A reader gathers a Line.
type reader struct {
	Line
	source string
	// here is the folders that the shell may be in, relative to the call's.
	here      folders
	places    []*place
	redirects []redirect
	variables
	following
	flow flow
	// inherits waits for the next command.
	inherits []string

	bytes, words, named, depth int
	// deferred says that some code runs later than where it is written, moved that the line
	// changes folder, and cdUnknown that cd may go elsewhere than it says.
	deferred, moved, cdUnknown bool
	// dotGlob says that * may match a leading dot.
	dotGlob bool
	// repeats says that this point is in a loop.
	repeats bool
	// keptInput says that exec has given the shell itself an input.
	keptInput bool
}

// Parse reads a line.
func Parse(text string) *Line { return &read(text, following{}).Line }

func read(text string, f following) *reader {
	r := &reader{here: folders{"."}, following: f}
	r.script(text)
	r.checkVariables()
	if r.deferred && r.moved || r.cdUnknown {
		r.loseTrack(0)
	}
	opened := make([][]File, len(r.redirects))
	for i, to := range r.redirects {
		opened[i] = r.files(to.word, to.place.folders, File{Effect: to.effect})
		r.Redirects = append(r.Redirects, opened[i]...)
	}
	for _, c := range r.Commands {
		r.findOperands(c)
		for _, i := range c.opened {
			c.Redirects = append(c.Redirects, opened[i]...)
		}
	}
	if n := len(r.Commands); n > 0 {
		r.Commands[n-1].Inherits = append(r.Commands[n-1].Inherits, r.inherits...)
	}
	r.Tangled = r.Tangled || r.deferred
	return r
}

// doubt keeps the earliest cause, except that any other replaces Hidden, the mildest.
func (r *reader) doubt(cause cond.Cause) {
	if r.Doubt == 0 || r.Doubt == cond.Hidden {
		r.Doubt = cause
	}
}

// spend counts words, and reports whether there was room for them.
func (r *reader) spend(words int) bool {
	r.words += words
	if r.words > maxWords || r.depth > maxDepth {
		r.words = maxWords + 1
		r.doubt(cond.Oversized)
	}
	return r.words <= maxWords
}

// script reads text as code for the current shell.
func (r *reader) script(text string) {
	r.bytes += len(text)
	if r.bytes > MaxBytes {
		r.doubt(cond.Oversized)
		return
	}
	// The parser takes a carriage return for a space, and bash for a letter.
	if wild.Reserved(text) || strings.Contains(text, "\r") {
		r.doubt(cond.Unparsable)
		return
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		r.doubt(cond.Unparsable)
		return
	}
	outer := r.source
	r.source = text
	r.checkSyntax(file)
	r.here = r.list(file.Stmts).either()
	r.source = outer
}

// code reads a word that some program runs as a line.
func (r *reader) code(w Word) {
	r.known = nil // It may be another shell, which has none of this one's variables.
	if w.Known() {
		r.script(w.text)
	} else {
		r.doubt(cond.Hidden)
	}
	r.known = nil
}

// childCode reads code for another shell, whose changes of folder do not last.
func (r *reader) childCode(w Word) {
	here, known := r.here, r.known
	r.code(w)
	r.here, r.known = here, known
}

// checkSyntax doubts what the parser and some shell read differently.
func (r *reader) checkSyntax(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		differs := false
		switch n := node.(type) {
		case *syntax.ExtGlob: // To bash !(x) may be a subshell, and to zsh *(e:x:) runs x.
			differs = true
		case *syntax.Comment: // The parser lets a backslash join the next line to the command before.
			differs = strings.HasSuffix(strings.TrimSuffix(n.Text, "\n"), `\`)
		case *syntax.ProcSubst: // An empty one expands to nothing.
			differs = len(n.Stmts) == 0
		case *syntax.Redirect:
			differs = (n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc) && r.endsUnclearly(n)
		case *syntax.SglQuoted: // A POSIX shell ends the quotes there.
			differs = n.Dollar && strings.Contains(n.Value, `\'`)
		case *syntax.CmdSubst: // Backquotes are read twice, by rules that depend on what surrounds them.
			differs = n.Backquotes && strings.ContainsAny(strings.Trim(r.sourceOf(n), "`"), "\\`") || n.TempFile || n.ReplyVar
		}
		if differs {
			r.doubt(cond.Unparsable)
		}
		return r.Doubt != cond.Unparsable
	})
}

// continued joins each line that ends in an unescaped backslash to the next.
var continued = strings.NewReplacer(`\\`, `\\`, "\\\n", "")

// endsUnclearly reports whether a shell may end a here-document elsewhere than the parser has.
// Within $( ), bash ends one at any line that begins with its word and has a parenthesis.
func (r *reader) endsUnclearly(n *syntax.Redirect) bool {
	written := r.sourceOf(n.Word)
	end := strings.Trim(written, `'"\`)
	if end == "" || strings.ContainsAny(end, "'\"\\$`\n\t") {
		return true
	}
	if n.Hdoc == nil {
		return false
	}
	body := r.sourceOf(n.Hdoc)
	if written == end {
		body = continued.Replace(body)
	}
	ended := false
	for line := range strings.Lines(body) {
		if n.Op == syntax.DashHdoc {
			line = strings.TrimLeft(line, "\t")
		}
		rest, begins := strings.CutPrefix(line, end)
		if ended || begins && strings.Contains(rest, ")") {
			return true
		}
		ended = begins && rest == "\n"
	}
	return ended
}

func (r *reader) sourceOf(n syntax.Node) string {
	end := min(int(n.End().Offset()), len(r.source))
	return r.source[min(int(n.Pos().Offset()), end):end]
}
