package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/proxy"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/identity"
)

type proxyCmd struct {
	adapterFlags
	userFlags
	Upstream  string        `required:"" placeholder:"URL" help:"The model's API, such as https://api.openai.com. With BRIDLE_UPSTREAM_TOKEN the proxy holds its key."`
	Observe   bool          `help:"Start with no policy: record every call and stop none, and keep the tools that are offered for bridle init --proxy."`
	Wait      time.Duration `default:"45s" placeholder:"TIME" help:"Keep a request's held calls waiting this long for people (${default})."`
	Listen    string        `default:"127.0.0.1:8472" placeholder:"ADDR" help:"Where to listen (${default})."`
	AllowHost []string      `placeholder:"NAME" help:"A host name, besides localhost, that clients or their pages reach it by."`
	TLS
}

// observing is the policy of --observe.
const observing = `{"edition": 2, "agent": "*", "mode": "observe", "defaultAction": "allow", "provenance": "balanced"}`

func (c *proxyCmd) Run(a *app) error {
	config := proxy.Config{
		Hosts: c.AllowHost, User: c.User, Context: c.Context.Value, Wait: c.Wait, Limits: a.limits(),
		Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	at, err := resolve(c.Listen)
	if err = cmp.Or(checkWait(c.Wait), err); err != nil {
		return err
	}
	config.Upstream, err = relay.NewUpstream(c.Upstream, upstreamToken(), "https://api.openai.com")
	if err != nil {
		return err
	}
	keyed := config.Upstream.Token != "" || !at.IP.IsLoopback()
	if keyed && c.Agent != "" {
		return errors.New("with BRIDLE_UPSTREAM_TOKEN, or off loopback, each client's key names its agent; leave out --agent and BRIDLE_AGENT")
	}
	store, err := c.policies(a, &config)
	if err == nil {
		config.Describe, err = c.describer(a, store.Policy, at)
	}
	if err != nil {
		return err
	}
	listener, address, err := c.listen(at, config.Log)
	if err != nil {
		return err
	}
	defer listener.Close()
	a.trace(config.Log)
	if err := a.connectProxy(&config, store, keyed); err != nil {
		return err
	}
	if err := c.greet(a, config.Upstream, address, keyed); err != nil {
		return err
	}
	ctx, stop := a.untilSignal()
	defer stop()
	return config.Serve(ctx, listener)
}

func (c *proxyCmd) policies(a *app, config *proxy.Config) (store core.Config, err error) {
	switch {
	case !c.Observe && c.Policy == "" && a.Server == "" && !a.isSetUp():
		return store, errors.New("no policy is named; start with --observe, or give --policy FILE or --server URL")
	case !c.Observe:
		store, err = c.load(a)
		a.warnIdle(store.Policy)
		return store, err
	case c.Policy != "" || c.Policies != "" || a.Server != "":
		return store, errors.New("--observe is for when there is no policy; leave it out, and put `mode: observe` in the policy")
	}
	file, err := a.offeredFile()
	if err != nil {
		return store, err
	}
	config.Offered = (&offeredTools{file: file, log: config.Log}).add
	store.Agent = c.Agent
	store.Policy, err = guard.Load(guard.Source{Name: "--observe", Text: strings.NewReader(observing), Limits: a.limits()})
	return store, err
}

// describer takes a client on loopback to run its tools in the proxy's own folder. Of any other's machine nothing is known.
func (c *proxyCmd) describer(a *app, policy *guard.Policy, at *net.TCPAddr) (proxy.Describe, error) {
	machine, err := a.machine(c.Policy, c.Policies)
	cwd, noCwd := os.Getwd()
	return func(tool string, args, schema jsonv.Value) intent.Intent {
		shell, _ := policy.Files(tool)
		in := hook.Describe(machine, cwd, tool, args, schema, shell)
		if !at.IP.IsLoopback() {
			in.Host = &intent.Host{Veto: in.Host.Veto}
			// That leaves just the folder that the call itself names, if any.
			in.Cwd = strings.TrimPrefix(in.Cwd, cwd+string(filepath.Separator))
			if in.Cwd == cwd {
				in.Cwd = ""
			}
		}
		return in
	}, cmp.Or(err, noCwd)
}

// connectProxy gives the proxy its store or its server.
func (a *app) connectProxy(config *proxy.Config, store core.Config, keyed bool) (err error) {
	if keyed {
		config.Admit, err = a.admit(store, config.Upstream.String())
	} else {
		var s site
		s, err = a.open(store)
		config.Judge = s.Judge
	}
	if err != nil {
		return err
	}
	if local := a.opened.Load(); local != nil {
		config.Ready = func(ctx context.Context) error { return local.Authorize(ctx, identity.Enter) }
		return nil
	}
	server, err := remote.New(remote.Config{Server: a.Server, APIKey: "none"})
	config.Ready = server.Ready
	return err
}

func (c *proxyCmd) greet(a *app, upstream *relay.Upstream, address string, keyed bool) error {
	asJSON(a, map[string]string{"url": address})
	a.line("Bridle is guarding %s at %s", upstream, address)
	a.line("Point the agent at it, as with OPENAI_BASE_URL=%s/v1 or ANTHROPIC_BASE_URL=%[1]s.", address)
	if keyed {
		a.line("Clients send a key from `bridle keys add NAME --agent` where the provider's would go.")
	}
	if c.Observe {
		a.line("Nothing is stopped. See the calls with `bridle watch`, and draft a policy with `bridle init --proxy`.")
	} else {
		a.line("If a hook, a wrapper or the MCP proxy guards this agent too, each call is asked about and charged twice. Keep one of them.")
	}
	return a.flush()
}

// offeredFile is where an observing proxy keeps the tools that it has seen.
func (a *app) offeredFile() (string, error) {
	dir, err := a.dataDir()
	return filepath.Join(dir, "offered-tools.json"), err
}

// maxOffered bounds the tools that are kept.
const maxOffered = 1000

// offeredTools keeps the first definition of each tool in a file, with any secret in it masked.
type offeredTools struct {
	file string
	log  *slog.Logger

	mu    sync.Mutex
	tools []jsonv.Value
}

func (o *offeredTools) add(tools []jsonv.Value) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.tools)
	for _, tool := range tools {
		sameName := func(other jsonv.Value) bool { return other.Get("name") == tool.Get("name") }
		if len(o.tools) < maxOffered && !slices.ContainsFunc(o.tools, sameName) && call.CheckTool(tool.Get("name").Text) == nil {
			o.tools = append(o.tools, tool.Rewrite(func(_ []jsonv.Step, text string, _ bool) string { return call.Label(text) }))
		}
	}
	if len(o.tools) == before {
		return
	}
	if err := os.WriteFile(o.file, jsonv.NewArray(o.tools).Literal(), 0o600); err != nil {
		o.log.Warn("the tools could not be kept for bridle init", "error", err)
	}
}

func (a *app) readOffered() ([]jsonv.Value, error) {
	file, err := a.offeredFile()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return nil, errors.New("no proxy has seen a tool on this store; run the agent through `bridle proxy --observe --upstream URL`")
	}
	tools, bad := jsonv.Parse(text, 1024)
	if err = cmp.Or(err, bad); err != nil {
		return nil, fmt.Errorf("%s: %w; remove it, and run the agent through `bridle proxy --observe` again", file, err)
	}
	return tools.Items(), nil
}
