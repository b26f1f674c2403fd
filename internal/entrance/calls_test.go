// Package entrance holds one test: that a call gets the same decision and the same record at every
// entrance, on a store and through a server. The calls are in testdata/calls.yaml, and the entrances
// in entrances_test.go. It uses just the public packages and the built binary.
package entrance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/testkit"
)

type object = map[string]any

// A row and its steps are described at the top of testdata/calls.yaml.
type row struct {
	Name    string
	Needs   []string
	Policy  object
	Steps   []step
	Charged int
}

type step struct {
	Call, From, Cwd   string
	User              string
	Context           object
	Args, Ran         object
	RawArgs           string `yaml:"rawArgs"`
	IdempotencyKey    string `yaml:"idempotencyKey"`
	InputResponses    object `yaml:"inputResponses"`
	Host              *intent.Host
	Wait              time.Duration
	Person, Meanwhile string
	Returns, Shown    string
	Fails             bool
	Want              []string
}

// patience ends a row that hangs. No row measures speed by it.
const patience = 2 * time.Minute

func TestSameAtEveryEntrance(t *testing.T) {
	testkit.WatchSources("../..")
	root := newRepository(t)
	for _, r := range readRows(t, root) {
		t.Run(r.Name, func(t *testing.T) {
			agents := r.agents(t)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			// A process has one working directory, so the agents take each step together.
			for i, s := range r.Steps {
				t.Chdir(filepath.Join(root, cmp.Or(s.From, "svc")))
				seen := each(t, agents, func(a *agent) (facts, error) { return a.take(ctx, s, root) })
				compare(t, fmt.Sprint("step ", i+1), s.wanted(), seen)
			}
			seen := each(t, agents, func(a *agent) (facts, error) {
				charged, err := a.charged(ctx)
				return facts{"charged": fmt.Sprint(charged)}, err
			})
			compare(t, "in the end", facts{"charged": fmt.Sprint(r.Charged)}, seen)
		})
	}
}

func readRows(t *testing.T, root string) (rows []row) {
	text, err := os.ReadFile("testdata/calls.yaml")
	testkit.Must(t, err)
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("$ROOT"), []byte(filepath.ToSlash(root)))))
	decoder.KnownFields(true)
	testkit.Must(t, decoder.Decode(&rows))
	return rows
}

// agents sets up a site, with an agent for each way to it that has what the row needs.
func (r row) agents(t *testing.T) (agents []*agent) {
	s := newSite(t, r.Policy)
	for _, e := range entrances {
		for ability := range strings.FieldsSeq(e.can) {
			if abilities[ability] == "" {
				t.Fatalf("entrance %s has the unknown ability %q", e.name, ability)
			}
		}
		if !e.has(r.Needs...) {
			continue
		}
		if !e.serverOnly {
			agents = append(agents, s.newAgent(t, e, false))
		}
		agents = append(agents, s.newAgent(t, e, true))
	}
	if agents == nil {
		t.Fatalf("no entrance has all of %v", r.Needs)
	}
	return agents
}

// facts are what one entrance showed of a step, by name.
type facts map[string]string

