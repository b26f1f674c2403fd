package glob_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestIndexAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[ab]{0,5}`).Draw(t, "name")
		var index glob.Index
		var want []int
		for i, pattern := range rapid.SliceOfN(rapid.StringMatching(`[ab*]{0,5}`), 1, 40).Draw(t, "globs") {
			index.Add(glob.Glob(pattern), i)
			if regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(name) {
				want = append(want, i)
			}
		}
		if got := index.Find(name, nil); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
