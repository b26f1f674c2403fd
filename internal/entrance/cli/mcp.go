package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/mcp"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
)

// MCPServer holds the flags that name an MCP server.
type MCPServer struct {
	Upstream string   `placeholder:"URL" help:"An MCP server that speaks Streamable HTTP. It is sent BRIDLE_UPSTREAM_TOKEN, if that is set."`
	Command  []string `arg:"" optional:"" sep:"none" complete:"files" help:"After --, the command that starts an MCP server on standard input and output."`
}

func (s *MCPServer) check() error {
	if s.Upstream != "" && len(s.Command) > 0 {
		return errors.New("two MCP servers are named; give one of -- COMMAND and --upstream URL")
	}
	return nil
}

func (s *MCPServer) upstream() (*relay.Upstream, error) {
	return relay.NewUpstream(s.Upstream, upstreamToken(), "https://mcp.example.com/mcp")
}

// process is not bound to a context, since the proxy lets it end in good order.
func (s *MCPServer) process() *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), s.Command[0], s.Command[1:]...)
	cmd.Stderr = os.Stderr
	return cmd
}

type mcpCmd struct {
	adapterFlags
	userFlags
	Session   string        `env:"BRIDLE_SESSION" placeholder:"NAME" help:"The session of its calls and results. Default: the agent's shared one."`
	Wait      time.Duration `default:"45s" placeholder:"TIME" help:"Keep a held call waiting this long for people (${default})."`
	Listen    string        `default:"127.0.0.1:8471" placeholder:"ADDR" help:"Where to listen, with --upstream (${default})."`
	AllowHost []string      `placeholder:"NAME" help:"A host name, besides localhost, that clients or their pages reach it by."`
	TLS
	MCPServer
}

func (c *mcpCmd) Run(a *app) error {
	switch err := cmp.Or(c.check(), checkWait(c.Wait)); {
	case err != nil:
		return err
	case c.Upstream == "" && len(c.Command) == 0:
		return errors.New("no MCP server is named; end with -- COMMAND, or give --upstream URL")
	case c.Upstream != "" && c.Agent != "":
		return errors.New("with --upstream each client's key names its agent; leave out --agent and BRIDLE_AGENT")
	}
	store, err := c.load(a)
	if err != nil {
		return err
	}
	machine, err := a.machine(c.Policy, c.Policies)
	if err != nil {
		return err
	}
	a.warnIdle(store.Policy)
	config := mcp.Config{
		Session: c.Session, User: c.User, Context: c.Context.Value,
		Wait: c.Wait, Limits: a.limits(), Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	if config.Cwd, err = os.Getwd(); err != nil {
		return err
	}
	config.Describe = func(tool string, args jsonv.Value) *intent.Host {
		shell, _ := store.Policy.Files(tool)
		return machine.Describe(tool, args, config.Cwd, shell)
	}
	a.trace(config.Log)
	ctx, stop := a.untilSignal()
	defer stop()
	if c.Upstream != "" {
		return c.serve(ctx, a, store, config)
	}
	config.Source = call.Label(strings.Join(c.Command, " "))
	s, err := a.open(store)
	if err != nil {
		return err
	}
	config.Answered = a.handoffs().Take
	return mcp.Relay(ctx, config, s.Judge, c.process(), os.Stdin, os.Stdout)
}

func (c *mcpCmd) serve(ctx context.Context, a *app, store core.Config, config mcp.Config) (err error) {
	g := mcp.Gateway{Config: config, Hosts: c.AllowHost}
	if g.Upstream, err = c.upstream(); err != nil {
		return err
	}
	g.Source = g.Upstream.String()
	if !g.Upstream.Local() { // This machine's folders and links say nothing of another's.
		g.Cwd = ""
		g.Describe = func(tool string, args jsonv.Value) *intent.Host {
			return &intent.Host{Veto: config.Describe(tool, args).Veto}
		}
	}
	at, err := resolve(c.Listen)
	if err != nil {
		return err
	}
	listener, address, err := c.listen(at, config.Log)
	if err != nil {
		return err
	}
	defer listener.Close()
	if g.Admit, err = a.admit(store, g.Source); err != nil {
		return err
	}
	asJSON(a, map[string]string{"url": address + "/mcp"})
	a.line("Bridle is guarding %s at %s/mcp", g.Source, address)
	a.line("Clients send a key from `bridle keys add NAME --agent` as Authorization: Bearer KEY.")
	if err := a.flush(); err != nil {
		return err
	}
	return g.Serve(ctx, listener)
}

// admit returns a way to check agents' keys. The proxy needs no key of its own at a server, since
// it acts there with each client's.
func (a *app) admit(store core.Config, source string) (relay.Admit, error) {
	if a.Server == "" || a.Data != "" || a.Database != "" {
		s, err := a.open(store)
		return func(ctx context.Context, key string) (string, gate.Judge, error) {
			agent, err := s.local.WithKey(ctx, key, identity.Act)
			if err != nil {
				return "", nil, err
			}
			return agent.Who().Name, agent, nil
		}, err
	}
	server, err := remote.New(remote.Config{Server: a.Server, APIKey: "none"})
	return func(ctx context.Context, key string) (string, gate.Judge, error) {
		agent := server.As(key)
		answer, err := agent.Offer(ctx, call.Offer{Source: source}) // An offer of nothing records nothing.
		return answer.Agent, agent, err
	}, err
}

// upstreamToken is a proxy's own credential at the server behind it.
func upstreamToken() string { return strings.TrimSpace(os.Getenv("BRIDLE_UPSTREAM_TOKEN")) }
