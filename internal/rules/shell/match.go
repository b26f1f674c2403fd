package shell

import (
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// is says whether w matches a word of a pattern.
func (w Word) is(pattern string) cond.Truth {
	switch {
	case wild.Covers(pattern, w.text):
		return cond.True
	case w.may(pattern):
		return cond.Unknown
	}
	return cond.False
}

func (c *Command) hasWord(pattern string) (t cond.Truth) {
	for i, w := range c.Words {
		if i > 0 && (w.Known() || w.Splits() || c.roles[i] != text) {
			t = max(t, w.is(pattern))
		}
	}
	return t
}

func (c *Command) hasSubcommand(pattern string) (t cond.Truth) {
	if c.uncertain {
		t = cond.Unknown
	}
	for _, at := range c.subcommands {
		w := wordAt(c.Words, at)
		if c.global.shortens && len(w.text) > 1 && strings.HasPrefix(pattern, w.text) {
			return cond.True
		}
		if at < len(c.Words) {
			t = max(t, w.is(pattern))
		}
	}
	return t
}

// hasOption finds an option however it is spelled: abbreviated, with its value attached or
// apart, or with its letters in any groups.
func (c *Command) hasOption(pattern string) cond.Truth {
	name, value, valued := strings.Cut(pattern, "=")
	whole := c.program.whole || c.global.whole
	t := c.anyOption(func(i int, w Word) cond.Truth {
		written, _, attached := strings.Cut(w.head(), "=")
		if !attached && !w.Known() {
			return max(w.is(name), w.is(pattern))
		}
		if !sameOption(name, written, whole) {
			return cond.False
		}
		switch {
		case !valued:
			return cond.True
		case attached:
			return w.from(len(written) + 1).is(value)
		}
		return wordAt(c.Words, i+1).is(value)
	})
	if whole || valued || strings.Trim(name[1:], letters) != "" {
		return t
	}
	all := cond.True
	for _, letter := range name[1:] {
		all = min(all, c.anyOption(func(_ int, w Word) cond.Truth { return w.hasLetter(letter) }))
	}
	return max(t, all)
}

// anyOption asks about each word that may be an option. A known word counts wherever it stands.
func (c *Command) anyOption(ask func(int, Word) cond.Truth) (t cond.Truth) {
	for i, w := range c.Words {
		switch {
		case i == 0:
		case w.splits && !c.ended(i):
			t = max(t, cond.Unknown, ask(i, w))
		case w.Known() || c.roles[i] == unsorted || c.roles[i] == inner || strings.HasPrefix(w.text, "-") || w.isGlob() && !c.ended(i):
			t = max(t, ask(i, w))
		}
	}
	return t
}

// ended reports whether a word comes after the -- that ends the options.
func (c *Command) ended(i int) bool { return c.end > 0 && i > c.end }

func sameOption(pattern, written string, whole bool) bool {
	if whole && strings.HasPrefix(written, "-") {
		return wild.Covers(strings.TrimLeft(pattern, "-"), strings.TrimLeft(written, "-"))
	}
	return wild.Covers(pattern, written) || len(written) > 2 && strings.HasPrefix(written, "--") && strings.HasPrefix(pattern, written)
}

// hasLetter says whether w is a group of short options with that one among them.
func (w Word) hasLetter(letter rune) cond.Truth {
	group, dashed := strings.CutPrefix(w.head(), "-")
	rest := strings.TrimLeft(group, letters)
	switch {
	case dashed && strings.ContainsRune(group[:len(group)-len(rest)], letter):
		return cond.True
	case w.Known() || rest != "" || !w.may("-"+wild.Any):
		return cond.False
	case w.isGlob() && strings.Trim(strings.TrimPrefix(w.text, "-"), letters+wild.All+gaps) != "":
		return cond.False // A file such as -r.o would be refused as options.
	}
	return cond.Unknown
}
