// Package paths works out which files a call names, and matches them against a policy's
// patterns. It does no I/O: what it knows of a machine comes from the call's host.
package paths

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/bridle/bridle/internal/base/wild"
)

// A Path is the names that lead from the top of the file system to a file. On Windows the
// first is the drive. Those from a shell's glob hold the wildcards of package wild.
type Path []string

// These names stand for any number of folders: all of them, or those without a leading dot.
const (
	Deep        = wild.Any + wild.Any
	deepVisible = wild.Star + wild.Star
)

// These first names stand for folders whose place the host has not told.
const (
	someRoot   = "\x04root"
	someHome   = "\x04home"
	someParent = "\x04above"
)

func (p Path) String() string { return "/" + strings.Join(p, "/") }

// start returns which of those p starts from, or "" if it starts from the top.
func (p Path) start() string {
	if len(p) > 0 && p[0][0] == someRoot[0] {
		return p[0]
	}
	return ""
}

// step returns p after one more name. It may change p.
func (p Path) step(name string) Path {
	switch {
	case name == "" || name == ".":
		return p
	case name != "..":
		return append(p, name)
	case len(p) == 1 && p.start() != "":
		return Path{someParent}
	case len(p) == 0 || len(p) == 1 && hasDrive(p[0]):
		return p
	}
	return p[:len(p)-1]
}

func clean(names []string) Path {
	p := make(Path, 0, len(names))
	for _, name := range names {
		p = p.step(name)
	}
	return p
}

func hasDrive(text string) bool {
	return len(text) >= 2 && text[1] == ':' && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z'
}

// folded returns p as the most lenient file system reads it: macOS ignores case and how
// accents are composed, and Windows also a stream's name and final dots and spaces.
func (p Path) folded() Path {
	out := make(Path, len(p))
	for i, name := range p {
		if file, _, _ := strings.Cut(name, ":"); file != "" && !wild.Has(name) && (i > 0 || !hasDrive(name)) {
			name = file
		}
		if bare := strings.TrimRight(name, ". "); bare != "" && !wild.Has(name) {
			name = bare
		}
		out[i] = strings.ToLower(strings.ToUpper(norm.NFC.String(name)))
	}
	return out
}

func isDeep(name string) bool { return name == Deep || name == deepVisible }

// covers reports whether pattern matches every file that p may be.
func covers(pattern, p Path) bool {
	return wild.Align(pattern, p, isDeep, nil, func(x, y string) bool { return isDeep(x) || !isDeep(y) && wild.Covers(x, y) })
}

// meet reports whether some file matches both.
func meet(a, b Path) bool { return wild.Align(a, b, isDeep, isDeep, wild.Meet) }

func (p Path) isGlob() bool { return slices.ContainsFunc(p, wild.Has) }

func (p Path) with(names ...string) Path { return slices.Concat(p, names) }

func (p Path) among(all []Path) bool {
	return slices.ContainsFunc(all, func(q Path) bool { return slices.Equal(p, q) })
}
