package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/entrance/demo"
	"github.com/bridle/bridle/internal/entrance/server"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/tasks/run"
)

type serveCmd struct {
	Listen   string `env:"BRIDLE_LISTEN" default:"127.0.0.1:8470" placeholder:"ADDR" help:"Where to listen (${default})."`
	Dev      bool   `help:"Decide by --policy and --policies, with no second signature, and listen on loopback alone."`
	Policy   string `placeholder:"FILE" help:"The guard policy, with --dev."`
	Policies string `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of policies and connectors: loaded with --dev, and else compared with what was approved."`
	Specs
	TLS
	Webhook      []string   `env:"BRIDLE_WEBHOOK" sep:" " placeholder:"[FILTER=]URL" help:"Tell this URL of holds and answers, signed with BRIDLE_WEBHOOK_SECRET. A filter such as * or role:finance,approval.* chooses among all notices."`
	SlackWebhook []string   `env:"BRIDLE_SLACK_WEBHOOK" sep:" " placeholder:"[FILTER=]URL" help:"The same, as a Slack message. With no filter it is sent all notices."`
	ConsoleURL   string     `env:"BRIDLE_CONSOLE_URL" placeholder:"URL" help:"The server's address in people's browsers, for single sign-on and the links in notices. Default: localhost, if it listens there without TLS."`
	SSO          SSOFlags   `embed:"" prefix:"oidc-" envprefix:"BRIDLE_OIDC_" group:"Single sign-on"`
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
	provider, err := c.SSO.provider(c.ConsoleURL)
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
	hooks, err := c.hooks(listener.Addr().(*net.TCPAddr))
	if err != nil {
		return err
	}
	a.trace(log)
	// A server's live heap is so small that it would be collected a hundred times a second. These pages make the collector
	// wait, for a third more decisions a second. They are never touched, and come in pieces so that none is cleared.
	var ballast [24][]byte
	for i := range ballast {
		ballast[i] = make([]byte, 1<<20)
	}
	defer runtime.KeepAlive(&ballast)
	ctx, stop := a.untilSignal()
	defer stop()
	config.Logger = log
	store, err := a.openStore(config)
	if err != nil {
		return err
	}
	if !c.Dev {
		if err := c.compare(a, store, runner, log); err != nil {
			return err
		}
	}
	srv, err := server.New(ctx, server.Config{
		Core: store, Log: log, Runner: runner, Hooks: hooks, MaxQueue: int(c.MaxQueue),
		SSO: provider, Collector: logCollector(log), Tracer: a.tracer,
	})
	if err != nil {
		return err
	}
	log.Info("serving", "url", address, "store", store.Store(), "dev", c.Dev)
	if err := c.greet(a, store, address); err != nil {
		return err
	}
	return srv.Serve(ctx, listener)
}

func (c *serveCmd) config(a *app) (config core.Config, err error) {
	config.Governed = !c.Dev
	if c.Dev {
		err = a.loadFiles(&config, c.Policy, c.Policies)
	} else if c.Policy != "" {
		err = errors.New("--policy has no second signature, so it needs --dev; or put it in effect with `bridle policy propose`")
	}
	return config, err
}

// compare notes how the files differ from the approved content, which is what is served.
func (c *serveCmd) compare(a *app, store *core.Core, runner *run.Runner, log *slog.Logger) (err error) {
	var mismatches []string
	if c.Policies != "" {
		if _, mismatches, err = a.compare(siteOf(store), c.Policies, false); err != nil {
			return err
		}
	}
	if runner != nil {
		all, err := store.Outline(a.ctx)
		if err != nil {
			return err
		}
		mismatches = append(mismatches, specMismatch(runner.Spec, c.Spec, all)...)
	}
	if mismatches == nil {
		return nil
	}
	log.Warn("policy files differ from what was approved", "mismatches", mismatches)
	return store.NoteMismatches(a.ctx, mismatches)
}

