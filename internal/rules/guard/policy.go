// Package guard loads guard policies and makes the pure decision: no I/O and no clock.
// Freezes, budgets' balances and the log belong to the engine.
package guard

import (
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A Policy is a loaded guard policy. It never changes, so it is safe for concurrent use.
type Policy struct {
	Name, Version, Description string
	// Digest is the SHA-256, in hex, of the policy as canonical JSON.
	Digest string
	// Edition says which built-in knowledge may grant, from 1 to LatestEdition.
	Edition    int
	Agent      glob.Glob
	Default    intent.Action
	HoldAbove  int
	Observe    bool
	Internal   []dest.Pattern
	Provenance provenance.Mode
	Tools      []Tool
	// Rules are in file order within each action.
	Rules   []Rule
	Budgets []Budget
	// TokenBudgets add up a model's tokens, and no calls.
	TokenBudgets []Budget
	Waivers      []Waiver
	Tables       []*Table
	Results      []ResultRule
	Detectors    []*Detector
	// Watched lists the globs in every rule's After.
	Watched []glob.Glob
	// Content is the policy as canonical JSON.
	Content []byte
	// Limits bound the calls that it judges, as they bounded its own text.
	Limits   intent.Limits
	Warnings []doc.Problem

	toolIndex, ruleIndex glob.Index
}

// LatestEdition is the one that a new policy should name.
const LatestEdition = 2

// A Rule matches a call when all the matchers that it has do. Names are in lower case.
type Rule struct {
	Action intent.Action
	// ID is the rule's own, if it has one. Label is that, or else its place.
	ID, Label string
	Reason    string

	Tools       []glob.Glob
	When        cond.Node
	Origins     []intent.Origin
	SendsTo     []dest.Pattern
	Carrying    []string
	EscalatesTo []string
	Runs        []shell.Pattern
	Does        []does.Deed
	Touches     []paths.Pattern
	Context     cond.Node
	After       *After
	// Unless holds the exceptions to a rule that restricts, each as an allow rule.
	Unless []*Rule

	Approver string
	Quorum   int
	// Expires is how long a request that this rule holds stays open, if not the default.
	Expires time.Duration
	// SameSession has an approval release the call just in the session that asked.
	SameSession bool
	// Recalls says that it reads the session's past or the time.
	Recalls bool
}

// External is the pattern, in Rule.SendsTo, for any destination that is not internal.
const External dest.Pattern = "external"

// A Tool is what the policy declares about the tools that a glob matches.
type Tool struct {
	Glob         glob.Glob
	Classes      []string
	Irreversible bool
	// Cost is the zero Value if none is declared.
	Cost                  jsonv.Value
	Destinations, Targets []cond.Path
	// Shell lists the arguments that are command lines, and Paths those that name files.
	Shell, Paths []cond.Path
	// Trusted and Untrusted are what is declared about results, if anything.
	Trusted, Untrusted bool
	// ReadOnly and Writes are the two values of readOnly.
	ReadOnly, Writes bool
	// AskedWith has a list of stems for each declaration.
	AskedWith [][]string
	Bindings  []*Binding
	// Ignore lists the arguments that an approval does not cover.
	Ignore []string
}

// A Waiver drops findings in one field.
type Waiver struct {
	Tools []glob.Glob
	Field string
	Kinds []string
}

// None returns the policy of a server that has no other. It blocks every call.
func None(limits intent.Limits) *Policy {
	return &Policy{Agent: "*", Default: intent.Block, Provenance: provenance.Off, Limits: limits.OrDefault()}
}

// Files reports whether a tool declares commands or paths, so that its machine bears on a decision,
// and lists the arguments that are command lines. A nil Policy is a server's, of which any tool may.
func (p *Policy) Files(tool string) (shell []cond.Path, declared bool) {
	if p == nil {
		return nil, true
	}
	t := p.Facts(strings.ToLower(tool))
	return t.Shell, t.Shell != nil || t.Paths != nil
}

// An Opaque lets a public type hold a Policy and show none of it, if embedded under an unexported alias.
type Opaque struct{ policy *Policy }

// Hide wraps p.
func Hide(p *Policy) Opaque { return Opaque{p} }

// Reveal returns the Policy of whatever embeds an Opaque. It is nil for the zero Opaque.
func Reveal(holder interface{ reveal() *Policy }) *Policy { return holder.reveal() }

func (o Opaque) reveal() *Policy { return o.policy }
