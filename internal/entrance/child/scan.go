package child

import (
	"context"
	"slices"
	"unicode/utf16"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
)

// A scanning asks for the detectors alone. Offsets count as the parent's strings do: in code points, or in UTF-16.
type scanning struct {
	Text   string `json:"text"`
	UTF16  bool   `json:"utf16"`
	Redact bool   `json:"redact"`
	// Findings, if not nil, are used in place of the detectors'.
	Findings *[]detect.Finding `json:"findings"`
}

type scanned struct {
	Findings []detect.Finding `json:"findings"`
	Text     string           `json:"text"`
}

func (c *child) scan(_ context.Context, in scanning) (out scanned, _ error) {
	if limit := c.Defaults.Limits.Bytes; len(in.Text) > limit {
		return out, refusal.New(intent.CodeTooLarge, "the text is %v; split it, or raise BRIDLE_MAX_BYTES", textio.TooLongError(limit))
	}
	starts := in.starts()
	if in.Findings == nil {
		out.Findings = detect.Inspect(in.Text)
	} else {
		out.Findings = moved(*in.Findings, func(index int) int { return starts[min(max(index, 0), len(starts)-1)] })
	}
	if in.Redact {
		return scanned{Text: detect.Redact(in.Text, out.Findings)}, nil
	}
	out.Findings = moved(out.Findings, func(offset int) int {
		index, _ := slices.BinarySearch(starts, offset)
		return index
	})
	return out, nil
}

// starts gives the byte at which each of the parent's indexes falls, and then the end.
func (in scanning) starts() []int {
	starts := make([]int, 0, len(in.Text)+1)
	for offset, r := range in.Text {
		starts = append(starts, offset)
		if in.UTF16 && utf16.RuneLen(r) == 2 {
			starts = append(starts, offset)
		}
	}
	return append(starts, len(in.Text))
}

func moved(findings []detect.Finding, to func(int) int) []detect.Finding {
	for i, f := range findings {
		findings[i].Start, findings[i].End = to(f.Start), to(f.End)
	}
	return findings
}
