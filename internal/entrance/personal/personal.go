// Package personal puts together the policy of a person's set-up for one project. It has up to three files: their
// policy, the project's additions, and the exceptions that they have made there. A project is anybody's, so until
// the person has trusted its file's very content, only what tightens counts.
package personal

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/rules/guard"
)

// ProjectFile is the name of a project's additions, in its root.
const ProjectFile = ".bridle.yaml"

// The prefixes of the ids of added rules.
const (
	projectPrefix   = "project/"
	exceptionPrefix = "yours/"
)

// Files are where a project's policy comes from. Only Base must exist.
type Files struct {
	Base, Project, Exceptions string
	// trusted holds an empty file for each content of Project that is trusted, named by its digest.
	trusted string
}

// BaseFile returns the person's policy.
func BaseFile(p project.Personal) string { return filepath.Join(string(p), "guard.yaml") }

// FilesOf returns those of the project at a root. Its worktrees share the person's exceptions and trust.
func FilesOf(p project.Personal, root string) Files {
	name := project.Name(project.Main(root))
	return Files{
		Base: BaseFile(p), Project: filepath.Join(root, ProjectFile),
		Exceptions: filepath.Join(string(p), "projects", name+".yaml"), trusted: filepath.Join(string(p), "trusted", name),
	}
}

// A Policy is what the files come to.
type Policy struct {
	// Whole is the policy once the project's file is trusted.
	Whole *guard.Policy
	// Waiting lists the parts of that file which do not count until then.
	Waiting []Part
	// now is the policy without those parts, or nil if the file's other rules need them.
	now *guard.Policy
	// mark is the file whose existence trusts the content that was read.
	mark string
}

// Load reads the files. Those in edited have that text in place of their own.
// A fault in any is an error, trusted or not, since a rule that is skipped may be one that blocks.
func (f Files) Load(limits intent.Limits, edited map[string][]byte) (p Policy, err error) {
	if info, err := os.Lstat(f.Project); err == nil && !info.Mode().IsRegular() {
		// A link could have a fault quote any file, and a pipe would never end.
		return p, fmt.Errorf("%s must be a plain file, not a link or a folder", f.Project)
	}
	var layers [3]*doc.Node
	for i, path := range []string{f.Base, f.Project, f.Exceptions} {
		if layers[i], err = read(path, edited[path], limits); err != nil {
			return p, err
		}
		if layers[i] != nil && i > 0 {
			layers[i].SetFile(path)
		}
	}
	base, added, exceptions := layers[0], layers[1], layers[2]
	if base == nil {
		return p, fmt.Errorf("there is no policy in %s; run `bridle setup`", f.Base)
	}
	p.Whole, err = compile(f.Base, limits, base, added, exceptions)
	p.now = p.Whole
	if err != nil || added == nil {
		return p, err
	}
	p.mark = filepath.Join(f.trusted, fmt.Sprintf("%x", sha256.Sum256(added.Value().Canonical())))
	if _, err := os.Stat(p.mark); err == nil {
		return p, nil
	}
	added, p.Waiting = split(added, base)
	if p.Waiting != nil {
		p.now, _ = compile(f.Base, limits, base, added, exceptions) // InEffect words the fault.
	}
	return p, nil
}

// InEffect is Load for deciding calls.
func (f Files) InEffect(limits intent.Limits, edited map[string][]byte) (*guard.Policy, error) {
	p, err := f.Load(limits, edited)
	if err == nil && p.now == nil {
		err = fmt.Errorf("%s has rules that need parts of it which are not trusted; a person must read it with `bridle trust`", f.Project)
	}
	return p.now, err
}

// read returns nil for a file that does not exist.
func read(path string, text []byte, limits intent.Limits) (root *doc.Node, err error) {
	if text != nil {
		root, err = doc.ReadOwn(path, bytes.NewReader(text), limits)
	} else if in, failed := os.Open(path); failed == nil {
		defer in.Close()
		root, err = doc.ReadOwn(path, in, limits)
	} else if !errors.Is(failed, fs.ErrNotExist) {
		err = fmt.Errorf("reading the policy: %w", failed)
	}
	if root == nil || err != nil {
		return nil, err
	}
	if root.Kind != jsonv.Object {
		return nil, doc.Problems{{File: path, Line: root.Line, Column: root.Column, Message: "it must be an object, with keys such as block"}}
	}
	return root, nil
}

func compile(name string, limits intent.Limits, policy, added, exceptions *doc.Node) (*guard.Policy, error) {
	var warnings [2][]doc.Problem
	if added != nil {
		policy, warnings[0] = merge(policy, added, projectPrefix)
	}
	if exceptions != nil {
		policy, warnings[1] = merge(policy, exceptions, exceptionPrefix)
	}
	p, err := guard.Compile(policy, guard.Source{Name: name, Limits: limits})
	if err == nil {
		p.Warnings = slices.Concat(p.Warnings, warnings[0], warnings[1])
	}
	return p, err
}

// Trust has the content that was loaded count in full, whatever the file holds by now.
func (p Policy) Trust() error {
	if err := os.MkdirAll(filepath.Dir(p.mark), 0o700); err != nil {
		return err
	}
	return os.WriteFile(p.mark, nil, 0o600)
}

// Revoke withdraws trust from every content that the project's file has had.
func (f Files) Revoke() error { return os.RemoveAll(f.trusted) }
