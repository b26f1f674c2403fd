package trial

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Report is all that the page shows. Its texts have no invisible character but line feeds,
// and its size is bounded. web/report.js declares the same types.
type Report struct {
	Problems []Problem `json:"problems"`
	// Steps is empty if the policy does not load.
	Steps []Step `json:"steps"`
}

// A Step is what came of one call, event or wait.
type Step struct {
	// Kind is "call", "wait", or the kind of an event. What cannot be read is a call, which is blocked.
	Kind     string `json:"kind"`
	Line     int    `json:"line"`
	LastLine int    `json:"lastLine"`
	Tool     string `json:"tool"`
	// Brief is the start of its arguments or its text.
	Brief string `json:"brief"`
	// Answer is the line that the command prints with --json. A wait has none.
	Answer string `json:"answer"`
	// Decision is nil but for a call.
	Decision *Decision `json:"decision"`
	// Notes explain a decision with the values that its rules read, or say what an event means for later calls.
	Notes []string `json:"notes"`
	// Budgets are those that apply to a call, as they stand after it.
	Budgets []Gauge `json:"budgets"`
	// Shown is what the model gets in a result's place, if the policy changes that.
	Shown  string  `json:"shown"`
	Fields []Field `json:"fields"`
	// MoreFields counts the fields with findings that are left out.
	MoreFields int `json:"moreFields"`
}

// A Gauge is how much of a budget is used: in words, and as a share from 0 to 1.
type Gauge struct {
	Name  string  `json:"name"`
	Text  string  `json:"text"`
	Share float64 `json:"share"`
}

// A Decision is an intent.Decision as it is shown.
type Decision struct {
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
	maxBrief = 200      // bytes of a step's line in the list
	maxItems = 50       // entries of a list
)

func decisionOf(d intent.Decision, policy *guard.Policy) *Decision {
	v := &Decision{
		Action: d.Action, WouldHave: d.WouldHave, Code: d.Code, Reasons: list(d.Reasons), Rules: list(d.Rules),
		Risk: d.Risk, HoldAbove: policy.HoldAbove, Payload: textio.VisibleLines(clip(d.Payload, maxText)),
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

func brief(text string) string { return textio.Visible(textio.Clip(text, maxBrief)) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s (cut short, from %d bytes)", textio.Clip(text, limit), len(text))
}

// A Field is a text in which something was found.
type Field struct {
	Name string `json:"name"`
	// IsKey says that the text is the field's name, and not its value.
	IsKey bool    `json:"isKey"`
	Kinds []Kind  `json:"kinds"`
	Text  []Piece `json:"text"`
	// More counts the findings that are not marked.
	More int `json:"more"`
}

// A Kind is a sort of finding.
type Kind struct {
	Category string `json:"category"`
	Name     string `json:"name"`
}

// A Piece is a run of text. The page gets these and no offsets, which count bytes where it does not.
type Piece struct {
	Text string `json:"text"`
	// Category is that of the innermost finding over the text, or empty.
	Category string `json:"category"`
	// Gap says that a long run's middle is left out after Text.
	Gap bool `json:"gap"`
}

// margin is how many bytes are kept at each end of a long run.
const margin = 160

func (s *Step) mark(hits []call.Hit) {
	for _, hit := range hits {
		switch {
		case len(hit.Findings) == 0:
		case len(s.Fields) == maxItems:
			s.MoreFields++
		default:
			s.Fields = append(s.Fields, fieldOf(hit))
		}
	}
}

func fieldOf(hit call.Hit) Field {
	marked := hit.Findings[:min(len(hit.Findings), maxItems)]
	f := Field{Name: textio.Visible(hit.Field()), IsKey: hit.IsKey, Text: pieces(hit.Text, marked), More: len(hit.Findings) - len(marked)}
	for _, found := range hit.Findings {
		if kind := (Kind{found.Category, found.Kind}); !slices.Contains(f.Kinds, kind) {
			f.Kinds = append(f.Kinds, kind)
		}
	}
	return f
}

// pieces cuts text at both ends of every finding. They are in order of their start, and may overlap.
func pieces(text string, findings []intent.Finding) (all []Piece) {
	cuts := []int{len(text)}
	for _, f := range findings {
		cuts = append(cuts, f.Start, f.End)
	}
	slices.Sort(cuts)
	start := 0
	for _, end := range cuts {
		category, run := "", text[start:end]
		for _, f := range findings {
			if f.Start <= start && end <= f.End {
				category = f.Category
			}
		}
		if len(run) > 3*margin {
			all = append(all, Piece{textio.VisibleLines(strings.ToValidUTF8(run[:margin], "")), category, true})
			run = strings.ToValidUTF8(run[len(run)-margin:], "")
		}
		start = end
		if run != "" {
			all = append(all, Piece{textio.VisibleLines(run), category, false})
		}
	}
	return all
}
