package trial

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const masking = "{defaultAction: allow, holdAbove: 100, redact: [{tool: t}]}"

func TestFaultsInACallAreLocated(t *testing.T) {
	for text, want := range map[string]string{
		"{\n \"id\": \"🌙\", \"orign\": 1}":                         `2:13 unknown field "orign"`,
		"{\"cost\": 1,\n\"origin\": \"x\"}":                        "2:1 origin is unknown",
		"{\"cost\": -1,\n\"args\": []}":                            "2:1 args must be",
		"{\"id\": \"a\",\n\"tool\": \"a b\"}":                      "2:1 tool must be",
		"{\"tool\": \"t\",\n\"host\": {\"x\": 1}}":                 "2:1 host: unknown field",
		"{\"text\": \"a\",\n\"event\": \"x\"}":                     "2:1 event is unknown",
		"\n {\"args\": {}}":                                        "2:2 tool is missing",
		"\n[1]":                                                    "2:1 this is",
		"{\"tool\": \"t\",\n \"tool\": \"t\"}":                     `2:2 key "tool" is repeated`,
		"{\"tool\": \"t\",\n \"id\": \"a\nb\"}":                    "2:10 a string holds a raw control character",
		"{\"tool\": \"t\",\n \"args\": {":                          "2:11 the JSON ends before it is complete",
		"\ufeff{\"tool\": \"t\"}\n{\"tool\": \"t\"},\n":            "2:14 more text follows the step",
		"{\"tool\": \"t\"}\n\n{\"tool\": \"t\"\n{\"tool\": \"t\"}": "3:13 the JSON ends before it is complete",
		"{\"wait\": \"1h\"}\n {\"wait\": 5}":                       "2:3 a wait is a step",
		"{\"tool\": \"t\", \"outcome\": \"ok\"}":                   "1:15 outcome is unknown",
		strings.Repeat("x", limits.Bytes+1):                        "1:1 the file is longer than the limit",
	} {
		r := Run(masking, text)
		if len(r.Problems) == 0 || r.Steps[len(r.Steps)-1].Decision.Action != intent.Block {
			t.Fatalf("%.80q was taken", text)
		}
		p := r.Problems[0]
		if got := fmt.Sprintf("%d:%d %s", p.Line, p.Column, p.Message); p.In != inSession || p.Warning || !strings.HasPrefix(got, want) || strings.Contains(got, "one line") {
			t.Errorf("%.80q: got %s, want %s", text, got, want)
		}
	}
}

func TestASessionEndsAtAFaultOrItsLimit(t *testing.T) {
	const step = "{\"tool\": \"t\"}\n"
	if r := Run(masking, step+"{}\n"+step); len(r.Steps) != 2 || len(r.Problems) != 1 {
		t.Errorf("got %+v", r)
	}
	if r := Run(masking, strings.Repeat(step, 4000)); len(r.Steps) != maxSteps || len(r.Problems) != 1 || r.Problems[0].Line != maxSteps+1 {
		t.Errorf("got %d steps and %v", len(r.Steps), r.Problems)
	}
}

func TestAHeldCallDoesNotRun(t *testing.T) {
	r := Run("{hold: [{tool: a}], allow: [{tool: b, after: a}], budgets: {n: {limit: 2.5, per: day}}}",
		`{"tool": "a", "outcome": "succeeded"}`+"\n"+`{"tool": "b"}`)
	if r.Steps[1].Decision.Action != intent.Block || len(r.Problems) != 1 || !r.Problems[0].Warning ||
		!slices.Equal(r.Steps[0].Budgets, []Gauge{{"n", "0 of 2.5 per day", 0}}) {
		t.Errorf("got %+v", r)
	}
}

func TestWarningsLeaveTheDecision(t *testing.T) {
	r := Run("defaultAction: allow\nholdAbove: 101", "{\"tool\": \"t\",\n\t\"id\": \"é\u202e\"}")
	for i := range r.Problems {
		r.Problems[i].Message = ""
	}
	if want := []Problem{{inPolicy, true, 2, 12, ""}, {inSession, true, 2, 10, ""}}; !slices.Equal(r.Problems, want) || r.Steps[0].Decision.Action != intent.Allow {
		t.Errorf("got %+v", r)
	}
}

func TestPiecesMarkTheFindingsAndNoMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runes := rapid.SliceOfN(rapid.SampledFrom([]rune("aé日🌙")), 1, 40).Draw(t, "text")
		covered := make([]bool, len(runes))
		var findings []intent.Finding
		for _, start := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(0, len(runes)-1), 0, 5).Draw(t, "starts"))) {
			end := rapid.IntRange(start+1, len(runes)).Draw(t, "end")
			findings = append(findings, intent.Finding{Category: "pii", Start: len(string(runes[:start])), End: len(string(runes[:end]))})
			copy(covered[start:], slices.Repeat([]bool{true}, end-start))
		}
		var text []rune
		var marked []bool
		for _, piece := range pieces(string(runes), findings) {
			for _, r := range piece.Text {
				text, marked = append(text, r), append(marked, piece.Category != "")
			}
		}
		if !slices.Equal(text, runes) || !slices.Equal(marked, covered) {
			t.Fatalf("got %q, marked %v, want %v", text, marked, covered)
		}
	})
}

func TestALargeCallGivesASmallReport(t *testing.T) {
	long := strings.Repeat("日", 50_000)
	r := Run(masking, `{"tool":"t","args":{"long":"`+long+" a@b.example "+long+`","rows":[`+strings.Repeat(`"a@b.example",`, 5000)+`1]}}`).Steps[0]
	text, err := json.Marshal(r)
	testkit.Must(t, err)
	if len(text) > 3*maxText || len(r.Fields)+r.MoreFields != 5001 || !slices.Contains(r.Fields[0].Text, Piece{"a@b.example", "pii", false}) {
		t.Errorf("%d bytes, with %d fields and %d more; the first is %v", len(text), len(r.Fields), r.MoreFields, r.Fields[0])
	}
}

func FuzzRun(f *testing.F) {
	f.Add(masking, `{"tool":"t","payload":"\u202e a@b.example","args":{"a@b.example \u200b":"\u0000 a@b.example"}}`)
	f.Add(`hold: [{when: {"\u202e": 1}}]`, `{"tool":"t"}`)
	f.Add(`"\u202e": 1`, "\ufeff{\"\u202e\":")
	f.Add(masking, `{"event":"prompt","text":"\u202e a@b.example"}`)
	f.Add(`{remember: {r: {from: t, key: result.k, keep: {v: result.k}}}, budgets: {"\u202e": {limit: 0, per: day}}}`,
		`{"event":"result","tool":"t","data":{"k":"\u202e"}}`+"\n"+`{"wait":"1d"}`+"\n"+`{"tool":"t"}`)
	f.Fuzz(func(t *testing.T, policy, call string) {
		// A browser's strings reach Go as valid text.
		text, err := json.Marshal(Run(strings.ToValidUTF8(policy, "?"), strings.ToValidUTF8(call, "?")))
		testkit.Must(t, err)
		if strings.ContainsFunc(string(text), textio.Invisible) {
			t.Errorf("the report has an invisible character: %q", text)
		}
	})
}
