package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/evidence/cases"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// A file is one that the arguments name, or that was found in a folder that they name.
type file struct {
	path  string
	found bool
	err   error // why it, or a folder, cannot be read
}

// files expands folders, leaving out Git's own. A link to a file counts as that file; a
// link to a folder is followed only if it is an argument. No argument is standard input.
func files(paths []string) iter.Seq[file] {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	return func(yield func(file) bool) {
		more := true
		visit := func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && entry.Name() == ".git" {
				return fs.SkipDir
			}
			if info, failed := os.Stat(path); err != nil || failed == nil && info.Mode().IsRegular() {
				more = yield(file{path, true, err})
				if !more {
					return fs.SkipAll
				}
			}
			return nil
		}
		for i := 0; i < len(paths) && more; i++ {
			if info, err := os.Stat(paths[i]); err == nil && info.IsDir() && !isStdin(paths[i]) {
				_ = filepath.WalkDir(paths[i]+string(filepath.Separator), visit) // visit passes errors on.
			} else {
				more = yield(file{path: paths[i]})
			}
		}
	}
}

func isStdin(path string) bool { return path == "" || path == "-" }

// open opens a file argument.
func open(path string) (io.ReadCloser, error) {
	if isStdin(path) {
		return io.NopCloser(os.Stdin), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a file", path)
	}
	return os.Open(path)
}

// nameOf is how messages refer to a file argument.
func nameOf(path string) string {
	if isStdin(path) {
		return "stdin"
	}
	return call.Label(path)
}

// readValue reads JSON or, if text is wanted and it is not a JSON string, the text itself.
func readValue(in io.Reader, wantText bool, limits intent.Limits) (jsonv.Value, error) {
	raw, err := textio.ReadAll(in, limits.Bytes)
	if err != nil {
		return jsonv.Value{}, err
	}
	switch v, err := call.ParseJSON(raw, limits.Depth); {
	case len(bytes.TrimSpace(raw)) == 0:
		return jsonv.Value{}, errors.New("it is empty")
	case !wantText || v.Kind == jsonv.String:
		return v, err
	case !utf8.Valid(raw) || bytes.ContainsRune(raw, 0):
		return jsonv.Value{}, errors.New("it is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8")
	}
	return jsonv.NewString(strings.TrimRight(strings.ReplaceAll(string(raw), "\r\n", "\n"), "\n")), nil
}

func (a *app) loadPolicy(path string) (*guard.Policy, error) {
	in, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer in.Close()
	return guard.Load(guard.Source{Name: nameOf(path), Text: in, Limits: a.limits()})
}

// readItem loads a file of any kind.
func (a *app) readItem(path string) (*policyset.Item, error) {
	in, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer in.Close()
	return policyset.Read(nameOf(path), in, "", a.limits())
}

// readFolder loads the policies and connectors of --policies, which may be empty.
func (a *app) readFolder(dir string) ([]*policyset.Item, error) {
	if dir == "" {
		return nil, nil
	}
	return policyset.ReadFolder(dir, a.limits())
}

// loadFiles fills in the policies of a store that is not governed. Either name may be empty.
func (a *app) loadFiles(c *core.Config, file, dir string) (err error) {
	if file != "" {
		if c.Policy, err = a.loadPolicy(file); err != nil {
			return err
		}
		a.warn(c.Policy.Warnings)
	}
	c.Files, err = a.readFolder(dir)
	return err
}

func (a *app) readSuite(file string, policy *policyset.Item) (*cases.Suite, error) {
	in, err := open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return cases.Load(nameOf(file), in, policy, a.limits())
}

// problemsOf returns the faults in a file that err reports, or else err as the one fault.
func problemsOf(name string, err error) []doc.Problem {
	if problems, ok := errors.AsType[doc.Problems](err); ok || err == nil {
		return problems
	}
	return []doc.Problem{{File: name, Message: err.Error()}}
}

func (a *app) warn(warnings []doc.Problem) { a.warnAs("warning: ", warnings) }

func (a *app) warnAs(prefix string, problems []doc.Problem) {
	for _, p := range problems {
		p.Message = prefix + p.Message
		a.notef("%s", p)
	}
}
