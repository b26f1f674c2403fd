package paths

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
)

// maxFilters bounds how far a filter's braces are multiplied out.
const maxFilters = 64

// Picked returns paths and globs for the files that a search filter is aimed at, such as .env* or *.{key,pem}.
// A plain path has none, and nor has a filter that takes every file. One for an ending stands for the file of just
// that name, since otherwise *.go would be taken to pick .env.go.
func Picked(filter string) (picked []string) {
	if !strings.ContainsAny(filter, "*?{") && !strings.Contains(path.Base(filter), "[") {
		return nil
	}
	for _, glob := range Globs(filter) {
		folder, name := path.Split(glob)
		if wild.Has(folder) {
			folder = ""
		}
		switch ending := strings.TrimLeft(name, wild.Any); {
		case strings.Trim(name, wild.Any) == "" || name == wild.Any+"."+wild.Any:
		case ending != name && !wild.Has(ending):
			picked = append(picked, folder+ending, folder+"."+strings.TrimPrefix(ending, "."))
		default:
			picked = append(picked, folder+name, folder+strings.TrimRight(name, wild.Any))
		}
	}
	return slices.Compact(picked)
}

// Globs returns what a text stands for as a program's own glob, in which a wildcard matches a leading dot too. A plain path has none.
func Globs(text string) []string {
	if !strings.ContainsAny(text, "*?[{") || len(text) > MaxBytes {
		return nil
	}
	globs := []string{text}
	for i := 0; i < len(globs); {
		before, after, closed := strings.Cut(globs[i], "}")
		open := strings.LastIndex(before, "{")
		if !closed || open < 0 {
			globs[i] = filterWildcards(globs[i])
			i++
			continue
		}
		var spelled []string
		for choice := range strings.SplitSeq(before[open+1:], ",") {
			spelled = append(spelled, before[:open]+choice+after)
		}
		if len(globs)+len(spelled) > maxFilters {
			return []string{"." + wild.Any} // It may be any file, and hidden ones matter most.
		}
		globs = slices.Replace(globs, i, i+1, spelled...)
	}
	return globs
}

func filterWildcards(text string) string {
	for {
		before, rest, _ := strings.Cut(text, "[")
		set, after, closed := strings.Cut(rest, "]")
		if !closed {
			return strings.NewReplacer("*", wild.Any, "?", wild.Any, `\`, "").Replace(text)
		}
		if len(set) != 1 {
			set = "?"
		}
		text = before + set + after
	}
}

// Floats reports whether the zone names something at any depth.
func (z Zone) Floats() bool { return len(z.names) > 1 && isDeep(z.names[0]) }

// Picks is Has for a glob that is aimed at the zone, and false for one that would take in its files by chance alone.
// For **/*.pem, *.p* is aimed and test_* is not: it would match as well if the zone's files were called something else.
func (z Zone) Picks(p Place) (t cond.Truth) {
	renamed := z.renamed()
	for _, file := range p.sure {
		has := z.has(file)
		if has != cond.Unknown || !file.isGlob() || renamed.has(file) == cond.False ||
			z.bare().has(file) != cond.False && renamed.bare().has(file) == cond.False {
			t = max(t, has)
		}
	}
	return max(t, z.Has(Place{maybe: p.maybe}))
}

// bare returns the zone without the wildcards that end its last name.
func (z Zone) bare() Zone {
	if last := len(z.names) - 1; last >= 0 && hasText(z.names[last]) {
		z.names = z.names[:last].with(strings.TrimRight(z.names[last], wild.Any))
	}
	return z
}

// renamed returns the zone with other letters for the first word of its last name, and for any dot before that.
func (z Zone) renamed() Zone {
	z.names = slices.Clone(z.names)
	for i, name := range slices.Backward(z.names) {
		if !hasText(name) {
			continue
		}
		letters, begun := []rune(name), false
		for j, r := range letters {
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r)
			if begun && !inWord {
				break
			}
			begun = inWord
			if !wild.Has(string(r)) {
				letters[j] = unicode.ReplacementChar
			}
		}
		z.names[i] = string(letters)
		break
	}
	return z
}

var shownWildcards = strings.NewReplacer(wild.Any, "*", wild.Star, "*", wild.One, "?")

// Shown writes a path's wildcards as a shell does.
func Shown(path string) string { return shownWildcards.Replace(path) }
