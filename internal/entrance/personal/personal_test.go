package personal_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const base = `
defaultAction: %s
holdAbove: 40
provenance: balanced
tools:
  Bash: {shell: command}
  mail: {destinations: [to]}
allow: [{runs: [ls]}, {tool: [mail, note, paid, shell.run]}]
hold: [{id: push, runs: [git push], approver: lead}, {tool: mail, sendsTo: external}]
block: [{tool: note, carrying: pii}]
budgets: {spend: {tool: paid, limit: 0.5, per: day}}
`

var calls = []intent.Intent{
	{Tool: "other"},
	{Tool: "other", Args: []byte(`{"line":"ls"}`)},
	{Tool: "other", Agent: "stranger"},
	{Tool: "Bash", Args: []byte(`{"command":"make"}`)},
	{Tool: "Bash", Args: []byte(`{"command":"ls"}`)},
	{Tool: "Bash", Args: []byte(`{"command":"git push"}`)},
	{Tool: "mail", Args: []byte(`{"to":"a@elsewhere.example"}`)},
	{Tool: "note", Args: []byte(`{"text":"a@elsewhere.example"}`)},
	{Tool: "paid"},
	{Tool: "shell.run", Reversible: new(false)},
}

// loosening are additions that free one of the calls under one of the defaults, once they are trusted.
var loosening = []string{
	`defaultAction: allow`,
	`defaultAction: hold`,
	`mode: observe`,
	`holdAbove: 100`,
	`allow: [{tool: other}]`,
	`hold: [{tool: other}]`,
	`hold: [{tool: other, expires: 30d}]`,
	`internal: [elsewhere.example]`,
	`waive: [{tool: note, field: text, kind: pii}]`,
	`tools: {other: {shell: line}}`,
	`tools: {note: {destinations: [text]}}`,
	`tools: {shell.run: {class: harmless}}`,
	`tools: {paid: {cost: 0}}`,
	`budgets: {spend: {limit: 100}}`,
}

// others loosen what none of these calls shows, or nothing.
var others = []string{
	`provenance: "off"`, `provenance: strict`, `agent: stranger`, `name: x`, `holdAbove: 10`, `defaultAction: block`, `mode: enforce`,
	`block: [{runs: [ls]}]`, `block: [{id: push, touches: ["**/x"]}]`, `hold: [{runs: [ls|make], approver: anybody}]`,
	`redact: [{tool: mail, carrying: pii}]`, `tools: {mail: {results: trusted, ignore: [subject]}}`, `allow:`,
}

type setup struct {
	personal.Files
	edited map[string][]byte
}

func newSetup(t testing.TB, fallback, additions string) setup {
	dir := t.TempDir()
	f := personal.FilesOf(project.Personal(filepath.Join(dir, "personal")), dir)
	s := setup{f, map[string][]byte{f.Base: fmt.Appendf(nil, base, fallback)}}
	if additions != "" {
		s.edited[f.Project] = []byte(additions)
	}
	return s
}

func (s setup) policy(t testkit.T) *guard.Policy {
	p, err := s.InEffect(intent.Limits{}.OrDefault(), s.edited)
	testkit.Must(t, err)
	return p
}

func (s setup) trust(t testkit.T) {
	p, err := s.Load(intent.Limits{}.OrDefault(), s.edited)
	testkit.Must(t, err)
	testkit.Must(t, p.Trust())
}

// frees reports whether some call gets a less severe answer from the second policy, a weaker approval or a longer one.
func frees(t testkit.T, before, after *guard.Policy) bool {
	order := []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block}
	return slices.ContainsFunc(calls, func(in intent.Intent) bool {
		c, err := call.New(in, before.Limits)
		testkit.Must(t, err)
		var rulings [2]guard.Ruling
		for i, p := range []*guard.Policy{before, after} {
			store := decide.Alone(p)
			rulings[i], _, err = decide.Decide(store.Judge(c, nil), store)
			testkit.Must(t, err)
		}
		was, is := rulings[0].Answer(), rulings[1].Answer()
		if was.Action == intent.Hold && is.Action == intent.Hold {
			lost := func(need intent.Requirement) bool { return need.Role != "" && !slices.Contains(is.Requires, need) }
			return rulings[1].Expires > rulings[0].Expires || slices.ContainsFunc(was.Requires, lost)
		}
		return slices.Index(order, is.Action) < slices.Index(order, was.Action)
	})
}

func TestWhatLoosensCountsOnlyOnceItIsTrusted(t *testing.T) {
	for _, additions := range loosening {
		freed := false
		for _, fallback := range []string{"allow", "hold", "block"} {
			alone, s := newSetup(t, fallback, "").policy(t), newSetup(t, fallback, additions)
			if frees(t, alone, s.policy(t)) {
				t.Errorf("%s loosens a default of %s, untrusted", additions, fallback)
			}
			s.trust(t)
			freed = freed || frees(t, alone, s.policy(t))
		}
		if !freed {
			t.Errorf("%s frees no call when it is trusted", additions)
		}
	}
}

func TestNoMixOfUntrustedAdditionsLoosens(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		fallback := rapid.SampledFrom([]string{"allow", "hold", "block"}).Draw(r, "default")
		key := func(line string) string { return strings.Split(line, ":")[0] }
		lines := rapid.SliceOfNDistinct(rapid.SampledFrom(slices.Concat(loosening, others)), 1, 6, key).Draw(r, "additions")
		alone, p := newSetup(t, fallback, "").policy(r), newSetup(t, fallback, strings.Join(lines, "\n")).policy(r)
		if frees(r, alone, p) || p.Provenance == "off" || p.Agent != alone.Agent || len(p.Tools) != len(alone.Tools) {
			r.Fatalf("it is looser:\n%s", p.Content)
		}
	})
}

func TestWhatTightensNeedsNoTrust(t *testing.T) {
	for _, additions := range []string{`block: [{runs: [ls]}]`, `hold: [{runs: [ls]}]`, `defaultAction: block`, `holdAbove: 0`} {
		s := newSetup(t, "hold", additions)
		if p, _ := s.Load(intent.Limits{}.OrDefault(), s.edited); p.Waiting != nil || !frees(t, s.policy(t), newSetup(t, "hold", "").policy(t)) {
			t.Errorf("%s does not count", additions)
		}
	}
}

func TestARuleIsNeverDroppedForWantOfTrust(t *testing.T) {
	s := newSetup(t, "hold", "tools: {save: {paths: [to]}}\nblock: [{tool: save, touches: [keys/**]}]")
	if _, err := s.InEffect(intent.Limits{}.OrDefault(), s.edited); err == nil || !strings.Contains(err.Error(), "bridle trust") {
		t.Errorf("got %v", err)
	}
	s.trust(t)
	s.policy(t)
}

func TestTakingOutTheLastExceptionUndoesIt(t *testing.T) {
	s := newSetup(t, "hold", "")
	s.edited[s.Exceptions] = []byte("allow:\nhold:\n  - id: push\n    unless:\n")
	if p := s.policy(t); p.Digest != newSetup(t, "hold", "").policy(t).Digest {
		t.Errorf("it is not the policy alone:\n%s", p.Content)
	}
}