// each runs fn for all the agents at once, and returns what it found by their names.
func each(t *testing.T, agents []*agent, fn func(*agent) (facts, error)) map[string]facts {
	var mu sync.Mutex
	var running sync.WaitGroup
	seen := map[string]facts{}
	for _, a := range agents {
		running.Go(func() {
			found, err := fn(a)
			if err != nil {
				t.Errorf("%s: %v", a.name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			seen[a.name] = found
		})
	}
	running.Wait()
	return seen
}

// compare requires each fact to be as wanted or, where the row does not say, the same wherever it
// is shown. It passes over the other facts of an entrance whose decisions are wrong.
func compare(t *testing.T, when string, wanted facts, seen map[string]facts) {
	t.Helper()
	shownBy := map[string]map[string][]string{} // by fact, and then by value
	for who, found := range seen {
		for fact, value := range found {
			if fact != "decisions" && found["decisions"] != wanted["decisions"] {
				continue
			}
			if shownBy[fact] == nil {
				shownBy[fact] = map[string][]string{}
			}
			shownBy[fact][value] = append(shownBy[fact][value], who)
		}
	}
	for _, fact := range slices.Sorted(maps.Keys(shownBy)) {
		values, fault := shownBy[fact], "differs between entrances"
		if want, stated := wanted[fact]; stated {
			delete(values, want)
			fault = "should be " + want
		} else if len(values) == 1 {
			continue
		}
		var report strings.Builder
		for _, value := range slices.Sorted(maps.Keys(values)) {
			fmt.Fprintf(&report, "\n%.300s\n\tat %s", value, strings.Join(slices.Sorted(slices.Values(values[value])), ", "))
		}
		if len(values) > 0 {
			t.Errorf("%s: %s %s:%s", when, fact, fault, &report)
		}
	}
}

func (s step) wanted() facts {
	if s.Call == "" {
		return nil
	}
	want := facts{"decisions": fmt.Sprintf("%q", s.Want), "answer": "as recorded", "ran": "nothing"}
	switch last := s.Want[len(s.Want)-1]; {
	case s.Ran != nil:
		want["ran"] = string(encode(s.Ran))
	case strings.HasPrefix(last, string(intent.Allow)):
		want["ran"] = string(s.args())
	}
	if s.Shown != "" {
		want["shown"] = s.Shown
	}
	return want
}

// take does a step, and returns what the entrance answered and recorded.
func (a *agent) take(ctx context.Context, s step, root string) (facts, error) {
	if s.Person != "" {
		return nil, a.personDoes(ctx, s.Person)
	}
	answered := make(chan error, 1)
	if s.Meanwhile != "" {
		go func() { answered <- a.personDoes(ctx, s.Meanwhile) }()
	} else {
		answered <- nil
	}
	got, callErr := a.entrance.call(ctx, a, s)
	entries, logErr := a.newEntries(ctx)
	if err := cmp.Or(callErr, logErr, <-answered); err != nil {
		return nil, err
	}
	if s.Returns != "" && len(entries) > 1 && entries[1].Record.Code == intent.CodeBadInput {
		entries = entries[:1] // The command line records every bad line, a result's too.
	}
	found, decisions := facts{"ran": cmp.Or(string(got.ran), "nothing")}, []string{}
	if s.Shown != "" {
		found["shown"] = cmp.Or(got.shown, s.result())
	}
	for i, e := range entries {
		decisions = append(decisions, a.summary(e))
		if e.Record.Tool == call.ModelTool { // The agent was kept from its model, so there was no call.
			continue
		}
		for fact, value := range a.recorded(e, root) {
			found[fmt.Sprintf("%s of record %d", fact, i+1)] = value
		}
	}
	found["decisions"] = fmt.Sprintf("%q", decisions)
	if got.decision != nil && len(entries) > 0 {
		found["answer"] = agreement(*got.decision, entries[len(entries)-1])
	}
	return found, nil
}

// summary writes a decision as a step's `want` does.
func (a *agent) summary(e entry) string {
	words := []string{string(e.Record.Action)}
	if e.Record.WouldHave != "" {
		words = append(words, "would-"+string(e.Record.WouldHave))
	}
	if e.Record.Code != "" {
		words = append(words, e.Record.Code)
	}
	if e.Record.ApprovalID != "" {
		words = append(words, fmt.Sprint("request-", slices.Index(a.requests, e.Record.ApprovalID)+1))
	}
	return strings.Join(words, " ")
}

// agreement says whether a decision that a caller was shown is the one in the log.
func agreement(d intent.Decision, e entry) string {
	r := e.Record
	if r.Code == intent.CodeBadInput { // The caller may be told more of the place, such as a line's number.
		d.Reasons = r.Reasons
	}
	told := fmt.Sprintln(d.Record, d.Action, d.WouldHave, d.Code, d.Rules, d.Requires, d.Risk.Score, d.ApprovalID, d.Reasons)
	logged := fmt.Sprintln(r.Seq, r.Action, r.WouldHave, r.Code, r.Rules, r.Requires, r.Score, r.ApprovalID, r.Reasons)
	if told == logged {
		return "as recorded"
	}
	return fmt.Sprintf("%s, where the log has %s", strings.TrimSpace(told), strings.TrimSpace(logged))
}

// incidental matches what varies from one agent's reasons to the next: a time, a request's id, a
// record's or an event's number, and whether the entrance has reported an outcome.
var incidental = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z|ap_\w+|record \d+|"causes":\[[\d,]+|outcome is \w+|"(released|succeeded)":`)

// recorded returns the parts of an entry that must be the same at every entrance.
func (a *agent) recorded(e entry, root string) facts {
	r := e.Record
	if r.Code == intent.CodeBadInput { // There is no call, and each entrance words the fault in the terms of its own format.
		return nil
	}
	parts := object{
		"tool": r.Tool, "policy": r.Policy, "rules": r.Rules, "reasons": r.Reasons, "requires": r.Requires, "score": r.Score,
		"findings": r.Findings, "approvals": len(r.Approvals),
	}
	call, _ := e.Call["intent"].(object)
	host, _ := call["host"].(object)
	delete(host, "source")
	if call["cwd"] == root { // It is the default.
		delete(call, "cwd")
	}
	// An entrance whose every call says where it runs rightly adds that for a tool with no files too.
	if a.entrance.has("optionalCwd") || a.usesFiles(r.Tool) {
		parts["cwd"], parts["host"] = call["cwd"], call["host"]
	}
	delete(call, "cwd")
	delete(call, "host")
	parts["stored call"] = e.Call

	found := facts{}
	for name, part := range parts {
		text := strings.NewReplacer(a.name, "$AGENT", root, "$ROOT").Replace(string(encode(part)))
		found[name] = incidental.ReplaceAllString(text, "…")
	}
	return found
}

func (s step) args() json.RawMessage {
	if s.Args == nil {
		return json.RawMessage(expand(cmp.Or(s.RawArgs, "{}")))
	}
	return encode(s.Args)
}

func (s step) intent(a *agent) intent.Intent {
	return intent.Intent{
		Session: a.name, User: s.User, Context: s.context(),
		Tool: s.Call, Args: s.args(), Cwd: s.Cwd, Host: s.Host, IdempotencyKey: s.IdempotencyKey,
	}
}

func (s step) context() json.RawMessage {
	if s.Context == nil {
		return nil
	}
	return encode(s.Context)
}

// anonymous returns the step for an entrance that is told of its user and context apart from the call.
func (s step) anonymous() step {
	s.User, s.Context = "", nil
	return s
}

func (s step) outcome() intent.Outcome {
	if s.Fails {
		return intent.Failed
	}
	return intent.Succeeded
}

func (s step) result() string { return expand(s.Returns) }

// reported is the result as a caller who makes its own events gives it: a failure is marked as prose.
func (s step) reported() string {
	if s.Fails {
		return "# Prose\n" + s.result()
	}
	return s.result()
}

func (s step) event(a *agent) []byte {
	return encode(object{"event": intent.Result, "session": a.name, "user": s.User, "tool": s.Call, "args": s.args(), "text": quote(s.reported())})
}

// long is past the limit on an event. It is mostly padding, which is quick to read however busy the machine is.
var long = sync.OnceValue(func() string { return "long" + strings.Repeat(" ", 5<<20) + "text" })

func expand(text string) string {
	if strings.Contains(text, "$LONG") {
		return strings.ReplaceAll(text, "$LONG", long())
	}
	return strings.ReplaceAll(text, "$BYTE", "\xe9")
}

// quote writes text as a JSON string. Unlike encode, it keeps bytes that are not UTF-8.
func quote(text string) json.RawMessage {
	return json.RawMessage(`"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`)
}

func encode[T any](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
