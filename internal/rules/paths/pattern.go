package paths

import (
	"errors"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
)

// An Anchor is the folder that a pattern starts from.
type Anchor uint8

// The anchors.
const (
	Root Anchor = iota
	Home
	Top
	// Temporary is any temporary folder. It is for patterns that grant.
	Temporary
)

// A Pattern is one entry of a rule's `touches`.
type Pattern struct {
	Text   string
	Anchor Anchor
	// Up counts the leading "..".
	Up int
	// Names have wild.Any for *, and are Deep for **.
	Names  Path
	folded Path
}

// ParsePattern reads a pattern. Its errors say how to mend it.
func ParsePattern(text string) (Pattern, error) {
	p := Pattern{Text: text}
	names, absolute := split(text, hasDrive(text))
	switch {
	case text == "" || wild.Reserved(text) || len(text) > MaxBytes || len(names) > maxNames:
		return p, errors.New("write a path such as src/**")
	case strings.Contains(text, `\`) && !hasDrive(text):
		return p, errors.New("separate folders with /, on Windows too")
	case strings.ContainsAny(text, "?{}") || text[0] == '!':
		return p, errors.New("* and ** are the wildcards; use a list for several patterns, and a block rule for exceptions")
	case names[0] == "$TMP":
		p.Anchor, names = Temporary, names[1:]
	case text[0] == '$' || text[0] == '%' || text[0] == '~' && names[0] != "~":
		return p, errors.New("variables and users' names are not expanded; begin with ~/ for the home folder, or $TMP/ for the temporary ones")
	case absolute:
		p.Anchor = Top
	case names[0] == "~":
		p.Anchor, names = Home, names[1:]
	}
	if strings.HasSuffix(text, "/") && text != "/" {
		names = append(names, "**")
	}
	for _, name := range names {
		if err := p.add(name); err != nil {
			return p, err
		}
	}
	p.folded = p.Names.folded()
	return p, nil
}

func (p *Pattern) add(name string) error {
	before, after, deep := strings.Cut(name, "**")
	switch {
	case name == ".." && p.Names.isGlob():
		return errors.New("it has .. after a wildcard; name the folder itself")
	case name == ".." && p.Anchor == Temporary:
		return errors.New("it has .. after $TMP, which is several folders; name the folder itself")
	case name == ".." && len(p.Names) == 0:
		p.Up++
	case !deep:
		p.Names = p.Names.step(strings.ReplaceAll(name, "*", wild.Any))
	case before != "" && after != "" || strings.HasPrefix(after, "*"):
		return errors.New("** stands for whole folders; write it between slashes, as in src/**/*.go")
	case before != "":
		p.Names = append(p.Names, strings.ReplaceAll(before+"*", "*", wild.Any), Deep)
	default:
		p.Names = append(p.Names, Deep)
		if after != "" {
			return p.add("*" + after)
		}
	}
	return nil
}

// floats reports whether the pattern names something at any depth. A rule that restricts then
// applies outside the project too. By itself, ** is the project.
func (p Pattern) floats() bool {
	return strings.HasPrefix(p.Text, "**") && len(p.Names) > 1
}

func (f *Frame) base(p Pattern) Path {
	base := [...]Path{Root: f.root, Home: f.home, Top: nil, Temporary: nil}[p.Anchor]
	for range p.Up {
		base = base.step("..")
	}
	return base
}

// Grants reports whether every file that a place may be matches one of the patterns, exactly
// as they are spelled.
func (f *Frame) Grants(patterns []Pattern, place Place) bool {
	for _, file := range slices.Concat(place.Real, place.linked) {
		if !slices.ContainsFunc(patterns, func(p Pattern) bool {
			if p.Anchor == Temporary {
				names, ok := f.inTemporary(file)
				return ok && covers(p.Names, names)
			}
			whole := f.base(p).with(p.Names...)
			return covers(whole, file) && (file.start() == "" || whole.start() != "" && file.start() != someParent)
		}) {
			return false
		}
	}
	return !place.Lost && len(place.Real) > 0
}

// InProject reports whether a place is the root or lies in it.
func (f *Frame) InProject(place Place) bool { return f.Grants([]Pattern{{Names: Path{Deep}}}, place) }

// Within returns the names that lead from the root to a file in the project.
func (f *Frame) Within(file Path) Path { return file[len(f.root):] }

// Covers reports whether p is sure to grant every file that q does.
func (p Pattern) Covers(q Pattern) bool {
	return p.Anchor == q.Anchor && p.Up == q.Up && covers(p.Names, q.Names)
}

// Restricts reports whether p, in a rule that restricts, is sure to match wherever q does. Covering
// is not enough. A path from an unknown folder may match by its names: b/c does a/b/**, and not a/**.
// So may a folder on the way to a zone, which is the same for both if p has no wildcard before its last name.
func (p Pattern) Restricts(q Pattern) bool {
	if !p.Covers(q) || !covers(p.folded, q.folded) || p.floats() != q.floats() {
		return false
	}
	for _, narrow := range q.folded.tails() {
		if !slices.ContainsFunc(p.folded.tails(), func(wide Path) bool { return covers(wide, narrow) }) {
			return false
		}
	}
	return p.floats() || slices.Equal(p.Names, q.Names) || !p.Names[:max(0, len(p.Names)-1)].isGlob()
}
