package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// specProposal packs a spec with its overlay and its files, and checks that a server could load it from that alone.
func (a *app) specProposal(path, env string) (intent.Proposal, error) {
	s, err := spec.Load(spec.Config{Path: path, Env: env, Limits: a.limits()})
	if err != nil {
		return intent.Proposal{}, err
	}
	_, err = spec.Unpack(s.Content, a.limits())
	if _, placed := errors.AsType[doc.Problems](err); placed {
		err = fmt.Errorf("it does not load on a server, where its files need relative paths and must together fit --max-bytes: %w", err)
	}
	if err != nil {
		return intent.Proposal{}, doc.Problems{{File: path, Message: err.Error()}}
	}
	return intent.Proposal{Kind: intent.TaskSpec, Content: s.Content}, nil
}

// specContent prints a packed spec, and each of its files as the lines that it has.
func (p *printer) specContent(content []byte) error {
	packed := jsonv.Own(content)
	if err := p.indented(packed.Get("spec").Literal()); err != nil {
		return err
	}
	for i, name := range packed.Get("files").Keys() {
		p.line("File      %s", textio.OneLine(name))
		for line := range strings.Lines(packed.Get("files").Items()[i].Text) {
			p.line("  | %s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
		}
	}
	return nil
}

// A checkout is the files that are compared with a store's changes.
type checkout struct {
	items    []*policyset.Item
	problems doc.Problems
	// specs and faults are the same for task specs.
	specs  []*policyset.Item
	faults doc.Problems
}

// readCheckout reads a folder, or one spec.
func (a *app) readCheckout(path string, approved []intent.Change) (c checkout, err error) {
	if spec.Is(path, a.limits()) {
		c.addSpec(path, approved, a.limits())
		return c, nil
	}
	c.items, err = policyset.ReadFolder(path, a.limits())
	c.problems, _ = errors.AsType[doc.Problems](err)
	if err != nil && c.problems == nil {
		return c, err
	}
	var specs, overlays []string
	for _, p := range c.problems { // No spec loads as a policy.
		if !slices.Contains(specs, p.File) && spec.Is(p.File, a.limits()) {
			specs = append(specs, p.File)
			for _, env := range spec.Envs(p.File) {
				overlays = append(overlays, spec.Overlay(p.File, env))
			}
		}
	}
	for _, path := range specs {
		if !slices.Contains(overlays, path) {
			c.addSpec(path, approved, a.limits())
		}
	}
	return c, nil
}

// addSpec puts a spec in place of its own files, which are no policies. Of the forms that its overlays give it,
// the one that is in effect counts, or else the first that loads.
func (c *checkout) addSpec(path string, approved []intent.Change, limits intent.Limits) {
	var chosen *spec.Spec
	var faults error
	// own has the files of the forms that load, and beside every overlay.
	own, beside := []string{path}, []string{}
	for _, env := range append([]string{""}, spec.Envs(path)...) {
		beside = append(beside, spec.Overlay(path, env))
		s, err := spec.LoadExactly(spec.Config{Path: path, Env: env, Limits: limits})
		if err != nil {
			faults = cmp.Or(faults, err)
			continue
		}
		own = append(own, spec.Overlay(path, env))
		for _, name := range jsonv.Own(s.Content).Get("files").Keys() {
			own = append(own, filepath.Join(filepath.Dir(path), name))
		}
		if chosen == nil || slices.ContainsFunc(approved, func(ch intent.Change) bool { return ch.InEffect && ch.Hash == s.Hash }) {
			chosen = s
		}
	}
	schemas := filepath.Join(filepath.Dir(path), "schemas") + string(filepath.Separator)
	c.items = slices.DeleteFunc(c.items, func(it *policyset.Item) bool { return slices.Contains(own, it.File) })
	c.problems = slices.DeleteFunc(c.problems, func(p doc.Problem) bool {
		return slices.Contains(own, p.File) || slices.Contains(beside, p.File) || strings.HasPrefix(p.File, schemas)
	})
	if chosen == nil {
		c.faults = append(c.faults, problemsOf(path, faults)...)
		return
	}
	it := chosen.Item()
	it.File = path
	c.specs = append(c.specs, it)
}

// specMismatch says why a server will not run the spec that it was started with, if that differs from those approved.
func specMismatch(file *spec.Spec, path string, all []intent.Change) []string {
	governed := slices.ContainsFunc(all, func(c intent.Change) bool { return c.Kind == intent.TaskSpec && c.Status == intent.ChangeApproved })
	if !governed || slices.ContainsFunc(all, func(c intent.Change) bool { return c.InEffect && c.Hash == file.Hash }) {
		return nil
	}
	return []string{fmt.Sprintf("%s: %s %.12s is not in effect, and just approved specs are run", path, file.Name, file.Hash)}
}
