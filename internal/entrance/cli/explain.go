package cli

import (
	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
)

type explainCmd struct {
	Record int64    `arg:"" help:"The decision's place in the log."`
	Policy []string `sep:"none" placeholder:"FILE" help:"The guard policy that decided, if the store lacks it. Repeat it for action policies."`
}

func (c *explainCmd) Run(a *app, s reader) error {
	e, err := c.explain(a, s)
	if err != nil {
		return err
	}
	asJSON(a, e)
	for _, line := range e.Lines {
		a.line("%s", line)
	}
	if e.Lacks == call.LacksPolicy {
		a.aside("If you have the files that decided it, name each with --policy.")
	}
	return nil
}

func (c *explainCmd) explain(a *app, s reader) (none call.Explanation, _ error) {
	if c.Policy == nil {
		return s.Explain(a.ctx, c.Record)
	}
	var policies []*policyset.Item
	for _, path := range c.Policy {
		it, err := a.readItem(path)
		if err != nil {
			return none, err
		}
		policies = append(policies, it)
	}
	raw, stored, err := s.Record(a.ctx, c.Record)
	if err != nil {
		return none, err
	}
	r, err := audit.Parse(raw)
	if err != nil {
		return none, err
	}
	return browse.ExplainBy(r, stored, policies)
}
