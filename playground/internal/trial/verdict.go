package trial

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Verdict is a decision as it is shown.
type Verdict struct {
	Action    intent.Action        `json:"action"`
	WouldHave intent.Action        `json:"wouldHave"`
	Code      string               `json:"code"`
	Reasons   []string             `json:"reasons"`
	Rules     []string             `json:"rules"`
	Requires  []intent.Requirement `json:"requires"`
	Risk      intent.Risk          `json:"risk"`
	HoldAbove int                  `json:"holdAbove"`
	// Args is indented JSON. It stays text, since JavaScript would round its large integers.
	Args    string `json:"args"`
	Payload string `json:"payload"`
}

// The worker does the judging, but the page must lay out what comes of it. These bound that.
const (
	maxText  = 64 << 10 // bytes of an answer, arguments or payload
	maxLine  = 2 << 10  // bytes of a reason
	maxItems = 50       // entries of a list
)

func verdictOf(d intent.Decision, policy *guard.Policy) *Verdict {
	v := &Verdict{
		Action: d.Action, WouldHave: d.WouldHave, Code: d.Code, Reasons: list(d.Reasons), Rules: list(d.Rules),
		Risk: d.Risk, HoldAbove: policy.HoldAbove, Payload: visibleLines(clip(d.Payload, maxText)),
	}
	for _, need := range d.Requires {
		v.Requires = append(v.Requires, intent.Requirement{Role: textio.Visible(need.Role), Quorum: need.Quorum})
	}
	args := jsontext.Value(slices.Clone(textio.VisibleJSON(d.Args)))
	_ = args.Indent(jsontext.WithIndent("  ")) // It fails if there are none.
	v.Args = clip(string(args), maxText)
	return v
}

func printed[T intent.Decision | intent.Observation](answer T) string {
	text, _ := json.Marshal(answer, jsontext.AllowInvalidUTF8(true)) // Its one raw value is our own JSON.
	return clip(string(textio.VisibleJSON(text)), maxText)
}

func list(texts []string) (shown []string) {
	for _, text := range texts[:min(len(texts), maxItems)] {
		shown = append(shown, textio.Visible(clip(text, maxLine)))
	}
	if len(texts) > maxItems {
		shown = append(shown, fmt.Sprintf("and %d more", len(texts)-maxItems))
	}
	return shown
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s (cut short, from %d bytes)", textio.Clip(text, limit), len(text))
}

func visibleLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = textio.Visible(line)
	}
	return strings.Join(lines, "\n")
}
