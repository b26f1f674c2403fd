package regular_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/evidence/widen/regular"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var expressions = []string{`^a`, `b$`, `\bk\b`, `(?i)^k+$`, `(?m)^b$`, `a.b`, `(?s)a.b`, `^(ab|é)*$`, `[^a]\B`, `^$`, `a{2,3}`, `\pL\d`, `^a|b`}

func TestEveryTextIsInOneOfTheClasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s regular.Splitter
		var tests []func(string) bool
		for i := range rapid.IntRange(1, 5).Draw(t, "patterns") {
			switch label := fmt.Sprint(i); rapid.IntRange(0, 5).Draw(t, "sort") {
			case 0:
				n := rapid.IntRange(0, 3).Draw(t, "length")
				s.Longer(label, n)
				tests = append(tests, func(text string) bool { return utf8.RuneCountInString(text) > n })
			case 1, 2:
				re := regexp.MustCompile(rapid.SampledFrom(expressions).Draw(t, "expression"))
				s.Regexp(regular.Plain, label, re)
				tests = append(tests, re.MatchString)
			case 3:
				g := glob.Glob(rapid.StringOfN(rapid.RuneFrom([]rune("ab*")), 0, 4, -1).Draw(t, "front"))
				s.Front(label, " k", regular.Pieces(g)...)
				tests = append(tests, func(text string) bool { return g.Match(text[:strings.IndexAny(text+" ", " k")]) })
			default:
				g := glob.Glob(rapid.StringOfN(rapid.RuneFrom([]rune("ab*é")), 0, 4, -1).Draw(t, "glob"))
				s.Glob(regular.Plain, label, regular.Pieces(g)...)
				tests = append(tests, g.Match)
			}
		}
		class := func(text string) (key string) {
			for _, test := range tests {
				key += fmt.Sprint(test(text))
			}
			return key
		}
		work, classes := 1<<30, map[string]bool{}
		for text := range s.Classes(&work) {
			if classes[class(text)] {
				t.Fatalf("%q repeats a class", text)
			}
			classes[class(text)] = true
		}
		for _, text := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aabbké\u212a \n1")), 0, 6, -1), 100, 100).Draw(t, "texts") {
			if !classes[class(text)] {
				t.Fatalf("%q is in no class", text)
			}
		}
	})
}

func TestOnlyTextsWithinAndInFocusCount(t *testing.T) {
	var s regular.Splitter
	s.Regexp(regular.Within, "", regexp.MustCompile(`^[a-z.]+$`))
	s.Glob(regular.Focus, "", "db.", "")
	for _, g := range []string{"db.read", "mail.*", "*.drop", "*!"} {
		s.Glob(regular.Plain, g, regular.Pieces(g)...)
	}
	work := 1 << 20
	if got := strings.Join(slices.Sorted(s.Classes(&work)), " "); got != "db. db.drop db.read" {
		t.Error(got)
	}
}
