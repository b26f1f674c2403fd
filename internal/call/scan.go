package call

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/textio"
)

// A Hit is one text of a call in which the detectors found something.
type Hit struct {
	// Part is the intent's field that holds the text, and Path its place inside that.
	Part  string
	Path  []jsonv.Step
	IsKey bool
	Text  string
	// Findings are in order of their start, with Field set.
	Findings []detect.Finding
	ordinal  int // among all the texts of the call
}

// Carried reports whether the text reaches the tool, as a label such as the session does not.
func (h Hit) Carried() bool {
	return h.Part == "args" || h.Part == "payload" || h.Part == "destination" || h.Part == "target"
}

// maxField keeps a decision linear in its call, however long and deep the keys are.
const maxField = 200

// Scan runs the detectors on every key, string and number of c.
func (c *Call) Scan() []Hit {
	var hits []Hit
	var masked []string // the keys on the way to the current text, as they may be shown
	c.rewrite(func(ordinal int, part string, path []jsonv.Step, text string, isKey bool) string {
		var found []detect.Finding
		if isKey {
			found = detect.Inspect(text)
			masked = slices.Grow(masked, len(path))[:len(path)]
			masked[len(path)-1] = detect.Redact(text, found)
		} else {
			found = detect.InspectField(nearestKey(path), text)
		}
		if len(found) > 0 {
			name := fieldName(part, path, masked)
			for i := range found {
				found[i].Field = name
			}
			hits = append(hits, Hit{part, slices.Clone(path), isKey, text, found, ordinal})
		}
		return text
	})
	return hits
}

func nearestKey(path []jsonv.Step) string {
	for _, step := range slices.Backward(path) {
		if step.Index < 0 {
			// The end of a name says most, and a long one is not read again for each element.
			return step.Key[max(0, len(step.Key)-MaxName):]
		}
	}
	return ""
}

func fieldName(part string, path []jsonv.Step, masked []string) string {
	var name strings.Builder
	if part != "args" {
		name.WriteString(part)
	}
	for i := 0; i < len(path) && name.Len() <= maxField; i++ {
		if path[i].Index >= 0 {
			name.WriteString("[" + strconv.Itoa(path[i].Index) + "]")
			continue
		}
		if name.Len() > 0 {
			name.WriteByte('.')
		}
		name.WriteString(textio.Clip(masked[i], maxField))
	}
	return textio.Clip(name.String(), maxField)
}

// Replace returns a copy of c in which the text of each hit is what replace makes of it.
// The hits come from c.Scan, in its order; some may have been left out.
func (c *Call) Replace(hits []Hit, replace func(Hit) string) *Call {
	return c.rewrite(func(ordinal int, _ string, _ []jsonv.Step, text string, _ bool) string {
		if len(hits) > 0 && hits[0].ordinal == ordinal {
			text, hits = replace(hits[0]), hits[1:]
		}
		return text
	})
}

// rewrite is the one walk over a call's free text, so every user numbers it alike.
func (c *Call) rewrite(visit func(ordinal int, part string, path []jsonv.Step, text string, isKey bool) string) *Call {
	out, ordinal := *c, 0
	for _, f := range out.fields() {
		each := func(path []jsonv.Step, text string, isKey bool) string {
			ordinal++
			return visit(ordinal, f.name, path, text, isKey)
		}
		switch {
		case f.name == "agent" || f.name == "tool" || f.name == "origin": // checked on input
		case f.text != nil && *f.text != "":
			*f.text = each(nil, *f.text, false)
		case f.kind == jsonv.Object:
			*f.value = f.value.Rewrite(each)
		}
	}
	return &out
}
