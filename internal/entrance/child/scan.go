package child

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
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
	if err := c.withinLimit(len(in.Text)); err != nil {
		return out, err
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

func (c *child) withinLimit(size int) error {
	if limit := c.Defaults.Limits.Bytes; size > limit {
		return refusal.New(intent.CodeTooLarge, "the text is %v; split it, or raise BRIDLE_MAX_BYTES", textio.TooLongError(limit))
	}
	return nil
}

// score gives the risk of a call under a policy that says nothing of its tool. It keeps no record.
func (c *child) score(ctx context.Context, text jsontext.Value) (intent.Risk, error) {
	v, err := c.value(text)
	if err != nil {
		return intent.Risk{}, refusal.BadInput(err)
	}
	scored, err := call.Decode(v)
	if err != nil {
		return intent.Risk{}, refusal.BadInput(err)
	}
	policy, err := guard.Load(guard.Source{Text: strings.NewReader("{}"), Limits: c.Defaults.Limits})
	if err != nil {
		return intent.Risk{}, err
	}
	empty, err := core.Open(ctx, core.Config{Access: core.DryRun, Policy: policy})
	if err != nil {
		return intent.Risk{}, err
	}
	d, err := empty.Submit(ctx, scored).Wait()
	return d.Risk, errors.Join(err, empty.Close())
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
