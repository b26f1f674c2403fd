package guard_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	decision "github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func load(t testkit.T, text string) *guard.Policy {
	t.Helper()
	p, err := guard.Load(guard.Source{Name: "p.yaml", Text: strings.NewReader(text)})
	testkit.Must(t, err)
	return p
}

func parse(t testkit.T, p *guard.Policy, line string) *call.Call {
	t.Helper()
	v, err := call.ParseJSON([]byte(line), 64)
	testkit.Must(t, err)
	c, err := call.Decode(v)
	testkit.Must(t, err)
	if c.Agent == "" {
		c.Agent = decision.Alone(p).Set.DefaultAgent()
	}
	return c
}

func decide(t testkit.T, p *guard.Policy, line string) intent.Decision {
	t.Helper()
	c := parse(t, p, line)
	v := p.Inspect(c, p.Detect(c, c.Scan(), nil)).Decide()
	return v.Answer()
}

// archives yields each pair of files in a folder of archives: a policy, then what is expected of it.
func archives(t *testing.T, dir string, run func(t *testing.T, policy string, expected []string)) {
	paths, _ := filepath.Glob(filepath.Join("testdata", dir, "*.txtar"))
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		testkit.Must(t, err)
		for pair := range slices.Chunk(archive.Files, 2) {
			t.Run(filepath.Base(path)+"/"+pair[0].Name, func(t *testing.T) {
				run(t, string(pair[0].Data), strings.Split(strings.TrimSpace(string(pair[1].Data)), "\n"))
			})
		}
	}
}

// Each line is an action and a call, then after " => " any texts that the decision's JSON must hold.
func TestDecide(t *testing.T) {
	archives(t, "decide", func(t *testing.T, policy string, lines []string) {
		p := load(t, policy)
		for _, line := range lines {
			parts := strings.Split(strings.ReplaceAll(line, "$TOKEN", testkit.Token()), " => ")
			action, in, _ := strings.Cut(parts[0], " ")
			d := decide(t, p, in)
			text, err := json.Marshal(d)
			testkit.Must(t, err)
			missing := slices.ContainsFunc(parts[1:], func(want string) bool { return !bytes.Contains(text, []byte(want)) })
			if string(d.Action) != action || missing || bytes.Contains(text, []byte(testkit.Token())) {
				t.Errorf("%s\ngot %s", line, text)
			}
		}
	})
}

// Each line is the start of one problem, in order.
func TestRefuse(t *testing.T) {
	archives(t, "refuse", func(t *testing.T, policy string, want []string) {
		_, err := guard.Load(guard.Source{Name: "p.yaml", Text: strings.NewReader(policy)})
		if err == nil {
			t.Fatal("the policy loaded")
		}
		if !slices.EqualFunc(strings.Split(err.Error(), "\n"), want, func(got, want string) bool { return strings.HasPrefix(got, "p.yaml:"+want) }) {
			t.Errorf("got\n%v\nwant\n%s", err, strings.Join(want, "\n"))
		}
	})
}

func TestWorkInsideALoopCounts(t *testing.T) {
	p := load(t, `{defaultAction: allow, block: [{when: "args.a.exists(x, x in args.b)"}]}`)
	line := fmt.Sprintf(`{"tool":"t","args":{"a":[%s1],"b":[%s2]}}`, strings.Repeat("1,", 1000), strings.Repeat("2,", 5000))
	if d := decide(t, p, line); d.Action != intent.Block {
		t.Errorf("five million comparisons stayed within the cost limit: %v", d.Reasons)
	}
}

func TestWarnings(t *testing.T) {
	p := load(t, `{holdAbove: 101, tools: {a: {class: payment}}, redact: [{carrying: injection}, {when: {t: {matches: a}}}],
		 budgets: {b: {sum: n, limit: 1, per: day}}}`)
	if len(p.Warnings) != 5 {
		t.Errorf("got %v, want five warnings", p.Warnings)
	}
}

func TestDigestIgnoresLayoutAlone(t *testing.T) {
	a := load(t, "agent: a # ours\nhold:\n  - when: {n: {gt: 250.0}}\n")
	b := load(t, `{"hold":[{"when":{"n":{"gt":2.5e2}}}],"agent":"a"}`)
	c := load(t, `{"hold":[{"when":{"n":{"gt":251}}}],"agent":"a"}`)
	if a.Digest != b.Digest || a.Digest == c.Digest {
		t.Errorf("digests %s, %s, %s", a.Digest, b.Digest, c.Digest)
	}
}