func (c *serveCmd) hooks(at *net.TCPAddr) (_ []*webhook.Hook, err error) {
	var console string
	if c.ConsoleURL != "" {
		if console, err = passkey.Origin(c.ConsoleURL); err != nil {
			return nil, fmt.Errorf("--console-url: %w", err)
		}
	} else if at.IP.IsLoopback() && c.TLSCert == "" {
		console = fmt.Sprint("http://localhost:", at.Port)
	}
	var configs []webhook.Config
	for i, url := range append(c.Webhook, c.SlackWebhook...) {
		configs = append(configs, webhook.Config{
			URL: url, Console: console, Secret: os.Getenv("BRIDLE_WEBHOOK_SECRET"), Slack: i >= len(c.Webhook),
		})
	}
	return webhook.NewAll(configs)
}

// greet says where the server is and, while something is missing, what to do next.
func (c *serveCmd) greet(a *app, store *core.Core, address string) error {
	if a.JSON {
		asJSON(a, map[string]string{"url": address, "store": store.Store()})
		return a.flush()
	}
	a.line("Bridle is serving %s from %s", address, store.Store())
	a.line("People use %s/console/, with a passkey from `bridle keys link NAME`.", address)
	if c.Dev {
		a.line("Development mode: no second person has signed the policy, and its records say ungoverned.")
	}
	if policies, err := store.InEffect(a.ctx, ""); err != nil {
		a.line("Every call is refused: %s", err)
	} else if !slices.ContainsFunc(policies, func(p intent.PolicyInfo) bool { return p.Kind == intent.GuardPolicy }) {
		a.line("No policy is in effect, so every call is blocked. One admin runs `bridle policy propose FILE`, and")
		a.line("another `bridle policy approve`. To try a file alone, restart with --dev --policy FILE.")
	}
	if known, err := store.Identities(a.ctx); err != nil {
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

type demoCmd struct {
	Listen string `default:"127.0.0.1:0" placeholder:"ADDR" help:"Where on loopback to listen. Default: a free port."`
}

func (c *demoCmd) Run(a *app) error {
	at, err := resolve(c.Listen)
	if err != nil {
		return err
	}
	if !at.IP.IsLoopback() {
		return errors.New("the demo listens on loopback alone; give --listen 127.0.0.1:PORT")
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return err
	}
	defer listener.Close()
	ctx, stop := a.untilSignal()
	defer stop()
	say := func(key, text, format string) {
		asJSON(a, map[string]string{key: text})
		a.line(format, text)
		if a.flush() != nil {
			stop()
		}
	}
	return demo.Run(ctx, demo.Config{
		Listener: listener, Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Ready: func(link string) {
			say("link", link, "A scripted agent is at work on a real server, and some of its calls wait for you:\n\n  %s\n\n"+
				"Ctrl-C ends the demo, and removes its store.")
		},
		Tell: func(news string) { say("news", news, "%s") },
	})
}

// TLS holds the flags of a command that can serve HTTPS.
type TLS struct {
	TLSCert string `name:"tls-cert" env:"BRIDLE_TLS_CERT" and:"tls" placeholder:"FILE" help:"Serve HTTPS with this certificate chain, in PEM."`
	TLSKey  string `name:"tls-key" env:"BRIDLE_TLS_KEY" and:"tls" placeholder:"FILE" help:"Its private key."`
}

func resolve(listen string) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w; write it as 127.0.0.1:8470", err)
	}
	return address, nil
}

func (t TLS) listen(address *net.TCPAddr, log *slog.Logger) (_ net.Listener, url string, _ error) {
	var config *tls.Config
	if t.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(t.TLSCert, t.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
	}
	if !address.IP.IsLoopback() {
		log.Warn("API keys cross the network in the clear; use --tls-cert, or a proxy that ends TLS")
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// untilSignal returns a context that ends when the process is asked to. A second signal ends it at once.
func (a *app) untilSignal() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(a.ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
