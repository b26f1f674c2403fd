package shell

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Pattern is one entry of a rule's `runs`.
type Pattern struct {
	Text string
	// Words holds the alternatives for each word, with wild.Any for *. The first is the program,
	// unless a pattern that grants begins with assignments.
	Words [][]string
	// Exact says that a command may have no more words, and no input, which for such as ssh says as much. It is written as a last word of $.
	Exact bool
}

// ParsePattern reads a pattern for an allow rule, or else for one that restricts. Its errors say how to mend it.
func ParsePattern(text string, grants bool) (Pattern, error) {
	p := Pattern{Text: text}
	text, p.Exact = strings.CutSuffix(text, " $")
	for word := range strings.FieldsSeq(text) {
		options := strings.Split(strings.ReplaceAll(word, "*", wild.Any), "|")
		if slices.Contains(options, "") || strings.ContainsAny(word, ";&<>`") || strings.Contains(word, "$(") {
			return p, errors.New("it must be the words of one command; give each command its own entry, " +
				"and write alternatives with no spaces, as in -r|-R")
		}
		p.Words = append(p.Words, options)
	}
	switch {
	case p.Words == nil || wild.Reserved(text):
		return p, errors.New("write a program and any of its words, such as git push")
	case p.Exact && !grants:
		return p, errors.New("a last word of $ is for allow rules and exceptions, since one more word would get round any other; remove it")
	case strings.ContainsAny(text, `'"$`):
		return p, errors.New("words are compared after quotes are removed, and variables are not expanded; write them bare")
	case strings.HasPrefix(p.Words[0][0], "-") || !grants && isAssignment(p.Words[0][0]):
		return p, errors.New("it must begin with a program")
	}
	return p, nil
}

func isAssignment(word string) bool {
	name, _, valued := strings.Cut(word, "=")
	return valued && syntax.ValidName(name)
}

// Grants reports whether c is known to start with the pattern's words, exactly as they are
// spelled. If so, it returns the operands that come after them.
func (p Pattern) Grants(c *Command) (rest []File, ok bool) {
	// A pattern that spells out a wrapper and its command, such as "sudo make", grants both.
	for as, offset := c, 0; as != nil && offset < len(p.Words); as, offset = as.outer, offset+as.offset {
		if p.starts(as) {
			spelled := len(p.Words) - offset
			if as == c {
				spelled -= len(c.Assigns)
			}
			return slices.DeleteFunc(slices.Clone(c.Operands), func(f File) bool { return 0 < f.Word && f.Word < spelled }), true
		}
	}
	return nil, false
}

func (p Pattern) starts(c *Command) bool {
	// Every assignment must be spelled out, and the program after them.
	if len(p.Words) > len(c.Assigns)+len(c.Words) || len(p.Words) < len(c.Assigns)+min(1, len(c.Words)) ||
		p.Exact && (len(p.Words) != len(c.Assigns)+len(c.Words) || c.hasInput) {
		return false
	}
	for i, options := range p.Words {
		assigns := i < len(c.Assigns)
		w := wordAt(c.Assigns, i)
		if !assigns {
			w = c.Words[i-len(c.Assigns)]
		}
		if !slices.ContainsFunc(options, func(o string) bool {
			return (w.Known() || assigns) && spells(o, w.text) && (i > len(c.Assigns) || isAssignment(o) == assigns)
		}) {
			return false
		}
	}
	return true
}

// spells keeps a wildcard from granting an option in place of a name, or a path that climbs out of its folder.
func spells(pattern, word string) bool {
	if wild.Has(pattern) && (pattern[0] == wild.Any[0] && strings.HasPrefix(word, "-") || strings.Contains("/"+word+"/", "/../")) {
		return false
	}
	return wild.Covers(pattern, word)
}

// Finds says whether c runs the pattern's program with its words, wherever they stand.
func (p Pattern) Finds(c *Command) cond.Truth {
	if c.Name == "" || !slices.ContainsFunc(p.Words[0], func(o string) bool { return wild.Covers(baseName(o), c.Name) }) {
		return cond.False
	}
	t, placed := cond.True, c.subcommands == nil
	for _, options := range p.Words[1:] {
		found := cond.False
		for _, o := range options {
			switch {
			case len(o) > 1 && o[0] == '-' && o != "--":
				found = max(found, c.hasOption(o))
			case placed:
				found = max(found, c.hasWord(o))
			default:
				found = max(found, c.hasSubcommand(o))
			}
		}
		// After an option, the pattern's next word may be its value and not the subcommand.
		t, placed = min(t, found), true
	}
	return t
}
