package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/mcp"
	"github.com/bridle/bridle/internal/evidence/draft"
)

type initCmd struct {
	Output string `default:"guard.yaml" placeholder:"FILE" help:"Where to write the policy, or - to print it. Default: guard.yaml."`
	MCPServer
}

// Run writes the policy for coding agents, unless an MCP server is named.
func (c *initCmd) Run(a *app) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.Upstream == "" && len(c.Command) == 0 {
		return c.write(a, hook.Starter, "bridle hook install HOST --policy "+hook.Quote(c.Output))
	}
	tools, err := c.tools(a)
	if err != nil {
		return err
	}
	next := "bridle mcp --policy " + hook.Quote(c.Output) + " --upstream URL"
	if c.Upstream == "" {
		next = "bridle mcp --policy " + hook.Quote(c.Output) + " -- COMMAND"
	}
	return c.write(a, draft.FromTools(tools), next)
}

func (c *initCmd) tools(a *app) ([]jsonv.Value, error) {
	// A package manager may have to fetch the server.
	ctx, cancel := context.WithTimeoutCause(a.ctx, 2*time.Minute, errors.New("it was given two minutes"))
	defer cancel()
	if c.Upstream == "" {
		return mcp.ToolsOf(ctx, c.process(), a.limits())
	}
	upstream, err := c.upstream()
	if err != nil {
		return nil, err
	}
	return upstream.Tools(ctx, a.limits())
}

// write saves a policy in a new file, and names the command to run next.
func (c *initCmd) write(a *app, policy, next string) error {
	if isStdin(c.Output) {
		a.text(policy)
		return nil
	}
	f, err := os.OpenFile(c.Output, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name another file with --output", c.Output)
	} else if err != nil {
		return err
	}
	_, err = f.WriteString(policy)
	if err = cmp.Or(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(c.Output)) // Part of a policy may load, and grant more than the whole.
	}
	asJSON(a, map[string]string{"file": c.Output})
	a.line("Wrote %s. Read it, and then run:", c.Output)
	a.line("  %s", next)
	return nil
}
