package local

import (
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Caller speaks for this machine in calls that name no host. It protects nothing.
type Caller struct {
	machine Machine
	err     error
	policy  *guard.Policy
}

// NewCaller fixes the project as the working directory's. The policy is nil if a server has it.
func NewCaller(policy *guard.Policy) Caller {
	m, err := Here()
	return Caller{m, err, policy}
}

// Concerns reports whether Host may have something to say about a tool's calls.
func (c Caller) Concerns(tool string) bool { return c.policy == nil || c.policy.UsesFiles(tool) }

// Host returns the machine's word on a call, or nil if that could not bear on the decision.
// A server, whose policy is unknown, is told only of a call with a cwd or a link.
func (c Caller) Host(tool string, args jsonv.Value, cwd string) *intent.Host {
	if !c.Concerns(tool) {
		return nil
	}
	if c.err != nil {
		return &intent.Host{Veto: c.err.Error()}
	}
	var shell []string
	if c.policy != nil {
		shell = c.policy.ShellArguments(tool)
	}
	s := c.machine.survey(tool, args, cwd, shell)
	if s.overrun {
		s.host.Veto = tooMany
	} else if c.policy == nil && cwd == "" && s.host.Links == nil {
		return nil
	}
	return s.host
}
