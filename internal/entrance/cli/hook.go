package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/gate"
)

type hookCmd struct {
	Install   hookInstallCmd   `cmd:"" help:"Add the hook to a coding agent's settings."`
	Uninstall hookUninstallCmd `cmd:"" help:"Take the hook out of a coding agent's settings."`
	Doctor    hookDoctorCmd    `cmd:"" help:"Check the installed hooks, and show that each denies a forbidden call."`
	Managed   hookManagedCmd   `cmd:"" help:"Generate a coding agent's managed settings, which have every user's calls go to a server."`

	ClaudeCode hookAnswerCmd `cmd:"" help:"Answer an event of Claude Code, on standard input."`
	Codex      hookAnswerCmd `cmd:"" help:"Answer an event of Codex."`
	Gemini     hookAnswerCmd `cmd:"" help:"Answer an event of Gemini CLI."`
	Cursor     hookAnswerCmd `cmd:"" help:"Answer an event of Cursor."`
	Copilot    hookAnswerCmd `cmd:"" help:"Answer an event of Copilot CLI."`
	Opencode   hookAnswerCmd `cmd:"" help:"Answer an event of Bridle's plugin for opencode."`
}

// hookFlags say how a hook decides.
type hookFlags struct {
	adapterFlags
	holdFlags
}

// holdFlags say what becomes of a hold.
type holdFlags struct {
	Wait       time.Duration `placeholder:"TIME" help:"Wait this long, such as 5m, for people to answer a hold."`
	Unattended bool          `help:"Queue every hold, and never have the host ask. So does BRIDLE_UNATTENDED=1."`
}

// words returns the flags as a hook's command has them.
func (f holdFlags) words() (words []string) {
	if f.Wait != 0 {
		words = append(words, "--wait", f.Wait.String())
	}
	if f.Unattended {
		words = append(words, "--unattended")
	}
	return words
}

func (f *hookFlags) config(a *app) (core.Config, error) {
	c, err := f.load(a)
	return c, cmp.Or(checkWait(f.Wait), err)
}

type hookAnswerCmd struct {
	hookFlags
	userFlags
}

func isHookEvent(args []string) bool {
	return len(args) > 1 && args[0] == "hook" && slices.ContainsFunc(hook.Hosts, func(h *hook.Host) bool { return h.Name == args[1] })
}

// hookParser knows one host's command alone. Building all the others would slow every hook.
func hookParser(g *Globals, host string) *kong.Kong {
	const help = "Answer one of the host's events, on standard input."
	return kong.Must(g, kong.Name("bridle hook"), kong.DynamicCommand(host, help, "", &hookAnswerCmd{}))
}

// Run exits with 0 or 2 alone. A host takes any other status as permission to run the tool.
func (c *hookAnswerCmd) Run(a *app, parsed *kong.Context) error {
	host, err := hook.Named(parsed.Selected().Name)
	if err != nil {
		return err
	}
	// The parser would refuse a variable that is set to nothing, and with it every call.
	unattended := c.Unattended || !slices.Contains([]string{"", "0", "false", "no"}, os.Getenv("BRIDLE_UNATTENDED"))
	var notes string
	answer, err := hook.Answer(a.ctx, hook.Config{
		Host: host, Limits: a.limits(), Wait: c.Wait, Unattended: unattended, Flags: parsed.Args[1:],
		Enter: func(project string) (_ string, err error) {
			notes, err = a.enter(project)
			return notes, err
		},
		Open: func() (hook.Site, error) { return c.open(a, filepath.Dir(notes)) },
	}, os.Stdin)
	if err != nil {
		report(err)
	}
	if len(answer) > 0 {
		a.rawJSON(answer)
	} else if err != nil {
		return exitUnusable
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
	notes, err = a.dataDir()
	return filepath.Join(notes, "hooks"), err
}

// open is given the store's folder.
func (c *hookAnswerCmd) open(a *app, data string) (site hook.Site, err error) {
	config, err := c.config(a)
	if err != nil {
		return site, err
	}
	if site.Machine, err = a.machine(c.Policy, c.Policies); err != nil {
		return site, err
	}
	opened, err := a.open(config)
	site.Policy, site.Gate = config.Policy, gate.Gate{Judge: opened.Judge, User: c.User, Context: c.Context.Value, Wait: c.Wait}
	site.Advise = func(id string) string { return a.advise(opened, data, id) }
	site.Gate.Judge = a.handoffs().Noting(opened.Judge)
	return site, err
}
