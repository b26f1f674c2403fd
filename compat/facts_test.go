// Package compat_test holds Bridle to what its releases promised; see docs/compatibility.md.
package compat_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

var update = flag.Bool("update", false, "extend the snapshots with what has been added")

// facts describe a surface, one to a line. Most are promises, which may come and may not go.
// "X requires Y" is a demand on users, which may go, and may come only with a new X.
type facts map[string]bool

const requires = " requires "

func (f facts) add(format string, args ...any) { f[fmt.Sprintf(format, args...)] = true }

// need notes whether users must give a part of owner.
func (f facts) need(owner, part string, required bool) {
	if required {
		f[owner+requires+part] = true
	} else {
		f.add("%s does without %s", owner, part)
	}
}

func (f facts) sorted() []string { return slices.Sorted(maps.Keys(f)) }

func (f facts) mentions(owner string) bool {
	return slices.ContainsFunc(f.sorted(), func(line string) bool { return strings.HasPrefix(line, owner+" ") })
}

func compare(old, now facts) (broken, added []string) {
	for _, line := range old.sorted() {
		if !now[line] && !strings.Contains(line, requires) {
			broken = append(broken, "no longer: "+line)
		}
	}
	for _, line := range now.sorted() {
		switch owner, _, demand := strings.Cut(line, requires); {
		case old[line]:
		case demand && old.mentions(owner):
			broken = append(broken, "newly: "+line)
		default:
			added = append(added, line)
		}
	}
	return broken, added
}

// check compares facts with a snapshot, or extends it. It never drops a line.
func check(path string, now facts, extend bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	old := facts{}
	for line := range strings.Lines(string(text)) {
		old[strings.TrimSpace(line)] = true
	}
	switch broken, added := compare(old, now); {
	case broken != nil:
		return fmt.Errorf("this breaks what %s promises:\n%s", path, strings.Join(broken, "\n"))
	case added != nil && !extend:
		return fmt.Errorf("these are new, and permanent once released; add them with go test ./compat -update:\n%s", strings.Join(added, "\n"))
	case added != nil:
		maps.Copy(old, now)
		return os.WriteFile(path, []byte(strings.Join(old.sorted(), "\n")+"\n"), 0o644)
	}
	return nil
}

func TestSnapshots(t *testing.T) {
	for name, gather := range map[string]func(*testing.T) facts{
		"go": publicAPI, "http": servedAPI, "cli": commandLine, "files": fileSchemas, "variables": variables, "migrations": migrations,
		"permit": issuedPermit,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Must(t, check(filepath.Join("testdata", name+".txt"), gather(t), *update))
		})
	}
}
