package widen

import (
	"testing"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/rules/guard"
)

func TestEachKindHasASampleOfItAlone(t *testing.T) {
	for _, h := range guard.Hazards {
		for _, kind := range detect.Kinds(h.Name) {
			if found := detect.Inspect(sampleOf(kind)); len(found) != 1 || found[0].Kind != kind {
				t.Errorf("%s: %v", kind, found)
			}
		}
	}
}
