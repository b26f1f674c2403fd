// Package cli is the bridle command: flags in, text out, and no decision of its own.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/alecthomas/kong"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/editor"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/proof/receipt"
	"github.com/bridle/bridle/internal/rules/call"
)

type commands struct {
	Globals

	Guard     guardCmd     `cmd:"" help:"Decide tool calls, given as JSON Lines among any prompts and results."`
	Report    reportCmd    `cmd:"" help:"Record how a released call ended."`
	Explain   explainCmd   `cmd:"" help:"Say why a call was decided as it was, with the values that its rules read."`
	Demo      demoCmd      `cmd:"" help:"Try the console, with a scripted agent and a temporary store."`
	Setup     setupCmd     `cmd:"" help:"Set yourself up once, for every project: a policy, a store, a key and coding agents' hooks."`
	Trust     trustCmd     `cmd:"" help:"Let this project's .bridle.yaml loosen your policy, as it now stands."`
	Init      initCmd      `cmd:"" help:"Write a starter policy, for a coding agent, or from the tools of an MCP server or a request."`
	Hook      hookCmd      `cmd:"" help:"Guard a coding agent through its hooks."`
	Scan      scanCmd      `cmd:"" help:"Look for secrets, personal data, code and injections."`
	Task      runCmd       `cmd:"" name:"run" help:"Put a task to a model, and check and repair its answer."`
	Result    resultCmd    `cmd:"" help:"Show a run, as a person has answered it if it was escalated."`
	Expr      exprCmd      `cmd:"" help:"Evaluate an expression, as a task's rule would."`
	Serve     serveCmd     `cmd:"" help:"Serve agents and people over HTTP."`
	MCP       mcpCmd       `cmd:"" name:"mcp" help:"Guard an MCP server's tools, as a proxy."`
	Proxy     proxyCmd     `cmd:"" help:"Guard any agent from between it and its model's API."`
	Keys      keysCmd      `cmd:"" help:"Manage the keys of agents, people and services."`
	Approvals approvalsCmd `cmd:"" help:"Answer held calls."`
	Webhooks  webhooksCmd  `cmd:"" help:"See which webhooks are paused, and resume them."`
	Allow     allowCmd     `cmd:"" help:"Make a narrow, lasting exception for a call that was asked about."`
	Freeze    freezeCmd    `cmd:"" help:"Block every later call of an agent."`
	Unfreeze  unfreezeCmd  `cmd:"" help:"Lift a freeze."`
	Unpin     unpinCmd     `cmd:"" help:"Forget an agent's MCP tools, so that they are pinned as they are next listed."`
	Status    statusCmd    `cmd:"" help:"Show the store's decisions and freezes."`
	Watch     watchCmd     `cmd:"" help:"Show each decision as it is made."`
	Today     todayCmd     `cmd:"" help:"Sum up the day: the calls, and what was asked or blocked and why."`
	Policy    policyCmd    `cmd:"" help:"Work on policies."`
	Audit     auditCmd     `cmd:"" help:"Read and verify the log."`

	Version    versionCmd    `cmd:"" help:"Print the version, and the formats that it reads. So does --version."`
	Completion completionCmd `cmd:"" help:"Print the script that completes bridle's commands in a shell."`
	Complete   completeCmd   `cmd:"" name:"__complete" hidden:""`
	Child      childCmd      `cmd:"" name:"__child" hidden:""`
}

// Globals are the flags of every command.
type Globals struct {
	JSON     bool   `help:"Print JSON: one value, or one a line for streams and lists."`
	Data     string `group:"Store" env:"BRIDLE_DATA" placeholder:"DIR" help:"The store's folder. Default: this project's, or yours after bridle setup."`
	Database string `group:"Store" env:"BRIDLE_DATABASE" placeholder:"URL" help:"A PostgreSQL database, in place of a folder."`
	Server   string `group:"Store" env:"BRIDLE_SERVER" placeholder:"URL" help:"A server, in place of a store. The API key is read from BRIDLE_API_KEY."`
	KeyFile  string `group:"Store" env:"BRIDLE_KEY_FILE" placeholder:"FILE" help:"The secret that signs the log. Default: bridle.key in the store's folder."`
	Personal string `group:"Store" placeholder:"DIR" help:"The folder of bridle setup. With it, no variable names a policy, a store or an agent."`

	MaxBytes      uint32 `group:"Limits" env:"BRIDLE_MAX_BYTES" placeholder:"N" help:"Size of a call or a policy (4 MiB), or of a scanned file (64 MiB)."`
	MaxDepth      uint16 `group:"Limits" env:"BRIDLE_MAX_DEPTH" placeholder:"N" help:"Nesting of objects and lists (64)."`
	MaxExprLength uint32 `group:"Limits" env:"BRIDLE_MAX_EXPR_LENGTH" placeholder:"N" help:"Characters in an expression (10000)."`
	MaxExprCost   uint32 `group:"Limits" env:"BRIDLE_MAX_EXPR_COST" placeholder:"N" help:"Work of one expression, in CEL's cost units (100000)."`

	MaxStoredBytes  uint64 `group:"Limits" env:"BRIDLE_MAX_STORED_BYTES" placeholder:"N" help:"What is stored for one agent in a day (4 GiB)."`
	MaxBlockedBytes uint64 `group:"Limits" env:"BRIDLE_MAX_BLOCKED_BYTES" placeholder:"N" help:"Of that, large calls that do not run (8 MiB)."`
}

