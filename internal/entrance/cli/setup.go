package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/guard"
)

type setupCmd struct {
	Hosts  []string `arg:"" optional:"" name:"host" complete:"hosts" help:"The coding agents to guard in every project, such as claude-code."`
	Policy string   `placeholder:"FILE" help:"Start from a copy of this policy. Default: the starter."`
	Name   string   `help:"Your name, for the log. Default: your user name."`
	SSHKey string   `name:"ssh-key" placeholder:"FILE" help:"Sign approvals with this key, which has a .pub file. Default: one is made."`
	Join   bool     `help:"Have this project use your store, though it has its own. That one is kept."`
}

type setupResult struct {
	Policy string `json:"policy"`
	Store  string `json:"store"`
	SSHKey string `json:"sshKey"`
	// Apart lists the stores that projects keep.
	Apart []string `json:"apart"`
}

// Run can be repeated: it adds what is missing, and replaces nothing but a hook's line and the choice of key.
func (c *setupCmd) Run(a *app) error {
	if a.Server+a.Data+a.Database+a.KeyFile != "" {
		return errors.New("a set-up has its own store; leave out --data, --database, --server, --key-file and their BRIDLE_ variables")
	}
	home, root, err := a.place()
	for _, name := range c.Hosts {
		_, unknown := hook.Named(name)
		err = cmp.Or(err, unknown)
	}
	if err != nil {
		return err
	}
	if err := c.writePolicy(a, home); err != nil {
		return err
	}
	if err := c.enrol(a, home); err != nil {
		return err
	}
	if c.Join {
		if err := a.join(home, root); err != nil {
			return err
		}
	}
	c.show(a, home, root)
	for _, name := range c.Hosts {
		if err := (&hookInstallCmd{hookPlace: hookPlace{Host: name, User: true}}).Run(a); err != nil {
			return err
		}
	}
	if c.Hosts == nil && !c.Join {
		a.aside("To guard a coding agent in every project, run `bridle setup HOST`, as in `bridle setup claude-code`.")
	}
	return nil
}

func (c *setupCmd) writePolicy(a *app, home project.Personal) (err error) {
	path, text := personal.BaseFile(home), []byte(hook.Starter)
	if c.Policy != "" {
		if text, err = textio.ReadFile(c.Policy, a.limits().Bytes); err != nil {
			return err
		}
		if _, err := guard.Load(guard.Source{Name: c.Policy, Text: bytes.NewReader(text), Limits: a.limits()}); err != nil {
			return err
		}
	}
	if present, err := os.ReadFile(path); err == nil && c.Policy != "" && !bytes.Equal(present, text) {
		return fmt.Errorf("%s exists, and is left as it is; edit it, or remove it first", path)
	} else if err == nil {
		return nil
	}
	return replaceFile(path, text)
}

// enrol makes the store, and a person in it who can answer holds.
func (c *setupCmd) enrol(a *app, home project.Personal) error {
	if c.SSHKey == "" && personal.SSHKey(home) == "" {
		if err := personal.MakeKey(home); err != nil {
			return err
		}
	}
	key, err := personal.PublicKey(cmp.Or(c.SSHKey, personal.SSHKey(home)))
	if err != nil {
		return err
	}
	who := intent.Identity{Name: cmp.Or(c.Name, os.Getenv("USER"), os.Getenv("USERNAME"), "me"), Holder: intent.Human, SSHKeys: []string{key}}
	if _, err := people.Check(who); err != nil {
		return fmt.Errorf("%w; give another with --name", err)
	}
	err = a.inStore(string(home), core.Create, func(s *core.Core) error {
		known, err := s.Identities(a.ctx)
		if err != nil || slices.ContainsFunc(known, func(other intent.Identity) bool { return slices.Contains(other.SSHKeys, key) }) {
			return err
		}
		_, err = s.AddKey(a.ctx, who) // The API key is not needed on a store, and is shown to nobody.
		return err
	})
	if err != nil || c.SSHKey == "" {
		return err
	}
	return personal.UseKey(home, c.SSHKey)
}

// join refuses a store whose freeze or approved policies would stop applying.
func (a *app) join(home project.Personal, root string) error {
	for _, worktree := range project.Worktrees(root) {
		dir := home.Own(worktree)
		if !project.Keeps(dir) {
			continue
		}
		err := a.inStore(dir, core.Read, func(s *core.Core) error {
			now, err := s.Snapshot(a.ctx)
			approved, unread := a.inEffect(siteOf(s))
			if len(now.Frozen) > 0 {
				return fmt.Errorf("%s has a freeze on %s, which joining would lift; unfreeze it first", dir, freezeList(now.Frozen))
			} else if approved != nil {
				return fmt.Errorf("%s has approved policies, so this project stays with it", dir)
			}
			return cmp.Or(err, unread)
		})
		if err == nil {
			err = project.Join(dir)
		}
		if err != nil {
			return err
		}
		a.aside("This project now uses your store. Its earlier log opens with --data %s", hook.Quote(dir))
	}
	return nil
}

func (*setupCmd) show(a *app, home project.Personal, root string) {
	apart := slices.DeleteFunc(home.Stores(), func(dir string) bool { return dir == string(home) || !project.Keeps(dir) })
	asJSON(a, setupResult{personal.BaseFile(home), string(home), personal.SSHKey(home), apart})
	a.line("Policy  %s", personal.BaseFile(home))
	a.line("Store   %s", home)
	a.line("Key     %s", personal.SSHKey(home))
	if len(apart) > 0 {
		here := map[bool]string{true: ", this one too"}[home.DataDir(root, "") != string(home)]
		a.line("Apart   the store and inbox of %s%s; `bridle setup --join` there has it use yours", words.Count(len(apart), "project"), here)
	}
}

type trustCmd struct {
	Revoke bool `help:"Trust no content of this project's file any longer."`
	Confirming
}

type trustResult struct {
	File    string `json:"file"`
	Trusted bool   `json:"trusted"`
}

func (c *trustCmd) Run(a *app) error {
	files, err := a.personalFiles()
	if err != nil {
		return err
	}
	if c.Revoke {
		if err := files.Revoke(); err != nil {
			return err
		}
		asJSON(a, trustResult{files.Project, false})
		a.line("Just what tightens your policy now counts of %s.", files.Project)
		return nil
	}
	if _, err := os.Lstat(files.Project); err != nil {
		return fmt.Errorf("there is nothing to trust: %s does not exist", files.Project)
	}
	p, err := files.Load(a.limits(), nil)
	if err != nil {
		return err
	}
	if p.Waiting != nil {
		err = c.confirm(a, "Trust it?", func(out *printer) {
			out.line("These parts of %s could loosen your policy:", files.Project)
			for _, part := range p.Waiting {
				out.line("  line %-4d %s  %s", part.Line, part.Key, string(part.Value.Literal()))
			}
		})
		if err == nil {
			err = p.Trust()
		}
	}
	if err != nil {
		return err
	}
	asJSON(a, trustResult{files.Project, true})
	a.line("All of %s counts, until its content changes.", files.Project)
	return nil
}
