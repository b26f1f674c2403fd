package recall_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/recall"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type chat struct {
	policy *guard.Policy
	kept   recall.Map
}

func newChat(t testkit.T) chat {
	policy, err := guard.Load(guard.Source{Text: strings.NewReader(`
remember: {orders: {from: lookup, key: result.id, keep: {total: result.total}}}
allow: [{tool: refund, when: "args.order in seen.orders"}]`)})
	testkit.Must(t, err)
	return chat{policy, recall.Map{}}
}

func (c chat) open() *recall.Session {
	return recall.Open(c.kept, c.policy, time.Unix(1e9, 0), recall.Watch{ID: 1, Missed: func() bool { return false }})
}

func (c chat) show(text string) {
	s := c.open()
	s.Learn(c.policy.Remember(&call.Event{Kind: intent.Result, Tool: "lookup", Text: text}, strings.ToUpper))
	s.Save()
}

func (c chat) ask(about cond.Topic, key string) jsonv.Value {
	return c.open().Recall(cond.Question{About: about, Name: "orders", Signature: c.policy.Tables[0].Signature, Key: key})
}

func TestWhatIsBlankedIsUnknownAndNeverSomethingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, erased := newChat(t), newChat(t)
		for range 8 {
			text := fmt.Sprintf(`{"id":"o%d","total":%d}`, rapid.IntRange(0, 2).Draw(t, "id"), rapid.IntRange(0, 9).Draw(t, "total"))
			whole.show(text)
			erased.show(text)
			if rapid.Bool().Draw(t, "blanks") {
				erased.kept[rapid.SampledFrom(slices.DeleteFunc(slices.Sorted(maps.Keys(erased.kept)), isHead)).Draw(t, "name")] = nil
			}
			for key, about := range map[string]cond.Topic{"": cond.Keys, "o0": cond.Entry, "o1": cond.Entry, "o3": cond.Entry} {
				want, got := whole.ask(about, key), erased.ask(about, key)
				if want.Kind == jsonv.Missing || got.Kind != jsonv.Missing && string(got.Canonical()) != string(want.Canonical()) {
					t.Fatalf("%s %s is %s, and was %s", about, key, got.Canonical(), want.Canonical())
				}
			}
		}
	})
}

func isHead(name string) bool { return name == "head" }

func TestWhatIsPastALimitIsUnknown(t *testing.T) {
	c := newChat(t)
	for i := range 1001 {
		if i == 1000 && len(c.ask(cond.Keys, "").Items()) != 1000 {
			t.Error("1,000 keys are not listed")
		}
		c.show(fmt.Sprintf(`{"id":"o%d","total":1}`, i))
	}
	if c.ask(cond.Keys, "").Kind != jsonv.Missing || c.ask(cond.Entry, "o1000").Kind != jsonv.Object || c.ask(cond.Entry, "none").Kind != jsonv.Null {
		t.Error("past 1,000 keys, the list alone must be unknown")
	}
	c.show(`{"id":"o1","total":"` + strings.Repeat("x ", 8<<10) + `"}`)
	if c.ask(cond.Entry, "o1").Kind != jsonv.Missing {
		t.Error("an entry that was too large left the earlier one standing")
	}
}

func TestAnAmbiguousResultLeavesNoEntryStanding(t *testing.T) {
	for _, text := range []string{
		`{"id":"o1","total":1,"total":2}`, `{"id":"o1","ID":"o1"}`, `{"id":"o1","id.kind":"x"}`, `{"id":"o1","total":2,"Total":3}`,
		`{"id":123456789012345678901}`, `{"id":"o1","total":123456789012345678901}`, `{"id":"o1","total":1.00000000000000000001}`,
		`{"id":"o1","total":{"net":2,"Net":3}}`, `{"id":"o1","total":[123456789012345678901]}`,
	} {
		c := newChat(t)
		c.show(`{"id":"o1","total":1}`)
		c.show(text)
		if got := c.ask(cond.Entry, "o1"); got.Kind != jsonv.Missing {
			t.Errorf("after %s the entry is %s", text, got.Canonical())
		}
	}
}
