package shell

import (
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
)

// A gap stands, in a word, for text that only running the line would reveal. Two kinds have
// a likely value: the home folder and the current one.
const (
	gap     = "\x00"
	homeGap = "\x05"
	hereGap = "\x06"
	gaps    = gap + homeGap + hereGap
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits
)

// A Word is an argument after quotes, escapes and braces are dealt with.
type Word struct {
	// text may have gaps, and wildcards if it is a glob.
	text string
	// unmatched is what a glob with brackets stays as if it matches no file.
	unmatched string
	// splits says that it may become any number of words, with any text.
	splits bool
	// home says that its leading ~ is expanded.
	home bool
	// numeric says that it is or assigns a number, and listed that it stands for the names that some command prints, which may be none.
	numeric, listed bool
}

// anyWords stands for arguments of which nothing is known.
var anyWords = Word{text: gap, splits: true}

// Known reports whether the word's text is settled before the line runs.
func (w Word) Known() bool { return !w.splits && !wild.Reserved(w.text) }

var shown = strings.NewReplacer(gap, "$?", homeGap, "$HOME", hereGap, "$PWD", wild.Any, "*", wild.Star, "*", wild.One, "?")

// String is the text of a known word. In any other, $? and the like stand for what is unknown.
func (w Word) String() string { return shown.Replace(w.text) }

// Splits reports whether the word may become several words, as a glob may, or none. Those after it may then be at other places.
func (w Word) Splits() bool { return w.splits || w.isGlob() }

func (w Word) isGlob() bool { return wild.Has(w.text) }

var widened = strings.NewReplacer(gap, wild.Any, homeGap, "/"+wild.Any, hereGap, wild.Any, wild.Star, wild.Any)

// may reports whether w could be, or expand to, a word that matches a pattern of package wild.
func (w Word) may(pattern string) bool {
	if w.Known() {
		return wild.Covers(pattern, w.text)
	}
	return w.splits || wild.Meet(pattern, widened.Replace(w.text)) || w.unmatched != "" && wild.Meet(pattern, widened.Replace(w.unmatched))
}

// head is the text before anything unknown.
func (w Word) head() string {
	if i := strings.IndexAny(w.text, gaps+wild.All); i >= 0 {
		return w.text[:i]
	}
	return w.text
}

// from returns the end of w, as a program that takes the word apart sees it.
func (w Word) from(i int) Word {
	return Word{text: w.text[i:], splits: w.splits, home: strings.HasPrefix(w.text[i:], "~")}
}

// paths returns the word as paths, in which a leading ~ is a home folder.
func (w Word) paths() []string {
	paths := []string{w.text}
	if w.unmatched != "" {
		paths = append(paths, w.unmatched)
	}
	for i, path := range paths {
		if !w.home && strings.HasPrefix(path, "~") {
			paths[i] = "./" + path
		}
	}
	return paths
}

// programName returns the name by which rules know the program that w runs, or "" if that is unknown.
func (w Word) programName() string {
	name := baseName(w.text)
	if w.Splits() || wild.Reserved(name) || w.home && name == w.text {
		return ""
	}
	if name == "" {
		return "/" // It runs nothing.
	}
	return name
}

// baseName ignores case and a Windows ending, as some systems do, and the = by which zsh looks a program up.
func baseName(path string) string {
	name := strings.ToLower(strings.TrimPrefix(path[strings.LastIndexAny(path, `/\`)+1:], "="))
	for _, ending := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, ending)
	}
	return name
}

// joined returns words as one, the way that eval and ssh join them.
func joined(words []Word) Word {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return Word{text: strings.Join(texts, " ")}
}
