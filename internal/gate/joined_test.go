package gate

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
)

// Each part must be masked as if the spans had been found in it alone.
func TestMasksGoBackIntoTheirParts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		parts := make(Joined, random.IntN(6))
		for i := range parts {
			parts[i] = "abcdef"[:random.IntN(7)]
		}
		spans := make([]intent.Finding, random.IntN(4))
		for i := range spans {
			start := random.IntN(len(parts.Text()))
			spans[i] = intent.Finding{Category: detect.Secret, Kind: "k", Start: start, End: start + 1 + random.IntN(12)}
		}
		call.SortFindings(spans)
		for i, got := range parts.Mask(spans) {
			start := len(parts[:i].Text())
			var own []intent.Finding
			for _, f := range spans {
				f.Start, f.End = f.Start-start, f.End-start
				own = append(own, f)
			}
			if want := detect.Redact(parts[i], own); got != want || !strings.HasPrefix(parts.Text()[start:], parts[i]) {
				t.Fatalf("part %d of %q with %v is %q, and not %q", i, parts, spans, got, want)
			}
		}
	}
}
