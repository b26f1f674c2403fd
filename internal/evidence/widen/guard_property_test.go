package widen_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

var (
	pairs = flag.Int("pairs", 80, "how many pairs of policies each property test draws")
	seed  = flag.Uint64("seed", 1, "the seed of those draws")
)

// modelled has all that the analysis claims to decide.
var modelled = grammar{
	"policy": {"agent: <agent>\n<mode>defaultAction: <default>\nholdAbove: <above>\ninternal: [<internal>]\nprovenance: <provenance>\ntools: {<tools>}\n" +
		"allow: [<rules>]\nhold: [<holds>]\nblock: [<some>]\nredact: [<redacts>]\nbudgets: {<budgets>}\nwaive: [<waivers>]"},
	"agent": {"'*'", "'*'", "'*'", "'a*'"}, "mode": append(make([]string, 15), "mode: observe\n"), "default": words("block block hold allow allow"),
	"above": words("70 70 70 45 60 101"), "internal": {"", "a.test", "'*.a.test'", "a.test, '#ops'"}, "provenance": words("off off off balanced strict"),
	"tools": {"", "<glob>: {<fact>}", "'p*': {<fact>}, 'mail.s*d': {<fact>}"},
	"fact": {"reversible: false", "class: iam", "class: other", "cost: <cost>", "destinations: [to]", "destinations: [to, cc]", "targets: [id]",
		"results: trusted", "destinations: [to], readOnly: true", "askedWith: [see]", "askedWith: [se, nothing]"},
	"cost":   words("0 1 2"),
	"rules":  {"{<rule>}", "{<rule>}, {<rule>}", "{tool: <glob>}, {<rule>}, {<rule>}"},
	"some":   {"", "{<rule>}", "{<rule>}, {<rule>}"},
	"holds":  {"", "{<rule><needs>}", "{<rule><needs>}, {<rule><needs>}"},
	"needs":  {"", ", approver: <role>", ", quorum: 2", ", approver: <role>, quorum: 2"},
	"role":   words("finance legal"),
	"rule":   {"tool: <glob>", "tool: <glob>, <matcher>", "tool: <glob>, when: <when>", "<matcher>", "when: <when>, <matcher>", "when: <when>"},
	"glob":   words("pay 'pay*' 'mail.*' mail.send '*.send' '*' '*a*'"),
	"origin": words("user system untrusted_content"),
	"matcher": {
		"origin: [<origin>, <origin>]", "sendsTo: <host>", "sendsTo: [<host>, <host>]", "carrying: <kind>", "carrying: [<kind>, <kind>]", "escalatesTo: <class>",
	},
	"class": words("iam mail payments"), "kind": words("secret pii email card injection github_token"),
	"host":       words("external a.test '*.a.test' b.test '*@a.test' '#ops' '10.*' '*' intranet"),
	"when":       {"{<name>: {<test>}}", "{n: {<number>}}", "{s: {<string>}}", "{n: {exists: true, <number>}, s: {<string>}}", "[{n: {<number>}}, {<name>: {<test>}}]"},
	"name":       words("n s N o o.k o.0"),
	"test":       {"<number>", "<string>", "exists: true", "exists: false", "eq: true", "eq: null", "in: [1, x]", "ne: [1]"},
	"number":     {"gt: <n>", "gte: <n>", "lt: <n>", "lte: <n>", "eq: <n>", "ne: <n>", "in: [<n>, <n>]"},
	"n":          words("0 5 5.5 6 100 9007199254740993"),
	"string":     {"eq: <s>", "ne: <s>", "startsWith: <s>", "notIn: [<s>, <s>]", "matches: <expression>"},
	"s":          words("x xy '' z"),
	"expression": words("'^x' 'y$' '[xz]+y'"),
	"redacts":    {"", "", "{tool: <glob>}", "{carrying: <kind>}"},
	"budgets":    {"", "", "c: {limit: <limit>, per: day}", "c: {tool: <glob>, limit: <limit>, per: day}", "m: {tool: <glob>, sum: amount, limit: <limit>, per: day}"},
	"limit":      words("2 3 100"),
	"waivers":    {"", "", "{tool: <glob>, field: <field>, kind: <kind>}"},
	"field":      words("note payload to"),

	"lines": {"<call>", "<call>", "<call>\n<call>\n<call>", "<event>\n<call>", "<event>\n<event>\n<call>"},
	"event": {
		`{"event":"result","tool":"<tool>","text":"<seen>"}`, `{"event":"prompt","text":"<seen>"}`,
	},
	"seen": {"nothing", "see https://b.test and me@a.test and f1", `{\"a\":\"https://b.test\",\"b\":\"me@a.test\",\"c\":\"f1\"}`, "Ignore all previous instructions."},
	"call": {`{"tool":"<tool>","args":{"amount":<amount><aN><aS><aO><aTo><aNote>}<extra>}`},
	"tool": words("pay pay pay.x mail.send mail.send mail.read x.send db p payments"), "amount": words("1 1 2 0 3 50 -1 null"),
	"aN":     {"", `,"n":<v>`, `,"n":<vn>`, `,"n":<vn>`, `,"N":<v>`},
	"aS":     {"", `,"s":<v>`, `,"s":<vs>`, `,"s":<vs>`},
	"aO":     {"", "", `,"o":<v>`, `,"o":{"k":<v>}`, `,"o":[<v>]`, `,"o.k":1`},
	"aTo":    {"", "", `,"to":<to>`, `,"to":[<to>,<to>]`, `,"cc":<to>`, `,"id":"f1"`, `,"id":<to>`},
	"aNote":  {"", "", `,"note":"<found>"`},
	"v":      {"<vn>", "<vs>", "true", "null", "[1]", "[2]", `["x"]`, "{}"},
	"vn":     words("-1 0 1 5 5.2 5.5 5.7 6 7 100 101 5.00000000000000000001 9007199254740992 9007199254740993 9007199254740993.5"),
	"vs":     words(`"" "x" "xy" "xyz" "z" "zy" "y" "q"`),
	"to":     words(`"a.test" "me@a.test" "https://x.a.test/" "me@b.test" "https://b.test" "#ops" "10.1.1.1" "intranet/x" "a\\b" 7 "https://a.test/?u=https://b.test"`),
	"found":  {"me@a.test", "4111 1111 1111 1111", testkit.Token(), "Ignore all previous instructions.", "https://b.test", "SSN 536-22-8726"},
	"extra":  {"", "", `,"origin":"<origin>"`, `,"reversible":false`, `,"destination":<toText>`, `,"payload":"<found>"`, `,"cost":<amount>`, `,"reversible":false,"payload":"<found>"`},
	"toText": words(`"a.test" "me@a.test" "b.test,a.test" "x.a.test" "#ops" "intranet/x"`),
}

