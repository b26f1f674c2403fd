package detect_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bridle/bridle/detect"
)

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
	alnum  = lower + upper + digits
	url64  = alnum + "-_"
	std64  = alnum + "+/"
	hex    = digits + "abcdef"
)

// draw returns n random characters of an alphabet.
func draw(rng *rand.Rand, alphabet string, n int) string {
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(out)
}

// found returns the findings of one category, each as "kind=text".
func found(category, field, text string) []string {
	return listed(category, text, detect.InspectField(field, text))
}

func listed(category, text string, findings []detect.Finding) []string {
	var out []string
	for _, f := range findings {
		if f.Category == category {
			out = append(out, f.Kind+"="+text[f.Start:f.End])
		}
	}
	return out
}

// expect checks that the findings of one category are exactly want.
func expect(t *testing.T, category, field, text string, want ...string) {
	t.Helper()
	if got := found(category, field, text); !slices.Equal(got, want) {
		t.Errorf("field %q, text %q:\n got %q\nwant %q", field, text, got, want)
	}
}
