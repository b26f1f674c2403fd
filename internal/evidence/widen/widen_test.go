package widen_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func parse(text string) (*policyset.Item, error) {
	return policyset.Read("policy", strings.NewReader(text), "", intent.Limits{}.OrDefault())
}

func read(t testkit.T, text string) *policyset.Item {
	t.Helper()
	it, err := parse(text)
	testkit.Must(t, err)
	return it
}

func compare(old, next *policyset.Item, beside ...*policyset.Item) widen.Answer {
	return widen.Compare(old, next, beside, replay.Player(context.Background(), beside))
}

func expect(t *testing.T, got widen.Answer, want, part string) {
	t.Helper()
	if whole := got.Why + " " + string(got.Example.Literal()); got.Widens != want || !strings.Contains(whole, part) {
		t.Errorf("got %s: %.600s\nwant %s: %s", got.Widens, whole, want, part)
	}
}

// In each case, a line that starts with - is in the old version alone and one with + in the new.
// The last line has the answer with a part of its reason or example, and then the answer for the reverse.
func TestCases(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/cases.txtar")
	testkit.Must(t, err)
	for _, c := range archive.Files {
		t.Run(c.Name, func(t *testing.T) {
			var old, next string
			lines := strings.Split(strings.TrimSpace(string(c.Data)), "\n")
			for _, line := range lines[:len(lines)-1] {
				if line[0] != '+' {
					old += strings.TrimPrefix(line, "-") + "\n"
				}
				if line[0] != '-' {
					next += strings.TrimPrefix(line, "+") + "\n"
				}
			}
			forth, back, _ := strings.Cut(lines[len(lines)-1], " | back: ")
			want, part, _ := strings.Cut(forth, " ")
			expect(t, compare(read(t, old), read(t, next)), want, part)
			expect(t, compare(read(t, next), read(t, old)), back, "")
			expect(t, compare(read(t, old), read(t, old)), widen.No, "")
		})
	}
}

func TestHavingNoPolicyBlocksEverything(t *testing.T) {
	expect(t, compare(nil, read(t, "hold: [{tool: pay}]")), widen.Yes, "from block to hold")
	expect(t, compare(nil, read(t, "block: [{tool: pay}]")), widen.No, "")
	expect(t, compare(nil, read(t, approving)), widen.Yes, "")
	expect(t, compare(read(t, approving), read(t, "agent: a")), widen.Unknown, "one kind")
}

const approving = `{policyId: pay, policyVersion: "1", schemaVersion: "1.0.0", signalsSchema: {ok: boolean},
  approvalSignals: {ok: {resourceId: target}},
  rules: [{id: a, condition: {fact: ok, operator: is_true}, outcome: {action: approve, reason: signed}}]}`

func TestWhatIsInEffectBesideCounts(t *testing.T) {
	blocks, silent := read(t, "{agent: a, block: [{tool: pay}]}"), read(t, "agent: a")
	expect(t, compare(blocks, silent), widen.No, "")
	connector := read(t, "{action: pay, policy: pay, url: 'https://pay.test'}")
	if got := compare(blocks, silent, connector, read(t, approving)); got.Widens == widen.No {
		t.Error("a connector's tool needs no allow rule")
	}
	expect(t, compare(read(t, "agent: a*"), silent, read(t, "{name: rest, agent: '*', defaultAction: allow}")), widen.Unknown, "policy rest")
}

func TestWorkIsLimited(t *testing.T) {
	const form = "allow: [{tool: t, when: {s: {matches: 'a.{%d}$'}}}]"
	expect(t, compare(read(t, fmt.Sprintf(form, 40)), read(t, fmt.Sprintf(form, 41))), widen.Unknown, "work limit")
}

// BenchmarkOneRuleInAThousand changes one rule in three ways. The rules are for a tool each, for globs, or all for one tool.
func BenchmarkOneRuleInAThousand(b *testing.B) {
	for name, rule := range map[string]func(i int) string{
		"tools": func(i int) string { return fmt.Sprintf("tool: service%d.call", i) },
		"globs": func(i int) string { return fmt.Sprintf("tool: %q", fmt.Sprintf([]string{"s%d.*", "*.op%d"}[i%2], i)) },
		"numbers": func(i int) string {
			return fmt.Sprintf("tool: pay, when: {n: {gt: %d, lt: %d}, to: a%d}", 10*i, 10*i+5, i)
		},
		"arguments": func(i int) string { return fmt.Sprintf("tool: pay, when: {a%d: {exists: true, gt: %d}}", i, i) },
		"hosts":     func(i int) string { return fmt.Sprintf("tool: pay, sendsTo: '*.h%d.test'", i) },
	} {
		policy := func(limit int) *policyset.Item {
			lists := make([]string, 3)
			for i := range 998 {
				lists[i%3] += "{" + rule(i) + "},"
			}
			return read(b, fmt.Sprintf("{allow: [%s {%s when: {amount: {lt: %d}}}], hold: [%s], block: [%s {when: {amount: {exists: true, gt: 150}}}]}",
				lists[0], map[bool]string{true: "tool: pay,"}[strings.Contains(rule(0), "pay")], limit, lists[1], lists[2]))
		}
		for change, limits := range map[string][2]int{"wider": {100, 200}, "narrower": {200, 100}, "blocked anyway": {200, 300}} {
			pair, want := [2]*policyset.Item{policy(limits[0]), policy(limits[1])}, map[bool]string{true: widen.Yes, false: widen.No}[change == "wider"]
			b.Run(name+"/"+change, func(b *testing.B) {
				for b.Loop() {
					if got := compare(pair[0], pair[1]); got.Widens != want {
						b.Fatal(got.Why)
					}
				}
			})
		}
	}
}