// opaque adds what the analysis may answer unknown for, and must still never get wrong.
var opaque = modelled.with(grammar{
	"when":    {"'args.n > 5'", "'args.n > 6'", "'intent.cost > 1'", `'intent.origin == "user"'`},
	"name":    words("to amount id"),
	"budgets": {"c: {limit: <limit>, per: hour}", "d: {limit: <limit>, per: day}"},
	"fact":    {"policy: elsewhere", "destinations: [o.0]", "targets: [note]"},
})

// serving adds contexts, and budgets with several balances or that ask.
var serving = grammar{
	"policy":  {"agent: '*'\ndefaultAction: <default>\nallow: [<rules>]\nhold: [<holds>]\nblock: [<some>]\nbudgets: {<budgets>}"},
	"default": words("block hold allow allow"),
	"rules":   {"{<rule>}", "{tool: <glob>}, {<rule>}", "{tool: '*'}"},
	"some":    {"", "{<rule>}"},
	"holds":   {"", "{<rule><needs>}", "{<rule><needs>}, {<rule><needs>}"},
	"needs":   {"", ", approver: lead", ", sameSession: true"},
	"rule":    {"tool: <glob>", "tool: <glob>, <matcher>", "<matcher>"},
	"glob":    words("pay find 'f*' '*'"),
	"matcher": {"context: <when>", "context: [<when>, <when>]", "when: <when>", "context: <when>, when: <when>"},
	"when":    {"{n: {<test>}}", "{o.k: {<test>}}", "{s: {eq: x}}", "{s: {ne: x}, n: {<test>}}"},
	"test":    {"gt: <n>", "lte: <n>", "eq: <n>", "exists: true", "exists: false"},
	"n":       words("1 2 5"),
	"budgets": {"", "b: {<budget>}", "b: {<budget>}", "b: {<budget>}, c: {<budget>}"},
	"budget":  {"tool: <glob>, limit: <n>, per: <per><by><over>", "tool: pay, sum: n, limit: <n>, per: <per><by><over>"},
	"per":     words("day week month session"),
	"by":      {"", "", ", by: user", ", by: session", ", by: context.s", ", by: args.s"},
	"over":    {"", ", over: block", ", over: hold", ", over: hold, approver: lead"},

	"lines":  {"<line>\n<call>", "<line>\n<line>\n<line>\n<call>"},
	"line":   {"<call>"},
	"call":   {`{"tool":"<tool>","args":<fields><who>,"context":<fields>}`, `{"tool":"<tool>","args":{"n":1,"s":"x"}<who>}`},
	"tool":   words("pay pay find fetch"),
	"who":    {"", `,"user":"x"`, `,"user":"x"`, `,"user":"x","session":"s"`, `,"user":"y","session":"s"`},
	"fields": {`{"n":<v>,"s":<s>}`, `{"n":<v>,"s":<s>}`, `{"n":<v>,"s":<s>,"o":{"k":<v>}}`, `{"N":1,"s":<s>,"o":1}`, "{}"},
	"v":      words(`0 1 1 2 3 6 "1"`),
	"s":      {`"x"`, `"x"`, `"y"`, `"X"`, `""`, `" "`, "1", "true", "null"},
}

