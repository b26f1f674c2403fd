// Package policy loads guard policies, from YAML, JSON or Go, and judges calls by them
// with no store. To enforce one, with budgets, freezes and a log, give it
// to bridle.Open. The format is described in docs/policies.md.
package policy

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Policy is a guard policy that has loaded without fault, as Load, Parse and Define return it.
// It never changes, so it is safe for concurrent use.
type Policy struct{ opaque }

type opaque = guard.Opaque

// A Loader reads policies under limits of its own, which then also bound the calls that
// they judge. The zero Loader has the default limits.
type Loader struct {
	Limits intent.Limits
}

// Load reads a YAML or JSON file. If it has faults, the error is an *Error.
func Load(path string) (*Policy, error) { return Loader{}.Load(path) }

// Parse is Load for text in memory. The name is for messages.
func Parse(name string, text []byte) (*Policy, error) { return Loader{}.Parse(name, text) }

// Load is the package's Load, under l's limits.
func (l Loader) Load(path string) (*Policy, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return l.load(guard.Source{Name: path, Text: f})
}

// Parse is the package's Parse, under l's limits.
func (l Loader) Parse(name string, text []byte) (*Policy, error) {
	return l.load(guard.Source{Name: name, Text: bytes.NewReader(text)})
}

func (l Loader) load(src guard.Source) (*Policy, error) {
	src.Limits = l.Limits
	p, err := guard.Load(src)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		return nil, &Error{Problems: export(problems)}
	} else if err != nil {
		return nil, err
	}
	return &Policy{guard.Hide(p)}, nil
}

// Digest identifies the policy's content, as the log's records do. Layout, comments and
// the order of keys do not change it, and neither does the body of a Func.
func (p *Policy) Digest() string { return guard.Reveal(p).Digest }

// Warnings lists what the policy says that is legal but unlikely to be meant.
func (p *Policy) Warnings() []Problem { return export(guard.Reveal(p).Warnings) }

// Decide says what the policy makes of a call, made now as the first of a session, for tests and previews.
// It knows nothing of freezes or what budgets have left, and records nothing, so its answer is no
// permission to act. Bad input is blocked, with the cause in Error, and so is a tool
// that is bound to an action policy.
func (p *Policy) Decide(in intent.Intent) intent.Decision {
	if p == nil || guard.Reveal(p) == nil {
		return refusal.Decision(intent.CodeUnavailable, errors.New("no policy is loaded"))
	}
	rules := guard.Reveal(p)
	c, err := call.New(in, rules.Limits)
	if err != nil {
		return refusal.Decision(intent.CodeBadInput, err)
	}
	empty := decide.Alone(rules)
	empty.Ask = nil // This does no I/O, so an outside detector gives no answer.
	empty.Now = time.Now()
	return empty.Decide(empty.Judge(c, nil))
}

// A Problem is a fault in a policy, or a warning about it.
type Problem struct {
	// File, Line and Column are empty for a policy defined in Go.
	File   string `json:"file,omitzero"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
	// Part names the rule or section.
	Part    string `json:"part,omitzero"`
	Message string `json:"message"`
}

// String gives place, cause and fix on one line.
func (p Problem) String() string { return doc.Problem(p).String() }

func export(problems []doc.Problem) []Problem {
	var out []Problem
	for _, p := range problems {
		if p.File == "" {
			p.Line, p.Column = 0, 0
		}
		out = append(out, Problem(p))
	}
	return out
}

// An Error lists the faults that keep a policy from loading.
type Error struct {
	Problems []Problem
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
