// Package summary counts decisions, and groups the questions and the blocks among them by their cause.
package summary

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A Summary goes by what enforcing would do, also where a policy observes.
type Summary struct {
	Calls   int64                   `json:"calls"`
	Actions map[intent.Action]int64 `json:"actions"`
	// Observed counts the calls that ran because their policy observes.
	Observed int64 `json:"observed"`
	// Projects counts calls by the name of their project's folder.
	Projects  map[string]int64 `json:"projects"`
	Questions Kind             `json:"questions"`
	Blocks    Kind             `json:"blocks"`
}

// A Kind is all the questions, or all the blocks.
type Kind struct {
	Count int64 `json:"count"`
	// Rate is Count's share of the calls.
	Rate float64 `json:"rate"`
	// Groups has the largest first.
	Groups []Group `json:"groups"`
}

// A Group is the calls that were stopped for one cause.
type Group struct {
	Cause    string    `json:"cause"`
	Count    int64     `json:"count"`
	Examples []Example `json:"examples"`
}

// An Example is one of the latest calls in a group. No two say the same.
type Example struct {
	Tool    string `json:"tool"`
	Subject string `json:"subject"`
	Project string `json:"project,omitzero"`
	Place
}

// A Place is where a call is kept: in a record, or on a line of a file.
type Place struct {
	Time   time.Time `json:"time,omitzero"`
	Record int64     `json:"record,omitzero"`
	File   string    `json:"file,omitzero"`
	Line   int       `json:"line,omitzero"`
}

const maxExamples = 3

// A Tally gathers a Summary. The zero Tally is ready.
type Tally struct {
	sum    Summary
	groups map[intent.Action]map[string]*Group
	// requests holds those that have been counted, since an agent repeats a call that waits.
	requests map[string]bool
}

func (t *Tally) start() {
	if t.groups == nil {
		t.sum.Actions, t.sum.Projects = map[intent.Action]int64{}, map[string]int64{}
		t.groups, t.requests = map[intent.Action]map[string]*Group{intent.Hold: {}, intent.Block: {}}, map[string]bool{}
	}
}

// Add counts a decision. The call has its secrets concealed, and may be the zero Value.
func (t *Tally) Add(d intent.Decision, tool string, call jsonv.Value, place Place) {
	t.start()
	action := cmp.Or(d.WouldHave, d.Action)
	t.sum.Calls++
	t.sum.Actions[action]++
	if action != d.Action {
		t.sum.Observed++
	}
	if name := words.Project(call); name != "" {
		t.sum.Projects[name]++
	}
	groups := t.groups[action]
	if groups == nil || action == intent.Hold && (t.requests[d.ApprovalID] || IsEcho(d.Code, call)) {
		return
	}
	t.requests[d.ApprovalID] = d.ApprovalID != ""
	cause := causeOf(d, tool, call)
	g := cmp.Or(groups[cause], &Group{Cause: cause})
	groups[cause] = g
	g.Count++
	e := Example{tool, words.Subject(call), words.Project(call), place}
	g.Examples = slices.DeleteFunc(g.Examples, func(other Example) bool { return other.Tool == tool && other.Subject == e.Subject })
	g.Examples = slices.Insert(g.Examples[:min(len(g.Examples), maxExamples-1)], 0, e)
}

// IsEcho reports whether a hold is an MCP proxy's on a call that a hook had asked about, and so was no question.
func IsEcho(code string, call jsonv.Value) bool {
	return code == intent.CodeAskUser && call.Get("host").Get("source").Text != ""
}

// byRules are the codes of decisions that rules, or their lack, account for.
var byRules = []string{intent.CodeRuleHeld, intent.CodeRuleBlocked, intent.CodeNoRuleMatched, intent.CodeAskUser}

func causeOf(d intent.Decision, tool string, call jsonv.Value) string {
	reasons := strings.Join(d.Reasons, "\n")
	program := programIn(reasons, call)
	switch {
	case !slices.Contains(byRules, d.Code):
		return strings.ReplaceAll(cmp.Or(d.Code, "unreadable"), "_", " ")
	case len(d.Rules) > 0:
		return strings.TrimSuffix("rule "+strings.Join(d.Rules, ", ")+": "+program, ": ")
	case strings.HasPrefix(reasons, "no rule matched"):
		return "no rule for " + cmp.Or(program, tool)
	}
	return "no rule, but provenance, risk or a budget" // A question that the host asks has one code, whatever its cause.
}

// A record has no field for the command that a decision turned on. A reason names it, or in the first edition gives its place.
var (
	named  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(": `([^`]+)` ") })
	placed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`covers command (\d+) of \d+ in argument (\w+)`) })
)

func programIn(reasons string, call jsonv.Value) string {
	if m := named().FindStringSubmatch(reasons); m != nil {
		return m[1]
	}
	if m := placed().FindStringSubmatch(reasons); m != nil {
		number, _ := strconv.Atoi(m[1])
		if commands := shell.Parse(call.Get("args").Get(m[2]).Text).Commands; 0 < number && number <= len(commands) {
			return textio.Clip(commands[number-1].Name, 40)
		}
	}
	return ""
}

// Summary returns what has been counted.
func (t *Tally) Summary() Summary {
	t.start()
	s := t.sum
	s.Questions, s.Blocks = t.kind(intent.Hold), t.kind(intent.Block)
	return s
}

func (t *Tally) kind(action intent.Action) (k Kind) {
	for g := range maps.Values(t.groups[action]) {
		k.Count += g.Count
		k.Groups = append(k.Groups, *g)
	}
	slices.SortFunc(k.Groups, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Cause, b.Cause)) })
	k.Rate = float64(k.Count) / float64(max(t.sum.Calls, 1))
	return k
}
