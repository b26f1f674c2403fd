package shell

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
)

const (
	findRuns = "-exec -execdir -ok -okdir"
	// findTexts take a value that names no file.
	findTexts = "-name -iname -path -ipath -wholename -regex -iregex -type -size -mtime -mmin -maxdepth -mindepth -user -group -perm -printf"
)

// find reads the commands after -exec and its like, and what -delete would remove.
func (r *reader) find(c *Command) {
	before, found := r.here, foundBy(c.Words)
	for i := 1; i < len(c.Words); i++ {
		switch w := c.Words[i]; {
		case w.splits || w.isGlob() && w.may("-exec"):
			r.doubt(cond.Hidden)
		case has(findTexts, w.text) && i+1 < len(c.Words) && !c.Words[i+1].Splits():
			i++
			c.roles[i] = text
		case w.text == "-delete":
			if !r.spend(len(found)) {
				return
			}
			for _, each := range found {
				c.Operands = append(c.Operands, r.files(each, r.here, File{Effect: Removes, Guessed: true})...)
			}
		case !w.Known() && w.may("-exec") && slices.ContainsFunc(c.Words[i+1:], mayEndExec):
			r.doubt(cond.Hidden)
		case has(findRuns, w.text):
			if strings.HasSuffix(w.text, "dir") {
				r.here = r.here.or(folders{gap})
			}
			i = r.findExec(c, i+1, found)
			r.here = before
		}
	}
}

func mayEndExec(w Word) bool { return w.may(";") || w.may("+") }

// findExec reads one command, and returns the place of the word that ends it.
func (r *reader) findExec(c *Command, i int, found []Word) int {
	var words []Word
	for open := false; i < len(c.Words) && r.spend(1); i++ {
		w := c.Words[i]
		if w.text == ";" || w.text == "+" && c.Words[i-1].text == "{}" {
			c.roles[i] = inner
			break
		}
		// An unknown word may end the command, and let the words after it begin another.
		if w.splits || open && w.may("-exec") || open && has(findRuns, w.text) {
			r.doubt(cond.Hidden)
		}
		c.roles[i] = inner
		open = open || !w.Known() && mayEndExec(w)
		if w.text == "{}" {
			r.spend(len(found))
			words = append(words, found...)
		} else {
			w.text = strings.ReplaceAll(w.text, "{}", gap)
			words = append(words, w)
		}
	}
	r.command(&Command{Words: words})
	return i
}

// foundBy returns globs for all that a find command can find.
func foundBy(words []Word) (found []Word) {
	args := words[1:]
	for len(args) > 0 && has("-H -L -P -E", args[0].text) {
		args = args[1:]
	}
	tests := slices.IndexFunc(args, func(w Word) bool { return strings.HasPrefix(w.text, "-") || w.text == "(" || w.text == "!" })
	if tests < 0 {
		tests = len(args)
	}
	name := nameTest(args[tests:])
	for _, start := range args[:tests] {
		found = append(found, below(start, name))
	}
	if found == nil {
		found = []Word{below(Word{text: "."}, name)}
	}
	if slices.ContainsFunc(args, func(w Word) bool { return has("-files0-from -f -D --", w.text) || strings.HasPrefix(w.text, "-O") }) {
		found = append(found, Word{text: gap})
	}
	return found
}

var findWildcards = strings.NewReplacer("*", wild.Any, "?", wild.Any)

// nameTest returns a glob, if every file that find acts on must have such a name.
func nameTest(args []Word) string {
	if slices.ContainsFunc(args, func(w Word) bool { return has("-o -or ,", w.text) }) {
		return ""
	}
	for i := 0; i+1 < len(args); i++ {
		w, value := args[i].text, args[i+1]
		switch {
		case (w == "!" || w == "-not") && has(findTexts, value.text):
			i += 2
		case w == "-name" && value.Known() && value.text != "" && !strings.ContainsAny(value.text, `[\/`) && strings.Trim(value.text, ".") != "":
			return strings.ReplaceAll(findWildcards.Replace(value.text), paths.Deep, wild.Any)
		case has(findTexts, w):
			i++
		default:
			return ""
		}
	}
	return ""
}
