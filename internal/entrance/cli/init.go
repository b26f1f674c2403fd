package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/modelapi"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/mcp"
	"github.com/bridle/bridle/internal/evidence/draft"
	"github.com/bridle/bridle/internal/gate"
)

type initCmd struct {
	Output  string `default:"guard.yaml" placeholder:"FILE" help:"Where to write the policy, or - to print it. Default: guard.yaml."`
	Proxy   bool   `xor:"from" help:"Draft it from the tools that bridle proxy --observe has seen on this store."`
	Request string `xor:"from" placeholder:"FILE" help:"Draft it from the tools in the JSON body of a request to a model, or - to read that."`
	MCPServer
}

// Run writes the policy for coding agents, unless it is told where to find tools.
func (c *initCmd) Run(a *app) error {
	if err := c.check(); err != nil {
		return err
	}
	if named := c.Upstream != "" || len(c.Command) > 0; c.Proxy || c.Request != "" {
		if named {
			return errors.New("both an MCP server and a model's tools are named; give one")
		}
		return c.forProxy(a)
	} else if !named {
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

func (c *initCmd) forProxy(a *app) error {
	read := a.readOffered
	if c.Request != "" {
		read = func() ([]jsonv.Value, error) { return requestTools(c.Request, a.limits()) }
	}
	tools, err := read()
	if err != nil {
		return err
	}
	return c.write(a, draft.FromRequest(tools), "bridle proxy --policy "+hook.Quote(c.Output)+" --upstream URL")
}

func requestTools(file string, limits intent.Limits) ([]jsonv.Value, error) {
	in, err := open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	text, err := textio.ReadAll(in, gate.ResultFactor*limits.Bytes)
	var tools []jsonv.Value
	if err == nil {
		tools, err = modelapi.ToolsOf(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOf(file), err)
	}
	return tools, nil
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
	return mcp.Tools(ctx, upstream, a.limits())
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
