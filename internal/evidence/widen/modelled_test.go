package widen

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

// Between them, these policies set every field that there is.
const (
	fullGuard = `
edition: 2
name: full
description: Every setting
mode: observe
holdAbove: 101
internal: [a.test]
tools:
  pay: {class: payments, reversible: false, cost: 2, destinations: to, targets: id, results: trusted, shell: c, paths: p, ignore: note}
  web: {results: untrusted, policy: pay, signals: {amount: amount}, readOnly: true}
  drop: {readOnly: false, askedWith: delet}
hold:
  - {id: a, reason: b, tool: pay, when: {n: 1}, origin: user, sendsTo: external, carrying: pii, escalatesTo: payments,
     runs: ls, does: reads, touches: a, unless: {runs: ls}, approver: lead, quorum: 2, expires: 1h,
     context: {plan: trial}, after: {tool: web, succeeded: true}, sameSession: true}
remember: {orders: {from: web, key: result.id, keep: {total: result.total}}}
budgets: {b: {tool: pay, sum: amount, limit: 1, per: day, by: user, over: hold, approver: lead}, t: {of: tokens, limit: 1, per: day}}
waive: [{tool: pay, field: to, kind: email}]
results: [{id: r, tool: web, carrying: pii, action: withhold, reason: b}]
detectors:
  badge: {category: pii, pattern: B}
  person: {category: pii, url: "http://a.test", api: presidio, entities: PERSON, tool: web}`

	fullAction = `{policyId: pay, policyVersion: "1", schemaVersion: "1.0.0", description: Every setting, signalsSchema: {ok: boolean},
  boundSignals: {amount: parameters.amount}, unboundSignalReasons: {note: prose},
  approvalSignals: {ok: {resourceId: target, value: parameters.amount, approver: lead}},
  rules: [{id: a, condition: {fact: ok, operator: is_true}, outcome: {action: approve, reason: signed}}]}`
)

func load(t *testing.T, text string) *policyset.Item {
	t.Helper()
	it, err := policyset.Read("policy", strings.NewReader(text), "", intent.Limits{}.OrDefault())
	testkit.Must(t, err)
	return it
}

func noEngine(*policyset.Item, []jsonv.Value, time.Time) (intent.Decision, error) {
	return intent.Decision{}, errors.New("there is no engine")
}

// addFields lists the fields of root, and of each struct of its package that it holds.
func addFields(all map[reflect.Type][]string, root reflect.Type) {
	all[root] = []string{}
	for field := range root.Fields() {
		all[root] = append(all[root], field.Name)
		inner := field.Type
		for inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner.PkgPath() == root.PkgPath() && all[inner] == nil {
			addFields(all, inner)
		}
	}
}

// Each field in turn plays one that was added to the language, and not to the analysis.
func TestAFieldThatIsNotModelledPreventsAProof(t *testing.T) {
	listed := modelledFields
	t.Cleanup(func() { modelledFields = listed })
	for root, full := range map[reflect.Type]*policyset.Item{
		reflect.TypeFor[guard.Policy](): load(t, fullGuard), reflect.TypeFor[action.Policy](): load(t, fullAction),
	} {
		all := map[reflect.Type][]string{}
		addFields(all, root)
		modelledFields = all
		if got := Compare(full, full, nil, noEngine); got.Widens != No {
			t.Fatalf("with every field of %s modelled, got %s: %s", root, got.Widens, got.Why)
		}
		for holder, fields := range all {
			for i, field := range fields {
				modelledFields = maps.Clone(all)
				modelledFields[holder] = slices.Delete(slices.Clone(fields), i, i+1)
				name := holder.Name() + "." + field
				if got := Compare(full, full, nil, noEngine); got.Widens != Unknown || !strings.Contains(got.Why, name) {
					t.Errorf("without %s, got %s; if the field is new, set it in this test's policy", name, got.Widens)
				}
			}
		}
	}
}

func TestAFieldCountsInEitherVersionIfItIsSet(t *testing.T) {
	listed, rule := modelledFields, reflect.TypeFor[guard.Rule]()
	t.Cleanup(func() { modelledFields = listed })
	modelledFields = maps.Clone(listed)
	modelledFields[rule] = slices.DeleteFunc(slices.Clone(listed[rule]), func(name string) bool { return name == "Origins" })
	with, without := load(t, "block: [{tool: a, origin: user}]"), load(t, "block: [{tool: a}]")
	for i, c := range []struct {
		old, next *policyset.Item
		want      string
	}{{with, without, Unknown}, {without, with, Unknown}, {nil, with, Unknown}, {without, without, No}, {nil, without, No}} {
		if got := Compare(c.old, c.next, nil, noEngine); got.Widens != c.want {
			t.Errorf("pair %d: got %s, want %s", i, got.Widens, c.want)
		}
	}
}

func TestAConditionThatIsNotModelledPreventsAProof(t *testing.T) {
	old, next := load(t, "allow: [{tool: a, when: {n: 1}}]"), load(t, "allow: [{tool: a, when: {n: 2}}]")
	for _, it := range []*policyset.Item{old, next} {
		it.Guard.Rules[0].When = cond.Func(func(intent.Intent) (bool, error) { return true, nil })
	}
	if got := Compare(old, next, nil, noEngine); got.Widens != Unknown {
		t.Errorf("got %s", got.Widens)
	}
}
