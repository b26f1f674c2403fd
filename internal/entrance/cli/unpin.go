package cli

import (
	"github.com/bridle/bridle/internal/gate/wire"
)

type unpinCmd struct {
	Agent  string `arg:"" help:"The agent whose pins to forget."`
	Source string `placeholder:"SERVER" help:"One MCP server's command line or URL. Default: all the agent's."`
	Reason string `help:"Why. The log keeps it for good."`
}

func (c *unpinCmd) Run(a *app, s writer) error {
	if err := s.Unpin(a.ctx, c.Agent, c.Source, c.Reason); err != nil {
		return err
	}
	asJSON(a, wire.Done{OK: true})
	a.line("Unpinned in %s. The tools are pinned as they are next listed; one that is held as changed stays held.", s.Store())
	return nil
}