// An app is what a command runs with.
type app struct {
	Globals
	*printer
	ctx context.Context
	// opened is the store to close at the end. A hook opens it on another goroutine.
	opened atomic.Pointer[core.Core]
	// tracer is nil unless the command serves, and a collector is named.
	tracer *telemetry.Tracer
}

// An exit is a status that has been explained already.
type exit int

const (
	exitFailed   exit = 1 // a check failed, or a request was refused
	exitUnusable exit = 2 // could not run, or bad input
)

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func (e exit) orNil() error {
	if e == 0 {
		return nil
	}
	return e
}

// failedIf ends a check whose result has been printed.
func failedIf(failed bool) error {
	if failed {
		return exitFailed
	}
	return nil
}

func newParser(root *commands) *kong.Kong {
	return kong.Must(root, kong.Name("bridle"), kong.Vars{"recordTypes": wire.RecordTypes, "schemaKinds": editor.Kinds},
		kong.Description("Bridle judges an AI agent's tool calls, and keeps a log that anyone can verify."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
}

// Model describes every command, flag and argument.
func Model() *kong.Node { return newParser(new(commands)).Model.Node }

// misuse points from a parser's error to the help of the command that was meant.
func misuse(err error) error {
	command, message := "bridle", call.Label(err.Error())
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context != nil && failure.Context.Selected() != nil {
		command = failure.Context.Selected().FullPath()
	}
	if strings.HasSuffix(message, "?") { // It suggests the fix.
		return errors.New(message)
	}
	return fmt.Errorf("%s; see `%s --help`", message, command)
}

// Main runs the command line and returns its exit status.
func Main(args []string) int {
	var root commands
	var parser *kong.Kong
	ignoreVariables(args)
	if isHookEvent(args) {
		parser, args = hookParser(&root.Globals, args[1]), args[1:]
	} else {
		parser = newParser(&root)
	}
	if len(args) == 0 || args[0] == "help" {
		args = append([]string{"--help"}, args[min(1, len(args)):]...) // At the end it could follow --, and be an argument.
	} else if args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	command, err := parser.Parse(args)
	if err != nil {
		return report(misuse(err))
	}
	ctx := telemetry.WithParent(context.Background(), os.Getenv("TRACEPARENT"))
	a := &app{Globals: root.Globals, printer: newPrinter(root.JSON), ctx: ctx}
	defer func() { a.tracer.Close() }()
	if os.Getenv("GOMEMLIMIT") == "" {
		// The largest input is up to 64 times its size when parsed, and garbage would double that.
		debug.SetMemoryLimit(80 * int64(max(a.limits().Bytes, intent.Limits{}.OrDefault().Bytes)))
	}
	err = cmp.Or(command.BindToProvider(a.reader), command.BindToProvider(a.writer), command.Run(a))
	if opened := a.opened.Load(); opened != nil {
		err = cmp.Or(err, opened.Close())
	}
	if failed := a.flush(); failed != nil {
		err = failed
	}
	return report(err)
}

var refusals = []string{intent.CodeUnauthorized, intent.CodeForbidden, intent.CodeNotFound, intent.CodeConflict}

func report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		fmt.Fprintln(os.Stderr, problems)
		return int(exitUnusable)
	}
	fmt.Fprintln(os.Stderr, "bridle:", textio.Visible(strings.ReplaceAll(err.Error(), "\n", "; ")))
	if slices.Contains(refusals, refusal.Code(err)) {
		return int(exitFailed)
	}
	return int(exitUnusable)
}

func (a *app) limits() intent.Limits {
	return intent.Limits{
		Bytes: int(a.MaxBytes), Depth: int(a.MaxDepth), ExprLength: int(a.MaxExprLength), ExprCost: int(a.MaxExprCost),
		StoredBytes: int64(min(a.MaxStoredBytes, 1<<60)), BlockedBytes: int64(min(a.MaxBlockedBytes, 1<<60)),
	}.OrDefault()
}

// The linker sets these in a release's archives. Other builds have what the go command recorded.
var stampedVersion, stampedCommit string

type versionCmd struct{}

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitzero"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Formats are the newest that it reads. It reads every earlier one too.
	Formats formats `json:"formats"`
}

type formats struct {
	Store   int `json:"store"`
	Record  int `json:"record"`
	Receipt int `json:"receipt"`
}

func (*versionCmd) Run(a *app) error {
	this := build{
		Version: stampedVersion, Commit: stampedCommit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Formats: formats{core.Format(), chain.Version, receipt.Version},
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		this.Version = cmp.Or(this.Version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				this.Commit = cmp.Or(this.Commit, setting.Value)
			}
		}
	}
	asJSON(a, this)
	a.line("bridle %s", this.Version)
	if this.Commit != "" {
		a.line("commit   %s", this.Commit)
	}
	a.line("built    %s %s", this.Go, this.Platform)
	a.line("formats  store %d, record %d, receipt %d", this.Formats.Store, this.Formats.Record, this.Formats.Receipt)
	return nil
}