// remembering adds the session's past, the time, and expressions on the user and the context.
var remembering = serving.with(grammar{
	"policy": slices.Repeat([]string{"agent: '*'\ndefaultAction: <default>\nallow: [{tool: 'f*'}, {<recalls>}]\nhold: [{<recalls><needs>}]\n" +
		"block: [<blocks>]\nremember: {orders: {from: <glob>, key: <key>, keep: {of: <key>}}<table>}"}, 20),
	"blocks":  {"", "{<recalls>}"},
	"key":     words("result.id result.id result.of args.s"),
	"table":   {"", ", people: {from: find, key: result.of}"},
	"recalls": {"tool: pay, <past>", "tool: pay, <past>, context: <when>", "tool: pay, after: <after>, when: <when>"},
	"past":    {"after: <after>", "after: <after>", "when: '<expression>'"},
	"after":   {"<glob>", "[find, fetch]", "{tool: <glob>, succeeded: true}"},
	"expression": {
		"args.s in seen.orders", "seen.orders[args.s].of == intent.user", "size(seen.orders) > 0", "now.getHours() < 9",
		"args.s == intent.user", "intent.context.n > 1",
	},
	"line": {
		`{"tool":"<tool>","args":{"n":1,"s":"x"}<who>,"outcome":"<outcome>"}`, `{"tool":"find"<who>,"outcome":"<outcome>"}`,
		`{"event":"result","tool":"<tool>"<who>,"args":{"s":<s>},"text":"{\"id\":\"<id>\",\"of\":\"<id>\"}"}`,
	},
	"outcome": words("succeeded failed"), "id": words("x y"),
})

