package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
)

func (r *reader) findOperands(c *Command) {
	p, from := c.program, c.place.folders
	c.Folders = r.files(Word{text: "."}, from, File{})
	like := File{Effect: p.effect, Deep: p.effect == Removes || p.recursive == "*" || c.gives(p.recursive)}
	if c.Name == "git" && c.gives("-n --dry-run --cached") {
		like = File{}
	}
	var whole []Word
	pattern, hasTarget := c.patternAt(), false
	for i, w := range c.Words {
		like.Word = i
		switch {
		case i == 0 || p.fileless || c.roles[i] == inner || isStream(w.text) || c.excludes(i):
		case (c.roles[i] == text || i == pattern) && !w.Splits():
		case len(c.subcommands) == 1 && i == c.subcommands[0] && w.Known():
		case strings.HasPrefix(w.text, "-") && c.roles[i] != operand && !w.splits:
			r.addParts(c, w, like)
		default:
			whole = append(whole, w)
			hasTarget = hasTarget || i > pattern && (c.roles[i] != operand || c.ended(i))
			if p.copies && i == len(c.Words)-1 && !c.gives("-t --target-directory") {
				like.Effect, like.Deep = Receives, false
			}
			c.Operands = append(c.Operands, r.files(w, from, like)...)
			r.addParts(c, w, like)
		}
	}
	r.addFilters(c)
	switch {
	case p.copies && len(whole) > 1:
		r.addCopies(c, whole)
	case len(whole) == 0 && c.Name == "git" && like.Effect == Removes, !hasTarget && p.searches && like.Deep: // It works on its folder.
		c.Operands = append(c.Operands, r.files(Word{text: "."}, from, like)...)
	}
}

// With a value attached, these leave files out, whatever the program.
const excluding = "--exclude --exclude-dir --exclude-path --exclude-pattern --ignore --ignore-dir --ignore-glob --ignore-pattern --hide"

// excludes reports whether the word at a place names files just to leave them out.
func (c *Command) excludes(at int) bool {
	w, before := c.Words[at], c.Words[at-1]
	name, value, attached := strings.Cut(w.head(), "=")
	switch {
	case w.splits || c.ended(at) && c.Name != "git" || strings.Contains(value, "@"):
		return false
	case c.Name == "git":
		return strings.HasPrefix(w.text, ":!") || strings.HasPrefix(w.text, ":^") || strings.HasPrefix(w.text, ":(exclude") ||
			attached && name == "--exclude" && !c.ended(at)
	case attached && has(excluding, name), c.Name == "rg" && attached && has(c.program.filters, name) && strings.HasPrefix(value, "!"):
		return true
	case c.Name == "zip" && !strings.HasPrefix(w.text, "-") && w.text != "@": // Its -x takes all the words up to the next option.
		for before = w; at > 0 && !before.splits && !strings.HasPrefix(before.text, "-") && before.text != "@"; at-- {
			before = c.Words[at-1]
		}
		return has("-x --exclude", before.text)
	}
	return c.Name == "rg" && has(c.program.filters, before.text) && strings.HasPrefix(w.text, "!")
}

// addFilters adds the globs by which the program itself picks files.
func (r *reader) addFilters(c *Command) {
	add := func(w Word, at int) {
		if !w.Known() || at >= len(c.Words) || c.roles[at] == text || c.excludes(at) || strings.HasPrefix(w.text, "!") {
			return
		}
		for _, glob := range paths.Picked(w.text) {
			c.Operands = append(c.Operands, r.files(Word{text: glob}, c.place.folders, File{Effect: Reads, Word: at})...)
		}
	}
	if c.program.filters != "" {
		for _, o := range c.Options() {
			if has(c.program.filters, o.Name) {
				add(o.Value, o.Place)
			}
		}
	}
	for i := c.end + 1; c.Name == "git" && c.end > 0 && i < len(c.Words); i++ {
		add(c.Words[i], i)
	}
}

// gives reports whether the command is known to have one of the options.
func (c *Command) gives(options string) bool {
	return slices.ContainsFunc(strings.Fields(options), func(o string) bool { return o != "*" && c.hasOption(o) == cond.True })
}

// patternAt returns the place of the pattern that a program such as grep searches for, or -1.
func (c *Command) patternAt() int {
	if !c.program.searches || c.gives("-e -f --regexp --expression --file --files --from-file") {
		return -1
	}
	for i, w := range c.Words {
		switch _, takes := c.program.lookup(w.text); {
		case i == 0 || slices.Contains(c.subcommands, i) || c.subcommands != nil && i < c.subcommands[0]:
		case c.roles[i] == text || c.roles[i] == operand: // Options' values.
		case !w.Known() && w.may("-"+wild.Any) || strings.HasPrefix(w.text, "--") && !strings.Contains(w.text, "=") && takes == cond.Unknown:
			return -1 // The word after it may be a file.
		case !strings.HasPrefix(w.text, "-"):
			return i
		}
	}
	return -1
}

// addParts adds the paths that may lie within a word, as in --file=x, -fx, if=x, @x and HEAD:x.
func (r *reader) addParts(c *Command, w Word, like File) {
	add := func(part Word) {
		like.Effect, like.Deep = 0, false
		if c.program.effect == Reads {
			like.Effect = Reads
		}
		if !isStream(part.text) {
			c.Operands = append(c.Operands, r.files(part, c.place.folders, like)...)
		}
	}
	if name, _, valued := strings.Cut(w.text, "="); valued && !strings.ContainsAny(name, " \n") {
		add(w.from(len(name) + 1))
	} else if _, settled := w.Code(); strings.HasPrefix(w.text, "-") && !settled {
		add(Word{text: gap})
	}
	like.Guessed = true
	if strings.HasPrefix(w.text, "-") && !strings.HasPrefix(w.text, "--") {
		end := len(w.text) - len(strings.TrimLeft(w.text[1:], letters))
		for i := 2; i <= min(end, 5) && i < len(w.text); i++ {
			if part := w.from(i); i == end || strings.Trim(part.text, letters) != "" || len(part.text) > 3 {
				add(part)
			}
		}
	}
	const separators = "=@:,;<"
	if strings.ContainsAny(w.text, separators) && !strings.ContainsAny(w.text, " \n") && !strings.Contains(w.text, "://") {
		for part := range strings.FieldsFuncSeq(w.text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			add(Word{text: part}.from(0))
		}
	}
}

// addCopies adds the files that copying or moving into a folder would replace.
func (r *reader) addCopies(c *Command, operands []Word) {
	into, sources := operands[len(operands)-1], operands[:len(operands)-1]
	if c.gives("-t --target-directory") {
		into, sources = operands[0], operands[1:]
	}
	if c.Name == "rsync" && c.gives("--del --delete --delete-before --delete-during --delete-after") {
		c.Operands = append(c.Operands, r.files(into, c.place.folders, File{Effect: Removes, Guessed: true})...)
	}
	for _, source := range sources {
		if name := path.Base(source.text); strings.Trim(name, "./") != "" && strings.Trim(name, wild.All) != "" {
			target := Word{text: into.text + "/" + name, home: into.home}
			c.Operands = append(c.Operands, r.files(target, c.place.folders, File{Effect: Removes, Guessed: true})...)
		}
	}
}
