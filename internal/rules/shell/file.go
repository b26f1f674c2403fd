package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
)

// An Effect is what a command is known to do to a file.
type Effect uint8

// The effects. The zero Effect is any.
const (
	// Reads leaves it as it is.
	Reads Effect = iota + 1
	// Removes takes it away or makes it unusable, with all that is in it.
	Removes
	// Receives puts other files in it if it is a folder, and else in its place.
	Receives
)

// A File is a path that a line names.
type File struct {
	// Path is for paths.Frame.Locate: it is relative to the call's folder, and may be a glob.
	Path string
	// Unresolved says that only running would reveal it. Path is then a likely value, the part
	// that is known of its end, or "".
	Unresolved bool
	// Guessed says that it is made from parts of words, and may well be no file.
	Guessed bool
	// Deep says that the command goes through all that is in it.
	Deep   bool
	Effect Effect
	// Word is its place in its command's Words.
	Word int
	// bare says that it is written as a name alone.
	bare bool
}

// Unlikely reports whether f is a guess that stays in its command's folder, such as the letters of an option.
func (f File) Unlikely() bool { return f.Guessed && f.bare }

// files returns what a word may name from each folder.
func (r *reader) files(w Word, from folders, like File) (files []File) {
	if r.named > maxFiles {
		return nil
	}
	for _, text := range w.paths() {
		// Prose and code are no paths, and one that is too long is refused by the system.
		if text == "" || len(text) > paths.MaxBytes && w.Known() && len(path.Clean(text)) > paths.MaxBytes {
			continue
		}
		if r.dotGlob {
			text = strings.NewReplacer(wild.Star, wild.Any, wild.One, wild.Any).Replace(text)
		}
		for _, folder := range from {
			f := like
			f.bare = w.Known() && strings.Trim(text, letters+"-_") == ""
			f.Path, f.Unresolved = likely(join(folder, text))
			f.Unresolved = f.Unresolved || w.splits
			if !slices.Contains(files, f) {
				files = append(files, f)
			}
		}
	}
	r.named += len(files)
	if r.named > maxFiles {
		r.doubt(cond.Oversized)
		return nil
	}
	return files
}

// likely fills or cuts off the gaps in a path.
func likely(text string) (_ string, unresolved bool) {
	last := strings.LastIndexAny(text, gaps)
	if last < 0 {
		return text, false
	}
	tail, whole := strings.CutPrefix(text[last+1:], "/")
	first, _, _ := strings.Cut(strings.TrimPrefix(tail, "./"), "/")
	switch {
	case !whole && tail != "":
	case text[last] == homeGap[0]:
		return "~/" + tail, true
	case text[last] == hereGap[0] && !strings.ContainsAny(text[:last], gaps):
		return text[:last] + "./" + tail, true
	case strings.Trim(first, ".") != "" && !wild.Has(first):
		return "./" + tail, true
	}
	return "", true
}

// A redirect is a file that the shell opens.
type redirect struct {
	word   Word
	place  *place
	effect Effect
}

func (r *reader) redirect(n *syntax.Redirect, s *syntax.Stmt) {
	if n.N != nil && strings.HasPrefix(n.N.Value, "{") {
		r.Alters = true
	}
	switch n.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if n.Hdoc != nil {
			r.scan(n.Hdoc)
		}
		return
	case syntax.WordHdoc:
		r.scan(n.Word)
		return
	case syntax.RdrAll, syntax.AppAll:
		if s.Cmd != nil && s.Cmd.End().After(n.OpPos) {
			r.doubt(cond.Unparsable) // To a POSIX shell, the words after &> are a command.
		}
	}
	var effect Effect
	if n.Op == syntax.RdrIn {
		effect = Reads
	}
	for _, w := range slices.Compact(append(r.expand(n.Word), r.unexpanded(n.Word)...)) {
		copies := (n.Op == syntax.DplIn || n.Op == syntax.DplOut) && w.text != "" && strings.Trim(w.text, digits+"-") == ""
		if !copies && !isStream(w.text) {
			r.redirects = append(r.redirects, redirect{w, r.mark(), effect})
		}
	}
}

// pipeName is what a process substitution expands to.
const pipeName = "/dev/fd/63"

func isStream(path string) bool {
	return has("/dev/null /dev/stdin /dev/stdout /dev/stderr "+pipeName, path)
}
