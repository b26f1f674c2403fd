package policy

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Spec is a policy in Go. Each field means what its key does in a file, and one left at
// its zero value is a key left out.
type Spec struct {
	Edition       int                 `json:"edition,omitzero"`
	Name          string              `json:"name,omitzero"`
	Version       string              `json:"version,omitzero"`
	Agent         string              `json:"agent,omitzero"`
	Mode          string              `json:"mode,omitzero"`
	DefaultAction intent.Action       `json:"defaultAction,omitzero"`
	HoldAbove     int                 `json:"holdAbove,omitzero"`
	Internal      []string            `json:"internal,omitzero"`
	Provenance    string              `json:"provenance,omitzero"`
	Tools         map[string]Tool     `json:"tools,omitzero"`
	Allow         []Rule              `json:"allow,omitzero"`
	Redact        []Rule              `json:"redact,omitzero"`
	Hold          []Rule              `json:"hold,omitzero"`
	Block         []Rule              `json:"block,omitzero"`
	Budgets       map[string]Budget   `json:"budgets,omitzero"`
	Waive         []Waiver            `json:"waive,omitzero"`
	Remember      map[string]Table    `json:"remember,omitzero"`
	Results       []ResultRule        `json:"results,omitzero"`
	Detectors     map[string]Detector `json:"detectors,omitzero"`
}

// A ResultRule masks or withholds what some tools return. Action is "redact" or "withhold".
type ResultRule struct {
	ID       string   `json:"id,omitzero"`
	Tool     []string `json:"tool,omitzero"`
	Carrying []string `json:"carrying,omitzero"`
	Action   string   `json:"action,omitzero"`
	Reason   string   `json:"reason,omitzero"`
}

// A Detector finds a kind of the policy's own, by a Pattern or by asking the service at URL.
type Detector struct {
	Category  string   `json:"category,omitzero"`
	Pattern   string   `json:"pattern,omitzero"`
	URL       string   `json:"url,omitzero"`
	API       string   `json:"api,omitzero"`
	Language  string   `json:"language,omitzero"`
	Entities  []string `json:"entities,omitzero"`
	Threshold float64  `json:"threshold,omitzero"`
	Timeout   string   `json:"timeout,omitzero"`
	Tool      []string `json:"tool,omitzero"`
}

// A Table says what to keep of some tools' results, which an Expr then reads as seen.NAME[key].FIELD.
// Key, and each value of Keep, is a CEL expression over result and args.
type Table struct {
	From []string          `json:"from,omitzero"`
	Key  string            `json:"key,omitzero"`
	Keep map[string]string `json:"keep,omitzero"`
}

// A Tool declares facts about the tools that its key matches.
type Tool struct {
	Class        string            `json:"class,omitzero"`
	Reversible   *bool             `json:"reversible,omitzero"`
	Cost         *float64          `json:"cost,omitzero"`
	Destinations []string          `json:"destinations,omitzero"`
	Targets      []string          `json:"targets,omitzero"`
	Shell        []string          `json:"shell,omitzero"`
	Paths        []string          `json:"paths,omitzero"`
	Ignore       []string          `json:"ignore,omitzero"`
	Results      string            `json:"results,omitzero"`
	Policy       string            `json:"policy,omitzero"`
	Signals      map[string]string `json:"signals,omitzero"`
	ReadOnly     *bool             `json:"readOnly,omitzero"`
	AskedWith    []string          `json:"askedWith,omitzero"`
}