var (
	someRule = rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(`{tool: "%s"%s}`, rapid.SampledFrom([]string{"*", "a.*", "*.x", "a.x", "b.y"}).Draw(t, "tool"),
			rapid.SampledFrom([]string{"", ", when: {n: {gt: 5}}", ", when: {n: {lte: 5}}", ", when: {n: {exists: false}}", `, when: "args.n != 3"`,
				", sendsTo: external", ", sendsTo: in.test", ", carrying: pii", ", origin: untrusted_content"}).Draw(t, "matcher"))
	})
	someCall = rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(`{"tool":"%s","args":{%s}%s}`, rapid.SampledFrom([]string{"a.x", "A.X", "a.y", "b.y"}).Draw(t, "tool"),
			rapid.SampledFrom([]string{"", `"n":3`, `"n":9`, `"n":"9"`, `"N":3`, `"n":3,"to":"eu@out.test"`}).Draw(t, "args"),
			rapid.SampledFrom([]string{"", `,"destination":"in.test"`, `,"destination":"out.test"`, `,"destination":"https:out.test"`}).Draw(t, "more"))
	})
)

func severity(d intent.Decision) int {
	return slices.Index([]intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block}, d.Action)
}

func policyOf(t *rapid.T, allow, hold, block []string) *guard.Policy {
	return load(t, fmt.Sprintf("internal: in.test\nallow: [%s]\nhold: [%s]\nblock: [%s]",
		strings.Join(allow, ","), strings.Join(hold, ","), strings.Join(block, ",")))
}

func TestOrderAndGrantsNeverLoosenABoundary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SliceOfN(someRule, 0, 4)
		allow, hold, block, in := rules.Draw(t, "allow"), rules.Draw(t, "hold"), rules.Draw(t, "block"), someCall.Draw(t, "call")
		before := decide(t, policyOf(t, allow, hold, block), in)
		shuffled := policyOf(t, rapid.Permutation(allow).Draw(t, "a"), rapid.Permutation(hold).Draw(t, "h"), rapid.Permutation(block).Draw(t, "b"))
		if after := decide(t, shuffled, in); after.Action != before.Action {
			t.Fatalf("reordering turned %s into %s", before.Action, after.Action)
		}
		if after := decide(t, policyOf(t, allow, hold, append(block, someRule.Draw(t, "more"))), in); severity(after) < severity(before) {
			t.Fatalf("a block rule turned %s into %s", before.Action, after.Action)
		}
		after := decide(t, policyOf(t, append(allow, `{tool: "*"}`), hold, block), in)
		if before.Code != intent.CodeNoRuleMatched && after.Action != before.Action {
			t.Fatalf("an allow rule turned %s into %s", before.Action, after.Action)
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add("allow: [{tool: a, when: {n: {gt: 1, in: [1, a]}}}]\nbudgets: {b: {limit: 1, per: day}}")
	f.Add(`{"defaultAction":"allow","tools":{"*":{"destinations":"to"}},"redact":[{"when":"args.n > 1"}]}`)
	f.Add("hold: [&r {tool: a}, *r, {<<: *r, id: 7}]")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := guard.Load(guard.Source{Name: "p.yaml", Text: strings.NewReader(text)})
		if err == nil && len(decide(t, p, `{"tool":"a","args":{"n":2,"to":"eu@out.test"}}`).Reasons) == 0 {
			t.Error("a decision has no reason")
		}
	})
}

// BenchmarkRules measures a decision, less the detectors, on a call that two rules concern.
func BenchmarkRules(b *testing.B) {
	for _, shape := range []string{"svc%d.pay", "svc%d.*"} {
		for _, n := range []int{10, 100, 1000} {
			var allow, hold []string
			for i := range n / 2 {
				tool := fmt.Sprintf(shape, i)
				allow = append(allow, fmt.Sprintf(`{tool: "%s"}`, tool))
				hold = append(hold, fmt.Sprintf(`{tool: "%s", when: {amount: {gt: 250}}}`, tool))
			}
			p := load(b, fmt.Sprintf("allow: [%s]\nhold: [%s]", strings.Join(allow, ","), strings.Join(hold, ",")))
			c := parse(b, p, `{"tool":"svc3.pay","args":{"order":"A-1","amount":400}}`)
			b.Run(fmt.Sprintf("%s/%d", strings.ReplaceAll(shape, "%d", "N"), n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if p.Inspect(c, nil).Decide().Action != intent.Hold {
						b.Fatal("not held")
					}
				}
			})
		}
	}
}

func TestReachOfCommandsAndPaths(t *testing.T) {
	p := load(t, `
tools: {sh: {shell: [command, step.run]}, term: {shell: line}, read: {paths: path}}
allow: [{tool: [sh, plain], runs: ls}, {touches: "src/**"}]
block: [{runs: rm}, {touches: "**/.env"}]`)
	for tool, want := range map[string]bool{"sh": true, "read": true, "term": false, "plain": false} {
		if p.MayRun("a", tool) != want {
			t.Errorf("MayRun(%s) is not %t", tool, want)
		}
	}
	if got, _ := p.Files("SH"); !slices.Equal(got, []cond.Path{"command", "step.run"}) {
		t.Errorf("got shell arguments %q", got)
	}
}
