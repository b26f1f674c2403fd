package cli

import (
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/entrance/server"
)

type serveCmd struct {
	Listen   string `env:"BRIDLE_LISTEN" default:"127.0.0.1:8470" placeholder:"ADDR" help:"Where to listen (${default})."`
	Dev      bool   `help:"Decide by --policy and --policies, with no second signature, and listen on loopback alone."`
	Policy   string `placeholder:"FILE" help:"The guard policy, with --dev."`
	Policies string `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of policies and connectors: loaded with --dev, and else compared with what was approved."`
	Specs
	TLS
	Webhook      []string   `env:"BRIDLE_WEBHOOK" sep:" " placeholder:"URL" help:"Tell this URL of holds and answers, signed with BRIDLE_WEBHOOK_SECRET."`
	SlackWebhook []string   `env:"BRIDLE_SLACK_WEBHOOK" sep:" " placeholder:"URL" help:"The same, as a Slack message."`
	MaxQueue     uint16     `env:"BRIDLE_MAX_QUEUE" default:"1024" placeholder:"N" help:"Agents' requests in progress, past which the answer is 503 (${default})."`
	LogLevel     slog.Level `env:"BRIDLE_LOG_LEVEL" default:"info" placeholder:"LEVEL" help:"debug logs every request, info (the default) those that are refused."`
}

func (c *serveCmd) Run(a *app) error {
	if c.MaxQueue == 0 {
		return errors.New("--max-queue must be at least 1")
	}
	config, err := c.config(a)
	if err != nil {
		return err
	}
	runner, err := c.load(a, &config)
	if runner != nil {
		_, err = runner.Spec.Provider.Start()
	}
	if err != nil {
		return err
	}
	hooks, err := c.hooks()
	if err != nil {
		return err
	}
	at, err := resolve(c.Listen)
	if err != nil {
		return err
	}
	if c.Dev && !at.IP.IsLoopback() {
		return errors.New("--dev listens on loopback alone; give --listen 127.0.0.1:PORT")
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel}))
	listener, address, err := c.listen(at, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	ctx, stop := a.untilSignal()
	defer stop()
	e, err := a.openStore(config)
	if err != nil {
		return err
	}
	if c.Policies != "" && !c.Dev {
		if err := c.compare(a, e, log); err != nil {
			return err
		}
	}
	s, err := server.New(ctx, server.Config{Core: e, Log: log, Runner: runner, Hooks: hooks, MaxQueue: int(c.MaxQueue)})
	if err != nil {
		return err
	}
	log.Info("serving", "url", address, "store", e.Store(), "dev", c.Dev)
	if err := c.greet(a, e, address); err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

func (c *serveCmd) config(a *app) (config core.Config, err error) {
	if config.Governed = !c.Dev; c.Dev {
		err = a.loadFiles(&config, c.Policy, c.Policies)
	} else if c.Policy != "" {
		err = errors.New("--policy has no second signature, so it needs --dev; or put it in effect with `bridle policy propose`")
	}
	return config, err
}

// compare notes how the files differ from the approved content, which is what is served.
func (c *serveCmd) compare(a *app, e *core.Core, log *slog.Logger) error {
	_, mismatches, err := a.compare(siteOf(e), c.Policies)
	if err != nil || mismatches == nil {
		return err
	}
	log.Warn("policy files differ from what was approved", "mismatches", mismatches)
	return e.NoteMismatches(a.ctx, mismatches)
}

func (c *serveCmd) hooks() (hooks []*webhook.Hook, _ error) {
	for i, url := range append(c.Webhook, c.SlackWebhook...) {
		hook, err := webhook.New(webhook.Config{URL: url, Secret: os.Getenv("BRIDLE_WEBHOOK_SECRET"), Slack: i >= len(c.Webhook)})
		if err != nil {
			return nil, err
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

// greet says where the server is and, while something is missing, what to do next.
func (c *serveCmd) greet(a *app, e *core.Core, address string) error {
	if a.JSON {
		printJSON(a.printer, map[string]string{"url": address, "store": e.Store()})
		return a.flush()
	}
	a.line("Bridle is serving %s from %s", address, e.Store())
	a.line("People use %s/console/, with a passkey from `bridle keys link NAME`.", address)
	if c.Dev {
		a.line("Development mode: no second person has signed the policy, and its records say ungoverned.")
	}
	if policies, err := e.InEffect(a.ctx, ""); err != nil {
		a.line("Every call is refused: %s", err)
	} else if !slices.ContainsFunc(policies, func(p intent.PolicyInfo) bool { return p.Kind == intent.GuardPolicy }) {
		a.line("No policy is in effect, so every call is blocked. One admin runs `bridle policy propose FILE`, and")
		a.line("another `bridle policy approve`. To try a file alone, restart with --dev --policy FILE.")
	}
	if known, err := e.Identities(a.ctx); err != nil {
		return err
	} else if len(known) == 0 {
		a.line("")
		a.line("Nobody has a key yet. In another terminal, with the same store flags:")
		a.line("  bridle keys add my-agent --agent")
		a.line("  bridle keys add my-name --human --role admin --ssh-key ~/.ssh/id_ed25519.pub")
		a.line("Then set BRIDLE_API_KEY to the agent's key, and:")
		a.line("  bridle guard --server %s calls.jsonl", address)
	}
	return a.flush()
}
