package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/hooksetup"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// hookPlace names one settings file.
type hookPlace struct {
	Host string `arg:"" complete:"hosts" help:"claude-code, codex, gemini, cursor, copilot or opencode."`
	User bool   `help:"Use your own settings, for every project, in place of this project's."`
}

func (p hookPlace) find() (*hook.Host, string, error) {
	host, err := hook.Named(p.Host)
	if err != nil {
		return nil, "", err
	}
	m, err := local.Here()
	if p.User && err == nil && m.Home == "" {
		err = errors.New("your home folder is not known; set HOME")
	}
	if p.User {
		return host, host.UserFile(m.Home), err
	}
	return host, host.ProjectFile(m.Root), err
}

// program returns this binary by the path that it was started with, if that still leads to it.
// A package manager keeps such a link across upgrades, and not the file behind it.
func program() (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	if started, err := exec.LookPath(os.Args[0]); err == nil && hooksetup.SameFile(started, running) {
		return filepath.Abs(started)
	}
	return running, nil
}

type settingsResult struct {
	File    string `json:"file"`
	Changed bool   `json:"changed"`
}

type hookInstallCmd struct {
	hookPlace
	hookFlags
	ForUser string `placeholder:"ID" help:"The person whom the agent acts for: the hook's --user."`
	ContextFlag
}

func (c *hookInstallCmd) Run(a *app) error {
	host, path, err := c.find()
	if err != nil {
		return err
	}
	config, err := c.config(a) // A hook that cannot load its policy would deny every call.
	if err != nil {
		return err
	}
	words, err := c.words(a)
	if err != nil {
		return err
	}
	changed, err := hooksetup.Install(host, path, words)
	if err != nil {
		return err
	}
	a.warnIdle(config.Policy)
	a.noteUnscreened(host, config.Policy)
	asJSON(a, settingsResult{path, changed})
	if changed {
		a.line("Installed the hook in %s.", path)
		a.line("%s Check it with `bridle hook doctor`.", host.Setup.Advice)
	} else {
		a.line("The hook is already installed in %s.", path)
	}
	return nil
}

// words returns the hook's command. It spells out each setting, with whole paths, since a host
// has its own environment and working directory.
func (c *hookInstallCmd) words(a *app) ([]string, error) {
	self, err := program()
	if err = cmp.Or(err, c.checkSettings(a)); err != nil {
		return nil, err
	}
	if strings.Contains(self, string(filepath.Separator)+"go-build") {
		return nil, errors.New("`go run` deletes this program when it ends; use `go install`, and run that")
	}
	words := append([]string{self, "hook", c.Host}, a.personalFlag(c.Policy)...)
	for _, flag := range [][2]string{{"--policy", c.Policy}, {"--policies", c.Policies}, {"--data", a.Data}, {"--key-file", a.KeyFile}} {
		if flag[1] != "" {
			path, err := filepath.Abs(flag[1])
			if err != nil {
				return nil, err
			}
			words = append(words, flag[0], path)
		}
	}
	for _, flag := range [][2]string{
		{"--server", a.Server}, {"--database", a.Database}, {"--agent", c.Agent},
		{"--user", c.ForUser}, {"--context", string(c.Context.Literal())},
		{"--max-bytes", fmt.Sprint(a.MaxBytes)}, {"--max-depth", fmt.Sprint(a.MaxDepth)},
		{"--max-expr-length", fmt.Sprint(a.MaxExprLength)}, {"--max-expr-cost", fmt.Sprint(a.MaxExprCost)},
	} {
		if flag[1] != "" && (flag[0] == "--agent" || flag[0] == "--user" || flag[1] != "0") {
			words = append(words, flag[0], flag[1])
		}
	}
	return append(words, c.holdFlags.words()...), nil
}