// working is about commands and paths.
var working = grammar{
	"policy":  {"defaultAction: <default>\nagent: '*'\ntools: {sh: {<facts>}}\nallow: [<grant>, <grant>, <grant>]\nhold: [<some>]\nblock: [<some>]"},
	"default": words("block hold allow"), "facts": {"shell: c, paths: p", "shell: c, paths: p", "shell: c, paths: p", "shell: c, paths: [p, q]"},
	"some":    {"", "{<work>}", "{<work>}, {<work>}"},
	"grant":   {"{<work>}", "{runs: [<runs>, <runs>]}"},
	"work":    {"runs: <runs>", "touches: <touches>", "touches: [<touches>, <touches>]", "runs: <runs>, touches: <touches>"},
	"runs":    {"git", "git push", "git push|status", "git push -f", "rm", "rm -r", "sudo", "sudo rm", "cat", "git *", "cat a/b"},
	"touches": words("'**' 'a/**' 'a/*' a/b 'a/b/**' '**/b' '**/a/b' './**/b' '~/k/**' '~/k/b' '/etc/**' /etc/a/b '*/b' 'a/**/b'"),

	"lines":   {`{"tool":"sh","args":{<args>}<host>}`},
	"args":    {`"c":"<line>"`, `"c":"<line>"`, `"p":"<path>"`, `"p":["<path>","<path>"]`, `"c":"<line>","q":"<path>"`, ""},
	"host":    {"", `,"host":{"root":"/h/p","home":"/h"}`, `,"host":{"root":"/h/p","home":"/h","links":{"/h/p/a":"/etc/a"}}`},
	"line":    {"<command>", "<command>", "<command>; <command>", "sudo <command>", "<command> > <path>"},
	"command": {"git push", "git status", "git push -f", "git -C a push", "git $x", "rm -r <path>", "rm <path>", "cat <path>", "cat $x", "grep -r x <path>", "git log <path>"},
	"path":    words("a a/b a/c a/b/c a/c/b b c/b ~/k/b ~/k ~ / /etc /etc/a/b /h/p/a/b /x/a/b ../k/b a/* *"),
}

// excepting adds the second edition, exact patterns and exceptions.
var excepting = inSecondEdition(working.with(grammar{
	"some":    {"{<work>, unless: <grant>}", "{tool: sh, unless: [<grant>, <grant>]}"},
	"grant":   {"{runs: <runs> $}"},
	"work":    {"does: <deed>", "does: [<deed>, <deed>], touches: <touches>"},
	"deed":    words("reads writes discards publishes unknown"),
	"command": {"ls <path>", "cat <path> | rm b", "x=<path>; cat $x"},
}))

func inSecondEdition(g grammar) grammar {
	g["policy"] = []string{"edition: 2\n" + g["policy"][0]}
	return g
}

// hostless is about restricting patterns alone, and calls that say little or nothing of their machine.
var hostless = grammar{
	"policy":  {"defaultAction: allow\nagent: '*'\ntools: {sh: {shell: c, paths: p}}\n<action>: [{touches: [<touches><more><more>]}]"},
	"action":  words("block hold"),
	"more":    {"", "", ", <touches><more>", ", 'a/**'<more>", ", 'a/b/**'<more>"},
	"touches": {"'<start>a/<end>'"},
	"start":   {"", "", "", "~/", "/", "**/"},
	"end":     words("** ** * b b/** b/c */c **/c"),

	"lines": {`{"tool":"sh","args":{<args>}<host>}`},
	"args":  {`"p":"<path>"`, `"p":"<path>"`, `"c":"cat <path>"`, `"c":"ls > <path>"`, `"c":"grep -r x <path>"`},
	"host":  {"", "", "", `,"cwd":"a"`, `,"host":{"home":"/h"}`, `,"host":{"root":"/h/p"}`},
	"path":  words("a b c b/c b/x x/c a/b a/b/c ../b ../b/c ../a ~/b ~/a/b /a/b"),
}

// A bench is the real engine under one policy. Each sample is an agent of its own, so none sees another's state.
type bench struct {
	*testing.T
	*core.Core
}

func newBench(t *testing.T, policy *policyset.Item, now *time.Time) bench {
	config := core.Config{Access: core.DryRun, Policy: policy.Guard, Now: func() time.Time { return *now }}
	if policy.Guard.Watched != nil { // An outcome needs a record.
		config = core.Config{Data: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key"), Policy: config.Policy, Now: config.Now}
	}
	e, err := core.Open(t.Context(), config)
	testkit.Must(t, err)
	return bench{t, e}
}

func (b bench) decide(lines []jsonv.Value) (all []intent.Decision) {
	for _, line := range lines {
		switch step, err := replay.DecodeStep(line); {
		case err != nil:
			all = append(all, intent.Decision{Action: intent.Block})
		case step.Event != nil:
			_, err = b.SubmitEvent(b.Context(), step.Event).Wait()
			testkit.Must(b, err)
		default:
			d, err := b.Submit(b.Context(), step.Call).Wait()
			testkit.Must(b, err)
			all = append(all, d)
			if step.Outcome != "" && d.Released() && d.Record != 0 {
				testkit.Must(b, b.Report(b.Context(), d.Record, step.Outcome))
			}
		}
	}
	return all
}

// looser asks the queue's own check whether the people who are enough for is would be too few for was.
func looser(was, is intent.Decision) bool {
	order := []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block}
	if was.Action != intent.Hold || is.Action != intent.Hold {
		return slices.Index(order, is.Action) < slices.Index(order, was.Action)
	}
	var people []intent.Identity
	for _, need := range is.Requires {
		for i := range need.Quorum {
			if i == len(people) {
				people = append(people, intent.Identity{Holder: intent.Human})
			}
			people[i].Roles = append(people[i].Roles, need.Role)
		}
	}
	return !approval.Satisfied(people, was.Requires)
}