// A Rule matches a call when all its matchers do. A list means any of its entries.
type Rule struct {
	ID          string          `json:"id,omitzero"`
	Tool        []string        `json:"tool,omitzero"`
	When        Condition       `json:"when,omitzero"`
	Origin      []intent.Origin `json:"origin,omitzero"`
	SendsTo     []string        `json:"sendsTo,omitzero"`
	Carrying    []string        `json:"carrying,omitzero"`
	EscalatesTo []string        `json:"escalatesTo,omitzero"`
	Runs        []string        `json:"runs,omitzero"`
	Touches     []string        `json:"touches,omitzero"`
	Reason      string          `json:"reason,omitzero"`
	Approver    string          `json:"approver,omitzero"`
	Quorum      int             `json:"quorum,omitzero"`
	Expires     string          `json:"expires,omitzero"`
	// Context tests the fields of the call's context, as a When of Args tests its arguments.
	Context     Args     `json:"context,omitzero"`
	After       After    `json:"after,omitzero"`
	SameSession bool     `json:"sameSession,omitzero"`
	Does        []string `json:"does,omitzero"`
	// Unless holds exceptions to a hold, block or redact rule. Each has matchers alone, and perhaps a Reason.
	Unless []Rule `json:"unless,omitzero"`
}

// After matches once the session has had a call to one of some tools.
type After struct {
	Tool      []string `json:"tool,omitzero"`
	Succeeded bool     `json:"succeeded,omitzero"`
}

// A Condition is an Args, an Expr or a Func.
type Condition interface{ condition() }

// Args is true when every argument, dotted for nested, passes its tests.
type Args map[string]Is

// An Expr is a CEL expression over args, intent, seen and now.
type Expr string

// A Func is a condition in Go. An error or a panic makes it unknown, which never grants.
// It may be called more than once for a call, and from several goroutines at once.
type Func func(intent.Intent) (bool, error)

func (Args) condition() {}
func (Expr) condition() {}
func (Func) condition() {}

// Is holds tests on one argument, all of which must pass. Operands are JSON values.
type Is struct {
	Eq         any    `json:"eq,omitzero"`
	Ne         any    `json:"ne,omitzero"`
	Gt         any    `json:"gt,omitzero"`
	Gte        any    `json:"gte,omitzero"`
	Lt         any    `json:"lt,omitzero"`
	Lte        any    `json:"lte,omitzero"`
	In         []any  `json:"in,omitzero"`
	NotIn      []any  `json:"notIn,omitzero"`
	StartsWith string `json:"startsWith,omitzero"`
	Matches    string `json:"matches,omitzero"`
	Exists     *bool  `json:"exists,omitzero"`
}

// A Budget bounds the sum of released calls in any window. Limit counts as the decimal
// that it prints as.
type Budget struct {
	Tool     []string `json:"tool,omitzero"`
	Sum      string   `json:"sum,omitzero"`
	Limit    float64  `json:"limit"`
	Per      string   `json:"per,omitzero"`
	By       string   `json:"by,omitzero"`
	Over     string   `json:"over,omitzero"`
	Approver string   `json:"approver,omitzero"`
	// Of is "tokens" for a budget on a model's, through the proxy for model APIs.
	Of string `json:"of,omitzero"`
}

// A Waiver drops findings of one kind in one field of one tool.
type Waiver struct {
	Tool  string `json:"tool,omitzero"`
	Field string `json:"field,omitzero"`
	Kind  string `json:"kind,omitzero"`
}

// Define checks a Spec as Load checks a file.
func Define(s Spec) (*Policy, error) { return Loader{}.Define(s) }

// Define is the package's Define, under l's limits.
func (l Loader) Define(s Spec) (*Policy, error) {
	var funcs []cond.Func
	byIndex := json.MarshalToFunc(func(enc *jsontext.Encoder, f Func) error {
		if f == nil {
			return errors.New("a rule's Func is nil")
		}
		funcs = append(funcs, cond.Func(f))
		return enc.WriteToken(jsontext.Int(int64(len(funcs) - 1)))
	})
	text, err := json.Marshal(s, json.Deterministic(true), json.WithMarshalers(byIndex))
	if err != nil {
		return nil, fmt.Errorf("defining a policy: %w", err)
	}
	return l.load(guard.Source{Text: bytes.NewReader(text), Funcs: funcs})
}
