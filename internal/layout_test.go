// Package internal_test holds the layout and the style that docs/development.md describes.
package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

const module = "github.com/bridle/bridle/"

// mayImport gives, for a folder or a package, what it may import besides its own folder and the common ones.
// Where several apply they add up.
var mayImport = map[string]string{
	"base":     "",
	"proof":    "",
	"rules":    "",
	"state":    "proof audit",
	"evidence": "rules audit",
	"tasks":    "rules",
	"core":     "state rules proof audit",
	"gate":     "rules",
	"entrance": "gate tasks rules proof audit",
	"testkit":  "proof",

	"core/changes":     "evidence tasks",
	"gate/remote":      "proof audit",
	"entrance/server":  "core state/identity",
	"entrance/console": "core state/identity",
	"entrance/child":   "core",
	"entrance/cli":     "core state/identity evidence",
	"entrance/demo":    "core state/identity client",
}

const common = "base intent detect"

// neverLinks gives what a package must not depend on, even through others.
var neverLinks = map[string]string{
	"core/engine":    "core/changes core/runs core/browse core/people evidence",
	"client":         "core state modernc.org github.com/jackc cel.dev",
	"audit":          "core state",
	"policy":         "core state",
	"entrance/hook":  "core entrance/hooksetup",
	"entrance/mcp":   "core",
	"entrance/proxy": "core",
}

func within(pkg, folders string) bool {
	return slices.ContainsFunc(strings.Fields(folders), func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

// list returns the packages, each with those in one of go list's fields.
func list(t *testing.T, field string) map[string][]string {
	testkit.WatchSources("..")
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "../...").Output()
	testkit.Must(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(strings.NewReplacer(module+"internal/", "@", module, "@").Replace(string(out))) {
		names := strings.Fields(line)
		packages[strings.TrimPrefix(names[0], "@")] = names[1:]
	}
	return packages
}

func TestImportsFollowTheLayout(t *testing.T) {
	folders, err := filepath.Glob("*")
	testkit.Must(t, err)
	for _, folder := range folders {
		if _, known := mayImport[folder]; !known && filepath.Ext(folder) == "" {
			t.Errorf("internal/%s is not in the layout", folder)
		}
	}
	for pkg, imports := range list(t, "Imports") {
		folder, _, _ := strings.Cut(pkg, "/")
		if _, internal := mayImport[folder]; !internal {
			continue
		}
		allowed := strings.Join([]string{common, folder, mayImport[folder], mayImport[pkg]}, " ")
		for _, imported := range imports {
			if name, own := strings.CutPrefix(imported, "@"); own && !within(name, allowed) {
				t.Errorf("%s imports %s", pkg, name)
			}
		}
	}
}

func TestPackagesLinkNoMoreThanTheyNeed(t *testing.T) {
	packages := list(t, "Deps")
	for pkg, unwanted := range neverLinks {
		if len(packages[pkg]) == 0 {
			t.Errorf("there is no package %s", pkg)
		}
		for _, dependency := range packages[pkg] {
			if within(strings.TrimPrefix(dependency, "@"), unwanted) {
				t.Errorf("%s depends on %s", pkg, dependency)
			}
		}
	}
}

// A header may declare, or assign a result whose error it then checks. Any other effect gets a line of its own.
func TestHeadersHaveNoEffects(t *testing.T) {
	files := token.NewFileSet()
	testkit.Must(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, 0)
		for node := range ast.Preorder(file) {
			var init ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				init = node.Init
			case *ast.SwitchStmt:
				init = node.Init
			}
			if init != nil && !declaresOrChecks(init) {
				t.Errorf("%s: give this statement a line of its own", files.Position(init.Pos()))
			}
		}
		return err
	}))
}

func declaresOrChecks(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	last, ok := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	return assignment.Tok == token.DEFINE || ok && last.Name == "err"
}
