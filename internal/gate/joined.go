package gate

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// Joined is the texts of a result that has several, and is reported as one event.
type Joined []string

// Text is the event's: prose, with each part on lines of its own.
func (j Joined) Text() string {
	var all strings.Builder
	all.WriteString(provenance.ProseMark)
	for _, part := range j {
		all.WriteString(part)
		all.WriteByte('\n')
	}
	return all.String()
}

// Mask returns the parts with an Observation's Masked, which are in order, applied. A mask that spans parts stands in each.
func (j Joined) Mask(spans []intent.Finding) []string {
	masked, start := make([]string, len(j)), len(provenance.ProseMark)
	var open []intent.Finding // those that have begun, by their places from this part's start
	for i, part := range j {
		for ; len(spans) > 0 && spans[0].Start < start+len(part); spans = spans[1:] {
			f := spans[0]
			f.Start, f.End = f.Start-start, f.End-start
			open = append(open, f)
		}
		masked[i] = detect.Redact(part, open)
		width := len(part) + 1
		start += width
		open = slices.DeleteFunc(open, func(f intent.Finding) bool { return f.End <= width })
		for k := range open {
			open[k].Start, open[k].End = 0, open[k].End-width
		}
	}
	return masked
}
