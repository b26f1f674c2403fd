package compat_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/bridle/bridle/internal/entrance/cli"
	"github.com/bridle/bridle/internal/testkit"
)

func commandLine(*testing.T) facts {
	f := facts{}
	f.command(cli.Model())
	return f
}

func (f facts) command(n *kong.Node) {
	name := n.FullPath()
	if f.add("%s is a command", name); n.Leaf() {
		f.add("%s runs", name)
	}
	for _, flag := range n.Flags {
		f.value(name, "--"+flag.Name, flag.Value)
		if flag.Short != 0 {
			f.add("%s --%s is also -%c", name, flag.Name, flag.Short)
		}
		for _, variable := range flag.Envs {
			f.add("%s --%s reads %s", name, flag.Name, variable)
		}
	}
	for i, argument := range n.Positional {
		f.value(name, fmt.Sprint("argument ", i+1), argument)
	}
	for _, child := range n.Children {
		f.command(child)
	}
}

func (f facts) value(command, name string, v *kong.Value) {
	f.need(command, name, v.Required)
	switch at := command + " " + name; {
	case v.IsBool():
		f.add("%s is a switch", at)
	case v.Enum != "":
		for _, word := range v.EnumSlice() {
			f.add("%s takes %s", at, word)
		}
	default:
		f.add("%s takes any %s", at, strings.TrimPrefix(v.Target.Type().String(), "*"))
	}
	if v.HasDefault {
		f.add("%s %s defaults to %s", command, name, v.Default)
	}
}

// variables finds those that are read by name, with no flag, and those in the table of coding agents.
func variables(t *testing.T) facts {
	f, pattern := facts{}, regexp.MustCompile(`(?:Getenv\(|LookupEnv\(|Variable: )"(\w+)"`)
	testkit.Must(t, filepath.WalkDir("../internal", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testkit") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, found := range pattern.FindAllSubmatch(text, -1) {
			f.add("%s is read", found[1])
		}
		return err
	}))
	return f
}

const migrationFiles = "../internal/state/store/migrations/*.sql"

func migrations(t *testing.T) facts {
	f := facts{}
	for _, path := range glob(t, migrationFiles) {
		f.add("%s has SHA-256 %x", filepath.Base(path), sha256.Sum256(read(t, path)))
	}
	return f
}
