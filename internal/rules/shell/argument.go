package shell

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// An Argument is a word of a command that is not an option, nor known to be an option's value.
type Argument struct {
	Word
	// Place is its index in Words.
	Place int
	// Maybe says that it may be an option's value after all, or an option.
	Maybe bool
}

// An Option is one that a command is given. One that its program's entry does not list has the next word as its Value.
type Option struct {
	Name  string
	Value Word
	// Place is the index in Words of the word that holds Value.
	Place int
	// Listed says that its program's entry has it, and Maybe that it may be part of another option's value.
	Listed, Maybe bool
}

// Arguments returns the command's own, less the words of any command that it runs.
func (c *Command) Arguments() []Argument {
	c.sortWords()
	return c.arguments
}

// Options returns the command's own.
func (c *Command) Options() []Option {
	c.sortWords()
	return c.options
}

func (c *Command) sortWords() {
	if c.sorted {
		return
	}
	c.sorted, c.ownWords = true, slices.Clone(c.Words)
	for i, w := range c.Words {
		c.ownWords[i].text = strings.ReplaceAll(w.text, nameGlob, "1")
		wrapped := c.roles[i] == inner && (c.program.kind == wraps || c.program.kind == joins)
		if wrapped || w.isGlob() && !w.splits && !strings.ContainsAny(w.text[:1], "-"+gaps) {
			c.ownWords[i] = Word{text: "."}
		}
	}
	// maybe says that the word may be the value of the one before, and ended that options have ended.
	maybe, ended := false, false
	for i := 1; i < len(c.Words); i++ {
		switch w := c.Words[i]; {
		case c.roles[i] == inner:
		case w.text == "--" && !ended:
			maybe, ended = false, !maybe
		case ended || w.text == "-" || !strings.HasPrefix(w.text, "-"):
			unsure := !ended && !w.Known() && !w.isGlob() && w.may("-"+wild.Any)
			c.arguments, maybe = append(c.arguments, Argument{w, i, maybe || unsure}), unsure
		default:
			takes := c.addOptions(i, maybe)
			maybe = takes == cond.Unknown || takes == cond.True && maybe
			if takes == cond.True && !maybe {
				i++
			}
		}
	}
}

// addOptions takes apart the word at a place, and says whether the next word belongs to it.
func (c *Command) addOptions(at int, maybe bool) cond.Truth {
	w, next := c.Words[at], wordAt(c.Words, at+1)
	p := c.program
	// Options of the program as a whole come before the subcommand, and but for git's after it too.
	if _, takes := p.options(w, next); c.arguments == nil && c.global.subcommands || takes == cond.Unknown && c.global.kind != isGit {
		p = c.global
	}
	found, takes := p.options(w, next)
	for i, o := range found {
		_, known := p.lookup(o.name)
		option := Option{o.name, o.value, at, known != cond.Unknown, maybe}
		if i == len(found)-1 && takes != cond.False {
			option.Value, option.Place = next, at+1
		}
		c.options, maybe = append(c.options, option), maybe || known == cond.Unknown
	}
	if isNumeral(w.text) { // As in head -20.
		return cond.False
	}
	return takes
}

// Has says whether the command is given an option, such as -n or --method=GET. Where Finds counts one
// wherever it stands, here one that may be another's value, or be undone by a later one, is unknown.
// A glob such as * is taken to match no file that is named like an option.
func (c *Command) Has(option string) cond.Truth {
	name, value, valued := strings.Cut(option, "=")
	given := slices.ContainsFunc(c.Options(), func(o Option) bool {
		return !o.Maybe && o.Name == name && (!valued || wild.Covers(value, o.Value.text))
	})
	undone := given && slices.ContainsFunc(c.Words, func(w Word) bool {
		negates := strings.HasPrefix(w.text, "--no-") && (len(name) == 2 || strings.HasPrefix(w.text[len("--no"):], name[1:]))
		return w.splits || negates || w.text == name+"=false" || w.text == name+"=none"
	})
	switch {
	case given && !undone:
		return cond.True
	case given:
		return cond.Unknown
	}
	own := *c
	own.Words = c.ownWords
	return min(cond.Unknown, own.hasOption(option))
}

// Is says whether the word matches a pattern of package wild. One that may become several words is never known to.
func (w Word) Is(pattern string) cond.Truth {
	if w.splits {
		return cond.Unknown
	}
	return w.is(pattern)
}

// Loose reports whether the word may become any number of words, with any text.
func (w Word) Loose() bool { return w.splits }

// Pattern returns the word's text with wild.Any for whatever is unknown in it.
func (w Word) Pattern() string { return widened.Replace(w.text) }

// Literal returns a word as a program that is given the text would take it. With glob, * is a wildcard.
func Literal(text string, glob bool) Word {
	if wild.Reserved(text) {
		return Word{text: gap}
	}
	if glob {
		text = strings.ReplaceAll(text, "*", wild.Any)
	}
	return Word{text: text, home: strings.HasPrefix(text, "~/")}
}

// Files returns what a word names from the folders where the command may run.
func (c *Command) Files(w Word) []File {
	if isStream(w.text) {
		return nil
	}
	return new(reader).files(w, c.place.folders, File{})
}

// Wraps reports whether the command has been found to run another.
func (c *Command) Wraps() bool { return c.wraps }

// Wrapper returns the command that runs this one by its own last words, or nil.
func (c *Command) Wrapper() *Command { return c.outer }

// Code returns the word as the text of a script, if nothing in it is unknown but numbers and the like.
func (w Word) Code() (string, bool) {
	code := Word{text: strings.ReplaceAll(w.text, nameGlob, "1"), splits: w.splits}
	return code.text, code.Known()
}
