package detect

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestEachKindHasASampleOfItAlone(t *testing.T) {
	for _, category := range []string{Secret, PII, Code, Injection} {
		for _, kind := range Kinds(category) {
			if found := Inspect(Sample(kind)); len(found) != 1 || found[0].Kind != kind {
				t.Errorf("%s: %v in %q", kind, found, Sample(kind))
			}
		}
	}
	if text := Sample("secret"); text != "" {
		t.Errorf("a category has the sample %q", text)
	}
}

// No shape may be shadowed by another, or lose its end. One that must look random may fail to now and then.
func TestEveryShapeIsFoundWhole(t *testing.T) {
	const draws = 40
	rng := rand.New(rand.NewPCG(23, 24))
	formats, missed := slices.Collect(tokenFormats()), 0
	for _, f := range formats {
		misses := 0
		for i := range draws {
			token := f.sample(rng)
			before := []string{"Try ", "API_TOKEN=", `{"note":"a\n`, "https://api.test/?q="}[i%4]
			if strings.HasSuffix(f.keyword, "/") || f.keyword == "|" {
				before = "https://"
			}
			found := slices.DeleteFunc(Inspect(before+token+" now."), func(f Finding) bool { return f.Category != Secret })
			if len(found) != 1 || found[0].Kind != f.kind || found[0].End != len(before+token) {
				misses++
			}
		}
		if misses > 0 && !f.mustBeRandom || misses > 2 {
			t.Errorf("%s %s%s%s: %d of %d missed", f.kind, f.head, f.keyword, f.tail, misses, draws)
		}
		missed += misses
	}
	t.Logf("%d of %d tokens missed, in %d shapes", missed, draws*len(formats), len(formats))
}

func TestEveryCueNamesItsFormat(t *testing.T) {
	rng := rand.New(rand.NewPCG(25, 26))
	for i := range idFormats {
		f := &idFormats[i]
		for shape := range strings.SplitSeq(f.shapes, ",") {
			for cue := range strings.FieldsSeq(f.cues) {
				id := f.sample(shape, rng)
				for _, c := range [][2]string{{"", "Her " + cue + " number is " + id + "."}, {"holder_" + cue, id}} {
					// Two countries may share a cue and a shape.
					found := InspectField(c[0], c[1])
					if len(found) != 1 || c[1][found[0].Start:found[0].End] != id || !sharesCue(found[0].Kind, cue) {
						t.Errorf("%s: %v in %q", f.kind, found, c)
					}
				}
			}
		}
	}
}

func sharesCue(kind, cue string) bool {
	return slices.ContainsFunc(idFormats[:], func(f idFormat) bool { return f.kind == kind && slices.Contains(strings.Fields(f.cues), cue) })
}
