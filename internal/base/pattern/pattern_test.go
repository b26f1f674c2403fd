package pattern_test

import (
	"fmt"
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/pattern"
)

var limits = intent.Limits{}.OrDefault()

func draw(rng *rand.Rand, depth int) string {
	if depth == 0 {
		return []string{"a", "word", `\pL`, "[a-z]", ".", "^", ""}[rng.IntN(7)]
	}
	shapes := []string{"%s%s", "%s|%s", "(%s)*%s", "(?:%s)+%s", "(%s){0,7}%s", "(?:%s){3,}%s", "(?:%s){0,}%s", "(?:%s){5}%s"}
	return fmt.Sprintf(shapes[rng.IntN(len(shapes))], draw(rng, depth-1), draw(rng, rng.IntN(depth)))
}

func TestSizeBoundsTheProgram(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text := draw(rng, rng.IntN(4))
		size, err := pattern.Size(text, limits)
		if err != nil {
			t.Fatal(err)
		}
		tree, _ := syntax.Parse(text, syntax.Perl)
		// Every program has a step that fails and one that matches.
		if program, err := syntax.Compile(tree.Simplify()); err != nil || len(program.Inst)-2 > size {
			t.Fatalf("%s has size %d, and compiles to %v (%v)", text, size, program, err)
		}
	}
}

func TestASetCountsEachPatternOnce(t *testing.T) {
	set, large := pattern.NewSet(limits), strings.Repeat("a{1000}", 300)
	for range 3 {
		if _, err := set.Compile(large); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := set.Compile(large + "b"); err == nil || !strings.Contains(err.Error(), "limit of 1048576") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsSlowToReadCounts(t *testing.T) {
	for text, fits := range map[string]int{
		`(?i)[` + strings.Repeat(`B-\x{1e942}`, 60) + `]`:    1,
		`(?si:[` + strings.Repeat("B-\U0001e942", 70) + `])`: 0,
		`[` + strings.Repeat(`\pL`, 900) + `]`:               2,
	} {
		set := pattern.NewSet(limits)
		for i := range fits + 1 {
			if _, err := set.Compile(fmt.Sprint(text, i)); (err == nil) != (i < fits) {
				t.Errorf("%.20s, number %d: got %v", text, i+1, err)
			}
		}
	}
	for _, text := range []string{`(?i)^[a-zа-я-]+-$`, `(?i)a-`, `(?P<id>[B-\x{1e942}])`} {
		if size, err := pattern.Size(text, limits); err != nil || size > 200 {
			t.Errorf("%s has size %d (%v)", text, size, err)
		}
	}
}
