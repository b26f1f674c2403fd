package shell

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// An option is one that a program's entry lists, by its full name.
type option struct {
	name  string
	value Word
}

// lookup returns the listed option that name is, or is the one abbreviation of, and whether it takes a value.
func (p *program) lookup(name string) (full string, takes cond.Truth) {
	if p.whole && strings.HasPrefix(name, "--") {
		name = name[1:]
	}
	var longer []string
	for i, list := range [...]string{p.bare, p.optional, p.idle, p.interactive, p.hiding, p.valued, p.texts, p.folders, p.lines} {
		for entry := range strings.FieldsSeq(list) {
			if entry == name {
				return name, cond.Known(i > 3).Truth
			}
			if strings.HasPrefix(name, "--") && strings.HasPrefix(entry, name) {
				longer = append(longer, entry)
			}
		}
	}
	if len(longer) == 1 {
		name = longer[0]
	}
	// Even an abbreviation may be an option that is not listed.
	return name, cond.Unknown
}

// options takes apart a word that begins with a dash, and says whether the last option in it
// takes the next word.
func (p *program) options(w, next Word) (found []option, takes cond.Truth) {
	head := w.head()
	if strings.HasPrefix(head, "--") || p.whole || head == "-" {
		name, _, attached := strings.Cut(head, "=")
		if !attached && head != w.text {
			return nil, cond.Unknown
		}
		full, needs := p.lookup(name)
		switch {
		case attached:
			return []option{{full, w.from(len(name) + 1)}}, cond.False
		case needs == cond.False:
			return []option{{name: full}}, cond.False
		}
		return []option{{full, next}}, needs
	}
	for i := 1; i < len(head); i++ {
		name, needs := p.lookup("-" + head[i:i+1])
		switch {
		case needs == cond.True && i+1 == len(w.text):
			if takes != cond.Unknown { // or else an earlier letter may have taken this one as its value
				takes = cond.True
			}
			return append(found, option{name, next}), takes
		case needs == cond.True || has(p.optional, name):
			if head != w.text && i+1 == len(head) && needs == cond.True { // The value may be empty.
				takes = cond.Unknown
			}
			return append(found, option{name, w.from(i + 1)}), takes
		}
		found, takes = append(found, option{name: name}), max(takes, needs)
	}
	if head != w.text {
		takes = cond.Unknown
	}
	return found, takes
}

// A preamble is the options before a program's first operand.
type preamble struct {
	options []option
	assigns []Word
	// starts are the places where the operands may begin. One may be past the last word.
	starts []int
	// uncertain says that unknown words may put the operands elsewhere, or be options themselves.
	uncertain bool
}

func (pre preamble) gives(names string) bool {
	return slices.ContainsFunc(pre.options, func(o option) bool { return has(names, o.name) })
}

// preamble reads words from a place on, every way that they can be read.
func (p *program) preamble(words []Word, from int) (pre preamble) {
	// now, next and later say that reading can reach this word and the two after it.
	now, next, later := true, false, false
	for i := from; now || next; i, now, next, later = i+1, next, later, false {
		if !now {
			continue
		}
		if i >= len(words) {
			pre.starts = append(pre.starts, len(words))
			break
		}
		w := words[i]
		pre.uncertain = pre.uncertain || w.Splits()
		switch {
		case w.text == "--":
			pre.starts = append(pre.starts, i+1)
			next = next || p.assigns || p.subcommands
		case strings.HasPrefix(w.text, "-"):
			value := wordAt(words, i+1)
			found, takes := p.options(w, value)
			pre.options = append(pre.options, found...)
			pre.uncertain = pre.uncertain || takes != cond.False && value.Splits() || len(found) == 0 && !w.Known()
			next, later = next || takes != cond.True, takes != cond.False
		case p.assigns && strings.Contains(w.head(), "="):
			pre.assigns, next = append(pre.assigns, w), true
		case w.may("-" + wild.Any):
			pre.starts, next, later = append(pre.starts, i), true, true
		default:
			pre.starts = append(pre.starts, i)
			next = next || p.subcommands && (has(p.groups, w.text) || strings.ContainsAny(w.text, "+="))
		}
	}
	return pre
}

func wordAt(words []Word, i int) Word {
	if i < len(words) {
		return words[i]
	}
	return Word{}
}

// A role is what a word is to its command.
type role uint8

const (
	unsorted role = iota // an operand or an option
	operand              // known not to be an option
	text                 // neither an option nor a file
	inner                // a word of a command that this one runs
)

// assignRoles gives roles to the words in a range, and returns the options among them.
func (p *program) assignRoles(c *Command, from, to int) (all []option) {
	// settled says that the word cannot be the value of the one before.
	for i, settled := from, true; i < to; i++ {
		w := c.Words[i]
		if w.text == "--" && settled {
			if to == len(c.Words) {
				c.end = i
			}
			for i++; i < to; i++ {
				c.roles[i] = operand
			}
			break
		}
		if !strings.HasPrefix(w.text, "-") || w.text == "-" {
			settled = !w.may("-" + wild.Any)
			continue
		}
		found, takes := p.options(w, wordAt(c.Words, i+1))
		all, settled = append(all, found...), takes != cond.Unknown
		isText := len(found) > 0 && (has(p.texts, found[len(found)-1].name) || has(p.lines, found[len(found)-1].name))
		switch {
		case takes == cond.True && i+1 < to:
			i++
			c.roles[i] = operand
			if isText {
				c.roles[i] = text
			}
		case takes == cond.False && isText:
			c.roles[i] = text
		}
	}
	return all
}
