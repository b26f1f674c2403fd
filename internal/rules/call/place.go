package call

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A place is the last step of a path. Hits share the steps that they have in common, so
// their memory does not grow with their depth.
type place struct {
	parent *place
	step   jsonv.Step
	// shown is the step's key with whatever was found in it masked.
	shown string
}

// A trail is the places on the way to the latest hit.
type trail struct {
	part   string
	places []*place
}

func (t *trail) to(part string, path []jsonv.Step) (p *place) {
	if part != t.part {
		*t = trail{part: part}
	}
	for i, step := range path {
		if i == len(t.places) || t.places[i].step != step {
			t.places = append(t.places[:i], &place{p, step, step.Key})
		}
		p = t.places[i]
	}
	return p
}

func (h Hit) places() []*place {
	var places []*place
	for p := h.place; p != nil; p = p.parent {
		places = append(places, p)
	}
	slices.Reverse(places)
	return places
}

// Path is the text's place inside its Part.
func (h Hit) Path() []jsonv.Step {
	var path []jsonv.Step
	for _, p := range h.places() {
		path = append(path, p.step)
	}
	return path
}

const maxField = 200

// Field names the text's place, as in "rows[2].email", and holds nothing that was found.
func (h Hit) Field() string {
	var name strings.Builder
	if h.Part != "args" {
		name.WriteString(h.Part)
	}
	for _, p := range h.places() {
		if p.step.Index >= 0 {
			name.WriteString("[" + strconv.Itoa(p.step.Index) + "]")
			continue
		}
		if name.Len() > 0 {
			name.WriteByte('.')
		}
		name.WriteString(textio.Clip(p.shown, maxField))
	}
	return textio.Clip(name.String(), maxField)
}

// maxFindings keeps an answer from being many times the size of its call.
const maxFindings = 1000

// Findings lists what hits hold, with their fields. Past maxFindings it adds just one of each new kind.
func Findings(hits []Hit) []detect.Finding {
	all, listed := []detect.Finding{}, map[string]bool{}
	for _, hit := range hits {
		for _, f := range hit.Findings {
			if len(all) < maxFindings || !listed[f.Kind] {
				f.Field, listed[f.Kind] = hit.Field(), true
				all = append(all, f)
			}
		}
	}
	return all
}
