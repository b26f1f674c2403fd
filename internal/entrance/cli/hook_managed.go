package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/hooksetup"
	"github.com/bridle/bridle/internal/gate/remote"
)

type hookManagedCmd struct {
	Host      string `arg:"" complete:"hosts" help:"claude-code, codex, gemini, cursor, copilot or opencode."`
	Program   string `placeholder:"PATH" help:"Where bridle is on those machines. Default: where it is here."`
	System    string `placeholder:"NAME" help:"Their system: linux, darwin or windows. Default: this one."`
	Output    string `placeholder:"DIR" help:"Write the files in this folder, in place of printing them."`
	Exclusive bool   `help:"Have Claude Code or Codex run no hooks but managed ones."`
	holdFlags
}

func (c *hookManagedCmd) Run(a *app) error {
	host, err := hook.Named(c.Host)
	if err != nil {
		return err
	}
	system := cmp.Or(c.System, runtime.GOOS)
	words, err := c.words(a, system)
	if err != nil {
		return err
	}
	files, err := hooksetup.Managed(host, words, system, c.Exclusive)
	if err != nil {
		return err
	}
	a.noteUnscreened(host, nil)
	for _, f := range files {
		asJSON(a, f)
		if err := c.deliver(a, f); err != nil {
			return err
		}
	}
	return nil
}

func (c *hookManagedCmd) words(a *app, system string) (_ []string, err error) {
	self := c.Program
	if self == "" {
		self, err = program()
	}
	switch {
	case c.System != "" && system != "linux" && system != "darwin" && system != "windows":
		return nil, errors.New("--system is unknown; use linux, darwin or windows")
	case a.Server == "":
		return nil, errors.New("managed settings are for a server, which keeps the policy from each machine's user; give --server URL")
	case c.Program == "" && system != runtime.GOOS:
		return nil, errors.New("this program's path is not that on another system; give --program PATH")
	case err == nil && !strings.HasPrefix(self, "/") && !strings.Contains(self, ":"):
		return nil, errors.New("--program would be looked for where each user chooses; give its whole path")
	}
	_, badServer := remote.New(remote.Config{Server: a.Server, APIKey: "unused"}) // Each user has a key of their own.
	return append([]string{self, "hook", c.Host, "--server", a.Server}, c.holdFlags.words()...), cmp.Or(err, badServer, checkWait(c.Wait))
}

// deliver prints a file or writes it, and says where it belongs.
func (c *hookManagedCmd) deliver(a *app, f hooksetup.File) error {
	const place = "as %s on each machine, for an administrator alone to change. If that file exists, merge the two."
	if c.Output == "" {
		if a.JSON {
			return nil
		}
		a.notef("Save this "+place, f.Path)
		_, err := fmt.Print(f.Text)
		return err
	}
	path := filepath.Join(c.Output, f.Path[strings.LastIndexAny(f.Path, `/\`)+1:])
	if present, err := os.ReadFile(path); err == nil && string(present) != f.Text {
		return fmt.Errorf("%s exists, and is left as it is; remove it, or give another --output", path)
	}
	if err := cmp.Or(os.MkdirAll(c.Output, 0o755), os.WriteFile(path, []byte(f.Text), 0o644)); err != nil {
		return err
	}
	a.line("Wrote %s. Install it "+place, path, f.Path)
	return nil
}
