package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// ignoreVariables keeps a project, whose settings can give a hook its environment, from naming another policy, store or
// caller than those of a set-up. It must come before the arguments are parsed.
func ignoreVariables(args []string) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	if !slices.ContainsFunc(args, func(arg string) bool { return arg == "--personal" || strings.HasPrefix(arg, "--personal=") }) {
		return
	}
	for name := range strings.FieldsSeq("POLICY POLICIES DATA DATABASE SERVER KEY_FILE AGENT USER CONTEXT") {
		_ = os.Unsetenv("BRIDLE_" + name) // It cannot fail for these names.
	}
}

// home returns the folder of the person's set-up, which may not exist.
func (a *app) home() (project.Personal, error) {
	if a.Personal == "" {
		return project.FindPersonal()
	}
	// The folder above it holds projects' stores, and is kept from the agent, so it cannot be just any.
	if !filepath.IsAbs(a.Personal) || !strings.HasSuffix(filepath.ToSlash(filepath.Clean(a.Personal)), "/bridle/personal") {
		return "", errors.New("--personal must be the whole path that `bridle setup` prints as the store, which ends in bridle/personal")
	}
	return project.Personal(filepath.Clean(a.Personal)), nil
}

// place returns that folder, and the project's root.
func (a *app) place() (project.Personal, string, error) {
	home, err := a.home()
	root, notFound := project.Root()
	return home, root, cmp.Or(err, notFound)
}

// isSetUp reports whether the person has a set-up, and no server is named in its place.
func (a *app) isSetUp() bool {
	home, err := a.home()
	return a.Server == "" && (a.Personal != "" || err == nil && home.Exists())
}

// personalFlag returns the words that tie a hook with no policy file to the person's set-up, if there is one.
func (a *app) personalFlag(policy string) []string {
	home, err := a.home()
	if err != nil || policy != "" || !a.isSetUp() {
		return nil
	}
	return []string{"--personal", string(home)}
}

// dataDir returns the folder of the store, where no database or server is named.
func (a *app) dataDir() (string, error) {
	if a.Data != "" {
		return a.Data, nil
	}
	home, root, err := a.place()
	return home.DataDir(root, a.KeyFile), err
}

// personalFiles returns those of the policy that decides here when none is named.
func (a *app) personalFiles() (personal.Files, error) {
	home, root, err := a.place()
	if err == nil && !a.isSetUp() {
		err = errors.New("this needs a set-up, and no server; run `bridle setup`")
	}
	return personal.FilesOf(home, root), err
}

func (a *app) personalPolicy() (*guard.Policy, error) {
	files, err := a.personalFiles()
	if err != nil {
		return nil, err
	}
	return files.InEffect(a.limits(), nil)
}

// inStore runs fn on the store in a folder, which need not be the command's own.
func (a *app) inStore(dir string, access core.Access, fn func(*core.Core) error) error {
	s, err := core.Open(a.ctx, core.Config{Access: access, Data: dir, Limits: a.limits()})
	if err != nil {
		return err
	}
	return cmp.Or(fn(s), s.Close())
}

// otherStores lists the stores besides the command's own that a freeze reaches: with a set-up all of the person's, and
// without one those of the project's worktrees. missed counts the rest. If a store is named there are none.
func (a *app) otherStores() (reached []string, missed int) {
	home, root, err := a.place()
	if err != nil || a.Server+a.Data+a.Database != "" {
		return nil, 0
	}
	own, worktrees := home.DataDir(root, a.KeyFile), project.Worktrees(root)
	for _, dir := range home.Stores() {
		switch {
		case dir == own:
		case home.Exists() || slices.ContainsFunc(worktrees, func(root string) bool { return home.Own(root) == dir }):
			reached = append(reached, dir)
		default:
			missed++
		}
	}
	return reached, missed
}

// holdsAdditions reports whether a file is a project's additions, or the person's exceptions there.
func (a *app) holdsAdditions(path string) bool {
	home, _ := a.home()            // With no folder there are no exceptions,
	whole, _ := filepath.Abs(path) // and the file is then checked as a policy.
	return filepath.Base(path) == personal.ProjectFile || filepath.Dir(whole) == filepath.Dir(personal.FilesOf(home, "").Exceptions)
}

// checkAdditions loads such a file in full: on top of the person's policy, or of the starter if they have none.
func (a *app) checkAdditions(path string) (*policyset.Item, error) {
	home, err := a.home()
	text, unread := textio.ReadFile(path, a.limits().Bytes)
	if err := cmp.Or(err, unread); err != nil {
		return nil, err
	}
	files, edited := personal.Files{Base: personal.BaseFile(home), Project: path}, map[string][]byte{path: text}
	if !home.Exists() {
		edited[files.Base] = []byte(hook.Starter)
	}
	p, err := files.Load(a.limits(), edited)
	if err != nil {
		return nil, err
	}
	return &policyset.Item{Kind: intent.GuardPolicy, Hash: p.Whole.Digest, Guard: p.Whole, Warnings: p.Whole.Warnings}, nil
}

// noteUntrusted points to a project's additions that wait, since they may spare more questions than one exception does.
func (a *app) noteUntrusted(root string) {
	home, err := a.home()
	if err != nil || root == "" || !a.isSetUp() {
		return
	}
	files := personal.FilesOf(home, root)
	if p, _ := files.Load(a.limits(), nil); p.Waiting != nil {
		a.aside("Parts of %s do not count yet; `bridle trust` there shows them.", files.Project)
	}
}

// showPolicy says which files of a set-up decide here.
func (a *app) showPolicy() {
	files, err := a.personalFiles()
	if err != nil || a.Data+a.Database != "" {
		return
	}
	a.line("Policy     %s", files.Base)
	p, err := files.Load(a.limits(), nil)
	if _, absent := os.Lstat(files.Project); absent == nil {
		a.line("Project    %s%s", files.Project, map[bool]string{true: ", in part; `bridle trust` shows the rest"}[p.Waiting != nil])
	}
	if _, absent := os.Lstat(files.Exceptions); absent == nil {
		a.line("Allowed    %s", files.Exceptions)
	}
	if err != nil {
		a.line("Fault      %s", err)
	}
}

// replaceFile writes a file in one step, so that a hook never reads part of a policy. It keeps the file's mode, and a link to it.
func replaceFile(path string, text []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".bridle-*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	_, err = f.Write(text)
	if info, absent := os.Stat(path); absent == nil {
		err = cmp.Or(err, f.Chmod(info.Mode().Perm()))
	}
	if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
