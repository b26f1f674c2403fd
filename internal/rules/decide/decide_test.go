package decide_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// given is a store in which people have signed whatever they are asked.
type given struct {
	*decide.Memory
	distrusted, replayed, frozen, overruled, overdrawn, redefined, approved bool
}

func (g given) Distrust(*decide.Judged) ([]string, error) {
	return map[bool][]string{true: {"it read a page"}}[g.distrusted], nil
}

func (g given) Released(*decide.Judged) (int64, intent.Outcome, error) {
	return map[bool]int64{true: 1}[g.replayed], "", nil
}

func (g given) Overdrawn(*decide.Judged, guard.Charge) string {
	return map[bool]string{true: "no room"}[g.overdrawn]
}

func (g given) Redefined(*decide.Judged) (jsonv.Value, error) {
	return map[bool]jsonv.Value{true: jsonv.NewString("new")}[g.redefined], nil
}

func (g given) Frozen(string) bool    { return g.frozen }
func (g given) Overruled() bool       { return g.overruled }
func (g given) Queue() decide.Queue   { return g }
func (g given) Pending() (int, error) { return 0, nil }
func (g given) Withheld() string      { return "" }

func (g given) Rejected(jsonv.Value) (id, why string) { return "", "" }

func (g given) Latest(jsonv.Value) (*intent.Approval, error) {
	return map[bool]*intent.Approval{true: {ID: "ap_1", Status: intent.Approved}}[g.approved], nil
}

func (g given) Under(decide.Terms) (intent.ApprovalStatus, []intent.Answer, error) {
	return intent.Approved, []intent.Answer{{By: "ann", Record: 1}}, nil
}

const policy = `
provenance: strict
tools: {"*": {destinations: [to]}, bound: {policy: absent}}
allow: [{tool: [allowed, masked, bound]}]
redact: [{tool: [masked, held]}]
hold: [{tool: [held, blocked]}]
block: [{tool: blocked}]
budgets: {all: {limit: 5, per: day}}`

var severity = []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block}

// Every combination of facts is tried, on a call of each sort.
func TestFactsOnlyTightenAndNothingLiftsABlock(t *testing.T) {
	p, err := guard.Load(guard.Source{Text: strings.NewReader(policy)})
	testkit.Must(t, err)
	empty := decide.Alone(p)
	for tool, alone := range map[string]intent.Action{
		"allowed": intent.Allow, "masked": intent.Redact, "held": intent.Hold, "blocked": intent.Block, "bound": intent.Block, "other": intent.Block,
	} {
		j := empty.Judge(&call.Call{Tool: tool, Payload: "card 4242 4242 4242 4242", IdempotencyKey: "k"}, nil)
		for bits := range 1 << 7 {
			on := func(bit int) bool { return bits>>bit&1 == 1 }
			g := given{empty, on(0), on(1), on(2), on(3), on(4), on(5), on(6)}
			ruling, effects, err := decide.Decide(j, g)
			testkit.Must(t, err)
			want := alone
			if (g.distrusted || g.redefined) && slices.Index(severity, want) < slices.Index(severity, intent.Hold) {
				want = intent.Hold
			}
			if g.replayed || g.frozen || g.overruled || g.overdrawn {
				want = intent.Block
			}
			spent := want == intent.Hold && g.approved
			if spent {
				want = map[bool]intent.Action{true: intent.Allow, false: intent.Redact}[tool == "allowed"]
			}
			released := ruling.Released()
			if ruling.Action != want || effects.Spend != spent || (effects.Ask != nil) != (want == intent.Hold) ||
				(effects.Charges != nil) != released || effects.UseKey != released || effects.AcceptTool != (released && g.redefined) {
				t.Errorf("%s with %07b: got %s with %+v, want %s", tool, bits, ruling.Action, effects, want)
			}
		}
	}
}