// checkSettings refuses what would make every run of the hook fail, or put a secret in a settings file.
func (c *hookInstallCmd) checkSettings(a *app) (err error) {
	if a.Server != "" {
		_, err = remote.New(remote.Config{Server: a.Server, APIKey: os.Getenv("BRIDLE_API_KEY")})
	}
	if c.Agent != "" {
		err = cmp.Or(err, call.CheckAgent(c.Agent))
	}
	u, bad := url.Parse(a.Database)
	mayHavePassword := bad != nil || u.User.String() != url.User(u.User.Username()).String() || strings.Contains(a.Database, "password")
	if mayHavePassword {
		return errors.New("--database would be written to the settings with its password; keep that in ~/.pgpass or PGPASSWORD")
	}
	return err
}

// warnIdle says what is amiss with a policy for calls that claim nothing about themselves.
func (a *app) warnIdle(p *guard.Policy) {
	if p == nil {
		return
	}
	a.warn(p.Warnings)
	for _, warning := range p.Idle() {
		a.notef("warning: %s", warning)
	}
	if p.Observe {
		a.notef("warning: the policy is in observe mode, so its rules stop nothing")
	}
}

// noteUnscreened says where a host keeps a policy's rules on results from working. p is nil if a server has it.
func (a *app) noteUnscreened(host *hook.Host, p *guard.Policy) {
	if host.Setup.Unscreened != "" && hook.Screens(p) {
		a.notef("note: in %s, rules on results cannot mask or withhold %s", host.Name, host.Setup.Unscreened)
	}
}

type hookUninstallCmd struct{ hookPlace }

func (c *hookUninstallCmd) Run(a *app) error {
	host, path, err := c.find()
	self, selfErr := program()
	if err = cmp.Or(err, selfErr); err != nil {
		return err
	}
	changed, err := hooksetup.Uninstall(host, path, self)
	if err != nil {
		return err
	}
	asJSON(a, settingsResult{path, changed})
	if changed {
		a.line("Removed the hook from %s.", path)
	} else {
		a.line("The hook is not in %s.", path)
	}
	return nil
}

type hookDoctorCmd struct {
	Host string `arg:"" optional:"" complete:"hosts" help:"claude-code, codex, gemini, cursor, copilot or opencode. Default: each that has the hook."`
}

func (c *hookDoctorCmd) Run(a *app) error {
	m, err := local.Here()
	self, selfErr := program()
	hosts := hook.Hosts
	if err = cmp.Or(err, selfErr); err == nil && c.Host != "" {
		hosts = make([]*hook.Host, 1)
		hosts[0], err = hook.Named(c.Host)
	}
	if err != nil {
		return err
	}
	var status exit
	checked := 0
	for _, host := range hosts {
		if checkup := hooksetup.Check(a.ctx, host, m.Root, m.Home, self); checkup != nil {
			checked++
			if !checkup.OK {
				status = exitFailed
			}
			a.showCheckup(checkup, host)
		}
	}
	if checked == 0 {
		a.notef("bridle: no hook is installed for %s; run `bridle hook install %s --policy FILE`", m.Root, cmp.Or(c.Host, "HOST"))
		return exitFailed
	}
	return status.orNil()
}

func (a *app) showCheckup(c *hooksetup.Checkup, host *hook.Host) {
	if !isStdin(c.Policy) {
		p, _ := a.loadPolicy(c.Policy) // The hook has said why one does not load.
		a.warnIdle(p)
	}
	asJSON(a, c)
	summary := "ok"
	if !c.OK {
		summary = words.Count(len(c.Faults), "fault")
	}
	a.line("%s: %s", c.Host, summary)
	settings := strings.Join(c.Files, ", ")
	for _, row := range [][2]string{{"Settings", settings}, {"Command", c.Command}, {"Tried", c.Tried}, {"Denied", c.Denied}} {
		if row[1] != "" {
			a.line("  %-9s %s", row[0], row[1])
		}
	}
	for _, fault := range c.Faults {
		a.line("  %-9s %s", "Fault", fault)
	}
	if c.OK {
		a.line("  %-9s %s", "Next", host.Setup.Advice)
	}
}