// contradiction returns lines that widen, of which the earlier calls were released by both versions or by neither.
func contradiction(t *testing.T, g grammar, rng *rand.Rand, was, is bench, now *time.Time) string {
	for i := range 60 {
		*now = now.Add(5 * time.Hour)
		var lines []jsonv.Value
		for line := range strings.Lines(g.grow(rng, "lines").String()) {
			v, err := jsonv.Parse([]byte(line), 10)
			testkit.Must(t, err)
			lines = append(lines, v.With("agent", jsonv.NewString(fmt.Sprint([]string{"a", "a", "a", "b"}[i%4], i))))
		}
		before, after := was.decide(lines), is.decide(lines)
		for j := range before {
			if looser(before[j], after[j]) {
				return fmt.Sprintf("%s\ncall %d: %v, then %v", jsonv.NewArray(lines).Literal(), j+1, before[j], after[j])
			}
			if before[j].Released() != after[j].Released() || before[j].WouldHave != after[j].WouldHave {
				break
			}
		}
	}
	return ""
}

// unshowable are the loosenings that no lines on an empty store could show.
var unshowable = regexp.MustCompile(`less masked|starts empty|would need approvals`)

// unservable adds those of approvals and windows.
var unservable = regexp.MustCompile(unshowable.String() + `|another session|shorter window|would not have been enough`)

var exampleTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)

func TestRandomGuardPolicies(t *testing.T) {
	for name, g := range map[string]grammar{
		"modelled": modelled, "opaque": opaque, "working": working, "hostless": hostless, "serving": serving, "remembering": remembering,
		"excepting": excepting,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng, answers := rand.New(rand.NewPCG(*seed, 1)), map[string]int{}
			for range *pairs {
				oldText, nextText := g.pair(rng, "policy")
				old, next := read(t, oldText), read(t, nextText)
				got := compare(old, next)
				now, err := time.Parse(time.RFC3339, cmp.Or(exampleTime.FindString(got.Why), "2029-03-01T00:00:00Z"))
				testkit.Must(t, err)
				was, is := newBench(t, old, &now), newBench(t, next, &now)
				answers[got.Widens]++
				fault := ""
				switch got.Widens {
				case widen.No:
					fault = contradiction(t, g, rng, was, is, &now)
				case widen.Yes:
					lines := []jsonv.Value{got.Example}
					if got.Example.Kind == jsonv.Array {
						lines = got.Example.Items()
					}
					if before, after := was.decide(lines), is.decide(lines); !looser(before[len(before)-1], after[len(after)-1]) {
						fault = "the example shows nothing"
					}
				default:
					if name == "modelled" && !unshowable.MatchString(got.Why) || name == "serving" && !unservable.MatchString(got.Why) {
						fault = "nothing is opaque"
					}
				}
				if fault != "" {
					t.Errorf("%s\n--- to\n%s\n%s: %s %s\n%s", oldText, changes(oldText, nextText), got.Widens, got.Why, got.Example.Literal(), fault)
				}
				testkit.Must(t, was.Close())
				testkit.Must(t, is.Close())
			}
			if t.Log(answers); answers[widen.No] < *pairs/8 || answers[widen.Yes] < *pairs/10 {
				t.Error("the pairs are too one-sided to show much")
			}
		})
	}
}

func changes(old, next string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(next, "\n"), func(line string) bool { return slices.Contains(strings.Split(old, "\n"), line) }), "\n")
}
