package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/bridle/bridle/internal/backend"
	"github.com/bridle/bridle/internal/engine"
	"github.com/bridle/bridle/internal/hook"
	"github.com/bridle/bridle/internal/local"
	"github.com/bridle/bridle/internal/policyset"
	"github.com/bridle/bridle/internal/project"
)

type hookCmd struct {
	Install   hookInstallCmd   `cmd:"" help:"Add the hook to a coding agent's settings."`
	Uninstall hookUninstallCmd `cmd:"" help:"Take the hook out of a coding agent's settings."`
	Doctor    hookDoctorCmd    `cmd:"" help:"Check the installed hooks, and show that each denies a forbidden call."`

	ClaudeCode hookAnswerCmd `cmd:"" help:"Answer an event of Claude Code, on standard input."`
	Codex      hookAnswerCmd `cmd:"" help:"Answer an event of Codex."`
	Gemini     hookAnswerCmd `cmd:"" help:"Answer an event of Gemini CLI."`
	Cursor     hookAnswerCmd `cmd:"" help:"Answer an event of Cursor."`
}

// hookFlags say how a hook decides.
type hookFlags struct {
	Policy   string        `env:"BRIDLE_POLICY" placeholder:"FILE" help:"The guard policy, such as bridle init writes. Required unless there is a --server."`
	Policies string        `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the action policies that its tools are bound to."`
	Agent    string        `env:"BRIDLE_AGENT" placeholder:"NAME" help:"The agent that makes the calls."`
	Wait     time.Duration `placeholder:"TIME" help:"Wait this long, such as 5m, for people to answer a hold."`
}

const maxHookWait = 24 * time.Hour

// config loads the policies. It warns of nothing, since a host reads what its hook prints.
func (f *hookFlags) config(a *app) (c engine.Config, err error) {
	c = engine.Config{Agent: f.Agent, Wait: f.Wait, Data: a.Data, Database: a.Database, KeyFile: a.KeyFile, Limits: a.limits()}
	switch {
	case f.Wait < 0 || f.Wait > maxHookWait:
		return c, errors.New("--wait is out of range; give 0s to 24h")
	case a.Server != "" && (f.Policy != "" || f.Policies != ""):
		// The server may have been named by a variable, which the agent's project can set.
		return c, errors.New("both a policy file and a server are named; give one of --policy and --server, or of their BRIDLE_ variables")
	case a.Server != "":
		return c, nil
	case isStdin(f.Policy):
		return c, errors.New("no policy file is named; give --policy FILE, which `bridle init` writes, or --server URL")
	}
	if c.Policy, err = a.loadPolicy(f.Policy); err == nil && f.Policies != "" {
		c.Files, err = policyset.ReadFolder(f.Policies, a.limits())
	}
	return c, err
}

type hookAnswerCmd struct{ hookFlags }

func isHookEvent(args []string) bool {
	return len(args) > 1 && args[0] == "hook" && slices.ContainsFunc(hook.Hosts, func(h *hook.Host) bool { return h.Name == args[1] })
}

// hookParser knows one host's command alone. Building all the others would slow every hook.
func hookParser(g *Globals, host string) *kong.Kong {
	return kong.Must(g, kong.Name("bridle hook"), kong.DynamicCommand(host, "Answer one of the host's events, on standard input.", "", &hookAnswerCmd{}))
}

// Run exits with 0 or 2 alone. A host takes any other status as leave to run the tool.
func (c *hookAnswerCmd) Run(a *app, parsed *kong.Context) error {
	host, err := hook.Named(parsed.Selected().Name)
	if err != nil {
		return err
	}
	answer, err := hook.Answer(a.ctx, hook.Config{
		Host: host, Limits: a.limits(), Wait: c.Wait, Enter: a.enter,
		Open: func() (hook.Site, error) { return c.open(a) },
	}, os.Stdin)
	if err != nil {
		report(err)
		return exitUnusable
	}
	if len(answer) > 0 {
		a.rawJSON(answer)
	}
	return nil
}

// enter moves to a project, and returns the folder for its hooks' notes.
func (a *app) enter(dir string) (notes string, err error) {
	if dir != "" {
		if err := os.Chdir(dir); err != nil {
			return "", fmt.Errorf("entering the project: %w", err)
		}
	}
	if notes = a.Data; notes == "" {
		notes, err = project.DataDir()
	}
	return filepath.Join(notes, "hooks"), err
}

func (c *hookAnswerCmd) open(a *app) (site hook.Site, err error) {
	config, err := c.config(a)
	if err != nil {
		return site, err
	}
	if site.Machine, err = a.machine(c.Policy, c.Policies); err != nil {
		return site, err
	}
	site.Policy = config.Policy
	site.Backend, err = backend.Open(a.ctx, config, a.Server, os.Getenv("BRIDLE_API_KEY"))
	return site, err
}

// machine describes this one, with all that an agent on it must leave alone: the stores, the key,
// this program, every host's hook settings, and the policy files that are given and not empty.
func (a *app) machine(policies ...string) (local.Machine, error) {
	m, err := local.Here()
	if err != nil {
		return m, err
	}
	program, err := os.Executable()
	state, stateErr := project.DataDir()
	if a.Data == "" {
		err = cmp.Or(err, stateErr)
	}
	if stateErr == nil {
		m.Protected = append(m.Protected, filepath.Dir(state))
	}
	m.Protected = append(m.Protected, hook.SettingsFiles(m.Root, m.Home)...)
	for _, path := range append(policies, a.Data, a.KeyFile, program) {
		if path != "" && err == nil {
			path, err = filepath.Abs(path)
			m.Protected = append(m.Protected, path)
		}
	}
	return m, err
}
